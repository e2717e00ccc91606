//! The table as OpenAPI schemas, from which kubectl computes its patches.

use serde_json::{Map, Value, json};

use crate::go_types::table::{GoField, GoScalar, GoStruct, GoType, Ownership};
use crate::order::InsertAll;

/// The name under which Kubernetes publishes a type.
fn name(of: &GoStruct) -> String {
    let package = match of.name.split('.').next() {
        Some("meta") => "apimachinery.pkg.apis",
        Some("apiextensions") => "apiextensions-apiserver.pkg.apis",
        Some("apiregistration") => "kube-aggregator.pkg.apis",
        _ => "api",
    };
    format!("io.k8s.{package}.{}", of.name)
}

/// The schemas of `root`, marked with its group, version and kind, and of every type within it.
pub(super) fn schemas(root: &GoStruct, identity: Value) -> Map<String, Value> {
    let mut schemas = Map::new();
    add_schemas(root, &mut schemas);
    schemas[&name(root)]["x-kubernetes-group-version-kind"] = vec![identity].into();
    schemas
}

fn add_schemas(root: &GoStruct, schemas: &mut Map<String, Value>) {
    if schemas.contains_key(&name(root)) {
        return;
    }
    let properties: Map<_, _> = root.fields().iter().map(|field| (field.name.to_owned(), property(field))).insert_all();
    let mut schema = json!({"type": "object", "properties": properties});
    if root.atomic {
        schema["x-kubernetes-map-type"] = "atomic".into();
    }
    schemas.insert(name(root), schema);
    for held in root.fields().iter().filter_map(|field| field.shape.held_type()) {
        add_schemas(held, schemas);
    }
}

fn property(field: &GoField) -> Value {
    let mut schema = describe(&field.shape);
    match (field.ownership, &field.shape) {
        (Ownership::Keys(keys), _) => {
            schema["x-kubernetes-list-type"] = "map".into();
            schema["x-kubernetes-list-map-keys"] = keys.split(',').collect();
        }
        (Ownership::Set, _) => schema["x-kubernetes-list-type"] = "set".into(),
        (_, GoType::List(_)) => schema["x-kubernetes-list-type"] = "atomic".into(),
        (Ownership::Atomic, _) => schema["x-kubernetes-map-type"] = "atomic".into(),
        (Ownership::Granular, _) => schema["x-kubernetes-map-type"] = "granular".into(),
        (Ownership::Usual, _) => {}
    }
    if let Some(strategy) = field.patch_strategy {
        schema["x-kubernetes-patch-strategy"] = strategy.into();
    }
    if let Some(key) = field.patch_key {
        schema["x-kubernetes-patch-merge-key"] = key.into();
    }
    schema
}

fn describe(shape: &GoType) -> Value {
    match shape {
        GoType::Struct(held) => json!({"allOf": [{"$ref": format!("#/components/schemas/{}", name(held))}]}),
        GoType::List(item) => json!({"type": "array", "items": describe(item)}),
        GoType::Map(value) => json!({"type": "object", "additionalProperties": describe(value)}),
        GoType::Leaf(GoScalar::String) => json!({"type": "string"}),
        GoType::Leaf(GoScalar::Bool) => json!({"type": "boolean"}),
        GoType::Leaf(GoScalar::Int32) => json!({"type": "integer", "format": "int32"}),
        GoType::Leaf(GoScalar::Int64) => json!({"type": "integer", "format": "int64"}),
        GoType::Leaf(GoScalar::Float) => json!({"type": "number", "format": "double"}),
        GoType::Leaf(GoScalar::Bytes) => json!({"type": "string", "format": "byte"}),
        GoType::Leaf(GoScalar::Time | GoScalar::MicroTime) => json!({"type": "string", "format": "date-time"}),
        GoType::Leaf(GoScalar::Quantity) => json!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
        GoType::Leaf(GoScalar::IntOrString) => {
            json!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]})
        }
        GoType::Either(..) => json!({}),
        GoType::Leaf(GoScalar::Any) => json!({"type": "object"}),
    }
}
