use kube::api::DeleteParams;
use serde_json::json;

use crate::workloads::world::{World, pod, workload};

const WEB: &str = "Deployment/web";
const COUNTS: &str = "status.replicas status.updatedReplicas status.availableReplicas status.unavailableReplicas";
const PROGRESS: &str = "status.conditions.Progressing.status status.conditions.Progressing.reason";
const SETS: &str = "image spec.replicas metadata.annotations.revision";

async fn start(world: &World, replicas: usize, mut spec: serde_json::Value) {
    spec["replicas"] = replicas.into();
    world.create(WEB, workload("v1", spec)).await;
    world.expect(WEB, COUNTS, &[&format!("{replicas} {replicas} {replicas} -")]).await;
}

pub async fn a_deployment_rolls_out_and_back(world: World) {
    start(&world, 2, json!({})).await;
    let fields = "metadata.generation status.observedGeneration metadata.annotations.revision";
    world.expect(WEB, fields, &["1 1 1"]).await;
    world.expect(WEB, "status.conditions.*.reason", &["MinimumReplicasAvailable,NewReplicaSetAvailable"]).await;
    world.expect(WEB, "metadata.managedFields.*.manager", &["kube-controller-manager,unknown"]).await;
    let hash = world.rows("ReplicaSet", "metadata.labels.pod-template-hash").await.remove(0);
    assert!(hash.len() > 5 && hash.chars().all(|letter| "456789bcdf".contains(letter)), "{hash}");
    world.expect("Pod", "metadata.generateName status.phase", &[&*format!("web-{hash}- Running"); 2]).await;

    world.set_image(WEB, "v2").await;
    world.expect("ReplicaSet", SETS, &["v1 0 1", "v2 2 2"]).await;
    world.expect("Pod", "image", &["v2", "v2"]).await;
    world.set_image(WEB, "v1").await;
    let history = format!("{SETS} metadata.annotations.revision-history metadata.annotations.max-replicas");
    world.expect("ReplicaSet", &history, &["v1 2 3 1 3", "v2 0 2 - 3"]).await;
    world.expect(WEB, fields, &["3 3 3"]).await;

    world.set_spec(WEB, json!({"replicas": 0, "revisionHistoryLimit": 0})).await;
    world.expect(WEB, &format!("{COUNTS} status.conditions.Available.status"), &["- - - - True"]).await;
    world.expect("ReplicaSet", SETS, &["v1 0 3"]).await;
}

pub async fn a_bad_template_stops_within_the_bounds_and_times_out(world: World) {
    start(&world, 6, json!({})).await;
    world.set_image(WEB, "unready").await;
    world.expect("ReplicaSet", SETS, &["unready 3 2", "v1 5 1"]).await;
    world.expect(WEB, &format!("{COUNTS} {PROGRESS}"), &["8 3 5 3 True ReplicaSetUpdated"]).await;
    world.set_spec(WEB, json!({"progressDeadlineSeconds": 30})).await;
    world.let_pass(32).await;
    world
        .expect(
            WEB,
            &format!("{PROGRESS} status.conditions.Available.status"),
            &["False ProgressDeadlineExceeded True"],
        )
        .await;
    world.set_image(WEB, "v2").await;
    world.expect("ReplicaSet", SETS, &["unready 0 2", "v1 0 1", "v2 6 3"]).await;
    world.expect(WEB, PROGRESS, &["True NewReplicaSetAvailable"]).await;
}

pub async fn a_rollout_that_is_half_done_scales_in_proportion(world: World) {
    start(&world, 10, json!({"strategy": {"rollingUpdate": {"maxSurge": 3, "maxUnavailable": 2}}})).await;
    world.set_image(WEB, "unready").await;
    world.expect("ReplicaSet", SETS, &["unready 5 2", "v1 8 1"]).await;
    world.set_spec(WEB, json!({"replicas": 15, "paused": true})).await;
    world.expect("ReplicaSet", SETS, &["unready 7 2", "v1 11 1"]).await;
    world.set_spec(WEB, json!({"replicas": 4})).await;
    world.expect("ReplicaSet", SETS, &["unready 3 2", "v1 4 1"]).await;
}

