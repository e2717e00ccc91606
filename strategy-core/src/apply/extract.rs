//! The part of an object that a field set names.

use serde_json::Value;

use super::{
    field_set::{Branch, Level},
    items,
    json::{self, Object},
    path::FIELD,
};
use crate::schema::{Schema, Shape, TypeId};

/// The least configuration that claims `owned` and changes no value.
pub(super) fn extract(schema: &Schema, object: &Value, owned: Level<'_>) -> Value {
    let mut configuration = part(schema, schema.root(), object, owned);
    for key in ["apiVersion", "kind"] {
        if let Some(value) = object.get(key) {
            configuration[key] = value.clone();
        }
    }
    for key in ["name", "namespace"] {
        if let Some(value) = object["metadata"].get(key) {
            configuration["metadata"][key] = value.clone();
        }
    }
    configuration
}

fn part(schema: &Schema, ty: TypeId, value: &Value, mut owned: Level<'_>) -> Value {
    let is_named = |branch: &Branch<'_>| branch.member || !branch.children.is_empty();
    match (schema.get(ty).shape(value), value) {
        (Shape::Map(map), Value::Object(object)) if !map.atomic => {
            let mut parts = Object::new();
            for (name, child) in json::sorted(object) {
                if let Some(branch) = owned.seek(FIELD, name) {
                    let ty = map.type_of(name).unwrap_or(TypeId::OPAQUE);
                    let part = part(schema, ty, child, branch.children);
                    if branch.member || json::has_entries(&part) || !json::items(&part).is_empty() {
                        parts.insert(name.to_owned(), part);
                    }
                }
            }
            Value::Object(parts)
        }
        (Shape::List(list), Value::Array(all)) if !list.is_atomic() => {
            let owned_items = items::with_branches(schema, list, all, owned).filter(|(_, branch)| is_named(branch));
            let extract_item = |(item, branch): (&Value, Branch<'_>)| {
                let mut part = part(schema, list.item, item, branch.children);
                // A key that has its default identifies the item unsent. Sending it would claim it.
                for name in items::key_names(list) {
                    if let Some(key) = item.get(name).filter(|&key| Some(key) != items::key_default(schema, list, name))
                    {
                        part[name] = key.clone();
                    }
                }
                part
            };
            owned_items.map(extract_item).collect()
        }
        _ => value.clone(),
    }
}
