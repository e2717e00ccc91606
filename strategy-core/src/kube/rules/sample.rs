//! Objects made up from a schema, with which to ask serde and the strategy what the schema does not tell.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_path_to_error::Segment;

use super::schema::{child, element, requires, variants};
use crate::equality::WireStep;

/// A key for any map, also one whose keys are numbers.
const KEY: &str = "1";

/// Objects that between them have every field which can be made up.
pub(super) struct Samples<K> {
    pub(super) objects: Vec<K>,
    /// Why a field is in none of them.
    pub(super) left_out: Option<String>,
}

/// Makes one object with the variants of the example, and one for each variant of the widest enum. Their scalars differ
/// too, because serde may skip a certain value.
pub(super) fn full<K: DeserializeOwned>(schema: &Schema, example: &Value) -> Samples<K> {
    let mut samples = Samples { objects: Vec::new(), left_out: None };
    for variation in 0..=widest_enum(schema).max(1) {
        let mut object = with_metadata(make(schema, example, Extent::Full { variation }));
        loop {
            match serde_path_to_error::deserialize(&object) {
                Ok(typed) => break samples.objects.push(typed),
                Err(error) => {
                    samples.left_out.get_or_insert_with(|| format!("no value could be made up for {error}"));
                    if !remove_optional(schema, &mut object, &error.path().iter().collect::<Vec<_>>()) {
                        break;
                    }
                }
            }
        }
    }
    samples
}

fn widest_enum(schema: &Schema) -> usize {
    let children = schema.properties.iter().flatten().map(|(_, field)| field).chain(element(schema));
    children.map(widest_enum).fold(variants(schema).count(), usize::max)
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// Only what is required.
    Least,
    Full {
        variation: usize,
    },
}

impl Extent {
    fn pick<T>(self, choices: impl Iterator<Item = T> + Clone) -> Option<T> {
        choices.cycle().nth(if let Self::Full { variation } = self { variation } else { 0 })
    }
}

/// Removes the innermost optional field on `path`, and tells whether there is one.
fn remove_optional(schema: &Schema, value: &mut Value, path: &[&Segment]) -> bool {
    let Some((segment, rest)) = path.split_first() else { return false };
    let inside =
        |schema: Option<_>, value: Option<_>| schema.zip(value).is_some_and(|(s, v)| remove_optional(s, v, rest));
    match (segment, value) {
        (Segment::Seq { index }, Value::Array(items)) => {
            inside(element(schema), items.get_mut(*index)) || items.pop().is_some()
        }
        (Segment::Map { key } | Segment::Enum { variant: key }, Value::Object(fields)) => {
            inside(child(schema, &WireStep::Field(key.clone())).or(element(schema)), fields.get_mut(key))
                || (!requires(schema, key) && fields.remove(key).is_some())
        }
        _ => false,
    }
}

/// The least object that has `value` at `path`, or that has all of the path but its end.
pub(super) fn around(schema: &Schema, example: &Value, path: &[WireStep], value: Option<Value>) -> Value {
    with_metadata(enclose(schema, example, path, value).unwrap_or_default())
}

fn enclose(schema: &Schema, example: &Value, path: &[WireStep], value: Option<Value>) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else { return value };
    let (key, inner_example) = follow(example, step);
    let inner = enclose(child(schema, step)?, inner_example, rest, value);
    if schema.items.is_some() {
        return Some(list(schema, inner));
    }
    let mut fields = fields(schema, example, Extent::Least, Some(key));
    fields.remove(key);
    fields.extend(inner.map(|inner| (key.to_owned(), inner)));
    Some(fields.into())
}

/// The least value of `schema`, which lies at `path`.
pub(super) fn least(schema: &Schema, example: &Value, path: &[WireStep]) -> Value {
    make(schema, path.iter().fold(example, |example, step| follow(example, step).1), Extent::Least)
}

fn follow<'a>(example: &'a Value, step: &'a WireStep) -> (&'a str, &'a Value) {
    match step {
        WireStep::Field(name) | WireStep::Key(name) => (name, &example[name]),
        WireStep::Each => first_element(example),
    }
}

fn first_element(example: &Value) -> (&str, &Value) {
    let entry = example.as_object().and_then(|entries| entries.iter().next());
    entry.map_or((KEY, &example[0]), |(key, value)| (key, value))
}

fn with_metadata(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.insert("metadata".into(), json!({}));
    }
    object
}

fn make(schema: &Schema, example: &Value, extent: Extent) -> Value {
    let choice = extent.pick(schema.enum_.iter().flatten().filter(|choice| !choice.0.is_null()));
    let (key, inner_example) = first_element(example);
    let inner = element(schema).filter(|_| extent != Extent::Least || schema.min_items > Some(0));
    let inner = inner.map(|element| make(element, inner_example, extent));
    match (schema.type_.as_deref().unwrap_or_default(), inner) {
        ("array", inner) => list(schema, inner),
        ("object", Some(inner)) => json!({key: inner}),
        ("object", None) if schema.properties.is_some() => fields(schema, example, extent, None).into(),
        _ if choice.is_some() => json!(choice),
        ("boolean", _) => json!(extent.pick([true, false].iter())),
        _ if !example.is_null() => example.clone(),
        ("object", _) => json!({}),
        ("integer" | "number", _) => json!(extent.pick([1, 2].iter())),
        _ => text(schema.format.as_deref().unwrap_or_default()).into(),
    }
}

/// An array or a tuple needs all its items. serde knows none that is longer than 32.
fn list(schema: &Schema, item: Option<Value>) -> Value {
    item.iter().cycle().take(schema.min_items.unwrap_or(1).clamp(1, 32) as usize).cloned().collect()
}

/// Only one variant's fields are made: that of `wanted`, if it has one.
fn fields(schema: &Schema, example: &Value, extent: Extent, wanted: Option<&str>) -> Map<String, Value> {
    let has_wanted = |variant: &&Schema| wanted.is_some_and(|name| requires(variant, name));
    let in_example = |variant: &&Schema| variant.required.iter().flatten().all(|name| !example[name].is_null());
    let variant = variants(schema).find(has_wanted);
    let variant = variant.or_else(|| extent.pick(variants(schema).filter(in_example).chain(variants(schema))));
    let is_needed = |name: &str| {
        requires(schema, name)
            || variant.is_some_and(|variant| requires(variant, name))
            || (extent != Extent::Least && !variants(schema).any(|other| requires(other, name)))
    };
    let needed = schema.properties.iter().flatten().filter(|(name, _)| is_needed(name));
    needed.map(|(name, field)| (name.clone(), make(field, &example[name], extent))).collect()
}

fn text(format: &str) -> &'static str {
    match format {
        "byte" => "dGVh",
        "date" => "2020-01-01",
        "date-time" => "2020-01-01T00:00:00Z",
        "duration" => "1s",
        "ip" | "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "uri" => "https://example.com/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => "1",
    }
}
