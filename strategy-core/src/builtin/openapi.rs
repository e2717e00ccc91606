//! The table as OpenAPI schemas, from which kubectl computes its patches.

use serde_json::{Map, Value, json};

use crate::go_types::table::{Field, Leaf, Ownership, Shape, Type};

/// The name under which Kubernetes publishes a type.
fn name(of: &Type) -> String {
    let package = match of.name.split('.').next() {
        Some("meta") => "apimachinery.pkg.apis",
        Some("apiextensions") => "apiextensions-apiserver.pkg.apis",
        Some("apiregistration") => "kube-aggregator.pkg.apis",
        _ => "api",
    };
    format!("io.k8s.{package}.{}", of.name)
}

/// The schemas of `root`, marked with its group, version and kind, and of every type within it.
pub(super) fn schemas(root: &Type, identity: Value) -> Map<String, Value> {
    let mut schemas = Map::new();
    add_schemas(root, &mut schemas);
    schemas[&name(root)]["x-kubernetes-group-version-kind"] = vec![identity].into();
    schemas
}

fn add_schemas(root: &Type, schemas: &mut Map<String, Value>) {
    if schemas.contains_key(&name(root)) {
        return;
    }
    let properties: Map<_, _> = root.fields().iter().map(|field| (field.name.to_owned(), property(field))).collect();
    let mut schema = json!({"type": "object", "properties": properties});
    if root.atomic {
        schema["x-kubernetes-map-type"] = "atomic".into();
    }
    schemas.insert(name(root), schema);
    for held in root.fields().iter().filter_map(|field| field.shape.held_type()) {
        add_schemas(held, schemas);
    }
}

fn property(field: &Field) -> Value {
    let mut schema = describe(&field.shape);
    match (field.ownership, &field.shape) {
        (Ownership::Keys(keys), _) => {
            schema["x-kubernetes-list-type"] = "map".into();
            schema["x-kubernetes-list-map-keys"] = keys.split(',').collect();
        }
        (Ownership::Set, _) => schema["x-kubernetes-list-type"] = "set".into(),
        (_, Shape::List(_)) => schema["x-kubernetes-list-type"] = "atomic".into(),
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

fn describe(shape: &Shape) -> Value {
    match shape {
        Shape::Struct(held) => json!({"allOf": [{"$ref": format!("#/components/schemas/{}", name(held))}]}),
        Shape::List(item) => json!({"type": "array", "items": describe(item)}),
        Shape::Map(value) => json!({"type": "object", "additionalProperties": describe(value)}),
        Shape::Leaf(Leaf::String) => json!({"type": "string"}),
        Shape::Leaf(Leaf::Bool) => json!({"type": "boolean"}),
        Shape::Leaf(Leaf::Int32) => json!({"type": "integer", "format": "int32"}),
        Shape::Leaf(Leaf::Int64) => json!({"type": "integer", "format": "int64"}),
        Shape::Leaf(Leaf::Float) => json!({"type": "number", "format": "double"}),
        Shape::Leaf(Leaf::Bytes) => json!({"type": "string", "format": "byte"}),
        Shape::Leaf(Leaf::Time | Leaf::MicroTime) => json!({"type": "string", "format": "date-time"}),
        Shape::Leaf(Leaf::Quantity) => json!({"oneOf": [{"type": "string"}, {"type": "number"}]}),
        Shape::Leaf(Leaf::IntOrString) => {
            json!({"format": "int-or-string", "oneOf": [{"type": "integer"}, {"type": "string"}]})
        }
        Shape::Either(..) => json!({}),
        Shape::Leaf(Leaf::Any) => json!({"type": "object"}),
    }
}
