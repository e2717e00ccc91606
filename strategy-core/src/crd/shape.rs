//! Pruning and defaulting, which bring an object into the shape of its schema.

use serde_json::Value;

use super::node::{Additional, Node, RESOURCE_FIELDS};
use crate::FieldError;
use crate::go_types;
use crate::limits::SCHEMA_ERRORS;
use crate::order::Order;
use crate::place::Place;

/// Prunes `value`, and returns the sorted paths of its unknown fields.
pub(super) fn prune(node: &Node, value: &mut Value) -> Result<Vec<String>, FieldError> {
    let mut pruner = Pruner::default();
    pruner.prune(node, value, false, Place::Root);
    pruner.unknown.order();
    pruner.malformed.map_or(Ok(pruner.unknown), Err)
}

#[derive(Default)]
struct Pruner {
    unknown: Vec<String>,
    malformed: Option<FieldError>,
}

impl Pruner {
    /// `preserving` comes from a list that preserves unknown fields, and holds for its items.
    fn prune(&mut self, node: &Node, value: &mut Value, preserving: bool, place: Place<'_>) {
        let preserving = preserving || node.preserves_unknown;
        match value {
            Value::Object(entries) => {
                entries.retain(|key, entry| self.keeps(node, key, entry, preserving, Place::Field(&place, key)));
            }
            Value::Array(items) => {
                let unspecified = Node::default();
                let item_node = node.items.as_deref().unwrap_or(&unspecified);
                for (index, item) in items.iter_mut().enumerate() {
                    self.prune(item_node, item, preserving, Place::Index(&place, index));
                }
            }
            _ => {}
        }
    }

    fn keeps(&mut self, parent: &Node, key: &str, value: &mut Value, preserving: bool, place: Place<'_>) -> bool {
        let node = parent.child(key);
        if value.is_null() && node.is_some_and(|node| !node.nullable && node.default.is_none()) {
            return false;
        }
        if parent.is_resource() && RESOURCE_FIELDS.contains(&key) {
            if !parent.is_root {
                self.coerce_embedded(key, value, place);
            }
            return true;
        }
        match node {
            Some(node) => self.prune(node, value, false, place),
            None if matches!(parent.additional, Additional::Allowed(_)) => {
                self.prune(&Node::default(), value, false, place);
            }
            None if preserving => self.prune(&Node { preserves_unknown: true, ..Node::default() }, value, true, place),
            None => {
                self.unknown.extend((self.unknown.len() < SCHEMA_ERRORS).then(|| place.path().to_string()));
                return false;
            }
        }
        true
    }

    fn coerce_embedded(&mut self, key: &str, value: &mut Value, place: Place<'_>) {
        let outcome = match key {
            "metadata" => go_types::clean(value, go_types::OBJECT_META, || place.path().to_string()),
            _ if value.is_string() => Ok(Vec::new()),
            _ => Err("must be a string".to_owned()),
        };
        match outcome {
            Ok(unknown) => self.unknown.extend(unknown.into_iter().take(SCHEMA_ERRORS - self.unknown.len())),
            Err(detail) => self.malformed = Some(FieldError::invalid(place.path(), value, detail)),
        }
    }
}

/// Gives absent fields their defaults, and nulls too unless they are allowed. A default gets defaults of its own, so
/// a small schema can ask for any amount: `None` if they would add more bytes than there is `room` for.
pub(super) fn fill_defaults(node: &Node, value: &mut Value, room: &mut usize) -> Option<()> {
    if !node.has_defaults {
        return Some(());
    }
    if let Some(default) = node.default.as_ref().filter(|_| value.is_null() && !node.nullable) {
        *room = room.checked_sub(node.default_bytes)?;
        value.clone_from(default);
    }
    match (value, &node.items) {
        (Value::Object(entries), _) => {
            for name in &node.defaulted {
                if let Some(property) = node.properties.get(name).filter(|_| !entries.contains_key(name)) {
                    *room = room.checked_sub(name.len() + property.default_bytes)?;
                    entries.extend(property.default.clone().map(|default| (name.clone(), default)));
                }
            }
            let mut known = entries.iter_mut().filter_map(|(key, entry)| Some((node.child(key)?, entry)));
            known.try_for_each(|(child, entry)| fill_defaults(child, entry, room))
        }
        (Value::Array(items), Some(item_node)) => {
            items.iter_mut().try_for_each(|item| fill_defaults(item_node, item, room))
        }
        _ => Some(()),
    }
}

pub(super) fn lacks_defaults(node: &Node, value: &Value) -> bool {
    let mut lacks = false;
    node.walk(value, Place::Root, |node| node.has_defaults, &mut |node, value, _| {
        lacks |= match value {
            Value::Null => node.default.is_some() && !node.nullable,
            Value::Object(entries) => node.defaulted.iter().any(|name| !entries.contains_key(name)),
            _ => false,
        };
    });
    lacks
}
