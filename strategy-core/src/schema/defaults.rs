//! The defaults that a schema gives absent fields.

use serde_json::Value;

use super::{Schema, SchemaType, TypeId};
use crate::limits::{NESTING_DEPTH, REQUEST_BODY_BYTES};

/// What the smallest default is charged, which keeps the memory of a trial small.
const LEAST_BYTES: usize = 64;

impl Schema {
    /// Gives each field its default if it is absent, or is null and not nullable.
    pub(crate) fn fill_defaults(&self, object: &mut Value) {
        self.fill(self.root, object, 0, &mut |_, _| true);
    }

    /// A default is itself given defaults, so through `$ref` it can grow without end. Finds the first that grows too far.
    pub(super) fn runaway_default<'a>(&self, defaults: &[(TypeId, &'a Value)]) -> Option<&'a Value> {
        let mut budget = Some(REQUEST_BODY_BYTES);
        defaults.iter().find_map(|&(ty, default)| {
            self.fill(ty, &mut default.clone(), 0, &mut |inner, depth| {
                let charge = |bytes: usize| bytes.checked_sub(inner.to_string().len().max(LEAST_BYTES));
                budget = budget.filter(|_| depth < NESTING_DEPTH).and_then(charge);
                budget.is_some()
            });
            budget.is_none().then_some(default)
        })
    }

    fn fill(&self, id: TypeId, value: &mut Value, depth: usize, admit: &mut impl FnMut(&Value, usize) -> bool) {
        if !self.holds_defaults[id.index()] {
            return;
        }
        let SchemaType { list, map, .. } = self.get(id);
        match (value, list, map) {
            (Value::Object(object), _, Some(map)) => {
                for (field, default) in map.defaults() {
                    let is_set = object.get(&field.name).is_some_and(|value| field.nullable || !value.is_null());
                    if !is_set && admit(default, depth) {
                        object.insert(field.name.clone(), default.clone());
                    }
                }
                for (name, child) in object.iter_mut().filter(|(_, child)| child.is_object() || child.is_array()) {
                    if let Some(child_type) = map.type_of(name) {
                        self.fill(child_type, child, depth + 1, admit);
                    }
                }
            }
            (Value::Array(items), Some(list), _) => {
                items.iter_mut().for_each(|item| self.fill(list.item, item, depth + 1, admit));
            }
            _ => {}
        }
    }
}
