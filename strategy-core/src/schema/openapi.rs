//! Reads merge rules from an OpenAPI v3 schema.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{
    Builder, Error, ListKind, ListSchema, ScalarType, Schema, SchemaField, SchemaType, Struct, TypeId,
    meta::resource_fields,
};
use crate::limits::NESTING_DEPTH;

const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

type SchemaKeywords = Map<String, Value>;

pub(super) fn read(document: &Value) -> Result<Schema, Error> {
    let mut builder = Builder::new();
    let object_meta = builder.object_meta();
    let mut reader = OpenApiReader {
        document,
        builder,
        object_meta,
        referenced: HashMap::new(),
        pending: Vec::new(),
        defaults: Vec::new(),
    };

    let root = node(document)?;
    let root = match reference(root)? {
        Some(pointer) => reader.resolve(pointer)?.1,
        None => root,
    };
    if text(root, "type")?.is_some_and(|name| name != "object") {
        return Err(Error::new("must be \"object\" at the root").under("type"));
    }
    let root = reader.map(root, Nesting::default().inside(root)?, true)?;
    let root = reader.builder.add(root);

    while let Some(Pending { id, pointer, node, atomic }) = reader.pending.pop() {
        let mut ty = reader.read_type(node, Nesting::default()).map_err(|error| error.under(pointer))?;
        if let (Some(map), Some(atomic)) = (&mut ty.map, atomic) {
            map.atomic = atomic;
        }
        reader.builder.define(id, ty);
    }
    let schema = reader.builder.finish(root);
    if !reader.referenced.is_empty()
        && let Some(default) = schema.runaway_default(&reader.defaults)
    {
        let error = Error::new("grows too large or too deep once its own fields get their defaults");
        return Err(locate(document, default, &error, 0).unwrap_or(error));
    }
    Ok(schema)
}

/// `error` at the place of `target` within `value`.
fn locate(value: &Value, target: &Value, error: &Error, depth: usize) -> Option<Error> {
    if std::ptr::eq(value, target) {
        return Some(error.clone());
    }
    let mut entries = value.as_object().filter(|_| depth < NESTING_DEPTH)?.iter();
    entries.find_map(|(key, child)| Some(locate(child, target, error, depth + 1)?.under(key)))
}

struct OpenApiReader<'a> {
    document: &'a Value,
    builder: Builder,
    object_meta: TypeId,
    /// By pointer, and by the map type that the referring field lays over its target.
    referenced: HashMap<(&'a str, Option<bool>), TypeId>,
    pending: Vec<Pending<'a>>,
    defaults: Vec<(TypeId, &'a Value)>,
}

/// The target of a `$ref` that has an id and is yet to be read.
struct Pending<'a> {
    id: TypeId,
    pointer: &'a str,
    node: &'a SchemaKeywords,
    atomic: Option<bool>,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    /// For merging, unlike pruning, `x-kubernetes-preserve-unknown-fields` holds for every descendant.
    keeps_unknown: bool,
}

impl Nesting {
    fn inside(self, node: &SchemaKeywords) -> Result<Self, Error> {
        if self.depth == NESTING_DEPTH {
            return Err(Error::new(format!("is nested more than {NESTING_DEPTH} levels deep")));
        }
        let keeps_unknown = self.keeps_unknown || flag(node, "x-kubernetes-preserve-unknown-fields")?;
        Ok(Self { depth: self.depth + 1, keeps_unknown })
    }
}

impl<'a> OpenApiReader<'a> {
    fn child(&mut self, value: &'a Value, place: Nesting) -> Result<TypeId, Error> {
        // JSON Schema writes "anything" as `true`.
        if value.as_bool() == Some(true) {
            return Ok(TypeId::DEDUCED);
        }
        let node = node(value)?;
        if let Some(pointer) = reference(node)? {
            let (pointer, target) = self.resolve(pointer)?;
            let atomic = is_atomic_map(node)?;
            return Ok(*self.referenced.entry((pointer, atomic)).or_insert_with(|| {
                let id = self.builder.reserve();
                self.pending.push(Pending { id, pointer, node: target, atomic });
                id
            }));
        }
        Ok(match self.read_type(node, place)? {
            SchemaType { scalar: Some(scalar), list: None, map: None } => match scalar {
                ScalarType::Number => TypeId::NUMBER,
                ScalarType::String => TypeId::STRING,
                ScalarType::Boolean => TypeId::BOOLEAN,
                ScalarType::Any => TypeId::SCALAR,
            },
            ty => self.builder.add(ty),
        })
    }

    /// Follows references to a schema that is not one.
    fn resolve(&self, mut pointer: &'a str) -> Result<(&'a str, &'a SchemaKeywords), Error> {
        for _ in 0..NESTING_DEPTH {
            let target = pointer.strip_prefix('#').and_then(|pointer| self.document.pointer(pointer)?.as_object());
            let missing = || Error::new(format!("{pointer:?} names no schema in this document")).under("$ref");
            let target = target.ok_or_else(missing)?;
            match reference(target).map_err(|error| error.under(pointer))? {
                Some(next) => pointer = next,
                None => return Ok((pointer, target)),
            }
        }
        Err(Error::new(format!("{pointer:?} leads only to other references")).under("$ref"))
    }

