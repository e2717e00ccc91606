//! Loops that `settle` names, and the idempotence check.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Event, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::Api;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use serde_json::json;
use strategy_core::fake::{FakeCluster, Outcome};

use crate::support::*;

on_each_runtime!(a_timestamp_in_status, two_managers_force_one_field, a_list_in_hash_map_order, a_timestamp_in_seconds);

fn impatient() -> FakeCluster {
    with_widget().settle_writes(30).build()
}

async fn failure(cluster: &FakeCluster) -> String {
    cluster.try_settle().await.expect_err("a loop").to_string()
}

async fn stamp(widgets: Api<Widget>, widget: Arc<Widget>) -> kube::Result<Action> {
    set_status(&widgets, &widget, json!({"checked": Timestamp::now().to_string(), "count": 1})).await
}

async fn a_timestamp_in_status() {
    let cluster = impatient();
    control(&cluster, "stamper", stamp);
    let message = failure(&cluster).await;
    let first = "Widget default/gear was changed 30 times, by \"stamper\"\n  keeps changing status.checked: \"2";
    assert_says(&message, &[first, "each write of the time starts the next reconcile", "VERB"]);
    assert_eq!(message.matches("keeps changing").count(), 1, "{message}");
}

async fn two_managers_force_one_field() {
    let cluster = impatient();
    for (manager, size) in [("small", 1), ("large", 9)] {
        control(&cluster, manager, move |widgets, _| async move {
            let wanted = Patch::Apply(Widget::new("gear", WidgetSpec { size }));
            widgets.patch("gear", &PatchParams::apply(manager).force(), &wanted).await.map(|_| Action::await_change())
        });
    }
    let parts = ["Widget default/gear", "keeps changing spec.size", "\"large\" and \"small\" overwrite each other"];
    assert_says(&failure(&cluster).await, &parts);
}

async fn a_list_in_hash_map_order() {
    let cluster = impatient();
    control(&cluster, "lister", |widgets, widget| async move {
        let parts: HashMap<_, _> = ('a'..='z').map(|name| (name, ())).collect();
        set_status(&widgets, &widget, json!({"parts": Vec::from_iter(parts.keys())})).await
    });
    let parts = ["Widget default/gear", "\"lister\"", "keeps changing status.parts: [", "another order", "HashMap"];
    assert_says(&failure(&cluster).await, &parts);
}

#[tokio::test(start_paused = true)]
async fn a_short_list_is_named_before_its_order_repeats() {
    let cluster = with_widget().build();
    let turn = Arc::new(std::sync::atomic::AtomicUsize::new(0));
    control(&cluster, "lister", move |widgets, widget| {
        let mut parts = ["a", "b", "c"];
        parts.rotate_left(turn.fetch_add(1, std::sync::atomic::Ordering::Relaxed).min(3) % 3);
        async move { set_status(&widgets, &widget, json!({"parts": parts})).await }
    });
    assert_says(&failure(&cluster).await, &["keeps changing status.parts", "HashMap"]);
}

#[tokio::test(start_paused = true)]
async fn a_text_in_hash_map_order_is_named() {
    let cluster = with_widget().build();
    control(&cluster, "joiner", |widgets, widget| async move {
        let parts: HashMap<_, _> = ('a'..='m').map(|name| (format!("{name}=1"), ())).collect();
        set_status(&widgets, &widget, json!({"checked": Vec::from_iter(parts.into_keys()).join(",")})).await
    });
    assert_says(&failure(&cluster).await, &["changed 4 times", "keeps changing status.checked", "HashMap"]);
}

#[tokio::test(start_paused = true)]
async fn leases_events_and_what_is_ignored_do_not_count() {
    let cluster = with_widget().settle_writes(5).ignore_writes(|write| write.name() == "pulse").build();
    let (leases, events, maps) = (api::<Lease>(&cluster), api::<Event>(&cluster), api::<ConfigMap>(&cluster));
    maps.create(&Default::default(), &map("pulse")).await.unwrap();
    let chatter = async move {
        for round in 0..10 {
            let lease = json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "leader"}, "spec": {"leaseTransitions": round}});
            leases.patch("leader", &PatchParams::apply("a"), &Patch::Apply(lease)).await.unwrap();
            let event = json!({"metadata": {"generateName": "gear."}, "involvedObject": {"namespace": "default"}});
            events.create(&Default::default(), &typed(event)).await.unwrap();
            put(&maps, "pulse", &round.to_string()).await.unwrap();
        }
    };
    cluster.assert_idempotent(async { drop(tokio::spawn(chatter)) }).await;
    assert_eq!(cluster.writes().outcome(Outcome::Written).len(), 31, "{}", cluster.writes());
}

