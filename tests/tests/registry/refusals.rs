//! A refusal stays small and cheap, however much is wrong with the request.

use serde_json::{Map, Value, json};
use strategy_core::limits;
use strategy_examples::database::Database;
use strategy_tests::scenario::Reply;

use crate::support::{CRDS, DATABASES, bare, create, get, orders, send};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const PODS: &str = "/api/v1/namespaces/default/pods";
const MANY: usize = 3000;

fn keyed(key: impl Fn(usize) -> String, value: Value) -> Value {
    (0..MANY).map(|number| (key(number), value.clone())).collect::<Map<_, _>>().into()
}

fn with_schema(schema: Value) -> Value {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let spec =
        json!({"group": "a.b", "scope": "Cluster", "names": {"kind": "Bag", "plural": "bags"}, "versions": [version]});
    json!({"metadata": {"name": "bags.a.b"}, "spec": spec})
}

/// The answer, and the most memory that was in use for it.
fn post(collection: &str, object: &Value) -> (Reply, u64) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let (cluster, mut reply) = (bare().crd::<Database>().build(), None);
    let request = async { send(&cluster.client(), &format!("POST {collection}"), "json", object).await };
    let memory = allocation_counter::measure(|| reply = Some(runtime.block_on(request)));
    (reply.unwrap(), memory.bytes_max)
}

#[track_caller]
fn assert_small(reply: &Reply, code: u16) {
    let text = reply.body.to_string();
    assert!(reply.code == code && text.len() < 3 * limits::REFUSAL_BYTES, "{} bytes: {text:.400}", text.len());
}

#[test]
fn every_kind_names_only_so_many_errors() {
    let bad = keyed(|number| format!("-{number}"), json!(""));
    let metadata = |field: &str, value: Value| json!({"metadata": {"name": "orders", field: value}});
    let cases = [
        (MAPS, metadata("labels", bad.clone())),
        (MAPS, metadata("annotations", bad.clone())),
        (MAPS, metadata("finalizers", json!(vec!["-"; MANY]))),
        (MAPS, metadata("ownerReferences", (0..MANY).map(|uid| json!({"uid": uid.to_string()})).collect())),
        (MAPS, json!({"metadata": {"name": "a"}, "data": keyed(|number| format!("/{number}"), json!(""))})),
        (PODS, json!({"metadata": {"name": "a"}, "spec": {"containers": vec![json!({}); MANY]}})),
        (DATABASES, orders(metadata("labels", bad.clone()))),
        (CRDS, with_schema(json!({"type": "object", "properties": keyed(|number| format!("p{number}"), json!({}))}))),
    ];
    for (collection, object) in cases {
        let (reply, _) = post(collection, &object);
        assert_small(&reply, 422);
        assert_eq!(reply.body["details"]["causes"].as_array().unwrap().len(), limits::FIELD_ERRORS);
        assert!(reply.body["message"].as_str().unwrap().ends_with(", and more]"));
    }
}

#[test]
fn errors_take_no_more_memory_than_a_valid_object_would() {
    let labelled =
        |prefix| json!({"metadata": {"name": "a", "labels": keyed(|n| format!("{prefix}{n}"), json!(prefix))}});
    let pod = |container: &dyn Fn(usize) -> Value| json!({"metadata": {"name": "a"}, "spec": {"containers": (0..MANY).map(container).collect::<Value>()}});
    let cases = [
        (MAPS, labelled("a"), labelled("-")),
        (PODS, pod(&|n| json!({"name": format!("c{n}"), "image": "a"})), pod(&|n| json!({"name": format!("-{n}")}))),
    ];
    for (collection, valid, invalid) in cases {
        let ((accepted, needed), (refused, used)) = (post(collection, &valid), post(collection, &invalid));
        assert_eq!((accepted.code, refused.code), (201, 422));
        assert!(used < needed + 8 * limits::REFUSAL_BYTES as u64, "{used} bytes against {needed}");
    }
}

