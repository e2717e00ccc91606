//! OpenAPI documents. kubectl reads from them how to patch a kind, that the server validates fields, and `explain`.

use http::HeaderMap;
use serde_json::{Map, Value, json};

use super::accept::accepted;
use super::body::{YAML, patch_types};
use super::discovery::{KUBERNETES_VERSION, by_version, find_version, foreign_kind, response_kind, subresource_verbs};
use crate::order::InsertAll;
use crate::registry::{Catalogue, Resource, Subresource};
use crate::server::response::{self, JSON, Response};

const KIND_KEY: &str = "x-kubernetes-group-version-kind";

/// A version 2 document that describes nothing. kubectl fetches it for a `List`, then leaves validation to the server.
pub(super) fn version_2(headers: &HeaderMap) -> Response {
    if accepted(headers).first().is_some_and(|offer| offer.media_type.ends_with("+protobuf")) {
        // Field 1, `swagger`, holds "2.0".
        return response::whole("application/com.github.proto-openapi.spec.v2.v1.0+protobuf", &b"\x0a\x032.0"[..]);
    }
    response::json(&json!({"swagger": "2.0", "info": info(), "paths": {}, "definitions": {}}))
}

pub(super) fn index(catalogue: &Catalogue) -> Response {
    let entry = |root: String| {
        let link = json!({"serverRelativeURL": format!("/openapi/v3/{root}")});
        (root, link)
    };
    let paths: Map<_, _> = by_version(catalogue.resources()).map(|version| entry(root(&version[0]))).insert_all();
    response::json(&json!({"paths": paths}))
}

pub(super) fn document(catalogue: &Catalogue, group: &str, version: &str) -> Option<Response> {
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for resource in find_version(catalogue, group, version)? {
        let name = add_schemas(resource, &mut schemas);
        add_paths(resource, &json!({"$ref": format!("#/components/schemas/{name}")}), &mut paths);
    }
    let document = json!({"openapi": "3.0.0", "info": info(), "paths": paths, "components": {"schemas": schemas}});
    Some(response::json(&document))
}

fn info() -> Value {
    json!({"title": "Kubernetes", "version": KUBERNETES_VERSION})
}

fn root(resource: &Resource) -> String {
    format!("{}/{}", if resource.group.is_empty() { "api" } else { "apis" }, resource.api_version)
}

/// Returns the name of the resource's own schema.
fn add_schemas(resource: &Resource, schemas: &mut Map<String, Value>) -> String {
    let kind = response_kind(resource, None);
    schemas.extend(builtin_schemas(resource));
    let describes = |schema: &Value| schema[KIND_KEY].as_array().is_some_and(|kinds| kinds.contains(&kind));
    if let Some((name, _)) = schemas.iter().find(|(_, schema)| describes(schema)) {
        return name.clone();
    }

    let declared = resource.definition.as_ref().map(|version| &version["schema"]["openAPIV3Schema"]);
    let mut schema = match declared {
        Some(schema @ Value::Object(_)) => schema.clone(),
        _ => json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}),
    };
    for (field, json_type) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        schema["properties"][field] = json!({"type": json_type});
    }
    schema[KIND_KEY] = json!([kind]);
    let name: Vec<_> = resource.group.rsplit('.').chain([&*resource.version, &*resource.kind]).collect();
    schemas.insert(name.join("."), schema);
    name.join(".")
}

#[cfg(feature = "builtin")]
fn builtin_schemas(resource: &Resource) -> Map<String, Value> {
    use crate::builtin::BuiltinKind;

    let kind = BuiltinKind::find(&resource.api_version, &resource.kind).filter(|_| resource.definition.is_none());
    kind.map(BuiltinKind::openapi_schemas).unwrap_or_default()
}

#[cfg(not(feature = "builtin"))]
fn builtin_schemas(_: &Resource) -> Map<String, Value> {
    Map::new()
}

fn add_paths(resource: &Resource, schema: &Value, paths: &mut Map<String, Value>) {
    let scope = if resource.namespaced { "/namespaces/{namespace}" } else { "" };
    let collection = format!("/{}{scope}/{}", root(resource), resource.plural);
    let mut add = |path: String, subresource, operations: &[(&str, &str)]| {
        let in_path = ["namespace", "name"].into_iter().filter(|name| path.contains(&format!("{{{name}}}")));
        let mut item = json!({"parameters": in_path.map(|name| parameter(name, "path")).collect::<Vec<_>>()});
        for (method, action) in operations {
            item[method] = operation(resource, subresource, action, schema);
        }
        paths.insert(path, item);
    };
    let on_collection = [("get", "list"), ("post", "post"), ("delete", "deletecollection")];
    let on_object = [("get", "get"), ("put", "put"), ("patch", "patch"), ("delete", "delete")];
    if resource.is_review {
        return add(collection, None, &on_collection[1..2]);
    }
    add(collection.clone(), None, &on_collection[..if resource.delete_collection { 3 } else { 2 }]);
    add(format!("{collection}/{{name}}"), None, &on_object);
    if resource.namespaced {
        add(format!("/{}/{}", root(resource), resource.plural), None, &on_collection[..1]);
    }
    for subresource in &resource.subresources {
        let operations = match subresource_verbs(*subresource) {
            ["create"] => &on_collection[1..2],
            ["update"] => &on_object[1..2],
            _ => &on_object[..3],
        };
        add(format!("{collection}/{{name}}/{}", subresource.name()), Some(*subresource), operations);
    }
}

fn operation(resource: &Resource, subresource: Option<Subresource>, action: &str, schema: &Value) -> Value {
    let any = json!({"type": "object"});
    let object = if subresource.and_then(foreign_kind).is_some() { &any } else { schema };
    let content = |types: &[&str], schema: &Value| -> Map<String, Value> {
        types.iter().map(|name| ((*name).to_owned(), json!({"schema": schema}))).insert_all()
    };
    let (parameters, answer): (&[&str], _) = match action {
        "get" => (&[], object),
        "list" => (&["labelSelector", "fieldSelector", "limit", "continue", "resourceVersion", "watch"], &any),
        "post" | "put" => (&["dryRun", "fieldManager", "fieldValidation"], object),
        "patch" => (&["dryRun", "fieldManager", "fieldValidation", "force"], object),
        _ => (&["dryRun", "gracePeriodSeconds", "propagationPolicy"], &any),
    };
    let mut operation = json!({
        "parameters": parameters.iter().map(|name| parameter(name, "query")).collect::<Vec<_>>(),
        "responses": {"200": {"description": "OK", "content": content(&[JSON, YAML], answer)}},
        "x-kubernetes-action": action,
        KIND_KEY: response_kind(resource, subresource),
    });
    let taken = match action {
        "post" | "put" => content(&[JSON, YAML], object),
        "patch" => content(&patch_types(resource).map(|(name, _)| name).collect::<Vec<_>>(), &json!({})),
        _ => return operation,
    };
    operation["requestBody"] = json!({"required": true, "content": taken});
    operation
}

fn parameter(name: &str, place: &str) -> Value {
    json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}})
}
