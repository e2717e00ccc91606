//! The upgrade check.

mod definitions;
mod files;
mod schemas;
mod types;
mod versions;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};
use strategy_core::upgrade::{Report, UpgradeCheck};

/// A version whose spec has this schema.
fn version(name: &str, storage: bool, mut spec: Value) -> Value {
    spec["type"] = "object".into();
    let schema = json!({"type": "object", "properties": {"spec": spec}});
    json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": schema}})
}

fn definition(versions: &[Value]) -> Value {
    let names = json!({"kind": "Pot", "plural": "pots"});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "pots.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions},
    })
}

/// A CRD whose spec has the one field `a`.
fn with_field(schema: &Value) -> Value {
    definition(&[version("v1", true, json!({"properties": {"a": schema}}))])
}

fn typed(crd: &Value) -> CustomResourceDefinition {
    serde_json::from_value(crd.clone()).unwrap()
}

fn compare(old: &Value, new: &Value) -> Report {
    UpgradeCheck::of_crds(vec![typed(new)]).against(&[typed(old)]).unwrap()
}

fn names(report: &Report) -> Vec<&str> {
    report.findings().iter().map(|finding| finding.name.as_str()).collect()
}
