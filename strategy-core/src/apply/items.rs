//! What identifies an item of a set or map list.

use std::{iter, ops::Range};

use serde_json::Value;

use super::{
    field_set::{Branch, Level},
    json::{self, JsonMap},
    path::{KEY, VALUE, sort_by_step},
};
use crate::schema::{ListKind, ListSchema, Schema};

/// The keys of one item that it has or that have a default. They may be fewer than its list declares.
fn keys<'a>(schema: &'a Schema, list: &'a ListSchema, item: &'a JsonMap) -> impl Iterator<Item = (&'a str, &'a Value)> {
    key_names(list)
        .iter()
        .filter_map(move |name| Some((name.as_str(), item.get(name).or_else(|| key_default(schema, list, name))?)))
}

pub(super) fn key_names(list: &ListSchema) -> &[String] {
    match &list.kind {
        ListKind::Map(names) => names,
        ListKind::Atomic | ListKind::Set => &[],
    }
}

pub(super) fn key_default<'a>(schema: &'a Schema, list: &ListSchema, name: &str) -> Option<&'a Value> {
    schema.get(list.item).map.as_ref()?.field(name)?.default.as_ref()
}

/// Why `item` has no identity in `list`, if it has none.
pub(super) fn fault(schema: &Schema, list: &ListSchema, item: &Value) -> Option<String> {
    let message = match (&list.kind, item) {
        (ListKind::Map(names), Value::Object(item)) => {
            return keys(schema, list, item).next().is_none().then(|| {
                let names = names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" ");
                format!(
                    "associative list with keys has an element that omits all key fields [{names}] \
                     (and doesn't have default values for any key fields)"
                )
            });
        }
        (ListKind::Map(_), Value::Null) => "associative list with keys may not have a null element",
        (ListKind::Map(_), _) => "associative list with keys may not have non-map elements",
        (ListKind::Set, Value::Object(_)) => "associative list without keys has an element that's a map type",
        (ListKind::Set, Value::Array(_)) => "not supported: associative list with lists as elements",
        (ListKind::Set, Value::Null) => "associative list without keys has an element that's an explicit null",
        (ListKind::Set | ListKind::Atomic, _) => return None,
    };
    Some(message.to_owned())
}

/// Whether two lists hold the same items in the same order, whatever else is in them.
pub(super) fn line_up(schema: &Schema, list: &ListSchema, a: &[Value], b: &[Value]) -> bool {
    let same = |(a, b): (&Value, &Value)| match (a, b) {
        (Value::Object(a), Value::Object(b)) => keys(schema, list, a).eq(keys(schema, list, b)),
        _ => a == b,
    };
    a.len() == b.len() && iter::zip(a, b).all(same)
}

/// Appends the path step of `item`.
pub(super) fn write_step(out: &mut String, schema: &Schema, list: &ListSchema, item: &Value) {
    match item {
        Value::Object(item) => {
            out.push_str(KEY);
            json::write_object(out, keys(schema, list, item));
        }
        _ => {
            out.push_str(VALUE);
            json::write_canonical(out, item);
        }
    }
}

/// The items of one list in the order of their path steps.
pub(super) struct Index {
    text: String,
    slots: Vec<IndexSlot>,
}

pub(super) struct IndexSlot {
    step: Range<usize>,
    pub(super) position: usize,
}

impl Index {
    pub(super) fn new(schema: &Schema, list: &ListSchema, items: &[Value]) -> Self {
        let mut text = String::with_capacity(items.len() * 40);
        let mut slots = Vec::with_capacity(items.len());
        for (position, item) in items.iter().enumerate() {
            let start = text.len();
            write_step(&mut text, schema, list, item);
            slots.push(IndexSlot { step: start..text.len(), position });
        }
        sort_by_step(&mut slots, |slot| &text[slot.step.clone()]);
        Self { text, slots }
    }

    /// Each step with its items: one, unless the list holds duplicates.
    pub(super) fn groups(&self) -> impl Iterator<Item = (&str, &[IndexSlot])> {
        let step = |slot: &IndexSlot| &self.text[slot.step.clone()];
        self.slots.chunk_by(move |a, b| step(a) == step(b)).map(move |slots| (step(&slots[0]), slots))
    }
}

/// The branch of `level` for each item, in list order.
pub(super) fn branches<'a>(
    schema: &Schema,
    list: &ListSchema,
    items: &[Value],
    mut level: Level<'a>,
) -> Vec<Branch<'a>> {
    let mut branches = vec![Branch::default(); items.len()];
    for (step, slots) in Index::new(schema, list, items).groups() {
        let branch = level.seek(step).unwrap_or_default();
        slots.iter().for_each(|slot| branches[slot.position] = branch);
    }
    branches
}
