//! The custom resource of the examples.

use k8s_openapi::apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::Condition};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strategy_core::prelude::*;

/// Lets `backupSchedule` in.
pub const BACKUPS: Gate = Gate::off("Backups");

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Database", namespaced, status = "DatabaseStatus")]
#[generation(tracks(metadata.annotations["example.com/restart"]))]
#[serde(rename_all = "camelCase")]
pub struct DatabaseSpec {
    #[generation(tracks)]
    #[strategy(min = "1n", message = "must be a quantity above zero, such as 10Gi")]
    pub size: Quantity,
    #[generation(tracks)]
    #[strategy(immutable)]
    pub storage_class: String,
    #[generation(tracks)]
    #[strategy(gate(BACKUPS))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup_schedule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, PartialEq, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DatabaseStatus {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The fingerprint of the tracked fields that the controller last acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
