//! The hashes that name templates.

use serde_json::Value;

use super::object::Object;

/// FNV-1 of the JSON, in Kubernetes' alphabet without vowels.
pub(super) fn hash(value: &Value, collisions: Option<i64>) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    let text = format!("{sorted}{}", collisions.map(|count| count.to_string()).unwrap_or_default());
    let sum = text.bytes().fold(0x811c_9dc5_u32, |sum, byte| sum.wrapping_mul(0x0100_0193) ^ u32::from(byte));
    sum.to_string().bytes().map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')])).collect()
}

/// `OWNER-HASH`, short enough for a name.
pub(super) fn hashed_name(owner: &Object, hash: &str) -> String {
    format!("{}-{hash}", &owner.name()[..owner.name().floor_char_boundary(223)])
}