/// It is no loop, since it writes once a second at most. Only the check sees it.
async fn a_timestamp_in_seconds() {
    let cluster = with_widget().seed(1).build();
    let (widgets, gear) = (api(&cluster), Widget::new("gear", WidgetSpec::default()));
    let reconcile = async || set_status(&widgets, &gear, json!({"checked": Time(cluster.now())})).await;
    reconcile().await.unwrap();
    assert_eq!(
        panic_of(cluster.assert_idempotent(reconcile())).await,
        "not idempotent: 1 of 1 writes changed something\n\
         patch Widget default/gear (status) by unknown: written, generation 1, changed status.checked\n    \
         status.checked: \"2025-01-01T00:00:00Z\" -> \"2025-01-01T00:00:01Z\""
    );
}

#[tokio::test(start_paused = true)]
async fn settle_and_advance_panic_on_a_loop() {
    let cluster = with_widget().build();
    control(&cluster, "stamper", stamp);
    assert_says(&panic_of(cluster.settle()).await, &["did not settle", "changed 200 times", "status.checked"]);
    assert_says(&panic_of(cluster.advance(Duration::from_secs(60))).await, &["status.checked"]);
}

#[tokio::test(start_paused = true)]
async fn an_object_whose_owner_is_wrong_is_made_and_collected_in_turns() {
    let cluster = impatient();
    let maps = api::<ConfigMap>(&cluster);
    control(&cluster, "maker", move |_, _| {
        let owner = json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "gear", "uid": "wrong"});
        let child = typed(json!({"metadata": {"name": "child", "ownerReferences": [owner]}}));
        let maps = maps.clone();
        async move { Ok(maps.create(&Default::default(), &child).await.map_or(again(), |_| again())) }
    });
    assert_says(&failure(&cluster).await, &["ConfigMap default/child", "kube-controller-manager", "removed in turns"]);
}

fn again() -> Action {
    Action::requeue(Duration::ZERO)
}

#[tokio::test(start_paused = true)]
async fn endless_new_objects_are_a_loop() {
    let cluster = with_widget().settle_writes(2).build();
    let maps = api::<ConfigMap>(&cluster);
    control(&cluster, "maker", move |_, _| {
        let (maps, child) = (maps.clone(), typed(json!({"metadata": {"generateName": "child-"}})));
        async move { maps.create(&Default::default(), &child).await.map(|_| again()) }
    });
    assert_says(&failure(&cluster).await, &["100 objects of the kind ConfigMap were created"]);
}

#[tokio::test(start_paused = true)]
async fn endless_reads_end_at_the_timeout() {
    let cluster = with_widget().settle_timeout(Duration::from_secs(1)).build();
    control(&cluster, "reader", |widgets, _| async move { widgets.get("gear").await.map(|_| again()) });
    assert_says(&failure(&cluster).await, &["after 1s", "requests keep coming", "GET /apis/example.com/v1/"]);
}

#[tokio::test]
async fn an_idempotent_reconcile_passes_and_gives_its_result() {
    let cluster = FakeCluster::new();
    let maps = api::<ConfigMap>(&cluster);
    let reconcile = async || {
        let _ = maps.create(&Default::default(), &map("tea")).await;
        put(&maps, "tea", "green").await
    };
    let first = reconcile().await.unwrap();
    assert_eq!(cluster.assert_idempotent(reconcile()).await.unwrap(), first);
}

#[tokio::test]
async fn an_apply_that_only_stamps_a_new_time_is_not_idempotent() {
    let cluster = with_widget().build();
    let widgets = api::<Widget>(&cluster);
    let wanted =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"labels": {}}, "spec": {"size": 1}});
    let params = PatchParams::apply("operator").force();
    let reconcile = async || widgets.patch("gear", &params, &Patch::Apply(&wanted)).await;
    reconcile().await.unwrap();
    let message = panic_of(cluster.assert_idempotent(reconcile())).await;
    assert_says(&message, &["metadata.managedFields: [\"operator Apply 2"]);
}

#[tokio::test(start_paused = true)]
async fn no_failure_shows_a_secret() {
    let cluster = with_widget().settle_writes(9).yaml("{apiVersion: v1, kind: Secret, metadata: {name: key}}").build();
    let secrets = api::<Secret>(&cluster);
    let rotate = move || {
        let (secrets, data) = (secrets.clone(), json!({"stringData": {"pin": format!("hunter{}", fastrand::u64(..))}}));
        async move { secrets.patch("key", &PatchParams::default(), &Patch::Merge(data)).await.map(|_| again()) }
    };
    let check = panic_of(cluster.assert_idempotent(rotate())).await;
    control(&cluster, "rotator", move |_, _| rotate());
    for message in [check, failure(&cluster).await] {
        assert_says(&message, &["data.pin", "(hidden)"]);
        assert!(!message.contains("hunter") && !message.contains("aHVudGVy"), "{message}");
    }
}
