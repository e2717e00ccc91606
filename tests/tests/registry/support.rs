//! What the tests here share.

use std::fmt::Debug;
use std::time::Duration;

use kube::api::{Api, Patch, PatchParams};
use kube::core::Status;
use kube::{Client, Resource};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use strategy_core::fake::{FakeCluster, FakeClusterBuilder};
use strategy_examples::database::Database;
use strategy_tests::scenario::{self, Reply};

pub const SECOND: Duration = Duration::from_secs(1);
pub const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
pub const DATABASES: &str = "/apis/example.com/v1/namespaces/default/databases";

/// An API server alone, as the reference server is.
pub fn bare() -> FakeClusterBuilder {
    FakeCluster::builder().controllers(false)
}

pub fn databases(cluster: FakeClusterBuilder) -> Api<Database> {
    Api::default_namespaced(cluster.build().client())
}

/// A valid `Database` called `orders`, with `changes` merged in. Nulls in them stay.
pub fn orders(changes: Value) -> Value {
    fn overlay(target: &mut Value, changes: Value) {
        match changes {
            Value::Object(fields) if target.is_object() => {
                fields.into_iter().for_each(|(name, value)| overlay(&mut target[name], value));
            }
            other => *target = other,
        }
    }
    let mut object = json!({
        "apiVersion": "example.com/v1",
        "kind": "Database",
        "metadata": {"name": "orders"},
        "spec": {"size": "1Gi", "storageClass": "fast"},
    });
    overlay(&mut object, changes);
    object
}

pub trait Object: Resource + Clone + Debug + DeserializeOwned {}

impl<K: Resource + Clone + Debug + DeserializeOwned> Object for K {}

pub async fn apply<K: Object>(api: &Api<K>, manager: &str, object: &Value) -> kube::Result<K> {
    api.patch(object["metadata"]["name"].as_str().unwrap(), &PatchParams::apply(manager), &Patch::Apply(object)).await
}

pub async fn merge<K: Object>(api: &Api<K>, name: &str, patch: Value) -> kube::Result<K> {
    api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await
}

pub async fn merge_status<K: Object>(api: &Api<K>, name: &str, patch: Value) -> kube::Result<K> {
    api.patch_status(name, &PatchParams::default(), &Patch::Merge(patch)).await
}

#[track_caller]
pub fn refusal<T: Debug>(result: kube::Result<T>) -> Status {
    match result {
        Err(kube::Error::Api(status)) => *status,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

/// The field of each cause of a 422.
#[track_caller]
pub fn invalid_fields<T: Debug>(result: kube::Result<T>) -> Vec<String> {
    let status = refusal(result);
    assert_eq!(status.code, 422, "{status:?}");
    status.details.unwrap().causes.into_iter().map(|cause| cause.field).collect()
}

pub async fn get(client: &Client, path: &str) -> Reply {
    scenario::send(client, &format!("GET {path}"), "", None, &Map::new()).await.unwrap()
}

pub async fn send(client: &Client, request: &str, content_type: &str, body: &Value) -> Reply {
    scenario::send(client, request, content_type, Some(body.to_string()), &Map::new()).await.unwrap()
}

/// Returns the created object.
pub async fn create(client: &Client, collection: &str, object: &Value) -> Value {
    let reply = send(client, &format!("POST {collection}"), "json", object).await;
    assert_eq!(reply.code, 201, "{:.600}", reply.body.to_string());
    reply.body
}
