//! An update that sends back the `managedFields` that it read, which the server recognises without parsing them.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch, PatchParams, PostParams};
use kube::{Client, ResourceExt};
use serde_json::{Map, json};
use strategy_core::fake::FakeCluster;
use strategy_tests::scenario::{self, Reply};

async fn apply(client: &Client, manager: &str, key: &str) -> ConfigMap {
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tea"}, "data": {key: "1"}});
    let maps = Api::default_namespaced(client.clone());
    maps.patch("tea", &PatchParams::apply(manager), &Patch::Apply(map)).await.unwrap()
}

async fn put(client: &Client, body: String) -> Reply {
    let request = "PUT /api/v1/namespaces/default/configmaps/tea?fieldManager=editor";
    scenario::send(client, request, "json", Some(body), &Map::new()).await.unwrap()
}

fn managers(map: &ConfigMap) -> Vec<&str> {
    map.managed_fields().iter().filter_map(|entry| entry.manager.as_deref()).collect()
}

#[tokio::test]
async fn the_spelling_of_the_entries_makes_no_difference() {
    let mut answers = Vec::new();
    for spell in [serde_json::to_string, serde_json::to_string_pretty] {
        let client = FakeCluster::builder().seed(1).build().client();
        let mut map = apply(&client, "alice", "a").await;
        map.data.get_or_insert_default().insert("b".into(), "2".into());
        answers.push(put(&client, spell(&map).unwrap()).await.body);
    }
    assert_eq!(answers[0], answers[1]);
    assert_eq!(managers(&serde_json::from_value(answers.remove(0)).unwrap()), ["alice", "editor"]);
}

#[tokio::test]
async fn entries_that_were_read_earlier_replace_the_stored_ones() {
    let client = FakeCluster::new().client();
    let earlier = apply(&client, "alice", "a").await;
    let mut map = apply(&client, "bob", "b").await;
    map.metadata.managed_fields = earlier.metadata.managed_fields;
    let map = Api::default_namespaced(client).replace("tea", &PostParams::default(), &map).await.unwrap();
    assert_eq!(managers(&map), ["alice"]);
}

#[tokio::test]
async fn the_entries_count_only_in_the_metadata() {
    let client = FakeCluster::new().client();
    let stored = serde_json::to_string(apply(&client, "alice", "a").await.managed_fields()).unwrap();
    let body =
        format!(r#"{{"other":{{"managedFields":{stored}}},"metadata":{{"name":"tea","managedFields":[{{}}]}}}}"#);
    let cleared = put(&client, body).await;
    assert_eq!((cleared.code, cleared.body["metadata"].get("managedFields")), (200, None));
}

#[tokio::test]
async fn of_two_lists_of_entries_the_last_counts() {
    let client = FakeCluster::new().client();
    let stored = serde_json::to_string(apply(&client, "alice", "a").await.managed_fields()).unwrap();
    let body = |first, last| {
        format!(r#"{{"metadata":{{"name":"tea","managedFields":{first},"managedFields":{last}}},"data":{{"a":"1"}}}}"#)
    };
    let kept = put(&client, body("[{}]", stored.as_str())).await;
    assert_eq!(kept.body["metadata"]["managedFields"][0]["manager"], "alice");
    let unreadable = body("[1e999]", stored.as_str()).replacen(r#""managedFields":"#, r#""managedFields" :"#, 1);
    assert_eq!(put(&client, unreadable).await.code, 400);
    let cleared = put(&client, body(stored.as_str(), "[{}]")).await;
    assert_eq!((cleared.code, cleared.body["metadata"].get("managedFields")), (200, None));
}
