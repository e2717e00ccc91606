//! Field sets under a schema: those of a value, and the views that pruning and schema changes need.

use std::sync::Arc;

use serde_json::Value;

use super::{
    FieldSet, Path,
    field_set::Level,
    items::{key_names, write_step},
    json,
    path::{FIELD, KEY},
};
use crate::schema::{ScalarType, Schema, TypeId, ValueSchema};

/// What applying `object` claims.
pub(super) struct Claim {
    pub(super) fields: FieldSet,
    pub(super) has_duplicates: bool,
}

impl Claim {
    pub(super) fn of(schema: &Schema, object: &Value) -> Self {
        let mut claim = Self { fields: FieldSet::roomy(), has_duplicates: false };
        claim.push_inside(schema, schema.root(), object);
        claim
    }

    /// Returns whether `value` is atomic, and so has nothing inside to claim.
    fn push_inside(&mut self, schema: &Schema, ty: TypeId, value: &Value) -> bool {
        match schema.get(ty).shape(value) {
            ValueSchema::Map(map) if !map.atomic => {
                for (name, child) in json::entries(value) {
                    let node = self.fields.open_field(name);
                    // A declared struct or list is claimed only through what is in it, so `[]` claims nothing.
                    let member = if json::has_entries(child) || child.is_array() {
                        match map.field(name) {
                            Some(field) => self.push_inside(schema, field.ty, child),
                            None => {
                                self.push_inside(schema, map.other.unwrap_or(TypeId::OPAQUE), child);
                                true
                            }
                        }
                    } else {
                        true
                    };
                    self.fields.close(node, member);
                }
                false
            }
            ValueSchema::List(list) if !list.is_atomic() => {
                let mark = self.fields.mark();
                for item in json::items(value) {
                    let node = self.fields.open_with(|step| write_step(step, schema, list, item));
                    self.push_inside(schema, list.item, item);
                    self.fields.close(node, true);
                }
                self.has_duplicates |= self.fields.sort_since(mark);
                false
            }
            _ => true,
        }
    }
}

/// The type that `step` leads to, and whether it is a declared field.
fn follow(schema: &Schema, ty: TypeId, step: &str) -> Option<(TypeId, bool)> {
    let ty = schema.get(ty);
    match step.strip_prefix(FIELD) {
        Some(name) => {
            let map = ty.map.as_ref()?;
            map.field(name).map(|field| (field.ty, true)).or(map.other.map(|other| (other, false)))
        }
        None => ty.list.as_ref().filter(|_| step.starts_with(KEY)).map(|list| (list.item, false)),
    }
}

/// `set`, and each declared field on the way to one of its paths.
pub(super) fn with_declared_parents(schema: &Schema, set: &FieldSet) -> FieldSet {
    fn push(out: &mut FieldSet, schema: &Schema, ty: TypeId, level: Level<'_>) {
        for (step, branch) in level {
            if branch.children.is_empty() {
                out.push_member(step);
                continue;
            }
            let (child, declared) = follow(schema, ty, step).unwrap_or((TypeId::OPAQUE, false));
            let node = out.open(step);
            push(out, schema, child, branch.children);
            out.close(node, branch.member || declared);
        }
    }
    let mut out = FieldSet::roomy();
    push(&mut out, schema, schema.root(), set.top());
    out
}

/// Where a schema has made a value atomic since `set` was recorded, the owner of a part now owns the whole.
/// `None` if that has happened nowhere.
pub(super) fn collapse_atomic(schema: &Schema, set: &FieldSet) -> Option<FieldSet> {
    fn find<'a>(schema: &Schema, ty: TypeId, level: Level<'a>, steps: &mut Vec<&'a str>, found: &mut Vec<Path>) {
        for (step, branch) in level.filter(|(_, branch)| !branch.children.is_empty()) {
            let Some((child, _)) = follow(schema, ty, step) else { continue };
            steps.push(step);
            match schema.get(child).shape(&Value::Null) {
                ValueSchema::Scalar(_) => {}
                // Kubernetes passes over free-form maps, even atomic ones.
                ValueSchema::Map(map)
                    if !map.has_fields() && map.other.is_some_and(|other| is_untyped(schema, other)) => {}
                shape if shape.is_atomic() => found.push(Path::from_steps(steps)),
                _ => find(schema, child, branch.children, steps, found),
            }
            steps.pop();
        }
    }
    let mut found = Vec::new();
    find(schema, schema.root(), set.top(), &mut Vec::with_capacity(16), &mut found);
    (!found.is_empty()).then(|| {
        let atomic = FieldSet::from_iter(found);
        set.outside(&atomic).union(&atomic)
    })
}

fn is_untyped(schema: &Schema, ty: TypeId) -> bool {
    schema.get(ty).scalar == Some(ScalarType::Any)
}

/// `path` up to the first atomic value on it, which is what a manager can own.
pub(super) fn ownable<'a>(schema: &Schema, path: &'a Path) -> &'a [Arc<str>] {
    let mut ty = schema.root();
    for (depth, step) in path.steps.iter().enumerate() {
        let forms = schema.get(ty);
        let is_granular = if step.starts_with(FIELD) {
            forms.map.as_ref().map(|map| !map.atomic)
        } else {
            forms.list.as_ref().map(|list| !list.is_atomic())
        };
        match (is_granular, follow(schema, ty, step)) {
            (Some(false), _) => return &path.steps[..depth],
            (_, Some((child, _))) => ty = child,
            (_, None) => break,
        }
    }
    &path.steps
}

/// `steps`, or the item if they end at one of its keys, which cannot be taken out of it.
pub(super) fn without_key<'a>(schema: &Schema, steps: &'a [Arc<str>]) -> &'a [Arc<str>] {
    let [to_list @ .., _, last] = steps else { return steps };
    let ty = to_list.iter().try_fold(schema.root(), |ty, step| Some(follow(schema, ty, step)?.0));
    let keys = ty.and_then(|ty| schema.get(ty).list.as_ref()).map_or(&[][..], key_names);
    if keys.iter().any(|key| last.strip_prefix(FIELD) == Some(key)) { &steps[..steps.len() - 1] } else { steps }
}
