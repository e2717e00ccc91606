use kube::api::DeleteParams;
use serde_json::{Value, json};

use crate::workloads::world::{World, claim, workload};

const DB: &str = "StatefulSet/db";
const CLAIMS: &str = "PersistentVolumeClaim";
const COUNTS: &str = "status.replicas status.readyReplicas status.currentReplicas status.updatedReplicas";
const PODS: &str = "metadata.name image";

fn database(image: &str, size: &str, more: Value) -> Value {
    let mut spec = json!({"replicas": 3, "serviceName": "peers", "volumeClaimTemplates": [claim(size)]});
    json_patch::merge(&mut spec, &more);
    workload(image, spec)
}

async fn start(world: &World, more: Value) {
    world.create(DB, database("v1", "1Gi", more)).await;
    world.expect(DB, COUNTS, &["3 3 3 3"]).await;
}

pub async fn a_stateful_set_gives_each_pod_a_name_and_a_claim(world: World) {
    start(&world, json!({"ordinals": {"start": 4}})).await;
    let identity = "spec.hostname spec.subdomain metadata.labels.pod-index metadata.labels.pod-name \
        spec.volumes.data.persistentVolumeClaim.claimName";
    world.expect("Pod/db-6", identity, &["db-6 peers 6 db-6 data-db-6"]).await;
    let fields =
        "metadata.labels.app status.phase status.capacity.storage spec.storageClassName metadata.ownerReferences";
    world.expect(CLAIMS, fields, &["shop Bound 1Gi standard -"; 3]).await;
    let revision = world.rows("ControllerRevision", "metadata.name").await.remove(0);
    assert_eq!(revision, "db-64d58dccd5", "unlike a ReplicaSet's, this hash is Kubernetes' own");
    world.expect("Pod", "metadata.labels.controller-revision-hash", &[&*revision; 3]).await;
    world.expect(DB, "status.currentRevision status.updateRevision", &[&format!("{revision} {revision}")]).await;

    let before = world.rows("Pod/db-5", "metadata.uid").await;
    world.delete("Pod/db-5").await;
    world.expect("Pod", "metadata.deletionTimestamp status.phase", &["- Running"; 3]).await;
    assert_ne!(world.rows("Pod/db-5", "metadata.uid").await, before);
    world.set_spec(DB, json!({"replicas": 1})).await;
    world.expect("Pod", PODS, &["db-4 v1"]).await;
    world.expect(CLAIMS, "metadata.name", &["data-db-4", "data-db-5", "data-db-6"]).await;
}

pub async fn only_a_parallel_set_passes_a_pod_that_is_not_ready(world: World) {
    world.create(DB, workload("unready", json!({"replicas": 3}))).await;
    world
        .create("StatefulSet/all", workload("unready", json!({"replicas": 2, "podManagementPolicy": "Parallel"})))
        .await;
    world.expect("Pod", "metadata.name status.phase", &["all-0 Running", "all-1 Running", "db-0 Running"]).await;
    world.expect("StatefulSet", COUNTS, &["1 - 1 1", "2 - 2 2"]).await;
}

pub async fn a_stateful_set_rolls_down_to_its_partition(world: World) {
    let partition = |at: u8| json!({"updateStrategy": {"rollingUpdate": {"partition": at}}});
    start(&world, partition(1)).await;
    world.set_image(DB, "v2").await;
    world.expect(DB, COUNTS, &["3 3 1 2"]).await;
    world.delete("Pod/db-0").await;
    world
        .expect("Pod", "metadata.name image metadata.deletionTimestamp", &["db-0 v1 -", "db-1 v2 -", "db-2 v2 -"])
        .await;
    world.set_spec(DB, partition(0)).await;
    world.expect(DB, COUNTS, &["3 3 3 3"]).await;
    world.expect("ControllerRevision", "revision", &["1", "2"]).await;
    world.set_spec(DB, json!({"revisionHistoryLimit": 0})).await;
    world.expect("ControllerRevision", "revision", &["2"]).await;
}

pub async fn an_ordered_set_stays_stuck_until_its_bad_pod_is_deleted(world: World) {
    start(&world, json!({})).await;
    world.set_image(DB, "unready").await;
    world.expect("Pod", PODS, &["db-0 v1", "db-1 v1", "db-2 unready"]).await;
    world.expect(DB, COUNTS, &["3 2 2 1"]).await;
    world.set_image(DB, "v1").await;
    world.expect(DB, COUNTS, &["3 2 2 2"]).await;
    world.expect("ControllerRevision", "revision", &["2", "3"]).await;
    world.delete("Pod/db-2").await;
    world.expect(DB, COUNTS, &["3 3 3 3"]).await;
}

pub async fn on_delete_leaves_the_current_revision_behind(world: World) {
    start(&world, json!({"updateStrategy": {"type": "OnDelete"}})).await;
    world.set_image(DB, "v2").await;
    world.expect(DB, COUNTS, &["3 3 3 -"]).await;
    for pod in ["Pod/db-0", "Pod/db-1", "Pod/db-2"] {
        world.delete(pod).await;
    }
    world.expect(DB, COUNTS, &["3 3 - 3"]).await;
}

pub async fn claims_go_as_the_retention_policy_says(world: World) {
    let policy = json!({"whenScaled": "Delete", "whenDeleted": "Delete"});
    start(&world, json!({"persistentVolumeClaimRetentionPolicy": policy})).await;
    world.set_spec(DB, json!({"replicas": 2})).await;
    let owners = "metadata.name metadata.ownerReferences.*.name metadata.ownerReferences.*.controller";
    world.expect(CLAIMS, owners, &["data-db-0 db true", "data-db-1 db true"]).await;
    world.delete(DB).await;
    world.expect(CLAIMS, owners, &[]).await;
}

pub async fn a_set_that_is_made_again_adopts_its_pods_unharmed(world: World) {
    start(&world, json!({})).await;
    let pods = world.rows("Pod", "metadata.uid").await;
    world.delete_with(DB, DeleteParams::orphan()).await;
    world.expect("StatefulSet", "metadata.name", &[]).await;
    world.expect("Pod", "metadata.ownerReferences", &["-"; 3]).await;
    world.create(DB, database("v1", "2Gi", json!({"replicas": 4}))).await;
    world.expect(DB, COUNTS, &["4 4 4 4"]).await;
    world.expect(CLAIMS, "status.capacity.storage", &["1Gi", "1Gi", "1Gi", "2Gi"]).await;
    let now = world.rows("Pod", "metadata.uid").await;
    assert!(pods.iter().all(|uid| now.contains(uid)), "{pods:?} became {now:?}");
}

pub async fn an_adopted_pod_that_lacks_a_claim_stops_the_set(world: World) {
    start(&world, json!({})).await;
    world.delete_with(DB, DeleteParams::orphan()).await;
    world.expect("StatefulSet", "metadata.name", &[]).await;
    let mut logs = claim("1Gi");
    logs["metadata"]["name"] = "logs".into();
    world.create(DB, database("v2", "1Gi", json!({"volumeClaimTemplates": [claim("1Gi"), logs]}))).await;
    world.expect(CLAIMS, "metadata.name", &["data-db-0", "data-db-1", "data-db-2", "logs-db-0"]).await;
    world.expect("Pod", PODS, &["db-0 v1", "db-1 v1", "db-2 v1"]).await;
    world.delete("Pod/db-0").await;
    world.expect("PersistentVolumeClaim/logs-db-1", "status.phase", &["Bound"]).await;
    world.expect("Pod", PODS, &["db-0 v2", "db-1 v1", "db-2 v1"]).await;
}
