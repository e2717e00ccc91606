//! Garbage collection.

mod cases;
mod world;

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::DeleteParams;
use kube::runtime::wait::{await_condition, conditions};
use kube::{Api, CustomResourceExt};
use strategy_core::fake::{FakeCluster, Fault, Outcome};
use strategy_core::registry::Hook;
use strategy_tests::reference::{self, Process, Reference};

use self::world::World;
use crate::support::*;

async fn world_in(cluster: &FakeCluster) -> World {
    World::new(cluster.client(), Some(cluster.clone())).await
}

macro_rules! on_both {
    ($($case:ident,)*) => {
        $(async fn $case() {
            cases::$case(world_in(&FakeCluster::builder().crd::<Widget>().build()).await).await;
        })*
        on_each_runtime!($($case),*);

        async fn run_all(client: kube::Client) -> Vec<&'static str> {
            let runs = [$((stringify!($case), tokio::spawn(cases::$case(World::new(client.clone(), None).await)))),*];
            let mut failed = Vec::new();
            for (name, run) in runs {
                failed.extend(run.await.is_err().then_some(name));
            }
            failed
        }
    };
}

on_both!(
    background_deletion_goes_down_the_tree,
    an_owner_that_is_held_keeps_its_dependents,
    foreground_deletion_waits_for_blocking_dependents,
    a_late_dependent_stays_until_another_goes,
    a_dependent_can_stop_blocking,
    orphans_lose_only_that_owner,
    a_dependent_goes_with_its_last_owner,
    a_cycle_lives_until_one_of_it_is_deleted,
    a_cycle_ends_under_foreground_deletion,
    an_object_that_blocks_itself_stays,
    a_dependent_chooses_its_own_policy,
    a_job_orphans_unless_it_is_collected,
    a_namesake_is_not_the_owner,
    an_owner_in_another_namespace_counts_as_gone,
    an_owner_may_have_no_namespace,
    references_that_cannot_be_followed_and_events_are_left_alone,
    a_deleted_namespace_is_emptied,
    the_pods_of_a_namespace_go_first,
);

#[tokio::test]
#[ignore = "needs kube-apiserver and kube-controller-manager"]
async fn a_real_controller_manager_passes_the_same_cases() {
    // Never the shared server, whose other users count on having no controllers.
    let server = Reference::start(&[]);
    let client = server.client().await;
    let definitions = Api::<CustomResourceDefinition>::all(client.clone());
    definitions.create(&Default::default(), &Widget::crd()).await.unwrap();
    await_condition(definitions, Widget::crd_name(), conditions::is_crd_established()).await.unwrap();
    let _manager = Process::spawn(
        Command::new(reference::program("kube-controller-manager"))
            .arg("--kubeconfig")
            .arg(server.kubeconfig())
            .args(["--controllers=garbage-collector-controller,namespace-controller", "--leader-elect=false"])
            .args(["--secure-port=0", "--kube-api-qps=200"])
            .stderr(Stdio::null()),
    );
    // A collector that starts late meets some cases in another order.
    cases::a_namesake_is_not_the_owner(World::new(client.clone(), None).await).await;
    assert_eq!(run_all(client).await, [""; 0]);
}

#[tokio::test]
async fn with_no_controllers_nothing_is_collected() {
    let mut world = world_in(&FakeCluster::builder().controllers(false).build()).await;
    world.create("a", &[], &[]).await;
    world.create("b", &["a"], &[]).await;
    world.delete("a", DeleteParams::background()).await;
    world.delete_namespace().await;
    world.expect("b<-a").await;
}

#[tokio::test]
async fn the_collector_passes_hooks_and_the_log_but_meets_no_fault() {
    let locked = Arc::new(AtomicBool::new(true));
    let is_locked = locked.clone();
    let guard = Hook::validating(move |map: &ConfigMap, review| {
        let guarded = review.old.is_some() && map.metadata.owner_references.is_none() && is_locked.load(SeqCst);
        if guarded && map.metadata.deletion_timestamp.is_none() { Err("locked".into()) } else { Ok(()) }
    });
    let cluster = FakeCluster::builder().crd::<Widget>().hook(guard).build();
    let mut world = world_in(&cluster).await;
    world.create("widget", &[], &[]).await;
    world.create("a", &["widget"], &[]).await;
    let fault = cluster.inject(Fault::lost_answer().of::<ConfigMap>());
    world.delete("widget", DeleteParams::orphan()).await;
    world.expect("a<-widget, -widget [orphan]").await;
    locked.store(false, SeqCst);
    world.expect("a").await;

    let outcomes = cluster.writes().manager("kube-controller-manager").outcomes();
    assert!(outcomes.ends_with(&[Outcome::Refused, Outcome::Written, Outcome::Written]), "{}", cluster.writes());
    assert_eq!(fault.fired(), 0);
}

#[tokio::test]
async fn deleting_a_definition_collects_what_its_objects_owned() {
    let cluster = FakeCluster::builder().crd::<Widget>().build();
    let mut world = world_in(&cluster).await;
    world.create("widget", &[], &[]).await;
    world.create("a", &["widget"], &[]).await;
    cluster.settle().await;
    let definitions = Api::<CustomResourceDefinition>::all(cluster.client());
    definitions.delete(Widget::crd_name(), &Default::default()).await.unwrap();
    cluster.settle().await;
    assert!(cluster.writes().of::<ConfigMap>().last().unwrap().removed(), "{}", cluster.writes());
}

#[tokio::test]
async fn the_work_grows_with_the_number_of_dependents() {
    const DEPENDENTS: usize = 500;
    let owner =
        serde_json::json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "blockOwnerDeletion": true}]);
    let dependent =
        |number| typed(serde_json::json!({"metadata": {"name": format!("map-{number}"), "ownerReferences": owner}}));
    let dependents: Vec<ConfigMap> = (0..DEPENDENTS).map(dependent).collect();
    let cluster = patient().object(&map("owner")).objects(&dependents).build();
    api::<ConfigMap>(&cluster).delete("owner", &DeleteParams::foreground()).await.unwrap();
    cluster.settle().await;
    assert_eq!(cluster.writes().outcomes(), [Outcome::Written; DEPENDENTS + 2]);
    assert_eq!(cluster.writes().last().map(|write| (write.name(), write.removed())), Some(("owner", true)));
}

#[test]
fn a_second_runtime_carries_on_where_the_first_stopped() {
    let cluster = FakeCluster::new();
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    runtime().block_on(async { world_in(&cluster).await.delete_namespace().await });
    runtime().block_on(cluster.settle());
    assert!(cluster.writes().last().unwrap().removed(), "{}", cluster.writes());
}
