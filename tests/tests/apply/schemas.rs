//! Where schemas come from.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::apply::{FieldManager, ManagedObject};
use strategy_core::schema::Schema;

use crate::widget::V1;

fn apply(schema: &Schema, spec: Value) -> ManagedObject {
    FieldManager::new("alice", schema, V1).apply(None, json!({"apiVersion": V1, "kind": "Shop", "spec": spec})).unwrap()
}

fn claimed(schema: &Schema, spec: Value) -> Vec<String> {
    apply(schema, spec).managed[0].fields().paths().map(|path| path.to_string().replacen(".spec", "", 1)).collect()
}

fn with_spec(spec: Value) -> Schema {
    Schema::from_openapi(&json!({"type": "object", "properties": {"spec": spec}})).unwrap()
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Shop", namespaced)]
struct ShopSpec {
    port: IntOrString,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    shelves: Vec<Shelf>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct Shelf {
    name: String,
}

#[test]
fn a_kube_custom_resource_gives_its_schema() {
    let schema = Schema::from_crd(&Shop::crd(), "v1").unwrap();
    let spec = json!({"port": "http", "args": ["a"], "env": {"k": "v"}, "shelves": [{"name": "top"}]});
    let expected = [".args", ".port", ".env.k", r#".shelves[name="top"]"#, r#".shelves[name="top"].name"#];
    assert_eq!(claimed(&schema, spec), expected);
    assert_eq!(claimed(&schema, json!({"port": 80})), [".port"]);

    let error = Schema::from_crd(&Shop::crd(), "v9").unwrap_err();
    assert_eq!(error.to_string(), r#"spec.versions: no version is named "v9""#);
}

#[derive(JsonSchema)]
#[expect(dead_code)]
struct Tree {
    #[schemars(extend("x-kubernetes-list-type" = "set"))]
    tags: Vec<String>,
    left: Option<Box<Tree>>,
}

#[derive(JsonSchema)]
#[expect(dead_code)]
struct Forest {
    spec: Tree,
}

#[test]
fn a_recursive_rust_type_keeps_its_rules_at_every_depth() {
    let document = schemars::generate::SchemaSettings::openapi3().into_generator().into_root_schema_for::<Forest>();
    let schema = Schema::from_openapi(document.as_value()).unwrap();
    assert_eq!(claimed(&schema, json!({"left": {"left": {"tags": ["a"]}}})), [r#".left.left.tags[="a"]"#]);
}

#[test]
fn an_embedded_resource_has_object_meta() {
    let schema = with_spec(
        json!({"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true}),
    );
    let spec =
        json!({"kind": "Pod", "metadata": {"finalizers": ["a"], "ownerReferences": [{"uid": "1", "name": "o"}]}});
    let expected = [".kind", r#".metadata.finalizers[="a"]"#, r#".metadata.ownerReferences[uid="1"]"#];
    assert_eq!(claimed(&schema, spec), expected);
}

#[test]
fn a_deduced_schema_merges_maps_and_replaces_lists() {
    assert_eq!(claimed(&Schema::deduced(), json!({"a": {"b": [{"c": 1}]}})), ["", ".a", ".a.b"]);
}

#[test]
fn a_default_replaces_null_unless_the_field_is_nullable() {
    let field = |nullable| json!({"type": "integer", "default": 1, "nullable": nullable});
    let schema =
        with_spec(json!({"type": "object", "properties": {"a": field(false), "b": field(true), "c": field(true)}}));
    assert_eq!(apply(&schema, json!({"a": null, "b": null})).object["spec"], json!({"a": 1, "b": null, "c": 1}));
}