#[test]
fn a_long_text_is_cut_and_its_rule_is_still_named() {
    let long = "é".repeat(500_000);
    let (reply, _) = post(MAPS, &json!({"metadata": {"name": "a", "labels": {"a": long}}}));
    assert_small(&reply, 422);
    assert!(reply.body["message"].as_str().unwrap().contains("63"), "{}", reply.body["message"]);
    assert_small(&post(MAPS, &json!({"metadata": {"name": long}})).0, 422);
    assert_small(&post(MAPS, &json!({"metadata": {"name": "a", "namespace": long}})).0, 400);
}

#[test]
fn a_long_key_is_not_copied_for_each_fault_below_it() {
    let below_long_key = |schema| with_schema(json!({"type": "object", "properties": {"k".repeat(200_000): schema}}));
    let strays = keyed(|number| format!("p{number}"), json!({}));
    for (schema, code) in [(strays.clone(), 400), (json!({"type": "object", "properties": strays}), 422)] {
        let (reply, memory) = post(&format!("{CRDS}?fieldValidation=Strict"), &below_long_key(schema));
        assert_small(&reply, code);
        assert!(memory < 20 << 20, "{memory} bytes");
    }
}

#[test]
fn nor_for_each_conflict_below_it() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let client = runtime.block_on(async { bare().build().client() });
    let free_form = with_schema(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    runtime.block_on(create(&client, CRDS, &free_form));
    let apply = |manager: &str| {
        let fields = keyed(|number| number.to_string(), json!(manager));
        let bag =
            json!({"apiVersion": "a.b/v1", "kind": "Bag", "metadata": {"name": "a"}, "k".repeat(200_000): fields});
        runtime.block_on(send(&client, &format!("PATCH /apis/a.b/v1/bags/a?fieldManager={manager}"), "apply", &bag))
    };
    assert_eq!(apply("alice").code, 201);
    let memory = allocation_counter::measure(|| assert_small(&apply("bob"), 409)).bytes_max;
    assert!(memory < 20 << 20, "{memory} bytes");
}

#[tokio::test]
async fn only_so_many_conflicts_are_named_and_all_are_counted() {
    let client = bare().build().client();
    let apply = async |manager: &str| {
        let data = keyed(|number| format!("{number:0>200}"), json!(manager));
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data});
        send(&client, &format!("PATCH {MAPS}/a?fieldManager={manager}"), "apply", &map).await
    };
    assert_eq!(apply("alice").await.code, 201);
    let reply = apply("bob").await;
    assert_small(&reply, 409);
    assert!(reply.body["message"].as_str().unwrap().starts_with(&format!("Apply failed with {MANY} conflicts")));
}

#[tokio::test]
async fn a_json_patch_may_shift_only_so_many_items() {
    const LENGTH: usize = 20_000;
    let client = bare().build().client();
    let stored = create(&client, MAPS, &json!({"metadata": {"name": "a"}})).await;
    // Each pair shifts the list one way and back.
    let patch = async |at: &str, pairs: usize| {
        let pair = [json!({"op": "add", "path": at, "value": 0}), json!({"op": "remove", "path": at})];
        let mut operations = vec![json!({"op": "add", "path": "/list", "value": vec![0; LENGTH]})];
        operations.extend(pair.into_iter().cycle().take(2 * pairs).chain([json!({"op": "remove", "path": "/list"})]));
        send(&client, &format!("PATCH {MAPS}/a"), "jsonpatch", &operations.into()).await
    };
    let most = limits::JSON_PATCH_SHIFTS / LENGTH / 2;
    assert_eq!(patch("/list/0", most).await.code, 200);
    assert_eq!(patch("/list/-1", most + 1).await.code, 200);
    let refused = patch("/list/0", most + 1).await;
    assert!(refused.code == 422 && refused.body["message"].as_str().unwrap().contains("shifts"), "{}", refused.body);
    assert_eq!(get(&client, &format!("{MAPS}/a")).await.body, stored);
}
