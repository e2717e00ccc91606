//! The operator of `Cluster` on a fake cluster whose workloads run.

use std::time::Duration;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::{ControllerRevision, StatefulSet};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::api::{DeleteParams, Patch};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, Fault, PodBehavior, Verb};
use strategy_examples::cluster::Cluster;
use strategy_examples::cluster_operator::{self, MANAGER, RETRY_AFTER};
use tokio::task::JoinHandle;

const ORDERS: &str = "
apiVersion: example.com/v1
kind: Cluster
metadata: {name: orders}
spec:
  image: server:1
  minReplicas: 3
  maxReplicas: 5
  disks: [{name: data, class: standard, size: 1Gi}]
";

struct Test {
    fake: FakeCluster,
    operator: JoinHandle<()>,
}

impl Test {
    /// The operator has not had its first turn yet.
    fn new() -> Self {
        let fake = FakeCluster::builder().workloads(true).tagged_crd::<Cluster>().yaml(ORDERS).build();
        Self { operator: tokio::spawn(cluster_operator::run(fake.client_as(MANAGER))), fake }
    }

    async fn ready() -> Self {
        let test = Self::new();
        assert_eq!(test.readiness().await, "3 Available");
        test.fake.clear_writes();
        test
    }

    fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::default_namespaced(self.fake.client())
    }

    async fn edit(&self, spec: Value) {
        self.api::<Cluster>().patch("orders", &Default::default(), &Patch::Merge(json!({"spec": spec}))).await.unwrap();
    }

    async fn resize(&self, size: &str) {
        self.edit(json!({"disks": [{"name": "data", "class": "standard", "size": size}]})).await;
    }

    /// The ready replicas, and the reason and message of the `Ready` condition of the present generation.
    async fn readiness(&self) -> String {
        self.fake.settle().await;
        let orders = self.api::<Cluster>().get("orders").await.unwrap();
        let status = orders.status.unwrap();
        let ready = &status.conditions[0];
        assert_eq!(ready.observed_generation, orders.metadata.generation, "{}", self.fake.writes());
        assert_eq!(ready.status == "True", ready.reason == "Available");
        format!("{} {} {}", status.ready_replicas, ready.reason, ready.message).trim_end().into()
    }

    /// One field of each object of a kind.
    async fn each<K>(&self, field: impl Fn(K) -> Option<String>) -> Vec<String>
    where
        K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + DeserializeOwned + std::fmt::Debug,
    {
        self.fake.settle().await;
        self.api::<K>().list(&Default::default()).await.unwrap().into_iter().map(|it| field(it).unwrap()).collect()
    }

    async fn pods(&self) -> Vec<String> {
        self.each(|pod: Pod| pod.uid()).await
    }

    async fn images(&self) -> Vec<String> {
        self.each(|pod: Pod| pod.spec?.containers.remove(0).image).await
    }

    async fn capacities(&self) -> Vec<String> {
        self.each(|claim: PersistentVolumeClaim| Some(claim.status?.capacity?.remove("storage")?.0)).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_is_ready_once_its_slowest_pod_is() {
    let test = Test::new();
    test.fake.run_pods(PodBehavior::starts_after(Duration::from_secs(30)).name("orders-2"));
    assert_eq!(test.readiness().await, "2 RollingOut waiting for the StatefulSet");
    test.fake.advance(Duration::from_secs(30)).await;
    assert_eq!(test.readiness().await, "3 Available");
    assert_eq!(test.capacities().await, ["1Gi"; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_disk_grows_under_running_pods() {
    let test = Test::ready().await;
    let pods = test.pods().await;
    test.resize("4096Mi").await;
    assert_eq!(test.readiness().await, "3 Available");
    assert_eq!((test.pods().await, test.capacities().await), (pods, vec!["4Gi".into(); 3]));

    test.fake.clear_writes();
    test.edit(json!({"minReplicas": 4})).await;
    assert_eq!(test.capacities().await, ["4Gi"; 4]);
    assert!(test.fake.writes().manager(MANAGER).of::<PersistentVolumeClaim>().is_empty(), "it starts at that size");
}

#[tokio::test(start_paused = true)]
async fn a_class_that_cannot_grow_is_reported_until_it_can() {
    let test = Test::ready().await;
    let classes = Api::<StorageClass>::all(test.fake.client());
    let allow = async |growth: bool| {
        let patch = Patch::Merge(json!({"allowVolumeExpansion": growth}));
        classes.patch("standard", &Default::default(), &patch).await.unwrap();
    };
    allow(false).await;
    test.resize("2Gi").await;
    let readiness = test.readiness().await;
    assert!(
        readiness.starts_with(r#"3 RequestFailed persistentvolumeclaims "data-orders-0" is forbidden"#),
        "{readiness}"
    );

    allow(true).await;
    test.fake.advance(RETRY_AFTER).await;
    assert_eq!((test.readiness().await, test.capacities().await), ("3 Available".into(), vec!["2Gi".into(); 3]));
}

#[tokio::test(start_paused = true)]
async fn a_new_disk_restarts_the_pods_and_a_new_order_or_note_does_not() {
    let test = Test::ready().await;
    let data = json!({"name": "data", "class": "standard", "size": "1Gi"});
    let mut archive = json!({"name": "archive", "class": "standard", "size": "2Gi"});
    test.edit(json!({"disks": [data, archive]})).await;
    assert_eq!(test.readiness().await, "3 Available");
    assert_eq!(test.capacities().await, ["2Gi", "2Gi", "2Gi", "1Gi", "1Gi", "1Gi"]);

    test.fake.clear_writes();
    archive["note"] = "last year's orders".into();
    test.edit(json!({"disks": [archive, data]})).await;
    assert_eq!(test.readiness().await, "3 Available");
    assert!(test.fake.writes().of::<StatefulSet>().is_empty() && test.fake.workload_writes().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_crash_loop_stops_the_rollout_until_the_image_is_mended() {
    let test = Test::ready().await;
    test.fake.run_pods(PodBehavior::crash_loop().image("server:2"));
    test.edit(json!({"image": "server:2"})).await;
    assert_eq!(test.readiness().await, "2 CrashLoop orders-2 keeps exiting with 1");
    test.fake.assert_idempotent(tokio::time::sleep(Duration::from_secs(20 * 60))).await;
    assert_eq!(test.images().await, ["server:1", "server:1", "server:2"]);

    test.edit(json!({"image": "server:3"})).await;
    assert_eq!((test.readiness().await, test.images().await), ("3 Available".into(), vec!["server:3".into(); 3]));
}

#[tokio::test(start_paused = true)]
async fn a_crash_loop_that_ends_by_itself_costs_no_pod() {
    let test = Test::ready().await;
    let pods = test.pods().await;
    let crashes = test.fake.run_pods(PodBehavior::exits(137).name("orders-1"));
    assert_eq!(test.readiness().await, "2 CrashLoop orders-1 keeps exiting with 137");
    crashes.lift();
    assert_eq!((test.readiness().await, test.pods().await), ("3 Available".into(), pods));
}

#[tokio::test(start_paused = true)]
async fn a_cluster_is_not_ready_while_its_node_is_down() {
    let test = Test::ready().await;
    test.fake.fail_node("node-1").await.unwrap();
    assert_eq!(test.readiness().await, "0 RollingOut waiting for the StatefulSet");
    test.fake.advance(Duration::from_secs(10 * 60)).await;
    test.fake.recover_node("node-1").await.unwrap();
    assert_eq!(test.readiness().await, "3 Available");
}

#[tokio::test(start_paused = true)]
async fn a_restarted_operator_writes_nothing() {
    let test = Test::ready().await;
    test.resize("2048Mi").await;
    test.fake.settle().await;
    test.operator.abort();
    test.fake.clear_writes();
    let restart = async { drop(tokio::spawn(cluster_operator::run(test.fake.client_as(MANAGER)))) };
    test.fake.assert_idempotent(restart).await;
    assert!(!test.fake.writes().of::<StatefulSet>().is_empty(), "it has reconciled");
}

#[tokio::test(start_paused = true)]
async fn deleting_a_cluster_leaves_only_its_claims_even_between_two_stateful_sets() {
    let test = Test::ready().await;
    test.fake.inject(Fault::error(500).verb(Verb::Apply).of::<StatefulSet>().always());
    test.resize("2Gi").await;
    assert_eq!(test.each(|pod: Pod| Some(pod.owner_references().len().to_string())).await, ["0"; 3]);

    test.api::<Cluster>().delete("orders", &DeleteParams::default()).await.unwrap();
    assert!(test.pods().await.is_empty());
    assert!(test.each(|it: ControllerRevision| it.uid()).await.is_empty());
    assert!(test.each(|it: Cluster| it.uid()).await.is_empty());
    assert_eq!(test.capacities().await, ["1Gi"; 3]);
}

#[tokio::test(start_paused = true)]
async fn an_orphaning_delete_keeps_the_pods() {
    let test = Test::ready().await;
    let pods = test.pods().await;
    test.api::<Cluster>().delete("orders", &DeleteParams::orphan()).await.unwrap();
    assert!(test.each(|it: Cluster| it.uid()).await.is_empty());
    assert_eq!(test.pods().await, pods);
}
