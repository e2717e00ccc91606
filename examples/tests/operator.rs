//! The example operator on the fake cluster.

mod cluster_operator;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::{StreamExt, future};
use k8s_openapi::api::apps::v1::Deployment;
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, Fault, Outcome};
use strategy_examples::database::Database;
use strategy_examples::operator::{self, Activity, FINALIZER, FINGERPRINT_ANNOTATION, MANAGER, RETRY_AFTER};
use tokio::task::JoinHandle;

const ORDERS: &str = "
apiVersion: example.com/v1
kind: Database
metadata: {name: orders}
spec: {size: 1Gi, storageClass: fast}
";

/// Longer than the operator's retry, and than the back-off of its watchers.
const RECOVERY: Duration = Duration::from_secs(60);

/// A cluster that holds the database `orders`.
struct Test {
    cluster: FakeCluster,
    databases: Api<Database>,
    deployments: Api<Deployment>,
    reconciles: Arc<AtomicUsize>,
}

impl Test {
    fn new() -> Self {
        let definition = operator::crd().unwrap();
        let cluster = FakeCluster::builder().definition(&definition).yaml(ORDERS).seed(1).build();
        let (databases, deployments) =
            (Api::default_namespaced(cluster.client()), Api::default_namespaced(cluster.client()));
        Self { cluster, databases, deployments, reconciles: Arc::default() }
    }

    /// The operator is running, and has found the database ready.
    async fn ready() -> Self {
        let test = Self::new();
        test.start_operator();
        test.roll_out().await;
        test.cluster.clear_writes();
        test.reconciles.store(0, Ordering::SeqCst);
        test
    }

    fn start_operator(&self) -> JoinHandle<()> {
        let (reconciles, cluster) = (self.reconciles.clone(), self.cluster.clone());
        let activities = operator::activities(self.cluster.client_as(MANAGER), None, move || cluster.now());
        tokio::spawn(activities.for_each(move |activity| {
            reconciles.fetch_add(matches!(activity, Activity::Reconciled(_)).into(), Ordering::SeqCst);
            future::ready(())
        }))
    }

    async fn roll_out(&self) {
        self.cluster.settle().await;
        self.cluster.mark_ready::<Deployment>("default", "orders").await.unwrap();
        self.cluster.settle().await;
    }

    async fn edit(&self, spec: Value) {
        self.databases.patch("orders", &PatchParams::default(), &Patch::Merge(json!({"spec": spec}))).await.unwrap();
        self.cluster.settle().await;
    }

    /// The reason of the `Ready` condition, which must speak of the present generation.
    async fn readiness(&self) -> String {
        let orders = self.databases.get("orders").await.unwrap();
        let status = orders.status.unwrap();
        assert_eq!(status.observed_generation, orders.metadata.generation, "{}", self.cluster.writes());
        status.conditions[0].reason.clone()
    }

    async fn pod_fingerprint(&self) -> String {
        let template = self.deployments.get("orders").await.unwrap().spec.unwrap().template;
        template.metadata.unwrap().annotations.unwrap()[FINGERPRINT_ANNOTATION].clone()
    }
}

