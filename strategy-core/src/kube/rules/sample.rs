//! Objects made up from a schema, with which to ask serde and the strategy what the schema does not tell.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps as Schema, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_path_to_error::Segment;

use crate::equality::WireStep;

/// A key for any map, also one whose keys are numbers.
const KEY: &str = "1";

/// The schema of a list's items or a map's values.
pub(super) fn element(schema: &Schema) -> Option<&Schema> {
    match (&schema.items, &schema.additional_properties) {
        (Some(JSONSchemaPropsOrArray::Schema(element)), _) | (_, Some(JSONSchemaPropsOrBool::Schema(element))) => {
            Some(element)
        }
        _ => None,
    }
}

pub(super) fn child<'a>(schema: &'a Schema, step: &WireStep) -> Option<&'a Schema> {
    match step {
        WireStep::Field(name) => schema.properties.as_ref()?.get(name),
        WireStep::Key(_) | WireStep::Each => element(schema),
    }
}

pub(super) fn requires(schema: &Schema, name: &str) -> bool {
    schema.required.iter().flatten().any(|required| required == name)
}

/// An object with every field that can be made up. One that the type refuses is left out if it is optional.
pub(super) fn full<K: DeserializeOwned>(schema: &Schema, example: &Value) -> Result<K, String> {
    let mut object = with_metadata(make(schema, example, true, None));
    loop {
        match serde_path_to_error::deserialize(&object) {
            Ok(typed) => return Ok(typed),
            Err(error) if remove_optional(schema, &mut object, &error.path().iter().collect::<Vec<_>>()) => {}
            Err(error) => return Err(format!("no value could be made up for {error}")),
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
pub(super) fn around(schema: &Schema, example: &Value, path: &[WireStep], value: Option<Value>) -> Value {
    with_metadata(enclose(schema, example, path, value).unwrap_or_default())
}

fn enclose(schema: &Schema, example: &Value, path: &[WireStep], value: Option<Value>) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else { return value };
    let (key, inner_example) = match step {
        WireStep::Field(name) | WireStep::Key(name) => (name.as_str(), &example[name]),
        WireStep::Each => first_element(example),
    };
    let inner = enclose(child(schema, step)?, inner_example, rest, value);
    if schema.items.is_some() {
        return Some(inner.into_iter().collect());
    }
    let mut fields = fields(schema, example, false, Some(key));
    fields.remove(key);
    fields.extend(inner.map(|inner| (key.to_owned(), inner)));
    Some(fields.into())
}

/// The least value of a schema.
pub(super) fn least(schema: &Schema) -> Value {
    make(schema, &Value::Null, false, None)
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

fn make(schema: &Schema, example: &Value, full: bool, wanted: Option<&str>) -> Value {
    let choice = schema.enum_.iter().flatten().map(|choice| &choice.0).find(|choice| !choice.is_null());
    let (key, inner_example) = first_element(example);
    let inner = element(schema).filter(|_| full || schema.min_items > Some(0));
    let inner = inner.map(|element| make(element, inner_example, full, None));
    match (schema.type_.as_deref().unwrap_or_default(), inner) {
        ("array", inner) => {
            inner.iter().cycle().take(schema.min_items.unwrap_or(1).clamp(1, 32) as usize).cloned().collect()
        }
        ("object", Some(inner)) => json!({key: inner}),
        ("object", None) if schema.properties.is_some() => fields(schema, example, full, wanted).into(),
        _ if !example.is_null() => example.clone(),
        _ if choice.is_some() => json!(choice),
        ("object", _) => json!({}),
        ("boolean", _) => true.into(),
        ("integer" | "number", _) => (schema.minimum.unwrap_or(1.0).max(1.0) as i64).into(),
        _ => text(schema.format.as_deref().unwrap_or_default()).into(),
    }
}

/// A Rust enum is a `oneOf` of the fields that each variant requires. Only one variant's are made: that of `wanted`.
fn fields(schema: &Schema, example: &Value, full: bool, wanted: Option<&str>) -> Map<String, Value> {
    let variants = || schema.one_of.iter().chain(&schema.any_of).flatten();
    let in_example = |variant: &&Schema| variant.required.iter().flatten().all(|name| !example[name].is_null());
    let variant = variants().find(|variant| wanted.is_some_and(|name| requires(variant, name)));
    let variant = variant.or_else(|| variants().find(in_example)).or_else(|| variants().next());
    let is_needed = |name: &str| {
        requires(schema, name)
            || variant.is_some_and(|variant| requires(variant, name))
            || (full && !variants().any(|other| requires(other, name)))
    };
    let needed = schema.properties.iter().flatten().filter(|(name, _)| is_needed(name));
    needed.map(|(name, field)| (name.clone(), make(field, &example[name], full, None))).collect()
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
