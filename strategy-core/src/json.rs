//! Readers of JSON that several layers share.

use std::{sync::LazyLock, vec};

use serde_json::{Map, Value, map};

use crate::order::Order;

pub(crate) type JsonMap = Map<String, Value>;

/// The items of a list. Anything else has none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string. Anything else is empty.
#[cfg(feature = "server")]
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether the object's status has this condition, and it is true.
#[cfg(feature = "server")]
pub(crate) fn has_condition(object: &Value, name: &str) -> bool {
    items(&object["status"]["conditions"]).iter().any(|it| it["type"] == name && it["status"] == "True")
}

/// Sets a field below `target`, and makes its parents objects.
#[cfg(feature = "server")]
pub(crate) fn set_at<'a>(mut target: &mut Value, path: impl IntoIterator<Item = &'a str>, value: Value) {
    for name in path {
        if !target.is_object() {
            *target = Map::new().into();
        }
        target = &mut target[name];
    }
    *target = value;
}

/// Writes JSON with the fields of each object in the order of its Go struct.
#[cfg(feature = "server")]
pub(crate) struct InOrder<'a> {
    value: &'a Value,
    field: &'a str,
    order: fn(&str) -> &'static str,
}

#[cfg(feature = "server")]
impl<'a> InOrder<'a> {
    /// `order` gives the names, with spaces between them, for the object in a field. Others follow, by name.
    pub(crate) fn new(value: &'a Value, order: fn(&str) -> &'static str) -> Self {
        Self { value, field: "", order }
    }
}

#[cfg(feature = "server")]
impl serde::Serialize for InOrder<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Array(items) => serializer.collect_seq(items.iter().map(|value| Self { value, ..*self })),
            Value::Object(fields) => {
                let (order, mut fields) = ((self.order)(self.field), Vec::from_iter(sorted(fields)));
                fields.order_by_key(|(name, _)| order.split(' ').take_while(|earlier| earlier != name).count());
                serializer.collect_map(fields.into_iter().map(|(field, value)| (field, Self { value, field, ..*self })))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

/// False when something in the build has switched on serde_json's `preserve_order`.
static MAPS_ARE_SORTED: LazyLock<bool> =
    LazyLock::new(|| serde_json::json!({"b": 0, "a": 0}).as_object().is_some_and(|map| map.keys().is_sorted()));

/// The entries of a map by key.
pub(crate) fn sorted(object: &Map<String, Value>) -> Sorted<'_> {
    if *MAPS_ARE_SORTED {
        return Sorted::InPlace(object.iter());
    }
    let mut entries: Vec<_> = object.iter().collect();
    entries.order_by_key(|(key, _)| *key);
    Sorted::Copied(entries.into_iter())
}

pub(crate) enum Sorted<'a> {
    InPlace(map::Iter<'a>),
    Copied(vec::IntoIter<(&'a String, &'a Value)>),
}

impl<'a> Iterator for Sorted<'a> {
    type Item = (&'a str, &'a Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = match self {
            Self::InPlace(entries) => entries.next(),
            Self::Copied(entries) => entries.next(),
        }?;
        Some((key, value))
    }
}
