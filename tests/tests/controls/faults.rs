//! Faults of requests.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use strategy_core::fake::{FakeCluster, Fault, Outcome, Verb};
use strategy_tests::reference;

use crate::support::*;

fn with_tea() -> (FakeCluster, Api<ConfigMap>) {
    let cluster = with_widget().object(&map("tea")).build();
    (cluster.clone(), api(&cluster))
}

/// Which of a fixed row of requests the fault strikes.
async fn struck(fault: Fault) -> String {
    let (cluster, maps) = with_tea();
    let (widgets, gear) = (api::<Widget>(&cluster), Widget::new("gear", WidgetSpec::default()));
    let elsewhere = Api::<ConfigMap>::namespaced(cluster.client_as("operator"), "kube-system");
    cluster.inject(fault.always());
    let failed = [
        ("get", maps.get("tea").await.is_err()),
        ("list", api::<Secret>(&cluster).list(&Default::default()).await.is_err()),
        ("watch", maps.watch(&kube::api::WatchParams::default().fields("metadata.name=tea"), "0").await.is_err()),
        ("create", elsewhere.create(&Default::default(), &map("milk")).await.is_err()),
        ("update", maps.replace("tea", &Default::default(), &map("tea")).await.is_err()),
        ("status", set_status(&widgets, &gear, json!({"count": 1})).await.is_err()),
        ("apply", widgets.patch("gear", &PatchParams::apply("test"), &Patch::Apply(&gear)).await.is_err()),
        ("delete", maps.delete("tea", &Default::default()).await.is_err()),
        ("version", cluster.client().apiserver_version().await.is_err()),
    ];
    failed.iter().filter(|(_, failed)| *failed).map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_fault_strikes_the_requests_that_fit() {
    let error = || Fault::error(500);
    for (fault, expected) in [
        (error(), "get list watch create update status apply delete version"),
        (error().verb(Verb::Patch), "status apply"),
        (error().verb(Verb::Apply).verb(Verb::List), "list apply"),
        (error().of::<Widget>(), "status apply"),
        (error().kind("Secret"), "list"),
        (error().name("tea"), "get watch update delete"),
        (error().name("milk"), "create"),
        (error().name("other"), ""),
        (error().namespace("kube-system"), "create"),
        (error().client("operator"), "create"),
        (error().subresource("status"), "status"),
        (error().of::<Widget>().subresource(""), "apply"),
        (Fault::conflict(), "update status apply delete"),
        (Fault::lost_answer(), "create update status apply delete"),
    ] {
        assert_eq!(struck(fault.clone()).await, expected, "{fault}");
    }
}

#[tokio::test]
async fn faults_count_and_take_turns() {
    let (cluster, maps) = with_tea();
    let first = cluster.inject(Fault::error(500).after(1).times(2));
    let second = cluster.inject(Fault::error(429).after(1));
    let mut codes = Vec::new();
    for _ in 0..5 {
        let answer = maps.get("tea").await;
        codes.push(if answer.is_ok() { 200 } else { status_of(answer).code });
    }
    assert_eq!((codes, first.fired(), second.fired()), (vec![200, 500, 500, 429, 200], 2, 1));

    let lasting = cluster.inject(Fault::error(403).always());
    assert!(status_of(maps.get("tea").await).is_forbidden());
    lasting.lift();
    maps.get("tea").await.unwrap();
    cluster.assert_faults_fired();
}

#[tokio::test]
async fn a_refused_write_changes_nothing_and_a_lost_answer_does() {
    let (cluster, maps) = with_tea();
    cluster.inject(Fault::conflict());
    assert!(status_of(put(&maps, "tea", "green").await).is_conflict());
    assert_eq!(maps.get("tea").await.unwrap().data, None);

    cluster.inject(Fault::lost_answer());
    assert!(matches!(put(&maps, "tea", "black").await, Err(kube::Error::Service(_))));
    assert_eq!(maps.get("tea").await.unwrap().data.unwrap()["key"], "black");
    assert_eq!(cluster.writes().outcomes(), [Outcome::Refused, Outcome::Written]);
    assert_says(&cluster.writes()[0].to_string(), &["patch ConfigMap default/tea", "409 Conflict", "injected"]);
}

#[tokio::test]
async fn a_lost_answer_waits_for_a_write_that_succeeds() {
    let (cluster, maps) = with_tea();
    let lost = cluster.inject(Fault::lost_answer());
    cluster.inject(Fault::error(403));
    assert!(status_of(put(&maps, "tea", "green").await).is_forbidden());
    assert!(status_of(put(&maps, "milk", "whole").await).is_not_found());
    assert_says(&panic_of(async { lost.assert_fired() }).await, &["default/milk", "which the cluster refused"]);

    assert!(matches!(put(&maps, "tea", "black").await, Err(kube::Error::Service(_))));
    assert_eq!(lost.fired(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_client_can_retry_as_kubes_own_does() {
    let cluster = FakeCluster::builder().object(&map("tea")).client_retries(true).seed(1).build();
    let (maps, start) = (Api::default_namespaced(cluster.client_as("operator")), cluster.now());
    for code in [429, 503, 504] {
        cluster.inject(Fault::error(code).client("operator"));
    }
    put(&maps, "tea", "green").await.unwrap();
    assert_eq!(cluster.writes().outcomes(), [Outcome::Refused, Outcome::Refused, Outcome::Refused, Outcome::Written]);
    assert!(cluster.now() >= start + Duration::from_secs(1), "a 429 says when to try again");

    cluster.inject(Fault::error(500));
    assert_eq!(status_of(maps.get("tea").await).code, 500);
}

#[tokio::test(start_paused = true)]
async fn a_delayed_write_is_overtaken() {
    let (cluster, maps) = with_tea();
    let start = cluster.now();
    cluster.inject(Fault::delay(Duration::from_secs(30)));
    let (late, early) = futures::future::join(put(&maps, "tea", "late"), put(&maps, "tea", "early")).await;
    assert!(late.is_ok() && early.is_ok());
    assert_eq!(maps.get("tea").await.unwrap().data.unwrap()["key"], "late");
    assert_eq!(cluster.now(), start + Duration::from_secs(30));
}

#[tokio::test]
async fn a_fault_that_never_fired_shows_what_it_missed() {
    let (cluster, maps) = with_tea();
    let fault = cluster.inject(Fault::conflict().verb(Verb::Update).name("tea"));
    assert_says(&panic_of(async { fault.assert_fired() }).await, &["no requests came"]);
    put(&maps, "tea", "green").await.unwrap();
    fault.lift();
    maps.get("tea").await.unwrap();
    assert_eq!(
        panic_of(async { cluster.assert_faults_fired() }).await,
        "this fault never fired: conflict, verb update, name \"tea\"\n\
         0 of the requests fitted it; it let these pass:\n  \
         patch ConfigMap default/tea from client \"unknown\""
    );
}

#[tokio::test]
async fn a_body_that_is_too_large_is_refused_while_a_fault_looks_for_its_name() {
    let (cluster, maps) = with_tea();
    cluster.inject(Fault::error(500).name("other"));
    let large = typed(json!({"metadata": {"name": "large"}, "data": {"key": "x".repeat(4 << 20)}}));
    assert_eq!(status_of(maps.create(&Default::default(), &large).await).code, 413);
}

#[test]
#[should_panic(expected = "from 400 to 599, not 200")]
fn an_error_needs_an_error_code() {
    let _ = Fault::error(200);
}

#[tokio::test]
async fn faults_reach_a_client_on_the_port() {
    let (cluster, _) = with_tea();
    let folder = tempfile::tempdir().unwrap();
    let _serving = cluster.serve(folder.path().join("kubeconfig")).await.unwrap();
    let maps = Api::<ConfigMap>::namespaced(reference::connect(&folder.path().join("kubeconfig")).await, "default");
    cluster.inject(Fault::error(503));
    cluster.inject(Fault::lost_answer());
    assert_eq!(status_of(put(&maps, "tea", "green").await).code, 503);
    assert!(put(&maps, "tea", "black").await.is_err_and(|error| !matches!(error, kube::Error::Api(_))));
    assert_eq!(maps.get("tea").await.unwrap().data.unwrap()["key"], "black");
}

#[tokio::test(start_paused = true)]
async fn a_crash_cuts_its_client_off_before_or_after_a_write() {
    for (fault, is_written) in [(Fault::crash(), false), (Fault::crash_after_write(), true)] {
        let cluster = FakeCluster::new();
        let crash = cluster.inject(fault.verb(Verb::Create));
        api(&cluster).create(&Default::default(), &map("unnamed")).await.unwrap();

        let maps = kube::Api::default_namespaced(cluster.client_as("operator"));
        let operator = tokio::spawn(async move { maps.create(&Default::default(), &map("tea")).await });
        cluster.settle().await;
        assert_eq!((crash.fired(), operator.is_finished()), (1, false));

        let restarted = kube::Api::<ConfigMap>::default_namespaced(cluster.client_as("operator"));
        assert_eq!(restarted.get_opt("tea").await.unwrap().is_some(), is_written);
    }
}
