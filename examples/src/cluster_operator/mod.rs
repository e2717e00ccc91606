//! An operator for `Cluster`: it keeps one StatefulSet for each, grows its claims, and reports on its Pods.

mod reconcile;
mod stateful_set;

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, future};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::runtime::{controller::Action, reflector::ObjectRef, watcher};
use kube::{Api, Client, ResourceExt};
use strategy_core::kube::{Observed, TrackedController};

use self::reconcile::reconcile;
use self::stateful_set::{INSTANCE, MANAGED_BY};
use crate::cluster::Cluster;

/// The operator's name as a field manager.
pub const MANAGER: &str = "cluster-operator";

/// How long the operator waits after an error.
pub const RETRY_AFTER: Duration = Duration::from_secs(5);

impl Observed for Cluster {}

/// Runs the operator in all namespaces, until the future is dropped.
pub async fn run(client: Client) {
    let ours = || watcher::Config::default().labels(&format!("{MANAGED_BY}={MANAGER}"));
    let progress = |set: &StatefulSet| {
        set.status.as_ref().map(|it| (it.observed_generation, it.replicas, it.updated_replicas, it.ready_replicas))
    };
    TrackedController::<Cluster>::new(Api::all(client.clone()), watcher::Config::default())
        .owns(Api::all(client.clone()), ours(), progress)
        .configure(|controller| {
            let (pods, claims) = (Api::<Pod>::all(client.clone()), Api::<PersistentVolumeClaim>::all(client.clone()));
            controller.watches(pods, ours(), cluster_of).watches(claims, ours(), cluster_of)
        })
        .run(reconcile, |_, _, _| Action::requeue(RETRY_AFTER), Arc::new(client))
        .for_each(|outcome| {
            if let Err(error) = outcome {
                tracing::warn!("{:#}", anyhow::Error::from(error));
            }
            future::ready(())
        })
        .await;
}

/// A Pod belongs to the StatefulSet and a claim to nobody, so only a label leads to their `Cluster`.
fn cluster_of(object: impl ResourceExt) -> Option<ObjectRef<Cluster>> {
    Some(ObjectRef::new(object.labels().get(INSTANCE)?).within(&object.namespace()?))
}
