//! A default is no use of a gate: on our server, and behind the webhook.

use http_body_util::BodyExt;
use kube::{CustomResource, Resource};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::kube::{WebhookAddress, Webhooks};
use strategy_core::prelude::*;

use crate::cluster::{Cluster, eventually, object};
use crate::webhook::listen::Mounted;

const SNAPSHOTS: Gate = Gate::off("Snapshots");

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "gates.example.com", version = "v1", kind = "Pool", namespaced)]
pub struct PoolSpec {
    #[strategy(gate(SNAPSHOTS))]
    #[serde(default = "some_false")]
    snapshots: Option<bool>,
    note: Option<String>,
}

fn some_false() -> Option<bool> {
    Some(false)
}

/// The `snapshots` and the generation that are stored, and whether the writer was warned of the gate.
async fn write(cluster: &Cluster, method: &str, path: &str, body: Value) -> (Value, Value, bool) {
    let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
    let url = format!("{}{path}", Pool::url_path(&(), Some(&cluster.namespace)));
    let request = http::Request::builder().method(method).uri(url).header("content-type", content_type);
    let request = request.body(body.to_string().into_bytes().into()).unwrap();
    let (head, body) = cluster.client.send(request).await.unwrap().into_parts();
    let mut pool: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
    assert!(head.status.is_success(), "{pool}");
    let is_warned = head.headers.get_all("warning").iter().any(|it| it.to_str().unwrap().contains("Snapshots"));
    (pool["spec"]["snapshots"].take(), pool["metadata"]["generation"].take(), is_warned)
}

fn pool(name: &str, spec: Value) -> Value {
    json!(object::<Pool>(name, spec))
}

async fn a_default_is_no_use(cluster: Cluster) {
    let (off, spec) =
        (|generation: i64, is_warned| (json!(false), json!(generation), is_warned), |it: Value| json!({"spec": it}));
    assert_eq!(write(&cluster, "POST", "", pool("a", json!({}))).await, off(1, false));
    assert_eq!(write(&cluster, "PATCH", "/a", spec(json!({"snapshots": true}))).await, off(1, true));
    assert_eq!(write(&cluster, "PATCH", "/a", spec(json!({"note": "new"}))).await, off(2, false));
    assert_eq!(write(&cluster, "POST", "", pool("b", json!({"snapshots": true}))).await, off(1, true));
    assert_eq!(write(&cluster, "PATCH", "/b", spec(json!({"snapshots": true}))).await, off(1, true));
}

fn webhooks() -> Webhooks {
    Webhooks::default().strategy::<Pool>()
}

async fn behind_the_webhook(cluster: Cluster, address: WebhookAddress) {
    cluster.install::<Pool>(&strategy_core::kube::crd::<Pool>().unwrap()).await;
    assert_eq!(write(&cluster, "POST", "", pool("earlier", json!({"snapshots": true}))).await.0, true);
    cluster.register(&webhooks(), &address).await;
    let is_warned = async || write(&cluster, "POST", "?dryRun=All", pool("x", json!({"snapshots": true}))).await.2;
    eventually("the webhook mutates", async || is_warned().await.then_some(())).await;

    let described = write(&cluster, "PATCH", "/earlier", json!({"spec": {"note": "new"}})).await;
    assert_eq!(described, (json!(true), json!(2), false));
    a_default_is_no_use(cluster).await;
}

#[tokio::test]
async fn on_our_server() {
    a_default_is_no_use(Cluster::new(FakeCluster::builder().strategy::<Pool>().build().client(), None).await).await;
}

#[tokio::test]
async fn behind_the_webhook_on_the_fake() {
    let (cluster, address) = Cluster::fake_with(webhooks()).await;
    behind_the_webhook(cluster, address).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn behind_the_webhook_on_a_real_server() {
    let mounted = Mounted::serve(&webhooks()).await;
    behind_the_webhook(Cluster::real().await, mounted.address()).await;
}
