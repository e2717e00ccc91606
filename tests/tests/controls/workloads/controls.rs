//! Workloads beside the fake's other controls.

use std::time::Duration;

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{Api, ResourceExt};
use serde_json::json;
use strategy_core::fake::{FakeCluster, Fault, Outcome, PodBehavior, Verb};

use super::world::{World, job, workload};
use crate::support::*;

#[tokio::test(start_paused = true)]
async fn the_log_and_the_check_of_idempotence_leave_the_controllers_out() {
    let world = World::fake().await;
    let cluster = world.cluster();
    cluster.settle().await;
    cluster.clear_writes();
    assert!(cluster.workload_writes().is_empty());
    world.create("Deployment/web", workload("failing", json!({}))).await;
    cluster.assert_idempotent(tokio::time::sleep(Duration::from_secs(60))).await;
    assert_eq!(cluster.writes().len(), 1, "{}", cluster.writes());
    let writes = cluster.workload_writes();
    assert!(writes.of::<Pod>().manager("kubelet").len() > 8, "{writes}");
    assert_eq!(writes.len(), writes.outcome(Outcome::Written).len(), "{writes}");
}

#[tokio::test(start_paused = true)]
async fn a_long_rollout_is_no_loop() {
    let cluster = patient().workloads(true).settle_writes(10).build();
    let mut web = workload("v1", json!({"replicas": 20}));
    web["metadata"] = json!({"name": "web"});
    let sets = api::<StatefulSet>(&cluster);
    sets.create(&Default::default(), &typed(web)).await.unwrap();
    cluster.settle().await;
    assert_eq!(sets.get("web").await.unwrap().status.unwrap().ready_replicas, Some(20));
}

#[tokio::test(start_paused = true)]
async fn the_work_grows_with_the_number_of_pods() {
    let mut writes = Vec::new();
    for replicas in [1, 101] {
        let world = World::fake().await;
        world.create("Deployment/web", workload("v1", json!({"replicas": replicas}))).await;
        world.expect("Deployment", "status.availableReplicas", &[&replicas.to_string()]).await;
        writes.push(world.cluster().workload_writes().len());
    }
    assert_eq!(writes[1] - writes[0], 3 * 100, "each Pod is created, bound and started");
}

#[tokio::test(start_paused = true)]
async fn only_a_fault_that_names_a_controller_meets_it() {
    let world = World::fake().await;
    let refusal = || Fault::error(500).verb(Verb::Create).of::<Pod>();
    let unnamed = world.cluster().inject(refusal());
    let named = world.cluster().inject(refusal().client("kube-controller-manager").times(2));
    world.create("Deployment/web", workload("v1", json!({}))).await;
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(world.rows("Pod", "status.phase").await, ["Running"]);
    assert_eq!((unnamed.fired(), named.fired()), (0, 2));
}

#[tokio::test(start_paused = true)]
async fn pods_spread_over_nodes_and_return_with_one_that_recovers() {
    let world = World::fake().await;
    world.cluster().add_node("node-2", &[("zone", "b")]).await.unwrap();
    world
        .expect("Node", "metadata.labels.hostname metadata.labels.zone spec.taints", &["node-1 - -", "node-2 b -"])
        .await;
    world.create("StatefulSet/db", workload("v1", json!({"replicas": 2}))).await;
    let fields = "spec.nodeName status.conditions.Ready.status metadata.deletionGracePeriodSeconds";
    world.expect("Pod", fields, &["node-1 True -", "node-2 True -"]).await;
    world.fail_node("node-2").await;
    world.let_pass(299).await;
    world.expect("Pod", fields, &["node-1 True -", "node-2 False -"]).await;
    world.let_pass(1).await;
    world.expect("Pod", fields, &["node-1 True -", "node-2 False 30"]).await;
    world.cluster().recover_node("node-2").await.unwrap();
    world.expect("Pod", fields, &["node-1 True -", "node-2 True -"]).await;
    assert_eq!(status_of(world.cluster().fail_node("node-3").await).code, 404);
}