    fn read_type(&mut self, node: &'a SchemaKeywords, place: Nesting) -> Result<SchemaType, Error> {
        let place = place.inside(node)?;
        let embedded = flag(node, "x-kubernetes-embedded-resource")?;
        Ok(match text(node, "type")? {
            Some("object") => self.map(node, place, embedded)?.into(),
            Some("array") if get(node, "items").is_none() => {
                return Err(Error::new("must be given for an array").under("items"));
            }
            Some("array") => self.list(node, place)?.into(),
            Some("integer" | "number") => ScalarType::Number.into(),
            Some("boolean") => ScalarType::Boolean.into(),
            // Kubernetes leaves the type of a formatted string to validation.
            Some("string") if matches!(text(node, "format")?, None | Some("byte")) => ScalarType::String.into(),
            Some("string") => ScalarType::Any.into(),
            Some(other) => return Err(Error::new(format!("{other:?} is not a type")).under("type")),
            None => SchemaType {
                scalar: Some(ScalarType::Any),
                list: Some(self.list(node, place)?),
                map: Some(self.map(node, place, embedded)?),
            },
        })
    }

    fn map(&mut self, node: &'a SchemaKeywords, place: Nesting, is_resource: bool) -> Result<Struct, Error> {
        let mut fields = if is_resource { resource_fields(self.object_meta) } else { Vec::new() };
        let standard = fields.len();
        for (name, property) in typed(node, "properties", "an object", Value::as_object)?.into_iter().flatten() {
            if fields[..standard].iter().all(|field| field.name != *name) {
                let ty = self.child(property, place).map_err(|error| error.under(name).under("properties"))?;
                let default = property.get("default").filter(|default| !default.is_null());
                self.defaults.extend(default.map(|default| (ty, default)));
                let nullable = property["nullable"] == true;
                fields.push(SchemaField { default: default.cloned(), nullable, ..SchemaField::new(name, ty) });
            }
        }
        let other = match get(node, "additionalProperties") {
            None => (place.keeps_unknown || fields.is_empty()).then_some(TypeId::DEDUCED),
            Some(Value::Bool(false)) => None,
            Some(entry) => Some(self.child(entry, place).map_err(|error| error.under("additionalProperties"))?),
        };
        Ok(Struct::new(fields, other, is_atomic_map(node)?.unwrap_or(false)))
    }

    fn list(&mut self, node: &'a SchemaKeywords, place: Nesting) -> Result<ListSchema, Error> {
        let item = match get(node, "items") {
            Some(items) => self.child(items, place).map_err(|error| error.under("items"))?,
            None => TypeId::OPAQUE,
        };
        let kind = match text(node, LIST_TYPE)? {
            None | Some("atomic") => ListKind::Atomic,
            Some("set") => ListKind::Set,
            Some("map") => {
                let names = |keys: &Value| keys.as_array()?.iter().map(|key| key.as_str().map(String::from)).collect();
                let keys: Vec<_> = typed(node, LIST_KEYS, "a list of field names", names)?.unwrap_or_default();
                if keys.is_empty() {
                    return Err(Error::new("must name a field when the list type is \"map\"").under(LIST_KEYS));
                }
                ListKind::Map(keys)
            }
            Some(other) => return Err(Error::new(format!("{other:?} is not atomic, set or map")).under(LIST_TYPE)),
        };
        Ok(ListSchema { item, kind })
    }
}

/// A `$ref`: alone, wrapped in `allOf` so that it can have siblings, or in `anyOf` beside null, as schemars writes `Option`.
fn reference(node: &SchemaKeywords) -> Result<Option<&str>, Error> {
    let members = |key| get(node, key).and_then(Value::as_array).map(Vec::as_slice);
    let is_null =
        |schema: &Value| schema["type"] == "null" || schema["enum"].as_array().is_some_and(|all| *all == [Value::Null]);
    match (members("allOf"), members("anyOf")) {
        (Some([Value::Object(only)]), _) if only.contains_key("$ref") => text(only, "$ref"),
        (_, Some([Value::Object(some), none])) if some.contains_key("$ref") && is_null(none) => text(some, "$ref"),
        _ => text(node, "$ref"),
    }
}

fn is_atomic_map(node: &SchemaKeywords) -> Result<Option<bool>, Error> {
    match text(node, MAP_TYPE)? {
        None => Ok(None),
        Some("atomic") => Ok(Some(true)),
        Some("granular") => Ok(Some(false)),
        Some(other) => Err(Error::new(format!("{other:?} is not atomic or granular")).under(MAP_TYPE)),
    }
}

fn node(value: &Value) -> Result<&SchemaKeywords, Error> {
    value.as_object().ok_or_else(|| Error::new("must be an object"))
}

fn get<'a>(node: &'a SchemaKeywords, key: &str) -> Option<&'a Value> {
    node.get(key).filter(|value| !value.is_null())
}

fn typed<'a, T>(
    node: &'a SchemaKeywords,
    key: &str,
    expected: &str,
    cast: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, Error> {
    get(node, key)
        .map(|value| cast(value).ok_or_else(|| Error::new(format!("must be {expected}")).under(key)))
        .transpose()
}

fn text<'a>(node: &'a SchemaKeywords, key: &str) -> Result<Option<&'a str>, Error> {
    Ok(typed(node, key, "a string", Value::as_str)?.filter(|text| !text.is_empty()))
}

fn flag(node: &SchemaKeywords, key: &str) -> Result<bool, Error> {
    Ok(typed(node, key, "true or false", Value::as_bool)?.unwrap_or(false))
}
