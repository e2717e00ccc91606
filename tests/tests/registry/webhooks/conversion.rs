//! Conversion webhooks. `spec.litres` of v1, which is stored, is `spec.volume` in v2.

use serde_json::{Value, json};

use super::bench::*;

fn rename(request: &Value) -> Value {
    let mut object = request["objects"][0].clone();
    let is_upward = request["desiredAPIVersion"].as_str().unwrap().ends_with("v2");
    let (from, to) = if is_upward { ("litres", "volume") } else { ("volume", "litres") };
    if let Some(value) = object.get_mut("spec").and_then(Value::as_object_mut).and_then(|spec| spec.remove(from)) {
        object["spec"][to] = value;
    }
    object["apiVersion"] = request["desiredAPIVersion"].clone();
    object
}

fn converted(object: Value) -> Value {
    json!({"result": {"status": "Success"}, "convertedObjects": [object]})
}

pub async fn define(bench: &Bench) {
    bench.serve("convert", |request| converted(rename(&request)));
    let fields = |size: &str| json!({size: {"type": "integer"}, "colour": {"type": "string"}});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": bench.client_config("convert")});
    let versions = json!([version("v1", fields("litres")), version("v2", fields("volume"))]);
    bench.define(versions, json!({"strategy": "Webhook", "webhook": webhook})).await;
}

pub async fn objects_are_converted_for_writes_reads_and_watches(bench: Bench) {
    define(&bench).await;
    bench.write("POST v1/kettles", &bench.kettle("v1", "a", json!({"litres": 1}))).await;
    assert_eq!(bench.called(), [""; 0]);
    let created = bench.write("POST v2/kettles", &bench.kettle("v2", "b", json!({"volume": 2}))).await;
    assert_eq!(created["spec"], json!({"volume": 2}));
    assert_eq!(bench.get("v1/kettles/b").await.body["spec"], json!({"litres": 2}));

    bench.calls();
    let list = bench.get("v2/kettles").await.body;
    assert_eq!([&list["items"][0]["spec"]["volume"], &list["items"][1]["spec"]["volume"]], [1, 2]);
    assert_eq!(bench.called(), ["convert"; 2]);

    bench.write("PATCH v2/kettles/a", &json!({"spec": {"volume": 3}})).await;
    let since = list["metadata"]["resourceVersion"].as_str().unwrap();
    let events = bench.get(&format!("v2/kettles?watch=true&timeoutSeconds=2&resourceVersion={since}")).await.body;
    assert_eq!(events[0]["object"]["spec"], json!({"volume": 3}));

    bench.serve("convert", |_| json!({"result": {"status": "Failure", "message": "out of order"}}));
    let failure = format!("conversion webhook for {}/v1, Kind=Kettle failed: out of order", bench.group());
    assert_refused(&bench.get("v2/kettles/a").await, 500, &failure);
    assert_refused(&bench.send("POST v2/kettles", &bench.kettle("v2", "c", json!({}))).await, 500, "out of order");
    assert_eq!(bench.get("v1/kettles/a").await.body["spec"], json!({"litres": 3}));
}

pub async fn an_apply_across_versions_keeps_each_managers_fields(bench: Bench) {
    define(&bench).await;
    let apply = async |version: &str, manager: &str, spec| {
        bench
            .send(&format!("APPLY {version}/kettles/a?fieldManager={manager}"), &bench.kettle(version, "a", spec))
            .await
    };
    apply("v1", "ann", json!({"litres": 1})).await;
    apply("v1", "bob", json!({"colour": "red"})).await;
    assert_refused(&apply("v2", "bob", json!({"volume": 2})).await, 409, r#"conflict with "ann""#);

    bench.calls();
    assert_eq!(apply("v2", "ann", json!({})).await.body["spec"], json!({"colour": "red"}));
    let sent: Vec<_> = bench.calls().into_iter().map(|(_, request)| request["objects"][0].clone()).collect();
    assert!(sent.iter().all(|object| object["kind"] == "Kettle" && object["metadata"]["name"] == "a"), "{sent:?}");
    let is_partial =
        |object: &Value| object["metadata"]["generation"] == 2 && object["spec"] == json!({"colour": "red"});
    assert!(sent.iter().any(is_partial), "{sent:?}");

    let moved = apply("v2", "ann", json!({"volume": 3})).await.body;
    let owners = moved["metadata"]["managedFields"].as_array().unwrap().iter();
    let owners: Vec<_> = owners.map(|entry| entry["fieldsV1"]["f:spec"].to_string()).collect();
    assert!(
        owners.contains(&r#"{"f:volume":{}}"#.into()) && owners.contains(&r#"{"f:colour":{}}"#.into()),
        "{owners:?}"
    );
    bench.write("PATCH v1/kettles/a", &json!({"spec": {"litres": 4}})).await;
    assert_refused(&apply("v2", "ann", json!({"volume": 3})).await, 409, "conflict");
}

pub async fn a_converter_may_change_only_labels_and_annotations(bench: Bench) {
    define(&bench).await;
    let stored = bench.write("POST v1/kettles", &bench.kettle("v1", "a", json!({"litres": 1}))).await;
    let read_with = async |changes: Value| {
        bench.serve("convert", move |request| converted(merged(rename(&request), changes.clone())));
        bench.get("v2/kettles/a").await
    };
    let allowed = json!({"labels": {"a": "b"}, "annotations": {"c": "d"}});
    let metadata = merged(allowed.clone(), json!({"generation": 9, "finalizers": ["example.com/x"]}));
    let read = read_with(json!({"metadata": metadata, "spec": {"unknown": 1}})).await.body;
    assert_eq!(
        [&read["metadata"], &read["spec"]],
        [&merged(stored["metadata"].clone(), allowed), &json!({"volume": 1})]
    );

    for changes in [
        json!({"metadata": {"name": "b"}}),
        json!({"metadata": {"namespace": "default"}}),
        json!({"metadata": {"uid": "other"}}),
        json!({"metadata": {"labels": {"a": "not a label"}}}),
        json!({"kind": "Teapot"}),
        json!({"apiVersion": stored["apiVersion"]}),
    ] {
        assert_refused(&read_with(changes).await, 500, "conversion webhook for");
    }
}

pub async fn an_equivalent_webhook_gets_its_own_version(bench: Bench) {
    define(&bench).await;
    let rules = json!([{"operations": ["CREATE"], "apiGroups": [bench.group()], "apiVersions": ["v2"], "resources": ["kettles"]}]);
    bench.serve("double", |request| {
        add("/spec/volume", json!(request["object"]["spec"]["volume"].as_i64().unwrap() * 2))
    });
    bench.serve("exact", |_| deny(Value::Null));
    let exact = bench.webhook("exact", "kettles", json!({"rules": rules, "matchPolicy": "Exact"}));
    bench.register(MUTATING, "a", [bench.webhook("double", "kettles", json!({"rules": rules})), exact]).await;

    let created = bench.write("POST v1/kettles", &bench.kettle("v1", "a", json!({"litres": 2}))).await;
    assert_eq!(created["spec"], json!({"litres": 4}));
    let (_, request) = bench.calls().into_iter().find(|(name, _)| name == "double").unwrap();
    assert_eq!([&request["kind"]["version"], &request["requestKind"]["version"]], ["v2", "v1"]);
}
