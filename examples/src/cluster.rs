//! A custom resource with nested parts, a keyed list and rules.

use k8s_openapi::apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::Condition};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strategy_core::prelude::*;

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Cluster", namespaced, status = "ClusterStatus")]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    pub image: String,
    #[strategy(key(name), append_only)]
    #[schemars(length(max = 16))]
    pub disks: Vec<Disk>,
    #[strategy(set_once, message = "a cluster is restored only once")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore_from: Option<String>,
    #[strategy(min = 0, max = max_replicas)]
    pub min_replicas: i32,
    pub max_replicas: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup: Option<Backup>,
}

// It has no `metadata`, so it is a part. Its tags hold wherever it is used.
#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct Disk {
    #[schemars(length(max = 63))]
    pub name: String,
    #[strategy(immutable)]
    pub class: String,
    #[strategy(grows, min = "1Gi")]
    pub size: Quantity,
    #[generation(ignores)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[strategy(one_of(bucket, volume))]
pub struct Backup {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume: Option<String>,
    #[strategy(requires(bucket))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The fingerprint of the tracked fields that the controller last acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    #[serde(default)]
    pub ready_replicas: i32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
