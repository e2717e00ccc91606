//! Each kind of rule that only the new version has holds for a write to the old one.

use std::convert::Infallible;

use kube::CustomResource;
use kube::api::Patch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strategy_core::fake::FakeCluster;
use strategy_core::kube::{CrdError, Versions, WebhookAddress, Webhooks};
use strategy_core::prelude::*;

use crate::cluster::{Cluster, object, refusal};

const MIRRORS: Gate = Gate::off("Mirrors");

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "versions.example.com", version = "v1", kind = "Array", root = "Lax", namespaced, status = "Progress")]
#[kube(scale(spec_replicas_path = ".spec.disks", status_replicas_path = ".status.done"))]
struct LaxSpec {
    disks: i64,
    source: Option<String>,
    mirror: Option<String>,
    users: Vec<User>,
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(
    group = "versions.example.com",
    version = "v2",
    kind = "Array",
    root = "Strict",
    namespaced,
    status = "Progress"
)]
#[strategy(grows(status.done), immutable(metadata.labels["team"]))]
struct StrictSpec {
    #[strategy(grows, max = 8)]
    width: i64,
    #[strategy(set_once)]
    source: Option<String>,
    #[strategy(gate(MIRRORS))]
    mirror: Option<String>,
    #[strategy(key(name), append_only)]
    #[schemars(length(max = 8))]
    users: Vec<User>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct User {
    #[schemars(length(max = 63))]
    name: String,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Progress {
    done: i64,
}

fn unconfigured() -> Versions {
    Versions::stored::<Strict>().served::<_, _, Infallible>(
        |Lax { metadata, spec: LaxSpec { disks, source, mirror, users }, status }| {
            Ok(Strict { metadata, spec: StrictSpec { width: disks, source, mirror, users }, status })
        },
        |Strict { metadata, spec: StrictSpec { width, source, mirror, users }, status }| {
            Ok(Lax { metadata, spec: LaxSpec { disks: width, source, mirror, users }, status })
        },
    )
}

fn versions() -> Versions {
    unconfigured().configure_crd::<Strict>(|crd| crd.leave_to_webhook("metadata.labels[team]"))
}

async fn no_write_gets_around_a_rule(cluster: &Cluster) {
    let (arrays, params) = (cluster.untyped::<Lax>(), Default::default());
    let wide = object::<Lax>("a", json!({"disks": 9, "users": []}));
    assert!(refusal(arrays.create(&Default::default(), &wide).await).message.contains("spec.width"));
    let array = object::<Lax>("a", json!({"disks": 4, "source": "x", "users": [{"name": "ann"}]}));
    arrays.create(&Default::default(), &array).await.unwrap();
    for (patch, field) in [
        (json!({"spec": {"disks": 3}}), "spec.width"),
        (json!({"spec": {"disks": 9}}), "spec.width"),
        (json!({"spec": {"source": null}}), "spec.source"),
        (json!({"spec": {"mirror": "x"}}), "spec.mirror"),
        (json!({"spec": {"users": [{"name": "bob"}]}}), "spec.users"),
        (json!({"spec": {"users": [{"name": "ann"}, {"name": "ann"}]}}), "spec.users"),
        (json!({"metadata": {"labels": {"team": "x"}}}), "metadata.labels"),
    ] {
        let message = refusal(arrays.patch("a", &params, &Patch::Merge(&patch)).await).message;
        assert!(message.contains(field) && message.contains("(as versions.example.com/v2)"), "{patch}: {message}");
    }
    let allowed = json!({"spec": {"disks": 5, "users": [{"name": "bob"}, {"name": "ann"}]}});
    arrays.patch("a", &params, &Patch::Merge(allowed)).await.unwrap();

    let report = async |done| arrays.patch_status("a", &params, &Patch::Merge(json!({"status": {"done": done}}))).await;
    report(2).await.unwrap();
    assert!(refusal(report(1).await).message.contains("status.done"));
}

#[tokio::test]
async fn on_our_server() {
    let cluster = Cluster::new(FakeCluster::builder().versions(&versions()).build().client(), None).await;
    no_write_gets_around_a_rule(&cluster).await;
    let fewer = Patch::Merge(json!({"spec": {"replicas": 1}}));
    let scaled = cluster.untyped::<Lax>().patch_scale("a", &Default::default(), &fewer).await;
    assert!(refusal(scaled).message.contains("spec.width"));
}

#[tokio::test]
async fn behind_the_webhooks() {
    let webhooks = Webhooks::default().versions(&versions());
    let (cluster, address) = Cluster::fake_with(webhooks.clone()).await;
    cluster.install::<Lax>(&versions().crd(&address).unwrap()).await;
    cluster.register(&webhooks, &address).await;
    no_write_gets_around_a_rule(&cluster).await;
}

#[test]
fn a_rule_that_no_crd_can_hold_is_an_error_until_it_is_left_to_the_webhook() {
    let address = WebhookAddress::service("default", "webhooks", 443);
    assert!(matches!(unconfigured().crd(&address), Err(CrdError::Inexpressible { .. })));
    assert_eq!(versions().crd(&address).unwrap().spec.versions.len(), 2);
}
