//! Objects made up from a schema, with which to ask serde and the strategy what the schema does not tell.

mod edges;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_path_to_error::Segment;

#[cfg(feature = "server")]
pub(crate) use self::edges::{choices, edges};
use super::schema::{child, element, requires, variants};
use crate::equality::WireStep;
use crate::order::InsertAll;

/// A key for any map, also one whose keys are numbers.
const KEY: &str = "1";

/// Objects that between them have every field which can be made up.
pub(crate) struct Samples<K> {
    pub(crate) objects: Vec<K>,
    /// Why a field is in none of them.
    pub(crate) left_out: Option<String>,
}

/// Makes one object with the variants of the example, and one for each variant of the widest enum. Their scalars differ
/// too, because serde may skip a certain value.
pub(crate) fn full<K: DeserializeOwned>(schema: &Schema, example: &Value) -> Samples<K> {
    let mut samples = Samples { objects: Vec::new(), left_out: None };
    for mut object in variations(schema, example) {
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

/// The objects of [`full`], before a type has seen them.
pub(crate) fn variations(schema: &Schema, example: &Value) -> impl Iterator<Item = Value> {
    (0..=widest_enum(schema).max(1)).map(|variation| with_metadata(make(schema, example, Fullness::Full { variation })))
}

/// Any value of the schema's shape, the same for the same seed. It may break the schema's constraints.
#[cfg_attr(not(feature = "server"), allow(dead_code))]
pub(crate) fn drawn(schema: &Schema, seed: u64) -> Value {
    make(schema, &Value::Null, Fullness::Drawn { seed, depth: 0 })
}

fn widest_enum(schema: &Schema) -> usize {
    let children = schema.properties.iter().flatten().map(|(_, field)| field).chain(element(schema));
    children.map(widest_enum).fold(variants(schema).count(), usize::max)
}

#[derive(Clone, Copy, PartialEq)]
enum Fullness {
    /// Only what is required.
    Least,
    Full {
        variation: usize,
    },
    Drawn {
        seed: u64,
        depth: u32,
    },
}

impl Fullness {
    fn pick<T>(self, choices: impl Iterator<Item = T> + Clone) -> Option<T> {
        let index = match self {
            Self::Least => 0,
            Self::Full { variation } => variation,
            Self::Drawn { seed, .. } => (seed % choices.clone().count().max(1) as u64) as usize,
        };
        choices.cycle().nth(index)
    }

    /// The extent of the field or item at this position.
    fn inner(self, position: usize) -> Self {
        let Self::Drawn { seed, depth } = self else { return self };
        Self::Drawn { seed: fastrand::Rng::with_seed(seed ^ position as u64).u64(..), depth: depth + 1 }
    }

    /// Whether an optional field of this extent is made. Deep ones are drawn less often, to keep objects small.
    fn has_optional(self) -> bool {
        match self {
            Self::Least => false,
            Self::Full { .. } => true,
            Self::Drawn { seed, depth } => fastrand::Rng::with_seed(!seed).u32(..depth + 2) < 3,
        }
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
pub(crate) fn around(schema: &Schema, example: &Value, path: &[WireStep], value: Option<Value>) -> Value {
    with_metadata(enclose(schema, example, path, value).unwrap_or_default())
}

fn enclose(schema: &Schema, example: &Value, path: &[WireStep], value: Option<Value>) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else { return value };
    let (key, inner_example) = follow(example, step);
    let inner = enclose(child(schema, step)?, inner_example, rest, value);
    if schema.items.is_some() {
        return Some(list(schema, inner));
    }
    let mut fields = fields(schema, example, Fullness::Least, Some(key));
    fields.remove(key);
    fields.extend(inner.map(|inner| (key.to_owned(), inner)));
    Some(fields.into())
}

/// The least value of `schema`, which lies at `path`.
pub(crate) fn least(schema: &Schema, example: &Value, path: &[WireStep]) -> Value {
    make(schema, path.iter().fold(example, |example, step| follow(example, step).1), Fullness::Least)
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

fn make(schema: &Schema, example: &Value, extent: Fullness) -> Value {
    if let Fullness::Drawn { .. } = extent {
        return draw(schema, extent);
    }
    let choice = extent.pick(schema.enum_.iter().flatten().filter(|choice| !choice.0.is_null()));
    let (key, inner_example) = first_element(example);
    let inner = element(schema).filter(|_| extent != Fullness::Least || schema.min_items > Some(0));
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

fn draw(schema: &Schema, extent: Fullness) -> Value {
    let least = schema.min_items.or(schema.min_properties).unwrap_or(0).clamp(0, 32) as usize;
    let count = least + extent.pick([1, 0, 2, 1].into_iter()).unwrap_or_default();
    let elements = |element| (0..count).map(move |index| (index, draw(element, extent.inner(index))));
    match element(schema) {
        Some(element) if schema.items.is_some() => elements(element).map(|(_, item)| item).collect(),
        Some(element) => {
            Value::Object(elements(element).map(|(index, value)| ((index + 1).to_string(), value)).insert_all())
        }
        None if schema.properties.is_some() => fields(schema, &Value::Null, extent, None).into(),
        None => extent.pick(edges::edges(schema).iter()).cloned().unwrap_or_default(),
    }
}

/// An array or a tuple needs all its items. serde knows none that is longer than 32.
fn list(schema: &Schema, item: Option<Value>) -> Value {
    item.iter().cycle().take(schema.min_items.unwrap_or(1).clamp(1, 32) as usize).cloned().collect()
}

/// Only one variant's fields are made: that of `wanted`, if it has one.
fn fields(schema: &Schema, example: &Value, extent: Fullness, wanted: Option<&str>) -> Map<String, Value> {
    let has_wanted = |variant: &&Schema| wanted.is_some_and(|name| requires(variant, name));
    let in_example = |variant: &&Schema| variant.required.iter().flatten().all(|name| !example[name].is_null());
    let variant = variants(schema).find(has_wanted);
    let variant = variant.or_else(|| extent.pick(variants(schema).filter(in_example).chain(variants(schema))));
    let is_needed = |name: &str, extent: Fullness| {
        requires(schema, name)
            || variant.is_some_and(|variant| requires(variant, name))
            || (extent.has_optional() && !variants(schema).any(|other| requires(other, name)))
    };
    let all = schema.properties.iter().flatten().enumerate().map(|(position, field)| (field, extent.inner(position)));
    let needed = all.filter(|((name, _), extent)| is_needed(name, *extent));
    needed.map(|((name, field), extent)| (name.clone(), make(field, &example[name], extent))).insert_all()
}

fn text(format: &str) -> &'static str {
    match format {
        "byte" => "dGVh",
        "cidr" => "192.0.2.0/24",
        "date" => "2020-01-01",
        "date-time" => "2020-01-01T00:00:00Z",
        "duration" => "1s",
        "email" => "a@example.com",
        "hostname" => "example.com",
        "ip" | "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        "mac" => "00:00:5e:00:53:01",
        "uri" => "https://example.com/",
        "uuid" | "uuid4" => "00000000-0000-4000-8000-000000000000",
        _ => "1",
    }
}
