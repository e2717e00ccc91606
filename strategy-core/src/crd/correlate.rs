//! Which value of the stored object a new value takes the place of, and whether it differs.

use std::collections::HashMap;

use serde_json::Value;

use super::node::{ListType, Node};
use crate::json;

/// What makes an item the same item: its keys in a map list, all of it in a set.
pub(super) type ItemIdentity<'a> = Vec<Option<&'a Value>>;

pub(super) fn identity<'a>(list_type: &ListType, item: &'a Value) -> ItemIdentity<'a> {
    match list_type {
        ListType::Map(keys) => keys.iter().map(|key| item.get(key)).collect(),
        ListType::Set | ListType::Atomic => vec![Some(item)],
    }
}

/// The items of a stored list. Only those of a map list have successors.
pub(super) struct OldItems<'a> {
    list_type: &'a ListType,
    by_identity: HashMap<ItemIdentity<'a>, &'a Value>,
}

impl<'a> OldItems<'a> {
    pub(super) fn new(node: &'a Node, old: Option<&'a Value>) -> Self {
        let list_type = &node.list_type;
        let items = old.filter(|_| matches!(list_type, ListType::Map(_))).map(json::items).unwrap_or_default();
        // In reverse, so that the first of two duplicates stays.
        Self { list_type, by_identity: items.iter().rev().map(|item| (identity(list_type, item), item)).collect() }
    }

    pub(super) fn predecessor(&self, item: &'a Value) -> Option<&'a Value> {
        if self.by_identity.is_empty() {
            return None;
        }
        self.by_identity.get(&identity(self.list_type, item)).copied()
    }
}

/// Whether an update leaves a value as it was. A map list may be reordered, and a field that the schema does not
/// describe always counts as changed.
pub(super) fn unchanged(node: &Node, new: &Value, old: &Value) -> bool {
    match (new, old, &node.items) {
        (Value::Object(new), Value::Object(old), _) => {
            let same = |(key, new): (&String, _)| {
                node.child(key).zip(old.get(key)).is_some_and(|(child, old)| unchanged(child, new, old))
            };
            new.len() == old.len() && new.iter().all(same)
        }
        (Value::Array(items), Value::Array(_), Some(item_node)) if matches!(node.list_type, ListType::Map(_)) => {
            let old_items = OldItems::new(node, Some(old));
            let same = |item| old_items.predecessor(item).is_some_and(|old| unchanged(item_node, item, old));
            items.len() == json::items(old).len() && items.iter().all(same)
        }
        _ => new == old,
    }
}
