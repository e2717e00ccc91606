//! What a write changes.

use std::iter;

use serde_json::Value;

use super::{
    FieldSet,
    items::{Index, IndexSlot, write_step},
    json::{self, join},
};
use crate::schema::{ListSchema, Schema, Struct, TypeId, ValueSchema};

/// To find two maps equal is quicker than to walk them, but at every level it would read a deep change again and again.
const SHALLOW: usize = 3;

/// The order of list items is in neither set.
#[derive(Default)]
pub(super) struct Diff {
    /// Modified values, and everything that was added, parents included.
    pub(super) changed: FieldSet,
    /// Everything that was removed, parents included.
    pub(super) removed: FieldSet,
}

impl Diff {
    pub(super) fn between(schema: &Schema, old: &Value, new: &Value) -> Self {
        let mut diff = Self { changed: FieldSet::roomy(), removed: FieldSet::roomy() };
        diff.push_inside(schema, schema.root(), old, new, 0);
        diff
    }

    pub(super) fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.removed.is_empty()
    }

    pub(super) fn outside(self, ignored: Option<&FieldSet>) -> Self {
        match ignored {
            Some(ignored) => Self { changed: self.changed.outside(ignored), removed: self.removed.outside(ignored) },
            None => self,
        }
    }

    /// Records the differences inside two values, and returns whether the value itself counts as modified.
    ///
    /// Each side is compared in its own shape, so a map that turns into a string is modified and loses its entries.
    fn push_inside(&mut self, schema: &Schema, ty: TypeId, old: &Value, new: &Value, depth: usize) -> bool {
        let ty = schema.get(ty);
        let (mut by_key, mut by_item, mut whole) = (None, None, false);
        for shape in [ty.shape(old), ty.shape(new)] {
            match shape {
                ValueSchema::Map(map) if !map.atomic && (json::has_entries(old) || json::has_entries(new)) => {
                    by_key = Some(map);
                }
                ValueSchema::List(list) if !list.is_atomic() && json::items(old).len() + json::items(new).len() > 0 => {
                    by_item = Some(list);
                }
                _ => whole = true,
            }
        }
        if let Some(map) = by_key {
            self.push_entries(schema, map, old, new, depth + 1);
        }
        if let Some(list) = by_item.filter(|_| !json::equal(old, new)) {
            self.push_items(schema, list, json::items(old), json::items(new), depth + 1);
        }
        whole && !json::equal(old, new)
    }

    fn push_entries(&mut self, schema: &Schema, map: &Struct, old: &Value, new: &Value, depth: usize) {
        for (name, old, new) in join(json::entries(old), json::entries(new)) {
            let ty = || map.type_of(name).unwrap_or(TypeId::OPAQUE);
            match (old, new) {
                (Some(old), Some(new)) if (!old.is_object() || depth < SHALLOW) && json::equal(old, new) => {}
                (Some(old), Some(new)) => {
                    let (changed, removed) = (self.changed.open_field(name), self.removed.open_field(name));
                    let modified = self.push_inside(schema, ty(), old, new, depth);
                    self.changed.close(changed, modified);
                    self.removed.close(removed, false);
                }
                (Some(old), None) => push_entry(&mut self.removed, schema, map, name, old),
                (None, Some(new)) => push_entry(&mut self.changed, schema, map, name, new),
                (None, None) => {}
            }
        }
    }

    fn push_items(&mut self, schema: &Schema, list: &ListSchema, old: &[Value], new: &[Value], depth: usize) {
        let (old_index, new_index) = (Index::new(schema, list, old), Index::new(schema, list, new));
        let mut groups = Vec::with_capacity(old.len().max(new.len()));
        groups.extend(
            join(old_index.groups(), new_index.groups())
                .map(|(step, before, after)| (step, before.unwrap_or_default(), after.unwrap_or_default())),
        );
        groups.sort_by_cached_key(|(_, before, after)| before.iter().chain(*after).next().map(|slot| slot.position));
        let marks = (self.changed.mark(), self.removed.mark());
        for (step, before, after) in groups {
            let is_same = |(a, b): (&IndexSlot, &IndexSlot)| json::equal(&old[a.position], &new[b.position]);
            match (before, after) {
                _ if before.len() == after.len() && iter::zip(before, after).all(is_same) => {}
                ([before], [after]) => {
                    let (changed, removed) = (self.changed.open(step), self.removed.open(step));
                    let modified =
                        self.push_inside(schema, list.item, &old[before.position], &new[after.position], depth);
                    self.changed.close(changed, modified);
                    self.removed.close(removed, false);
                }
                // Items that share a key count as one atomic item.
                ([_, _, ..], [_, _, ..]) => self.changed.push_member(step),
                _ => {
                    push_item(&mut self.removed, schema, list, step, before, old);
                    push_item(&mut self.changed, schema, list, step, after, new);
                }
            }
        }
        self.changed.sort_since(marks.0);
        self.removed.sort_since(marks.1);
    }
}

/// Records a map entry and all that is in it.
fn push_entry(set: &mut FieldSet, schema: &Schema, map: &Struct, name: &str, value: &Value) {
    let node = set.open_field(name);
    if value.is_object() || value.is_array() {
        push_contents(set, schema, map.type_of(name).unwrap_or(TypeId::OPAQUE), value);
    }
    set.close(node, true);
}

/// Records the items under one step, if there are any, and all that is in a single one.
fn push_item(set: &mut FieldSet, schema: &Schema, list: &ListSchema, step: &str, slots: &[IndexSlot], items: &[Value]) {
    let node = set.open(step);
    if let [only] = slots {
        push_contents(set, schema, list.item, &items[only.position]);
    }
    set.close(node, !slots.is_empty());
}

fn push_contents(set: &mut FieldSet, schema: &Schema, ty: TypeId, value: &Value) {
    match schema.get(ty).shape(value) {
        ValueSchema::Map(map) if !map.atomic => {
            json::entries(value).for_each(|(name, child)| push_entry(set, schema, map, name, child));
        }
        ValueSchema::List(list) if !list.is_atomic() => {
            let mark = set.mark();
            for item in json::items(value) {
                let node = set.open_with(|step| write_step(step, schema, list, item));
                push_contents(set, schema, list.item, item);
                set.close(node, true);
            }
            set.sort_since(mark);
        }
        _ => {}
    }
}
