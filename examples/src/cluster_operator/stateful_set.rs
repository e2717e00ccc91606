//! The StatefulSet that runs a `Cluster`, and what its Pods and claims say.

use std::cmp::Ordering;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::ListParams;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use strategy_core::compare_quantities;

use super::MANAGER;
use crate::cluster::{Cluster, Disk};

pub(super) const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub(super) const INSTANCE: &str = "app.kubernetes.io/instance";

/// Selects the StatefulSet, and its Pods, claims and revisions.
pub(super) fn members(cluster: &Cluster) -> ListParams {
    ListParams::default().labels(&format!("{MANAGED_BY}={MANAGER},{INSTANCE}={}", cluster.name_any()))
}

/// The order of a keyed list means nothing, so it must not restart the Pods.
fn sorted_disks(cluster: &Cluster) -> Vec<&Disk> {
    let mut disks = Vec::from_iter(&cluster.spec.disks);
    disks.sort_by_key(|disk| &disk.name);
    disks
}

/// The fields that the operator applies.
pub(super) fn desired(cluster: &Cluster) -> Value {
    let (name, spec, disks) = (cluster.name_any(), &cluster.spec, sorted_disks(cluster));
    let labels = json!({MANAGED_BY: MANAGER, INSTANCE: name});
    let backup = spec
        .backup
        .iter()
        .flat_map(|it| [("BACKUP_BUCKET", &it.bucket), ("BACKUP_REGION", &it.region), ("BACKUP_VOLUME", &it.volume)]);
    let settings = backup.chain([("RESTORE_FROM", &spec.restore_from)]);
    let env = settings.filter_map(|(name, value)| Some(json!({"name": name, "value": value.as_ref()?})));
    let mounts = disks.iter().map(|disk| json!({"name": disk.name, "mountPath": format!("/disks/{}", disk.name)}));
    let claims = disks.iter().map(|disk| {
        json!({"metadata": {"name": disk.name}, "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": disk.class,
            "resources": {"requests": {"storage": disk.size}},
        }})
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": name, "labels": labels, "ownerReferences": [cluster.controller_owner_ref(&())]},
        "spec": {
            "replicas": spec.min_replicas,
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": {"containers": [{
                    "name": "server",
                    "image": spec.image,
                    "env": Value::from_iter(env),
                    "volumeMounts": Value::from_iter(mounts),
                }]},
            },
            "volumeClaimTemplates": Value::from_iter(claims),
        },
    })
}

/// Whether the set's claim templates, which Kubernetes lets nobody change, are those of the disks.
pub(super) fn has_disks(set: &StatefulSet, cluster: &Cluster) -> bool {
    let templates = set.spec.as_ref().and_then(|spec| spec.volume_claim_templates.as_deref()).unwrap_or_default();
    let fits = |(template, disk): (&PersistentVolumeClaim, &Disk)| {
        template.name_any() == disk.name && compare_to_disk(request(template), disk) == Some(Ordering::Equal)
    };
    templates.len() == cluster.spec.disks.len() && templates.iter().zip(sorted_disks(cluster)).all(fits)
}

/// A claim is named `DISK-CLUSTER-ORDINAL`.
pub(super) fn disk_of<'a>(claim: &PersistentVolumeClaim, cluster: &'a Cluster) -> Option<&'a Disk> {
    let name = claim.name_any();
    let disk = name.rsplit_once('-')?.0.strip_suffix(&format!("-{}", cluster.name_any()))?;
    cluster.spec.disks.iter().find(|it| it.name == disk)
}

pub(super) fn request(claim: &PersistentVolumeClaim) -> Option<&Quantity> {
    claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")
}

/// `None` until the claim is bound.
pub(super) fn capacity(claim: &PersistentVolumeClaim) -> Option<&Quantity> {
    claim.status.as_ref()?.capacity.as_ref()?.get("storage")
}

pub(super) fn compare_to_disk(size: Option<&Quantity>, disk: &Disk) -> Option<Ordering> {
    compare_quantities(size?, &disk.size)
}

/// The revision of the present template, once the set's controller has seen it.
pub(super) fn revision(set: &StatefulSet) -> Option<&String> {
    // A set that is made again may start with the observed generation of the last.
    set.status.as_ref().filter(|status| status.observed_generation >= set.metadata.generation)?.update_revision.as_ref()
}

/// Whether each Pod is ready and runs the present template, and no other is left.
pub(super) fn is_rolled_out(set: &StatefulSet, replicas: i32) -> bool {
    let counts = set.status.as_ref().map(|it| [Some(it.replicas), it.updated_replicas, it.ready_replicas]);
    revision(set).is_some() && counts.is_some_and(|counts| counts.iter().all(|it| it.unwrap_or(0) == replicas))
}

/// The last exit code of a container that has been restarted and is not ready. Unlike `CrashLoopBackOff`, it does not
/// come and go with each try.
pub(super) fn crash(pod: &Pod) -> Option<i32> {
    let containers = pod.status.as_ref()?.container_statuses.iter().flatten();
    containers.filter(|it| !it.ready).find_map(|it| Some(it.last_state.as_ref()?.terminated.as_ref()?.exit_code))
}

/// A StatefulSet tries to add a new disk to its lowest Pod, which Kubernetes refuses, and goes no further. So the
/// operator deletes those Pods in that order, each when all are ready. `pods` are sorted by ordinal.
pub(super) fn next_to_remount<'a>(pods: &'a [Pod], cluster: &Cluster) -> Option<&'a Pod> {
    let has_disks = |pod: &Pod| {
        let volumes = pod.spec.as_ref().and_then(|spec| spec.volumes.as_deref()).unwrap_or_default();
        cluster.spec.disks.iter().all(|disk| volumes.iter().any(|volume| volume.name == disk.name))
    };
    let (place, pod) = pods.iter().enumerate().find(|(_, pod)| !has_disks(pod))?;
    let follows_no_gap = pod.name_any() == format!("{}-{place}", cluster.name_any());
    (follows_no_gap && pods.iter().all(is_ready)).then_some(pod)
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none() && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}