pub async fn a_paused_deployment_scales_and_does_not_roll(world: World) {
    start(&world, 1, json!({})).await;
    world.set_spec(WEB, json!({"paused": true, "replicas": 2})).await;
    world.set_image(WEB, "v2").await;
    world.expect(WEB, &format!("{COUNTS} {PROGRESS}"), &["2 - 2 - Unknown DeploymentPaused"]).await;
    world.expect("ReplicaSet", SETS, &["v1 2 1"]).await;
    world.set_spec(WEB, json!({"paused": false})).await;
    world.expect("ReplicaSet", SETS, &["v1 0 1", "v2 2 2"]).await;
}

pub async fn recreate_stops_every_old_pod_first(world: World) {
    start(&world, 2, json!({"strategy": {"type": "Recreate"}})).await;
    world.set_image(WEB, "unready").await;
    world.expect("Pod", "image", &["unready", "unready"]).await;
    world
        .expect(WEB, &format!("{COUNTS} status.conditions.Available.reason"), &["2 2 - 2 MinimumReplicasUnavailable"])
        .await;
}

pub async fn a_pod_is_available_after_min_ready_seconds(world: World) {
    world.create(WEB, workload("v1", json!({"minReadySeconds": 500}))).await;
    world.expect(WEB, "status.readyReplicas status.availableReplicas", &["1 -"]).await;
    world.set_spec(WEB, json!({"minReadySeconds": 10})).await;
    world.let_pass(10).await;
    world.expect(WEB, "status.readyReplicas status.availableReplicas", &["1 1"]).await;
}

pub async fn a_new_deployment_adopts_what_the_last_left(world: World) {
    start(&world, 2, json!({})).await;
    let pods = world.rows("Pod", "metadata.uid").await;
    world.delete_with(WEB, DeleteParams::orphan()).await;
    world.expect("Deployment", "metadata.name", &[]).await;
    start(&world, 2, json!({})).await;
    world.expect("ReplicaSet", "metadata.ownerReferences.*.name", &["web"]).await;
    assert_eq!(world.rows("Pod", "metadata.uid").await, pods);
    world.delete_with(WEB, DeleteParams::foreground()).await;
    world.expect("Deployment", "metadata.name", &[]).await;
    world.expect("Pod", "metadata.name", &[]).await;
}

pub async fn a_replica_set_adopts_releases_and_drops_the_unready_first(world: World) {
    const OWNED: &str = "image metadata.ownerReferences.*.name";
    world.create("Pod/stray", pod("v0", json!({}))).await;
    world.create("Pod/sick", pod("unready", json!({}))).await;
    world.expect("Pod", "status.phase", &["Running", "Running"]).await;
    world.create("ReplicaSet/web", workload("v1", json!({"replicas": 3}))).await;
    world.expect("Pod", OWNED, &["unready web", "v0 web", "v1 web"]).await;
    world.expect("ReplicaSet", "status.replicas status.fullyLabeledReplicas status.readyReplicas", &["3 3 2"]).await;
    world.set_spec("ReplicaSet/web", json!({"replicas": 2})).await;
    world.expect("Pod", OWNED, &["v0 web", "v1 web"]).await;
    world.patch("Pod/stray", json!({"metadata": {"labels": {"app": "other"}}})).await;
    world.expect("Pod", OWNED, &["v0 -", "v1 web", "v1 web"]).await;
}

pub async fn a_pod_that_admission_refuses_shows_in_the_conditions(world: World) {
    let (namespace, level) = (format!("Namespace/{}", world.namespace), "pod-security.kubernetes.io/enforce");
    world.patch(&namespace, json!({"metadata": {"labels": {level: "restricted"}}})).await;
    world.expect(&namespace, "metadata.labels.enforce", &["restricted"]).await;
    world.create(WEB, workload("v1", json!({}))).await;
    world.expect(WEB, &format!("{COUNTS} status.conditions.ReplicaFailure.reason"), &["- - - 1 FailedCreate"]).await;
    world.patch(&namespace, json!({"metadata": {"labels": {level: null}}})).await;
    world.expect(WEB, &format!("{COUNTS} status.conditions.ReplicaFailure.reason"), &["1 1 1 - -"]).await;
}
