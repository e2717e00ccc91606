//! A kind with an immutable field of every shape.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{LocalObjectReference, ServicePort};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strategy_core::prelude::*;

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "rules.example.com", version = "v1", kind = "Vault", namespaced, status = "VaultStatus")]
#[strategy(immutable(status.serial))]
pub struct VaultSpec {
    #[strategy(immutable)]
    #[schemars(extend("x-kubernetes-validations" = [{"rule": "self != 'mars'", "message": "too far"}]))]
    zone: String,
    #[strategy(immutable)]
    size: Quantity,
    free: Option<String>,

    #[strategy(immutable)]
    text: Option<String>,
    #[strategy(immutable)]
    flag: Option<bool>,
    #[strategy(immutable)]
    ratio: Option<f64>,
    #[strategy(immutable)]
    quota: Option<Quantity>,
    #[strategy(immutable)]
    #[schemars(with = "Option<String>")]
    quota_as_text: Option<Quantity>,
    #[strategy(immutable)]
    port: Option<IntOrString>,
    #[strategy(immutable)]
    since: Option<Time>,
    #[strategy(immutable)]
    #[schemars(with = "Option<String>", extend("format" = "byte"))]
    key: Option<ByteString>,
    #[strategy(immutable)]
    tier: Option<Tier>,
    #[strategy(immutable)]
    #[serde(default)]
    defaulted: i32,
    #[strategy(immutable)]
    #[serde(default = "zero")]
    defaulted_option: Option<i32>,
    #[strategy(immutable)]
    #[serde(default, skip_serializing_if = "String::is_empty")]
    skipped: String,
    #[strategy(immutable)]
    #[serde(default, skip_serializing_if = "Tier::is_cold")]
    skipped_tier: Tier,

    #[strategy(immutable)]
    list: Option<Vec<String>>,
    #[strategy(immutable)]
    #[schemars(length(max = 8), extend("x-kubernetes-list-type" = "set"))]
    ordered: Option<Vec<i32>>,
    #[strategy(immutable)]
    #[schemars(length(max = 8))]
    set: Option<BTreeSet<String>>,
    #[strategy(immutable)]
    #[schemars(extend("x-kubernetes-list-type" = "set"))]
    declared_set: Option<HashSet<String>>,
    #[strategy(immutable)]
    triple: Option<[u8; 3]>,
    #[strategy(immutable)]
    map: Option<BTreeMap<String, String>>,
    #[strategy(immutable)]
    #[schemars(extend("maxProperties" = 4))]
    limits: Option<BTreeMap<String, Quantity>>,
    #[strategy(immutable)]
    #[schemars(length(max = 8))]
    mounts: Option<Vec<Mount>>,

    #[strategy(immutable)]
    mount: Option<Mount>,
    #[strategy(immutable)]
    foreign: Option<LocalObjectReference>,
    #[strategy(immutable)]
    marker: Option<Marker>,
    #[strategy(immutable)]
    source: Option<Source>,
    #[strategy(immutable(inner.mode, count, tags, on_by_default))]
    parent: Option<Box<Parent>>,
    #[strategy(immutable([..].target_port))]
    #[schemars(length(max = 4))]
    ports: Option<Vec<ServicePort>>,
    #[strategy(immutable([..].mode))]
    #[schemars(extend("maxProperties" = 4))]
    by_name: Option<BTreeMap<String, Mount>>,
    #[strategy(immutable(["a.b/c"], ["it's \"\\\n|| true"]))]
    keys: Option<BTreeMap<String, String>>,
    #[strategy(immutable(source))]
    flat: Option<Flat>,

    #[strategy(immutable)]
    namespace: Option<String>,
    #[strategy(immutable)]
    #[serde(rename = "x-y")]
    dash: Option<String>,
    #[strategy(immutable)]
    #[serde(rename = "a.b")]
    dot: Option<String>,
    #[strategy(immutable)]
    #[serde(rename = "a/b__c")]
    slash: Option<String>,
    #[strategy(immutable)]
    #[serde(rename = "1st class")]
    unspeakable: String,
    #[strategy(immutable)]
    awkward: Option<Awkward>,
    #[strategy(immutable)]
    underscores: Option<Underscores>,
}

fn zero() -> Option<i32> {
    Some(0)
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct VaultStatus {
    serial: Option<String>,
    phase: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
enum Tier {
    Hot,
    #[default]
    Cold,
}

impl Tier {
    fn is_cold(&self) -> bool {
        matches!(self, Self::Cold)
    }
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Mount {
    path: String,
    mode: Option<i32>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Marker {}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Source {
    Image(String),
    Backup(String),
    Disk { id: i32 },
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Parent {
    inner: Option<Mount>,
    count: Option<i32>,
    tags: Vec<String>,
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    on_by_default: bool,
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Flat {
    #[serde(flatten)]
    source: Source,
    note: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Awkward {
    namespace: i32,
    #[serde(rename = "x-y")]
    dash: i32,
    #[serde(rename = "a b")]
    space: i32,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Underscores {
    #[serde(rename = "a__b__c")]
    value: i32,
}
