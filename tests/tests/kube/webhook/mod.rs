//! The admission webhook.

pub mod listen;
mod reviews;
mod service;
mod tls;

use std::collections::BTreeMap;

use kube::{CustomResource, Resource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::prelude::*;

const TURBO: Gate = Gate::off("Turbo");

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "hooks.example.com", version = "v1", kind = "Engine", namespaced, status = "EngineStatus")]
#[strategy(gate(TURBO, status.boost))]
#[strategy(prepare_for_create = add_spare, prepare_for_status = name_phase)]
#[strategy(validate = validate, validate_status = validate_status, warnings = warnings)]
pub struct EngineSpec {
    #[strategy(immutable)]
    fuel: String,
    power: i32,
    #[strategy(gate(TURBO))]
    turbo: Option<String>,
    #[strategy(gate(TURBO))]
    stages: Option<Vec<i32>>,
    #[strategy(gate(TURBO, [..].tuning.boost))]
    parts: Option<Vec<Part>>,
    #[strategy(gate(TURBO, [..].tuning.boost))]
    spares: Option<BTreeMap<String, Part>>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Part {
    name: String,
    tuning: Option<Tuning>,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
struct Tuning {
    boost: Option<i32>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct EngineStatus {
    phase: Option<String>,
    boost: Option<i32>,
}

/// Adds an item and moves the others.
fn add_spare(engine: &mut Engine, _: &Context) {
    if let Some(parts) = &mut engine.spec.parts {
        parts.push(Part { name: "belt".into(), tuning: None });
        parts.sort_by(|a, b| a.name.cmp(&b.name));
    }
}

fn name_phase(engine: &mut Engine, _: &Engine, _: &Context) {
    if let Some(status) = &mut engine.status {
        status.phase.get_or_insert_with(|| "Idle".into());
    }
}

fn validate(engine: &Engine, _: &Context) -> Vec<FieldError> {
    let power = engine.spec.power;
    Vec::from_iter((power < 0).then(|| FieldError::invalid("spec.power", power, "must not be negative")))
}

fn validate_status(engine: &Engine, _: &Engine, _: &Context) -> Vec<FieldError> {
    let is_blank = engine.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some(""));
    Vec::from_iter(is_blank.then(|| FieldError::required("status.phase", "")))
}

fn warnings(engine: &Engine, _: Option<&Engine>, _: &Context) -> Vec<String> {
    Vec::from_iter(engine.spec.fuel.starts_with("coal").then(|| format!("{} is deprecated", engine.spec.fuel)))
}

/// An engine with these fields in its spec, nulls included.
fn engine(fields: Value) -> Value {
    let mut spec = json!({"fuel": "oil", "power": 1});
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let metadata = json!({"name": "e", "generation": 7});
    json!({"apiVersion": Engine::api_version(&()), "kind": "Engine", "metadata": metadata, "spec": spec})
}

/// The request of a create, or of an update if there is an `old` object.
fn request(new: &Value, old: Option<&Value>) -> Value {
    json!({
        "uid": "42", "name": "e", "namespace": "shop", "userInfo": {},
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
        "kind": {"group": "hooks.example.com", "version": "v1", "kind": "Engine"},
        "resource": {"group": "hooks.example.com", "version": "v1", "resource": "engines"},
        "object": new, "oldObject": old,
    })
}
