//! Tables, YAML, long lists and warnings.

use std::time::Duration;

use kube::{Client, CustomResourceExt};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::{limits, manifest};
use strategy_examples::database::Database;

use crate::support::{DATABASES, create, database, get, get_with, send};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

async fn table(client: &Client, path: &str) -> Value {
    get_with(client, path, json!({"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"}))
        .await
        .body
}

#[tokio::test(start_paused = true)]
async fn ages_follow_paused_time_in_kubectls_words() {
    let client = FakeCluster::new().client();
    create(&client, MAPS, json!({"metadata": {"name": "a"}, "data": {"k": "v"}})).await;
    let (minute, hour, day) = (60, 3600, 86400);
    let mut elapsed = 0;
    for (seconds, age) in [
        (0, "0s"),
        (119, "119s"),
        (120, "2m"),
        (9 * minute + 59, "9m59s"),
        (179 * minute + 59, "179m"),
        (7 * hour + minute, "7h1m"),
        (47 * hour + minute, "47h"),
        (2 * day + hour, "2d1h"),
        (729 * day + hour, "729d"),
        (731 * day, "2y1d"),
    ] {
        tokio::time::advance(Duration::from_secs(seconds - elapsed)).await;
        elapsed = seconds;
        assert_eq!(table(&client, MAPS).await["rows"][0]["cells"], json!(["a", 1, age]));
    }
}

#[tokio::test]
async fn a_watch_names_its_columns_once() {
    tokio::time::pause();
    let client = FakeCluster::new().client();
    let events = table(&client, "/api/v1/namespaces?watch=true&timeoutSeconds=1").await;
    assert_eq!(events[0]["object"]["columnDefinitions"][1]["name"], "Status");
    assert_eq!(events[1]["object"]["columnDefinitions"], Value::Null);
    assert_eq!(events[1]["object"]["rows"][0]["cells"][0], "kube-node-lease");
}

#[tokio::test]
async fn a_list_of_many_chunks_is_one_document() {
    let client = FakeCluster::new().client();
    for index in 0..40 {
        create(&client, MAPS, json!({"metadata": {"name": format!("m{index}")}, "data": {"k": "v".repeat(9000)}}))
            .await;
    }
    assert_eq!(get(&client, MAPS).await.body["items"].as_array().unwrap().len(), 40);
}

#[tokio::test]
async fn yaml_answers_read_back_as_the_json_ones() {
    let client = FakeCluster::new().client();
    let data = json!({"a": "no", "b": "010", "c": "1e3", "d": "two\nlines\n", "e": "~", "f": "", "y": "on"});
    let created = create(&client, MAPS, json!({"metadata": {"name": "a"}, "data": data})).await;
    let text = get_with(&client, &format!("{MAPS}/a"), json!({"Accept": "application/yaml"})).await.body;
    assert_eq!(manifest::parse(text.as_str().unwrap()).unwrap()[0].value(), &created);
}

#[tokio::test]
async fn a_status_is_written_as_kubernetes_writes_it() {
    let client = FakeCluster::new().client();
    let answer = async |request: http::request::Builder, body: &str| {
        let response = client.send(request.body(body.as_bytes().to_vec().into()).unwrap()).await.unwrap();
        String::from_utf8(response.into_body().collect_bytes().await.unwrap().into()).unwrap()
    };
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let invalid = concat!(
        r#"{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message":"ClusterRole.rbac.authorization"#,
        r#".k8s.io \"a\" is invalid: rules[0].verbs: Required value: verbs must contain at least one value","#,
        r#""reason":"Invalid","details":{"name":"a","group":"rbac.authorization.k8s.io","kind":"ClusterRole","causes":[{"#,
        r#""reason":"FieldValueRequired","message":"Required value: verbs must contain at least one value","#,
        r#""field":"rules[0].verbs"}]},"code":422}"#,
        "\n",
    );
    let role = r#"{"metadata": {"name": "a"}, "rules": [{"nonResourceURLs": ["/a"]}]}"#;
    assert_eq!(answer(http::Request::post(roles), role).await, invalid);

    let uid = create(&client, MAPS, json!({"metadata": {"name": "a"}})).await["metadata"]["uid"].take();
    let start = r#"{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Success","details":"#;
    let deleted = format!("{start}{{\"name\":\"a\",\"kind\":\"configmaps\",\"uid\":{uid}}}}}\n");
    assert_eq!(answer(http::Request::delete(format!("{MAPS}/a")), "").await, deleted);
}

#[tokio::test]
async fn answers_are_never_protobuf() {
    let client = FakeCluster::new().client();
    let accept = |types: &str| json!({"Accept": types});
    assert_eq!(get_with(&client, MAPS, accept("application/vnd.kubernetes.protobuf")).await.code, 406);
    assert_eq!(get_with(&client, MAPS, accept("application/vnd.kubernetes.protobuf, */*")).await.code, 200);
}

#[tokio::test]
async fn warnings_stay_text_and_stay_few() {
    let client = FakeCluster::builder().definition(&Database::crd()).build().client();
    let mut object = database("a");
    object["spec"]["é\"\r\nx-injected: 1"] = 1.into();
    let warnings = send(&client, &format!("POST {DATABASES}"), "json", object).await.warnings;
    assert!(
        matches!(&warnings[..], [only] if only.starts_with("299 - \"unknown field") && only.contains('é')),
        "{warnings:?}"
    );

    let mut object = database("b");
    (0..1000).for_each(|index| object["spec"][format!("f{index}")] = 1.into());
    let warnings = send(&client, &format!("POST {DATABASES}"), "json", object).await.warnings;
    assert_eq!(warnings.len(), limits::WARNINGS + 1);
    assert!(warnings[limits::WARNINGS].contains("more warnings"));
}
