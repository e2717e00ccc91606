//! Times as Go reads and writes them.

use jiff::Timestamp;
use serde_json::Value;

/// Go's zero time, which it writes as null.
#[cfg(all(feature = "builtin", feature = "server"))]
pub(crate) const ZERO: &str = "0001-01-01T00:00:00.000000Z";

pub(crate) fn is_zero(time: Timestamp) -> bool {
    time.as_second() == -62_135_596_800
}

/// RFC 3339, which is less than jiff reads. Whole seconds are cut from any fraction, but microseconds must come as six
/// digits.
pub(super) fn parse(text: &str, digits: usize) -> Option<Timestamp> {
    let (whole, rest) = text.split_at_checked("2006-01-02T15:04:05".len())?;
    let (fraction, offset) = match rest.strip_prefix(['.', ',']) {
        Some(rest) => rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).filter(|length| *length > 0)?),
        None => ("", rest),
    };
    let is_well_formed = matches!(whole.as_bytes(), [.., b'T', _, _, b':', _, _, b':', b'0'..=b'5', _])
        && matches!(offset.as_bytes(), b"Z" | [b'+' | b'-', _, _, b':', _, _])
        && (digits == 0 || fraction.len() == digits);
    is_well_formed.then(|| format!("{whole}.{fraction:.digits$}0{offset}").parse().ok()).flatten()
}

/// In UTC, with this many digits of a second.
pub(crate) fn to_json(time: Timestamp, digits: usize) -> Value {
    if is_zero(time) { Value::Null } else { format!("{time:.digits$}").into() }
}

/// Whether Go would write this time as it is, as it would each one that a client has read from a server.
pub(super) fn is_as_written(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', b'0'..=b'5', _, b'Z'])
        && text.parse().is_ok_and(|time| !is_zero(time))
}
