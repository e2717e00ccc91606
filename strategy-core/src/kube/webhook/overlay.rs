//! Carries a change made to a Rust value over to the JSON that it was read from.
//!
//! The JSON may hold fields that the type does not know, and lack ones that the type writes as null or as a default.
//! Neither is a change.

use std::collections::{HashMap, VecDeque};

use json_patch::Patch;
use serde_json::{Map, Value};

use crate::{Dropped, FieldPath};

/// The patch that does to `sent` what was done to `before` to make `after`.
pub(super) fn patch(sent: &Value, before: &Value, after: &Value, dropped: &[Dropped]) -> Patch {
    let mut changed = sent.clone();
    Overlay { dropped }.value(&mut changed, before, after, &FieldPath::default());
    json_patch::diff(sent, &changed)
}

/// Undoes whatever was done at `path`.
pub(super) fn restore(after: &mut Value, before: &Value, path: &[&str]) {
    match (path.split_first(), after) {
        (None, after) => after.clone_from(before),
        (Some((name, rest)), Value::Object(fields)) => {
            restore(fields.entry(*name).or_insert(Value::Null), &before[name], rest);
        }
        _ => {}
    }
}

struct Overlay<'a> {
    dropped: &'a [Dropped],
}

impl Overlay<'_> {
    fn value(&self, sent: &mut Value, before: &Value, after: &Value, path: &FieldPath) {
        match (sent, before, after) {
            _ if before == after => {}
            (Value::Object(sent), Value::Object(before), Value::Object(after)) => {
                self.fields(sent, before, after, path)
            }
            (Value::Array(sent), Value::Array(before), Value::Array(after)) if sent.len() == before.len() => {
                self.items(sent, before, after, path);
            }
            (sent, ..) => *sent = without_nulls(after),
        }
    }

    fn fields(
        &self,
        sent: &mut Map<String, Value>,
        before: &Map<String, Value>,
        after: &Map<String, Value>,
        path: &FieldPath,
    ) {
        for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
            let [old, new] = [before, after].map(|side| side.get(name).unwrap_or(&Value::Null));
            if old == new {
                continue;
            }
            let path = path.field(name);
            let field = sent.entry(name).or_insert(Value::Null);
            if !new.is_null() {
                self.value(field, old, new, &path);
                continue;
            }
            // A parent that went only because a gate emptied it may still hold fields that the type does not know.
            if old.is_object() && self.is_above_a_drop(&path) {
                self.value(field, old, &Map::new().into(), &path);
                if field.as_object().is_some_and(|fields| !fields.is_empty()) {
                    continue;
                }
            }
            sent.remove(name);
        }
    }

    /// An item that was only moved keeps its unknown fields. So do changed items, if none came or went among them.
    fn items(&self, sent: &mut Vec<Value>, before: &[Value], after: &[Value], path: &FieldPath) {
        let mut origins: Vec<_> = (0..after.len()).map(|at| (before.get(at) == after.get(at)).then_some(at)).collect();
        let mut unclaimed: HashMap<_, VecDeque<_>> = HashMap::new();
        for (at, item) in before.iter().enumerate().filter(|(at, item)| after.get(*at) != Some(item)) {
            unclaimed.entry(item).or_default().push_back(at);
        }
        for (origin, item) in origins.iter_mut().zip(after).filter(|(origin, _)| origin.is_none()) {
            *origin = unclaimed.get_mut(item).and_then(VecDeque::pop_front);
        }
        if before.len() == after.len() {
            let mut rest: Vec<_> = unclaimed.into_values().flatten().collect();
            rest.sort_unstable();
            origins.iter_mut().filter(|origin| origin.is_none()).zip(rest).for_each(|(origin, at)| *origin = Some(at));
        }
        let carried = origins.into_iter().zip(after).map(|(origin, item)| {
            // A scalar has no unknown fields, and a set may have put it elsewhere.
            let Some(at) = origin.filter(|_| item.is_object() || item.is_array()) else { return without_nulls(item) };
            let mut original = sent[at].take();
            self.value(&mut original, &before[at], item, &path.index(at));
            original
        });
        *sent = carried.collect();
    }

    fn is_above_a_drop(&self, path: &FieldPath) -> bool {
        let below =
            |dropped: &Dropped| Some(dropped.path.as_str().strip_prefix(path.as_str())?.starts_with(['.', '[']));
        self.dropped.iter().any(|dropped| below(dropped) == Some(true))
    }
}

/// Serde writes `None` as null, where the API server wants no field.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(name, field)| (name, without_nulls(field)))
            .collect(),
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}
