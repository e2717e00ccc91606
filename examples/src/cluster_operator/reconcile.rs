//! What the operator does for one `Cluster`.

use std::cmp::Ordering::Less;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::apps::v1::{ControllerRevision, StatefulSet};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use k8s_openapi::{NamespaceResourceScope, jiff::Timestamp};
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::controller::Action;
use kube::runtime::finalizer::{self, Event, finalizer};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;
use strategy_core::kube::{condition, fingerprint, set_condition};

use super::MANAGER;
use super::stateful_set::{self, capacity, compare_to_disk, crash, members, request};
use crate::cluster::Cluster;

/// Holds a `Cluster` until its Pods are deleted. They have no owner while the StatefulSet is being replaced.
const FINALIZER: &str = "example.com/cluster";

/// Mends what no event reports, such as a child that came and went while its watch was down.
const RECHECK_AFTER: Duration = Duration::from_secs(5 * 60);

/// The reason of the `Ready` condition when it is true.
const AVAILABLE: &str = "Available";

pub(super) async fn reconcile(
    cluster: Arc<Cluster>,
    client: Arc<Client>,
) -> Result<Action, finalizer::Error<kube::Error>> {
    let work = &Work { cluster: &cluster, client: &client };
    finalizer(&work.api(), FINALIZER, cluster.clone(), |event| async move {
        match event {
            Event::Apply(_) => work.apply().await?,
            Event::Cleanup(_) => work.clean_up().await?,
        }
        Ok(Action::requeue(RECHECK_AFTER))
    })
    .await
}

struct Work<'a> {
    cluster: &'a Cluster,
    client: &'a Client,
}

impl Work<'_> {
    fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.cluster.namespace().unwrap_or_default())
    }

    async fn apply(&self) -> kube::Result<()> {
        let Self { cluster, .. } = *self;
        let mut status = cluster.status.clone().unwrap_or_default();
        let outcome = self.converge(&mut status.ready_replicas).await;
        let (reason, message) = match &outcome {
            Ok(state) => state.clone(),
            Err(kube::Error::Api(refusal)) => ("RequestFailed", refusal.message.clone()),
            Err(error) => ("RequestFailed", error.to_string()),
        };
        let ready = condition(cluster, "Ready", reason == AVAILABLE, reason, &message, Timestamp::now());
        set_condition(&mut status.conditions, ready);
        status.observed_generation = cluster.metadata.generation;
        status.fingerprint = Some(fingerprint::<Cluster>(cluster).to_string());
        let patch = json!({"apiVersion": Cluster::api_version(&()), "kind": Cluster::kind(&()), "status": status});
        let (clusters, params) = (self.api::<Cluster>(), PatchParams::apply(MANAGER).force());
        clusters.patch_status(&cluster.name_any(), &params, &Patch::Apply(patch)).await?;
        outcome.map(drop)
    }

    /// Returns the reason and the message of the `Ready` condition.
    async fn converge(&self, ready_replicas: &mut i32) -> kube::Result<(&'static str, String)> {
        let Some(set) = self.keep_set().await? else {
            return Ok(("Replacing", "waiting for the old StatefulSet to go".into()));
        };
        *ready_replicas = set.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or(0);
        let (crashing, growing) = (self.tend_pods(&set).await?, self.grow_claims().await?);
        Ok(match (crashing, growing) {
            (Some(message), _) => ("CrashLoop", message),
            (_, Some(claim)) => ("Resizing", format!("waiting for {claim} to grow")),
            _ if stateful_set::is_rolled_out(&set, self.cluster.spec.min_replicas) => (AVAILABLE, String::new()),
            _ => ("RollingOut", "waiting for the StatefulSet".into()),
        })
    }

    /// A set with other disks is deleted without its Pods, which the next set adopts. `None` until it is gone.
    async fn keep_set(&self) -> kube::Result<Option<StatefulSet>> {
        let (sets, name) = (self.api::<StatefulSet>(), self.cluster.name_any());
        match sets.list(&members(self.cluster)).await?.into_iter().find(|set| set.name_any() == name) {
            Some(set) if set.metadata.deletion_timestamp.is_some() => Ok(None),
            Some(set) if !stateful_set::has_disks(&set, self.cluster) => {
                sets.delete(&name, &only(&set, DeleteParams::orphan())).await.map(|_| None)
            }
            _ => {
                let desired = Patch::Apply(stateful_set::desired(self.cluster));
                sets.patch(&name, &PatchParams::apply(MANAGER).force(), &desired).await.map(Some)
            }
        }
    }

    /// Deletes the Pods that hold a rollout up, and describes the first that crashes on the present template.
    async fn tend_pods(&self, set: &StatefulSet) -> kube::Result<Option<String>> {
        let (pods, mut first) = (self.api::<Pod>(), None);
        let Some(revision) = stateful_set::revision(set) else { return Ok(None) };
        let mut listed = pods.list(&members(self.cluster)).await?.items;
        listed.sort_by_key(|pod| (pod.name_any().len(), pod.name_any()));
        if let Some(pod) = stateful_set::next_to_remount(&listed, self.cluster) {
            pods.delete(&pod.name_any(), &only(pod, DeleteParams::default())).await?;
        }
        for pod in listed {
            let Some(code) = crash(&pod).filter(|_| pod.metadata.deletion_timestamp.is_none()) else { continue };
            if pod.labels().get("controller-revision-hash") == Some(revision) {
                first.get_or_insert(format!("{} keeps exiting with {code}", pod.name_any()));
            } else {
                // A StatefulSet waits for a broken Pod for ever, even when the template has been mended.
                pods.delete(&pod.name_any(), &only(&pod, DeleteParams::default())).await?;
            }
        }
        Ok(first)
    }

    /// Names the first claim whose volume is still too small.
    async fn grow_claims(&self) -> kube::Result<Option<String>> {
        let (claims, mut first) = (self.api::<PersistentVolumeClaim>(), None);
        for claim in claims.list(&members(self.cluster)).await? {
            let disk = stateful_set::disk_of(&claim, self.cluster);
            // Only a bound claim can grow.
            let Some(disk) = disk.filter(|disk| compare_to_disk(capacity(&claim), disk) == Some(Less)) else {
                continue;
            };
            if compare_to_disk(request(&claim), disk) == Some(Less) {
                let larger = Patch::Merge(json!({"spec": {"resources": {"requests": {"storage": disk.size}}}}));
                claims.patch(&claim.name_any(), &PatchParams::apply(MANAGER), &larger).await?;
            }
            first.get_or_insert(claim.name_any());
        }
        Ok(first)
    }

    /// The claims stay, with their data.
    async fn clean_up(&self) -> kube::Result<()> {
        let (members, now) = (members(self.cluster), DeleteParams::background());
        let sets = self.api::<StatefulSet>().list(&members).await?;
        // `--cascade=orphan` asks to keep the set, and the collector may have released it already.
        let is_released = |set: &StatefulSet| set.owner_references().is_empty();
        if self.cluster.finalizers().iter().any(|name| name == "orphan") || sets.iter().any(is_released) {
            return Ok(());
        }
        self.api::<StatefulSet>().delete_collection(&now, &members).await?;
        self.api::<Pod>().delete_collection(&now, &members).await?;
        self.api::<ControllerRevision>().delete_collection(&now, &members).await.map(drop)
    }
}

/// Spares an object that has taken the name meanwhile.
fn only(object: &impl ResourceExt, params: DeleteParams) -> DeleteParams {
    params.preconditions(Preconditions { uid: object.uid(), resource_version: None })
}