#[tokio::test(start_paused = true)]
async fn a_cron_job_runs_when_it_is_told_and_keeps_its_history() {
    let world = World::fake().await;
    let spec = json!({"schedule": "* * * * *", "successfulJobsHistoryLimit": 2, "jobTemplate": job("v1", json!({}))});
    world.create("CronJob/backup", json!({"spec": spec})).await;
    world.let_pass(600).await;
    world.expect("Job", "metadata.name", &[]).await;
    let running = world.cluster().run_pods(PodBehavior::keeps_running());
    let mut names = Vec::new();
    for _ in 0..3 {
        names.push(world.cluster().run_cron_job(&world.namespace, "backup").await.unwrap().name_any());
    }
    world
        .expect("CronJob", "status.active.*.name status.lastSuccessfulTime", &[&format!("{} -", names.join(","))])
        .await;
    running.lift();
    world.expect("Job", "metadata.name", &[&names[1], &names[2]]).await;
    let finished = world.rows("Job", "status.completionTime").await.remove(1);
    world.expect("CronJob", "status.active status.lastSuccessfulTime", &[&format!("- {finished}")]).await;
    assert_eq!(status_of(world.cluster().run_cron_job(&world.namespace, "other").await).code, 404);
}

#[tokio::test(start_paused = true)]
async fn the_objects_of_the_builder_come_to_life() {
    let manifests = "
        {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/disks,
         metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}}\n---
        {apiVersion: v1, kind: Node, metadata: {name: node-1, labels: {zone: a}}}\n---
        {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
         spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let mut web = workload("v1", json!({"template": {"spec": super::world::mounting_data()}}));
    web["metadata"] = json!({"name": "web"});
    let cluster = patient().workloads(true).yaml(manifests).object(&typed::<Deployment>(web)).build();
    cluster.settle().await;
    assert_eq!(api::<Deployment>(&cluster).get("web").await.unwrap().status.unwrap().available_replicas, Some(1));
    let claim = api::<k8s_openapi::api::core::v1::PersistentVolumeClaim>(&cluster).get("data").await.unwrap();
    assert_eq!(claim.spec.unwrap().storage_class_name.as_deref(), Some("fast"));
}

#[tokio::test]
async fn without_workloads_there_is_no_node_and_the_controls_say_why() {
    for builder in
        [FakeCluster::builder().control_plane(true), FakeCluster::builder().workloads(true).controllers(false)]
    {
        let cluster = builder.build();
        assert!(Api::<Node>::all(cluster.client()).list(&Default::default()).await.unwrap().items.is_empty());
        assert_says(&panic_of(async { cluster.run_pods(PodBehavior::crash_loop()) }).await, &[".workloads(true)"]);
    }
}

#[tokio::test(start_paused = true)]
#[ignore = "makes thousands of Pods"]
async fn a_workload_past_the_limit_gets_what_there_is_and_says_so() {
    let world = World::fake().await;
    let spec = json!({"replicas": i32::MAX, "template": {"spec": {"schedulerName": "nobody"}}});
    world.create("Deployment/web", workload("v1", spec)).await;
    let limit = strategy_core::limits::SIMULATED_PODS;
    let expected = format!(r#"{limit} pods "web-"#);
    world.cluster().settle().await;
    let row = world.rows("Deployment", "status.replicas status.conditions.ReplicaFailure.message").await.remove(0);
    assert_says(&row, &[&expected, &format!("at most {limit} Pods")]);
}

#[tokio::test(start_paused = true)]
async fn time_passes_while_an_owner_insists_on_a_node_that_evicts_its_pods() {
    let world = World::fake().await;
    world.set_spec("Node/node-1", json!({"taints": [{"key": "gpu", "effect": "NoExecute"}]})).await;
    world.create("Deployment/web", workload("v1", json!({"template": {"spec": {"nodeName": "node-1"}}}))).await;
    world.let_pass(3).await;
    world.expect("Pod", "status.phase", &["Pending"]).await;
    assert_eq!(world.cluster().workload_writes().of::<Pod>().filter(|write| write.created()).len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_revision_that_holds_no_template_is_passed_over() {
    let mut db = workload("v1", json!({"updateStrategy": {"rollingUpdate": {"partition": 1}}}));
    (db["metadata"], db["status"]) = (json!({"name": "db"}), json!({"replicas": 0, "currentRevision": "odd"}));
    let odd = "{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: odd, labels: {app: shop}}, revision: 1,
        data: {spec: {template: {metadata: {labels: none}, spec: none}}}}";
    let cluster = patient().workloads(true).yaml(odd).object(&typed::<StatefulSet>(db)).build();
    cluster.settle().await;
    assert_eq!(api::<StatefulSet>(&cluster).get("db").await.unwrap().status.unwrap().ready_replicas, Some(1));
}
