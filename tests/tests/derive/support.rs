use k8s_openapi::api::discovery::v1::EndpointSlice;
pub use k8s_openapi::apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta};
use serde::de::DeserializeOwned;
pub use serde::{Deserialize, Serialize};
pub use serde_json::{Value, json};
use strategy_core::kube::fingerprint;
pub use strategy_core::prelude::*;
pub use strategy_examples::database::{BACKUPS, Database};

pub const NODE_NAME: Gate = Gate::off("NodeName");
pub const TERMINATING: Gate = Gate::off("Terminating");

#[derive(Strategy)]
#[strategy(remote = EndpointSlice, immutable(address_type))]
#[generation(tracks(.., metadata.labels))]
#[strategy(gate(NODE_NAME, endpoints[..].node_name))]
#[strategy(gate(TERMINATING, endpoints[..].conditions.serving, endpoints[..].conditions.terminating))]
pub struct Slices;

/// An object named `it` at generation 7, with each of `patches` merged in.
pub fn object<T: DeserializeOwned>(patches: &[&Value]) -> T {
    let mut value = json!({"metadata": {"name": "it", "generation": 7}});
    patches.iter().for_each(|patch| json_patch::merge(&mut value, patch));
    serde_json::from_value(value).unwrap()
}

pub fn database(patch: Value) -> Database {
    object(&[&json!({"spec": {"size": "1Gi", "storageClass": "fast"}}), &patch])
}

pub fn slice(endpoints: Value) -> EndpointSlice {
    object(&[&json!({"addressType": "IPv4", "endpoints": endpoints})])
}

/// The paths that raise the generation when `new` replaces `old`. All that rests on them must agree.
#[track_caller]
pub fn raised_between<S: Tracked>(old: &S::Object, mut new: S::Object) -> Vec<String> {
    S::prepare_for_update(&mut new, old, &Context::default());
    let paths: Vec<_> = S::changes(&new, old).iter().map(|change| change.path.to_string()).collect();
    let step = S::object_meta(&new).generation.unwrap_or(0) - S::object_meta(old).generation.unwrap_or(0);
    assert_eq!(step, i64::from(!paths.is_empty()), "the generation, with changes at {paths:?}");
    assert_eq!(fingerprint::<S>(&new) == fingerprint::<S>(old), paths.is_empty(), "the fingerprint, with {paths:?}");
    paths
}

/// The same for an update that merges `patch` into `base`, joined by commas.
#[track_caller]
pub fn raised<S: Tracked<Object: DeserializeOwned>>(base: &Value, patch: Value) -> String {
    raised_between::<S>(&object(&[base]), object(&[base, &patch])).join(", ")
}

/// The paths that `before_update` refuses when `patch` is merged into `base`, joined by commas.
pub fn refused<S: Strategy<Object: DeserializeOwned>>(base: &Value, patch: Value) -> String {
    let result = strategy_core::before_update::<S>(&mut object(&[base, &patch]), &object(&[base]), &Context::default());
    result.err().map(|error| error_paths(&error)).unwrap_or_default()
}

pub fn error_paths(error: &strategy_core::Error) -> String {
    assert!(!error.field_errors().is_empty(), "{error}");
    error.field_errors().iter().map(|error| error.path.as_str()).collect::<Vec<_>>().join(", ")
}
