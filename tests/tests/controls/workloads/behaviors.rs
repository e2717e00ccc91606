//! What the kubelet reports, and how the test steers it. No real kubelet runs to compare with.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use serde_json::json;
use strategy_core::fake::PodBehavior;

use super::world::{World, claim, job, mounting_data, pod, workload};
use crate::support::status_of;

const STATE: &str = "status.phase status.conditions.Ready.status status.containerStatuses.0.state.waiting.reason \
    status.containerStatuses.0.restartCount";
const WHY: &str = "status.containerStatuses.0.state.waiting.message";

#[tokio::test(start_paused = true)]
async fn a_pod_runs_with_an_address_of_its_own() {
    let world = World::fake().await;
    world.create("Deployment/web", workload("v1", json!({"replicas": 2}))).await;
    world.expect("Pod", STATE, &["Running True - 0"; 2]).await;
    world.expect("Pod", "status.podIP status.hostIP", &["10.244.0.2 198.18.0.1", "10.244.0.3 198.18.0.1"]).await;
    world.expect("Pod", "status.conditions.*.status", &["True,True,True,True,True"; 2]).await;
}

#[tokio::test(start_paused = true)]
async fn a_slow_pod_starts_and_stops_on_time() {
    let world = World::fake().await;
    world.cluster().run_pods(PodBehavior::starts_after(Duration::from_secs(30)).name("we*"));
    world.cluster().run_pods(PodBehavior::stops_after(Duration::from_secs(20)).label("app", "shop"));
    world.create("Pod/web", pod("v1", json!({}))).await;
    world.let_pass(29).await;
    world.expect("Pod", STATE, &["Pending False ContainerCreating 0"]).await;
    // A timer needs no help from `advance` or `settle`.
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(world.rows("Pod", STATE).await, ["Running True - 0"]);
    world.delete("Pod/web").await;
    world.let_pass(19).await;
    world.expect("Pod", "metadata.deletionGracePeriodSeconds status.phase", &["30 Running"]).await;
    world.let_pass(1).await;
    world.expect("Pod", STATE, &[]).await;
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_will_not_stop_is_killed_after_its_grace_period() {
    let world = World::fake().await;
    world.cluster().run_pods(PodBehavior::stops_after(Duration::MAX));
    let mut held = pod("v1", json!({}));
    held["metadata"]["finalizers"] = json!(["example.com/hold"]);
    world.create("Pod/web", held).await;
    world.let_pass(1).await;
    world.delete("Pod/web").await;
    world.let_pass(30).await;
    world.expect("Pod", "status.phase status.containerStatuses.0.state.terminated.exitCode", &["Failed 137"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_loop_backs_off_and_ends_when_it_is_lifted() {
    let world = World::fake().await;
    world.create("Pod/web", pod("v1", json!({}))).await;
    world.expect("Pod", STATE, &["Running True - 0"]).await;
    let crashes = world.cluster().run_pods(PodBehavior::crash_loop().image("v1"));
    for (restarts, seconds) in (1..).zip([10, 20, 40, 80, 160, 300, 300]) {
        world.let_pass(seconds - 1).await;
        world.expect("Pod", STATE, &[&format!("Running False CrashLoopBackOff {restarts}")]).await;
        world.let_pass(1).await;
    }
    world.expect("Pod", "status.containerStatuses.0.lastState.terminated.exitCode", &["1"]).await;
    assert!(world.rows("Pod", WHY).await[0].starts_with("back-off 5m0s restarting failed container=main pod=web_"));
    crashes.lift();
    world.expect("Pod", STATE, &["Running True - 9"]).await;
    assert_eq!(crashes.pods(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_image_that_cannot_be_pulled_can_be_changed_in_place() {
    let world = World::fake().await;
    world.cluster().run_pods(PodBehavior::pull_failure().image("typo:*"));
    world.create("Pod/web", pod("typo:1", json!({}))).await;
    world.expect("Pod", STATE, &["Pending False ErrImagePull 0"]).await;
    world.let_pass(10).await;
    world.expect("Pod", STATE, &["Pending False ImagePullBackOff 0"]).await;
    for (image, state) in [("v1", "Running True - 0"), ("v2", "Running True - 1")] {
        world.set_spec("Pod/web", json!({"containers": [{"name": "main", "image": image}]})).await;
        world.expect("Pod", STATE, &[state]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_runs_until_it_is_told_how_to_end() {
    let world = World::fake().await;
    let running = world.cluster().run_pods(PodBehavior::keeps_running());
    world.create("Job/task", job("v1", json!({}))).await;
    world.let_pass(3600).await;
    world.expect("Job", "status.active status.failed status.succeeded", &["1 - -"]).await;
    world.cluster().run_pods(PodBehavior::exits(2).times(2));
    running.lift();
    for (seconds, counts) in [(8, "- 1 -"), (2, "- 2 -"), (18, "- 2 -"), (2, "- 2 1")] {
        world.let_pass(seconds).await;
        world.expect("Job", "status.active status.failed status.succeeded", &[counts]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn restarts_in_place_count_against_a_job() {
    let world = World::fake().await;
    let spec = json!({"backoffLimit": 2, "template": {"spec": {"restartPolicy": "OnFailure"}}});
    world.create("Job/task", job("failing", spec)).await;
    world.expect("Pod", STATE, &["Running False CrashLoopBackOff 1"]).await;
    world.let_pass(10).await;
    world.expect("Job", "status.failed status.conditions.Failed.reason", &["1 BackoffLimitExceeded"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_rollout_is_held_half_done() {
    let world = World::fake().await;
    world.create("StatefulSet/db", workload("v1", json!({"replicas": 4}))).await;
    world.expect("StatefulSet", "status.readyReplicas", &["4"]).await;
    let held = world.cluster().run_pods(PodBehavior::never_ready().image("v2").after(1));
    world.set_image("StatefulSet/db", "v2").await;
    let fields = "metadata.name image status.conditions.Ready.status";
    world.expect("Pod", fields, &["db-0 v1 True", "db-1 v1 True", "db-2 v2 False", "db-3 v2 True"]).await;
    held.lift();
    world.expect("Pod", "image status.conditions.Ready.status", &["v2 True"; 4]).await;
}

#[tokio::test(start_paused = true)]
async fn recreate_waits_for_pods_that_are_slow_to_stop() {
    let world = World::fake().await;
    world.cluster().run_pods(PodBehavior::stops_after(Duration::from_secs(5)));
    world.create("Deployment/web", workload("v1", json!({"strategy": {"type": "Recreate"}}))).await;
    world.let_pass(1).await;
    world.set_image("Deployment/web", "v2").await;
    world.expect("Pod", "image metadata.deletionGracePeriodSeconds", &["v1 30"]).await;
    world.let_pass(5).await;
    world.expect("Pod", "image metadata.deletionGracePeriodSeconds", &["v2 -"]).await;
}

#[tokio::test(start_paused = true)]
async fn init_containers_run_first_and_a_sidecar_does_not_hold_the_end() {
    let world = World::fake().await;
    let migration = world.cluster().run_pods(PodBehavior::keeps_running().container("migrate"));
    let init = json!([{"name": "proxy", "image": "v1", "restartPolicy": "Always"}, {"name": "migrate", "image": "v1"}]);
    world.create("Pod/task", pod("v1", json!({"initContainers": init, "restartPolicy": "Never"}))).await;
    world.expect("Pod", STATE, &["Pending False PodInitializing 0"]).await;
    world
        .expect("Pod", "status.conditions.Initialized.message", &["containers with incomplete status: [migrate]"])
        .await;
    migration.lift();
    let codes = "status.phase status.initContainerStatuses.*.state.terminated.exitCode status.conditions.Ready.reason";
    world.expect("Pod", codes, &["Succeeded 0,0 PodCompleted"]).await;

    let init = json!([{"name": "migrate", "image": "failing"}]);
    world.create("Pod/broken", pod("v1", json!({"initContainers": init, "restartPolicy": "Never"}))).await;
    world.expect("Pod/broken", codes, &["Failed 3 PodFailed"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_pod_waits_for_what_it_mounts_and_reads() {
    let world = World::fake().await;
    let variable = json!({"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}});
    let optional = json!({"configMapRef": {"name": "extras", "optional": true}});
    let main = json!({"name": "main", "image": "v1", "env": [variable], "envFrom": [optional]});
    let volumes = json!([{"name": "conf", "configMap": {"name": "settings"}}]);
    world.create("Pod/web", pod("v1", json!({"containers": [main], "volumes": volumes}))).await;
    world.expect("Pod", &format!("{STATE} status.podIP"), &["Pending False ContainerCreating 0 -"]).await;
    let event = r#"FailedMount MountVolume.SetUp failed for volume "conf" : configmap "settings" not found"#;
    world.expect("Event", "reason message", &[event]).await;

    world.create("ConfigMap/settings", json!({})).await;
    world.expect("Pod", STATE, &["Pending False CreateContainerConfigError 0"]).await;
    world.expect("Pod", WHY, &[r#"secret "login" not found"#]).await;
    world.create("Secret/login", json!({})).await;
    world.expect("Pod", WHY, &[&format!("couldn't find key password in Secret {}/login", world.namespace)]).await;
    world.patch("Secret/login", json!({"stringData": {"password": "open sesame"}})).await;
    world.expect("Pod", STATE, &["Running True - 0"]).await;
    world.delete("Secret/login").await;
    world.delete("ConfigMap/settings").await;
    world.expect("Pod", STATE, &["Running True - 0"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_readiness_gate_holds_a_pod() {
    let world = World::fake().await;
    world.create("Pod/web", pod("v1", json!({"readinessGates": [{"conditionType": "example.com/joined"}]}))).await;
    let fields = "status.conditions.ContainersReady.status status.conditions.Ready.reason";
    world.expect("Pod", fields, &["True ReadinessGatesNotReady"]).await;
    let joined = json!({"status": {"conditions": [{"type": "example.com/joined", "status": "True"}]}});
    let pods = Api::<Pod>::namespaced(world.client.clone(), &world.namespace);
    pods.patch_status("web", &Default::default(), &kube::api::Patch::Strategic(joined)).await.unwrap();
    world.expect("Pod", fields, &["True -"]).await;
}

#[tokio::test(start_paused = true)]
async fn some_claims_wait_for_their_pod_and_some_go_with_it() {
    let world = World::fake().await;
    world
        .create(
            "StorageClass/late",
            json!({"provisioner": "example.com/disks", "volumeBindingMode": "WaitForFirstConsumer"}),
        )
        .await;
    let mut late = claim("1Gi");
    late["spec"]["storageClassName"] = "late".into();
    world.create("PersistentVolumeClaim/data", late.clone()).await;
    world.expect("PersistentVolumeClaim", "status.phase", &["Pending"]).await;
    world.create("Pod/user", pod("v1", mounting_data())).await;
    let scratch = json!({"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": late["spec"]}}});
    world.create("Pod/brief", pod("v1", json!({"volumes": [scratch]}))).await;
    world.expect("Pod", "status.phase", &["Running"; 2]).await;
    world.expect("PersistentVolumeClaim", "metadata.name status.phase", &["brief-scratch Bound", "data Bound"]).await;
    world.expect("PersistentVolumeClaim", "metadata.annotations.selected-node", &["node-1"; 2]).await;
    world.delete("Pod/brief").await;
    world.expect("PersistentVolume", "spec.claimRef.name", &["data"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_log_is_what_the_test_gave() {
    let world = World::fake().await;
    world.cluster().run_pods(PodBehavior::logs("starting\nready\n").name("web"));
    world.cluster().run_pods(PodBehavior::pull_failure().name("late"));
    for name in ["Pod/web", "Pod/late", "Pod/quiet"] {
        world.create(name, pod("v1", json!({}))).await;
    }
    world.cluster().settle().await;
    let pods = Api::<Pod>::namespaced(world.client.clone(), &world.namespace);
    let all = LogParams::default;
    for (name, params, expected) in [
        ("web", all(), "starting\nready\n"),
        ("web", LogParams { tail_lines: Some(1), container: Some("main".into()), ..all() }, "ready\n"),
        ("web", LogParams { limit_bytes: Some(5), ..all() }, "start"),
        ("quiet", all(), ""),
    ] {
        assert_eq!(pods.logs(name, &params).await.unwrap(), expected);
    }
    for (name, params, expected) in [
        ("gone", all(), r#"pods "gone" not found"#),
        ("late", all(), r#"container "main" in pod "late" is waiting to start: image can't be pulled"#),
        ("web", LogParams { container: Some("side".into()), ..all() }, "container side is not valid for pod web"),
        (
            "web",
            LogParams { previous: true, ..all() },
            r#"previous terminated container "main" in pod "web" not found"#,
        ),
    ] {
        assert_eq!(status_of(pods.logs(name, &params).await).message, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_fails_at_its_own_deadline() {
    let world = World::fake().await;
    world.create("Pod/web", pod("v1", json!({"activeDeadlineSeconds": 60}))).await;
    world.let_pass(58).await;
    world.expect("Pod", "status.phase status.reason", &["Running -"]).await;
    world.let_pass(2).await;
    world
        .expect("Pod", "status.phase status.reason status.conditions.Ready.status", &["Failed DeadlineExceeded False"])
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_succeeds_stops_the_workers_and_none_has_failed() {
    let world = World::fake().await;
    world.cluster().run_pods(PodBehavior::exits(0).name("task-0-*"));
    let policy = json!({"rules": [{"succeededIndexes": "0"}]});
    let spec = json!({"completions": 3, "parallelism": 3, "completionMode": "Indexed", "successPolicy": policy});
    world.create("Job/task", job("endless", spec)).await;
    world
        .expect("Job", "status.succeeded status.failed status.conditions.Complete.reason", &["1 - SuccessPolicy"])
        .await;
    world.expect("Pod", "spec.hostname", &["task-0"]).await;
}

#[tokio::test(start_paused = true)]
async fn an_index_keeps_its_count_when_its_failed_pod_is_deleted() {
    let world = World::fake().await;
    world.cluster().run_pods(PodBehavior::exits(1).name("task-1-*"));
    let spec = json!({"completions": 3, "parallelism": 3, "completionMode": "Indexed", "backoffLimitPerIndex": 1});
    world.create("Job/task", job("v1", spec)).await;
    let fields = "status.completedIndexes status.failedIndexes status.conditions.Failed.reason";
    world.expect("Job", fields, &["0,2  -"]).await;
    world.delete(&format!("Pod/{}", world.rows("Pod", "metadata.name").await[1])).await;
    world.let_pass(10).await;
    world.expect("Job", fields, &["0,2 1 FailedIndexes"]).await;
}
