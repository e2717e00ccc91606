//! The sizes and prices from which Kubernetes estimates what a CEL rule costs on the largest object of a schema.
//!
//! The server refuses a definition by them, and `kube::crd` writes no rule that a server would refuse.

use crate::limits::REQUEST_BODY_BYTES;

/// What a request has room for inside one pair of quotes or brackets.
const ROOM: u64 = REQUEST_BODY_BYTES as u64 - 2;

/// The cost of making a list.
pub(crate) const NEW_LIST: u64 = 10;

/// The cost of making a map.
pub(crate) const NEW_MAP: u64 = 30;

/// The cost of one round of `all`, apart from its body.
pub(crate) const ROUND: u64 = 3;

/// The cost of reading or comparing a value of this size.
pub(crate) fn of_traversing(size: u64) -> u64 {
    scaled(size, 0.1)
}

/// Kubernetes multiplies floats, so a tenth of 70 is 8.
pub(crate) fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

/// How small and how large the values of a schema can be. A schema that CEL has no type for has none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    /// The length of the shortest value as JSON.
    pub(crate) least_bytes: u64,
    /// The most bytes, items or entries. Numbers, booleans and structs count as having none.
    pub(crate) max_size: u64,
}

impl Extent {
    pub(crate) const BOOLEAN: Self = Self { least_bytes: 4, max_size: 0 };
    pub(crate) const NUMBER: Self = Self { least_bytes: 1, max_size: 0 };

    pub(crate) fn int_or_string(max_length: Option<i64>) -> Self {
        Self { least_bytes: 1, max_size: bytes_of(max_length).unwrap_or(ROOM) }
    }

    /// `choices` are those of its `enum`.
    pub(crate) fn string<'a>(
        format: Option<&str>,
        max_length: Option<i64>,
        choices: impl Iterator<Item = &'a serde_json::Value>,
    ) -> Self {
        let longest_choice = choices.map(|choice| choice.as_str().map_or(0, str::len) as u64).max();
        let (least_bytes, max_size) = match format {
            Some("byte") => (2, declared(max_length).unwrap_or(ROOM)),
            Some("duration") => (3, 32),
            Some("date") => (12, 12),
            Some("date-time") => (21, 32),
            _ => (2, bytes_of(max_length).or(longest_choice).unwrap_or(ROOM)),
        };
        Self { least_bytes, max_size }
    }

    /// Each item has a comma.
    pub(crate) fn list(item: Self, max_items: Option<i64>) -> Self {
        Self { least_bytes: 2, max_size: declared(max_items).unwrap_or(ROOM / (item.least_bytes + 1)) }
    }

    /// Each entry has a comma, a colon and a key in quotes.
    pub(crate) fn map(value: Self, max_properties: Option<i64>) -> Self {
        Self { least_bytes: 2, max_size: declared(max_properties).unwrap_or(ROOM / (value.least_bytes + 6)) }
    }

    /// `written` are the fields that are required and have no default. Each name has its quotes, a colon and a comma.
    pub(crate) fn object<'a>(written: impl Iterator<Item = (&'a String, Self)>) -> Self {
        let fields: u64 = written.map(|(name, field)| name.len() as u64 + 4 + field.least_bytes).sum();
        Self { least_bytes: 2 + fields, max_size: 0 }
    }
}

fn declared(most: Option<i64>) -> Option<u64> {
    most.map(|most| most.try_into().unwrap_or(0))
}

/// A character takes up to four bytes.
fn bytes_of(characters: Option<i64>) -> Option<u64> {
    declared(characters).map(|most| most.saturating_mul(4))
}
