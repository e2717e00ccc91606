//! RBAC, the default admission plugins and a new server's objects, as far as the scenarios cannot show them.

mod clients;
mod controllers;
mod differential;
mod initial;
mod least_role;
mod operator;
mod pod_security;

use kube::Client;
use serde_json::{Map, Value};
use strategy_core::fake::FakeClusterBuilder;
use strategy_tests::scenario::{Reply, send};

use crate::support::patient;

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

fn control_plane() -> FakeClusterBuilder {
    patient().control_plane(true)
}

/// The headers with which a request keeps the name of its client.
fn own_name() -> Map<String, Value> {
    Map::from_iter([("User-Agent".into(), Value::Null)])
}

/// A PATCH is an apply if it names a manager, and a merge patch otherwise. A null body is none.
async fn ask(client: &Client, request: &str, body: Value) -> Reply {
    let patch = if request.contains("fieldManager=") { "apply" } else { "merge" };
    let content_type = if request.starts_with("PATCH") { patch } else { "json" };
    let body = Some(body).filter(|body| !body.is_null()).map(|body| body.to_string());
    send(client, request, content_type, body, &own_name()).await.unwrap()
}

/// As `ask`, for a request that must succeed. Returns the answer.
async fn done(client: &Client, request: &str, body: Value) -> Value {
    let reply = ask(client, request, body).await;
    assert!(reply.code < 300, "{request}: {}", reply.body);
    reply.body
}
