//! Cuts an object along a field set.

use std::iter;

use serde_json::Value;

use super::{
    FieldSet,
    field_set::{Branch, Level},
    items,
    json::{self, JsonMap},
};
use crate::schema::{Schema, TypeId, ValueSchema};

/// The least configuration that claims `owned` and changes no value.
pub(super) fn configuration(schema: &Schema, object: &Value, owned: &FieldSet) -> Value {
    let mut configuration = Copier { schema, whole_members: false }.part(schema.root(), object, owned.top());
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

/// The values at the paths of `wanted` with all that is in them, and the keys of the items that lead there.
pub(super) fn excerpt(schema: &Schema, object: &Value, wanted: &FieldSet) -> Value {
    Copier { schema, whole_members: true }.part(schema.root(), object, wanted.top())
}

#[derive(Clone, Copy)]
struct Copier<'a> {
    schema: &'a Schema,
    whole_members: bool,
}

impl Copier<'_> {
    fn branch(self, ty: TypeId, value: &Value, branch: Branch<'_>) -> Value {
        if branch.member && self.whole_members { value.clone() } else { self.part(ty, value, branch.children) }
    }

    fn part(self, ty: TypeId, value: &Value, wanted: Level<'_>) -> Value {
        match (self.schema.get(ty).shape(value), value) {
            (ValueSchema::Map(map), Value::Object(object)) if !map.atomic => {
                let mut parts = JsonMap::new();
                for (name, branch) in wanted.fields() {
                    let Some(child) = object.get(name) else { continue };
                    let part = self.branch(map.type_of(name).unwrap_or(TypeId::OPAQUE), child, branch);
                    if branch.member || json::has_entries(&part) || !json::items(&part).is_empty() {
                        parts.insert(name.to_owned(), part);
                    }
                }
                Value::Object(parts)
            }
            (ValueSchema::List(list), Value::Array(all)) if !list.is_atomic() => {
                let copy = |(item, branch): (&Value, Branch<'_>)| {
                    let mut part = self.branch(list.item, item, branch);
                    // A key that has its default identifies the item unsent. Sending it would claim it.
                    for name in items::key_names(list) {
                        let default = items::key_default(self.schema, list, name);
                        if let Some(key) = item.get(name).filter(|&key| Some(key) != default) {
                            part[name] = key.clone();
                        }
                    }
                    part
                };
                let branches = iter::zip(all, items::branches(self.schema, list, all, wanted));
                branches.filter(|(_, branch)| branch.member || !branch.children.is_empty()).map(copy).collect()
            }
            _ => value.clone(),
        }
    }
}

/// Removes the paths of `unwanted`. A map or list that loses all its content becomes null, as in Kubernetes.
pub(super) fn remove(schema: &Schema, object: &mut Value, unwanted: &FieldSet) {
    remove_inside(schema, schema.root(), object, unwanted.top());
}

fn remove_inside(schema: &Schema, ty: TypeId, value: &mut Value, unwanted: Level<'_>) {
    if unwanted.is_empty() {
        return;
    }
    let has_content = match (schema.get(ty).shape(value), &mut *value) {
        (ValueSchema::Scalar(_), _) => true,
        (ValueSchema::Map(map), Value::Object(object)) if !map.atomic => {
            for (name, branch) in unwanted.fields() {
                if branch.member {
                    object.remove(name);
                } else if let Some(child) = object.get_mut(name) {
                    remove_inside(schema, map.type_of(name).unwrap_or(TypeId::OPAQUE), child, branch.children);
                }
            }
            !object.is_empty()
        }
        (ValueSchema::List(list), Value::Array(all)) if !list.is_atomic() => {
            let mut branches = items::branches(schema, list, all, unwanted).into_iter();
            all.retain_mut(|item| {
                let branch = branches.next().unwrap_or_default();
                if !branch.member {
                    remove_inside(schema, list.item, item, branch.children);
                }
                !branch.member
            });
            !all.is_empty()
        }
        _ => false,
    };
    if !has_content {
        *value = Value::Null;
    }
}