/// Runs each of these as two tests. Only a runtime with one thread can pause time.
macro_rules! on_one_thread_and_on_many {
    ($(async fn $name:ident() $body:block)*) => {
        mod on_one_thread {
            use super::*;
            $(#[tokio::test] async fn $name() $body)*
        }

        mod on_many_threads {
            use super::*;
            $(#[tokio::test(flavor = "multi_thread", worker_threads = 4)] async fn $name() $body)*
        }
    };
}

on_one_thread_and_on_many! {
    async fn a_database_is_ready_once_its_deployment_is() {
        let test = Test::new();
        test.start_operator();
        test.cluster.settle().await;
        let orders = test.databases.get("orders").await.unwrap();
        assert_eq!(orders.finalizers(), [FINALIZER]);
        assert_eq!(test.deployments.get("orders").await.unwrap().owner_references()[0].uid, orders.uid().unwrap());
        assert_eq!(test.readiness().await, "RollingOut");

        test.roll_out().await;
        assert_eq!(test.readiness().await, "Available");
    }

    async fn a_tracked_change_restarts_the_pods() {
        let test = Test::ready().await;
        let before = test.pod_fingerprint().await;
        test.edit(json!({"size": "2Gi"})).await;
        assert_ne!(test.pod_fingerprint().await, before);
        assert_eq!(test.readiness().await, "RollingOut");

        test.roll_out().await;
        assert_eq!(test.readiness().await, "Available");
    }

    async fn an_untracked_change_is_acknowledged_and_not_reconciled() {
        let test = Test::ready().await;
        test.edit(json!({"description": "all orders", "size": "1024Mi"})).await;
        assert_eq!(test.reconciles.load(Ordering::SeqCst), 0);
        assert_eq!(test.readiness().await, "Available");
        let written = test.cluster.writes().manager(MANAGER).outcome(Outcome::Written);
        assert_eq!(Vec::from_iter(written.iter().map(|write| write.subresource())), [Some("status")], "{written}");
    }

    async fn a_deleted_deployment_comes_back() {
        let test = Test::ready().await;
        test.deployments.delete("orders", &DeleteParams::default()).await.unwrap();
        test.cluster.settle().await;
        assert_eq!(test.cluster.writes().of::<Deployment>().filter(|write| write.created()).len(), 1);
        assert_eq!(test.readiness().await, "RollingOut");
    }

    async fn deleting_a_database_takes_its_deployment_first() {
        let test = Test::ready().await;
        test.databases.delete("orders", &DeleteParams::default()).await.unwrap();
        test.cluster.settle().await;
        let removed = test.cluster.writes().filter(|write| write.removed());
        let removed = Vec::from_iter(removed.iter().map(|write| (write.kind(), write.manager())));
        assert_eq!(removed, [("Deployment", MANAGER), ("Database", MANAGER)]);
    }

    async fn a_restarted_operator_writes_nothing() {
        let test = Test::new();
        let first = test.start_operator();
        test.roll_out().await;
        first.abort();
        test.reconciles.store(0, Ordering::SeqCst);
        test.cluster.assert_idempotent(async { drop(test.start_operator()) }).await;
        assert!(test.reconciles.load(Ordering::SeqCst) > 0);
    }

    async fn a_stale_cache_catches_up() {
        let test = Test::ready().await;
        let held = test.cluster.inject(Fault::hold_events().of::<Database>());
        test.edit(json!({"size": "2Gi"})).await;
        test.cluster.inject(Fault::drop_watch());
        test.edit(json!({"description": "all orders"})).await;
        assert!(test.cluster.writes().manager(MANAGER).is_empty());

        held.lift();
        test.roll_out().await;
        assert_eq!(test.readiness().await, "Available");
        assert_eq!(test.deployments.get("orders").await.unwrap().metadata.generation, Some(2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_deployment_is_reported_and_tried_again() {
    let test = Test::new();
    let refusal = test.cluster.inject(Fault::error(403).of::<Deployment>().name("orders").always());
    test.start_operator();
    test.cluster.settle().await;
    assert_eq!(test.readiness().await, "ApplyFailed");

    refusal.lift();
    test.cluster.advance(RETRY_AFTER).await;
    test.cluster.settle().await;
    assert_eq!(test.readiness().await, "RollingOut");
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_loses_its_owner_is_taken_back() {
    let test = Test::ready().await;
    let release = Patch::Merge(json!({"metadata": {"ownerReferences": null}}));
    test.deployments.patch("orders", &PatchParams::default(), &release).await.unwrap();
    test.cluster.settle().await;
    assert_eq!(test.deployments.get("orders").await.unwrap().owner_references()[0].kind, "Database");
}

#[tokio::test]
async fn a_condition_is_dated_by_the_clusters_clock() {
    let test = Test::ready().await;
    test.cluster.advance(Duration::from_secs(90)).await;
    test.edit(json!({"size": "2Gi"})).await;
    let status = test.databases.get("orders").await.unwrap().status.unwrap();
    assert_eq!(status.conditions[0].last_transition_time.0.to_string(), "2025-01-01T00:01:30Z");
}

impl Test {
    /// All that there is, once the operator has recovered, but for what depends on how many tries it took.
    async fn state(&self) -> Value {
        fn scrub(value: &mut Value) {
            const UNSTEADY: [&str; 5] =
                ["resourceVersion", "managedFields", "creationTimestamp", "lastTransitionTime", "lastUpdateTime"];
            match value {
                Value::Array(items) => items.iter_mut().for_each(scrub),
                Value::Object(fields) => {
                    fields.retain(|name, _| !UNSTEADY.contains(&name.as_str()));
                    fields.values_mut().for_each(scrub);
                }
                _ => {}
            }
        }
        self.cluster.advance(RECOVERY).await;
        let (database, deployment) = (self.databases.get_opt("orders").await, self.deployments.get_opt("orders").await);
        let mut state = json!([database.unwrap(), deployment.unwrap()]);
        scrub(&mut state);
        state
    }

    /// The state after each step of a database's life. `before_step` is given the step's number.
    async fn live(&self, before_step: impl Fn(usize)) -> Vec<Value> {
        let operator = self.start_operator();
        let mut states = vec![self.state().await];
        for step in 0..4 {
            before_step(step);
            match step {
                0 => self.roll_out().await,
                1 => self.edit(json!({"size": "2Gi"})).await,
                2 => self.edit(json!({"description": "all orders"})).await,
                _ => drop(self.databases.delete("orders", &DeleteParams::default()).await.unwrap()),
            }
            states.push(self.state().await);
        }
        operator.abort();
        states
    }
}

/// Strikes the operator's first request, then in a new cluster its second, and so on until none is left.
async fn recovers_at_each_request_from(fault: Fault) {
    let expected = Test::new().live(|_| {}).await;
    assert_eq!(expected.last(), Some(&json!([null, null])));
    for request in 0.. {
        let test = Test::new();
        let injected = test.cluster.inject(fault.clone().client(MANAGER).after(request));
        assert_eq!(test.live(|_| {}).await, expected, "{injected:?}\n{}", test.cluster.writes());
        if injected.fired() == 0 {
            return assert!(request >= 10, "only {request} requests were struck");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn it_recovers_from_an_error_at_each_request() {
    recovers_at_each_request_from(Fault::error(500)).await;
}

#[tokio::test(start_paused = true)]
async fn it_recovers_from_a_conflict_at_each_request() {
    recovers_at_each_request_from(Fault::conflict()).await;
}

#[tokio::test(start_paused = true)]
async fn it_recovers_from_a_lost_answer_at_each_request() {
    recovers_at_each_request_from(Fault::lost_answer()).await;
}

#[tokio::test(start_paused = true)]
async fn it_recovers_from_a_delay_at_each_request() {
    recovers_at_each_request_from(Fault::delay(Duration::from_secs(10))).await;
}

#[tokio::test(start_paused = true)]
async fn it_recovers_from_broken_watches_at_each_step() {
    let expected = Test::new().live(|_| {}).await;
    for fault in [Fault::drop_watch(), Fault::expire_watch()] {
        for broken in 0..4 {
            let test = Test::new();
            let inject = |step| {
                (step == broken).then(|| test.cluster.inject(fault.clone())).iter().for_each(|it| it.assert_fired())
            };
            assert_eq!(test.live(inject).await, expected, "{fault} before step {broken}\n{}", test.cluster.writes());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_is_orphaned_or_someone_elses_outlives_the_database() {
    for orphans in [true, false] {
        let test = Test::ready().await;
        if !orphans {
            let release = Patch::Merge(json!({"metadata": {"ownerReferences": null}}));
            test.deployments.patch("orders", &PatchParams::default(), &release).await.unwrap();
        }
        let params = if orphans { DeleteParams::orphan() } else { DeleteParams::background() };
        test.databases.delete("orders", &params).await.unwrap();
        test.cluster.advance(RECOVERY).await;
        assert!(test.databases.get_opt("orders").await.unwrap().is_none(), "{}", test.cluster.writes());
        assert!(test.deployments.get_opt("orders").await.unwrap().is_some(), "{}", test.cluster.writes());
    }
}
