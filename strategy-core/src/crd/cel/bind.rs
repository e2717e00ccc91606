//! JSON values as CEL sees them, which depends on their schema.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube_cel::cel::Value as Cel;
use serde_json::{Map, Value};

use super::library::time;
use super::signatures::CelType;
use crate::cel_name;
use crate::crd::correlate::identity;
use crate::crd::format::{self, StringFormat};
use crate::crd::node::{JsonType, ListType, Node};
use crate::json;
use crate::order::Order;

/// The fields of `metadata` that a rule can always read.
pub(super) const METADATA_FIELDS: [&str; 2] = ["name", "generateName"];

/// Converts `json`.
///
/// Order does not count when sets and map lists are compared, but the interpreter has only one kind of list. So those
/// of an old value are put in the order of its `successor`.
pub(super) fn value(node: &Node, json: &Value, successor: Option<&Value>) -> Cel {
    convert(node, json, successor, Typing::BySchema)
}

/// Converts the `oldSelf` of a rule with `optionalOldSelf`. Kubernetes forgets the schema of a list or an object that
/// it takes out of an optional value.
pub(super) fn optional_content(node: &Node, json: &Value, successor: &Value) -> Cel {
    let typing = if json.is_array() || json.is_object() { Typing::PlainJson } else { Typing::BySchema };
    convert(node, json, Some(successor), typing)
}

#[derive(Clone, Copy, PartialEq)]
enum Typing {
    BySchema,
    /// A null field is there, a time is a string, and a whole number is an int.
    PlainJson,
}

fn convert(node: &Node, json: &Value, successor: Option<&Value>, typing: Typing) -> Cel {
    let is_typed = typing == Typing::BySchema;
    match json {
        Value::Null => Cel::Null,
        Value::Bool(flag) => Cel::Bool(*flag),
        Value::Number(number) => match number.as_i64() {
            Some(integer) if node.ty != JsonType::Number || !is_typed => Cel::Int(integer),
            _ => Cel::Float(number.as_f64().unwrap_or_default()),
        },
        Value::String(text) if is_typed && let Some(typed) = formatted(node, text) => typed,
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items_of(node, items, successor.map(json::items).unwrap_or_default(), typing),
        Value::Object(entries) => entries_of(node, entries, successor, typing),
    }
}

/// What a rule takes a string of this schema for.
pub(super) fn string_kind(node: &Node) -> CelType {
    match node.format.as_ref().map(StringFormat::name) {
        Some("byte") => CelType::Bytes,
        Some("date" | "date-time") => CelType::Timestamp,
        Some("duration") => CelType::Duration,
        _ => CelType::Str,
    }
}

fn formatted(node: &Node, text: &str) -> Option<Cel> {
    match string_kind(node) {
        CelType::Bytes => BASE64_STANDARD.decode(text).ok().map(|bytes| Cel::Bytes(bytes.into())),
        // chrono takes a year of any size after a sign, and panics near the end of its range.
        CelType::Timestamp if text.trim_start().starts_with(['+', '-']) => None,
        CelType::Timestamp => text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok().map(Cel::Timestamp),
        CelType::Duration => time::duration(format::duration(text)?),
        _ => None,
    }
}

fn items_of(node: &Node, items: &[Value], successors: &[Value], typing: Typing) -> Cel {
    let mut paired: Vec<_> = items.iter().enumerate().collect();
    if !matches!(node.list_type, ListType::Atomic) && !successors.is_empty() {
        let identify = |item| identity(&node.list_type, item);
        let positions: HashMap<_, _> = successors.iter().map(identify).zip(0..).collect();
        for (position, item) in &mut paired {
            *position = positions.get(&identify(item)).copied().unwrap_or(usize::MAX);
        }
        paired.order_by_key(|(position, _)| *position);
    }
    let unspecified = Node::default();
    let item_node = node.items.as_deref().unwrap_or(&unspecified);
    let converted = paired.into_iter().map(|(at, item)| convert(item_node, item, successors.get(at), typing));
    Cel::List(Arc::new(converted.collect()))
}

fn entries_of(node: &Node, entries: &Map<String, Value>, successor: Option<&Value>, typing: Typing) -> Cel {
    let is_struct = node.is_struct();
    let drops_nulls = is_struct && typing == Typing::BySchema;
    let unspecified = Node::default();
    let mut bound = HashMap::with_capacity(entries.len());
    for (key, entry) in entries.iter().filter(|(_, entry)| !(drops_nulls && entry.is_null())) {
        let child = node.child(key).unwrap_or(&unspecified);
        let converted = if node.is_root && key == "metadata" {
            let visible = METADATA_FIELDS.into_iter().filter_map(|name| Some((name, entry[name].as_str()?)));
            visible.collect::<HashMap<_, _>>().into()
        } else {
            convert(child, entry, successor.and_then(|successor| successor.get(key)), typing)
        };
        let escaped = cel_name::escape(key).filter(|escaped| is_struct && escaped != key);
        // A reserved word may be written either way.
        bound.extend(escaped.map(|escaped| (escaped, converted.clone())));
        bound.insert(key.clone(), converted);
    }
    bound.into()
}
