//! The Deployment that runs a `Database`.

use k8s_openapi::api::apps::v1::Deployment;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use strategy_core::kube::fingerprint;

use super::MANAGER;
use crate::database::Database;

/// The pod template's annotation that restarts the pods when a tracked field changes.
pub const FINGERPRINT_ANNOTATION: &str = "example.com/fingerprint";

pub(super) const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// The fields that the operator applies.
pub(super) fn desired(database: &Database) -> Value {
    let (name, spec) = (database.name_any(), &database.spec);
    let labels = json!({MANAGED_BY: MANAGER, "app.kubernetes.io/instance": name});
    let annotations = json!({FINGERPRINT_ANNOTATION: fingerprint::<Database>(database)});
    let schedule = spec.backup_schedule.iter().map(|schedule| json!({"name": "BACKUP_SCHEDULE", "value": schedule}));
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": labels, "ownerReferences": [database.controller_owner_ref(&())]},
        "spec": {
            "replicas": 1,
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels, "annotations": annotations},
                "spec": {
                    "containers": [{
                        "name": "database",
                        "image": "registry.example.com/database:1",
                        "env": schedule.collect::<Vec<_>>(),
                        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
                    }],
                    // The volume lasts as long as its pod. Data that must outlive a restart needs a claim of its own.
                    "volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": {
                        "accessModes": ["ReadWriteOnce"],
                        "storageClassName": spec.storage_class,
                        "resources": {"requests": {"storage": spec.size}},
                    }}}}],
                },
            },
        },
    })
}

/// Whether the one pod runs the present template, and no older pod is left.
pub(super) fn is_rolled_out(deployment: &Deployment) -> bool {
    deployment.status.as_ref().is_some_and(|status| {
        status.observed_generation == deployment.metadata.generation
            && [status.replicas, status.updated_replicas, status.available_replicas] == [Some(1); 3]
    })
}
