//! Carries a change made to a Rust value over to the JSON that it was read from.
//!
//! The JSON may hold fields that the type does not know, and lack ones that the type writes as null or as a default.
//! Neither is a change.

pub(crate) mod fit;
mod origins;

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use self::origins::origins;
use crate::Dropped;
use crate::order::InsertAll;

/// One place in an object.
#[derive(Clone, Copy)]
pub(crate) struct JsonEdit<'a> {
    /// As the Rust type wrote it before the change.
    pub(crate) before: &'a Value,
    /// As the Rust type wrote it afterwards.
    pub(crate) after: &'a Value,
    /// As the API server has stored it.
    pub(crate) stored: &'a Value,
}

/// Makes the same change to `sent`.
pub(crate) fn carry(sent: &mut Value, change: JsonEdit<'_>, dropped: &[Dropped]) {
    let dropped = dropped.iter().map(|dropped| below("", dropped.path.as_str())).collect();
    Overlay { dropped }.value(sent, change, "");
}

/// To a Rust type a null field is an absent one. Nulls in maps, lists and free-form values are data, and stay.
pub(crate) fn drop_null_fields(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, value| {
            let declared = schema["properties"].get(name);
            if let Some(schema) = declared.or(schema.get("additionalProperties")) {
                drop_null_fields(value, schema);
            }
            declared.is_none() || !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_null_fields(item, &schema["items"])),
        _ => {}
    }
}

/// Makes `to` the same as `from` at `path`, where null counts as absent.
pub(crate) fn copy(to: &mut Value, from: &Value, path: &[&str]) {
    let (Some((name, rest)), Value::Object(fields)) = (path.split_first(), to) else { return };
    match &from[name] {
        Value::Null if rest.is_empty() => drop(fields.remove(*name)),
        value if rest.is_empty() => drop(fields.insert((*name).to_owned(), value.clone())),
        Value::Null if !fields.contains_key(*name) => {}
        value => copy(fields.entry(*name).or_insert_with(|| Map::new().into()), value, rest),
    }
}

/// A path with a dot after each step, since JSON does not tell a map's key from a field.
fn below(path: &str, steps: &str) -> String {
    format!("{path}{}.", steps.replace('[', ".").replace(']', ""))
}

struct Overlay {
    dropped: BTreeSet<String>,
}

impl Overlay {
    fn value(&self, sent: &mut Value, change: JsonEdit<'_>, path: &str) {
        match (sent, change.before, change.after) {
            (_, before, after) if before == after => {}
            (Value::Object(sent), Value::Object(before), Value::Object(after)) => {
                for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
                    self.field(sent, name, change, path);
                }
            }
            (Value::Array(sent), Value::Array(before), Value::Array(after)) if sent.len() == before.len() => {
                // A set writes its items in an order of its own.
                let bare = |items: &[Value]| items.iter().map(without_nulls).collect::<Vec<_>>();
                let places = origins(&bare(sent), &bare(before));
                let items = origins(before, after).into_iter().zip(after).map(|(origin, after)| {
                    // A scalar has no unknown fields, and a set may have put it elsewhere.
                    let Some(at) = origin.filter(|_| after.is_object() || after.is_array()) else {
                        return without_nulls(after);
                    };
                    let Some(place) = places[at] else { return without_nulls(after) };
                    let mut item = sent[place].take();
                    let change = JsonEdit { before: &before[at], after, stored: &change.stored[place] };
                    self.value(&mut item, change, &below(path, &at.to_string()));
                    item
                });
                *sent = items.collect();
            }
            (sent, _, after) => *sent = without_nulls(after),
        }
    }

    fn field(&self, sent: &mut Map<String, Value>, name: &str, parent: JsonEdit<'_>, path: &str) {
        let change =
            JsonEdit { before: &parent.before[name], after: &parent.after[name], stored: &parent.stored[name] };
        if change.before == change.after {
            return;
        }
        let (field, path) = (sent.entry(name).or_insert(Value::Null), below(path, name));
        // A dropped field that serde gives a default reads the same when it is absent, as it is stored.
        let is_reset = self.dropped.contains(&path) && parent.stored.is_object() && parent.stored.get(name).is_none();
        if !change.after.is_null() && !is_reset {
            return self.value(field, change, &path);
        }
        let nearest_drop = self.dropped.range::<String, _>(&path..).next().filter(|drop| drop.starts_with(&path));
        // A parent that went only because a gate emptied it may still hold fields that the type does not know.
        if change.before.is_object() && nearest_drop.is_some_and(|drop| *drop != path) {
            self.value(field, JsonEdit { after: &Map::new().into(), ..change }, &path);
            if field.as_object().is_some_and(|fields| fields.values().any(|value| !value.is_null())) {
                return;
            }
        }
        // To a real cluster null, empty and absent all differ, and any difference raises the generation.
        match parent.stored.get(name).filter(|stored| nearest_drop.is_some() && is_blank(stored)) {
            Some(stored) => field.clone_from(stored),
            None => drop(sent.remove(name)),
        }
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

/// Serde writes `None` as null, where the API server wants no field.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, field)| !field.is_null());
            Value::Object(present.map(|(name, field)| (name.clone(), without_nulls(field))).insert_all())
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        scalar => scalar.clone(),
    }
}
