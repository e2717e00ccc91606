//! What an admission webhook is sent, and what becomes of its answer.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use futures::FutureExt;
use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::{Value, json};
use strategy_core::kube::Webhook;
use strategy_core::{Context, Strategy};
use tower::ServiceExt;

use super::bench::*;

pub async fn a_review_describes_each_write(bench: Bench) {
    bench.serve("before", allow);
    bench.serve("after", allow);
    bench.register(MUTATING, "a", [bench.webhook("before", "configmaps", json!({}))]).await;
    bench.register(VALIDATING, "a", [bench.webhook("after", "configmaps", json!({}))]).await;
    let reviews = async |request: &str, body: Value| {
        let answer = bench.write(request, &body).await;
        let [(first, before), (second, after)] = <[_; 2]>::try_from(bench.calls()).unwrap();
        assert_eq!([first, second], ["before", "after"]);
        (before, after, answer)
    };
    let options = |kind: &str, stated| merged(json!({"apiVersion": "meta.k8s.io/v1", "kind": kind}), stated);

    let (mut before, after, created) = reviews("POST configmaps", json!({"metadata": {"generateName": "tea-"}})).await;
    let (name, object) = (created["metadata"]["name"].as_str().unwrap(), before["object"].take());
    assert_eq!(before["userInfo"]["username"], "admin");
    let kind = json!({"group": "", "version": "v1", "kind": "ConfigMap"});
    let resource = json!({"group": "", "version": "v1", "resource": "configmaps"});
    let expected = json!({
        "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
        "namespace": bench.namespace, "operation": "CREATE", "object": null, "oldObject": null, "dryRun": false,
        "options": options("CreateOptions", json!({})),
    });
    assert_eq!(merged(before, json!({"uid": null, "userInfo": null})), expected);
    let unnamed = json!({"metadata": {"name": null, "uid": null, "creationTimestamp": null, "resourceVersion": null}});
    assert_eq!(object, merged(created.clone(), unnamed));
    assert_eq!(after["name"], name);
    assert_eq!(after["object"], merged(created.clone(), json!({"metadata": {"resourceVersion": null}})));

    let patch = json!({"data": {"sort": "green"}});
    let (before, after, answer) = reviews(&format!("PATCH configmaps/{name}?dryRun=All&fieldManager=ann"), patch).await;
    assert_eq!(
        [&before["operation"], &before["dryRun"], &before["oldObject"]],
        [&json!("UPDATE"), &json!(true), &created]
    );
    assert_eq!(before["options"], options("UpdateOptions", json!({"dryRun": ["All"], "fieldManager": "ann"})));
    assert_eq!(after["object"], answer);

    let (before, ..) = reviews("APPLY configmaps/milk?fieldManager=ann", map("milk")).await;
    assert_eq!(
        [&before["operation"], &before["name"], &before["options"]["kind"]],
        ["CREATE", "milk", "CreateOptions"]
    );

    let (before, after, _) =
        reviews(&format!("DELETE configmaps/{name}"), json!({"propagationPolicy": "Background"})).await;
    assert_eq!([&before["operation"], &after["name"]], ["DELETE", name]);
    assert_eq!([&after["object"], &after["oldObject"]], [&Value::Null, &created]);
    assert_eq!(after["options"], options("DeleteOptions", json!({"propagationPolicy": "Background"})));

    let (_, after, _) = reviews("DELETE configmaps?fieldSelector=metadata.name%3Dmilk", json!({})).await;
    assert_eq!((after.get("name"), &after["oldObject"]["metadata"]["name"]), (None, &json!("milk")));
}

pub async fn a_patch_is_defaulted_at_once_and_pruned_when_stored(bench: Bench) {
    let lid = json!({"type": "object", "properties": {"colour": {"type": "string", "default": "red"}}});
    bench
        .define(json!([version("v1", json!({"lid": lid, "litres": {"type": "integer", "maximum": 5}}))]), Value::Null)
        .await;
    bench.serve("lid", |_| add("/spec/lid", json!({"unknown": 1})));
    bench.serve("later", allow);
    bench.serve("judge", allow);
    bench.serve("sidecar", |_| add("/spec/containers/-", json!({"name": "proxy", "image": "proxy:1"})));
    let webhooks = [("lid", "kettles"), ("later", "kettles"), ("sidecar", "pods")];
    bench.register(MUTATING, "a", webhooks.map(|(name, resource)| bench.webhook(name, resource, json!({})))).await;
    bench.register(VALIDATING, "a", [bench.webhook("judge", "kettles", json!({}))]).await;

    let stored = bench.write("POST v1/kettles", &bench.kettle("v1", "office", json!({"litres": 1}))).await;
    let seen: Vec<_> = bench.calls().into_iter().map(|(_, request)| request["object"]["spec"]["lid"].clone()).collect();
    let unpruned = json!({"colour": "red", "unknown": 1});
    assert_eq!(seen, [Value::Null, unpruned.clone(), unpruned]);
    assert_eq!(stored["spec"], json!({"litres": 1, "lid": {"colour": "red"}}));
    assert_eq!(stored["metadata"]["managedFields"][0]["fieldsV1"], json!({"f:spec": {".": {}, "f:litres": {}}}));

    let invalid = bench.send("POST v1/kettles", &bench.kettle("v1", "big", json!({"litres": 9}))).await;
    assert_refused(&invalid, 422, "spec.litres");
    assert_eq!(bench.called(), ["lid", "later"]);

    let pod = bench.write("POST pods", &json!({"metadata": {"name": "web"}, "spec": pod_spec()})).await;
    assert_eq!(pod["spec"]["containers"][1]["imagePullPolicy"], "IfNotPresent");
}

pub async fn a_change_that_is_undone_writes_nothing(bench: Bench) {
    bench.serve("pin", |_| add("/data/sort", json!("green")));
    bench.register(MUTATING, "a", [bench.webhook("pin", "configmaps", json!({}))]).await;
    let black = merged(map("tea"), json!({"data": {"sort": "black"}}));
    let created = bench.write("APPLY configmaps/tea?fieldManager=ann", &black).await;
    assert_eq!(created["data"]["sort"], "green");
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(bench.write("APPLY configmaps/tea?fieldManager=ann", &black).await, created);
}

pub async fn mutating_webhooks_run_in_order_and_again_if_needed(bench: Bench) {
    for name in ["a1", "a2", "b1", "b2"] {
        let asked = move |request: &Value| request["object"]["data"]["changer"] == name;
        bench.serve(
            name,
            move |request| if asked(&request) { add("/data/changed", json!("yes")) } else { allow(request) },
        );
    }
    let webhook = |name, policy| bench.webhook(name, "configmaps", json!({"reinvocationPolicy": policy}));
    bench.register(MUTATING, "b", [webhook("b2", "IfNeeded"), webhook("b1", "IfNeeded")]).await;
    bench.register(MUTATING, "a", [webhook("a1", "IfNeeded"), webhook("a2", "Never")]).await;

    for (changer, again) in [("nobody", &[][..]), ("a1", &[]), ("b2", &["a1"]), ("b1", &["a1", "b2"])] {
        bench.write("POST configmaps", &merged(map(changer), json!({"data": {"changer": changer}}))).await;
        assert_eq!(bench.called(), [&["a1", "a2", "b2", "b1"], again].concat(), "{changer}");
    }
}

pub async fn refusals_and_warnings_reach_the_writer(bench: Bench) {
    bench.serve("judge", |request| {
        let Some(status) = request["object"]["data"]["status"].as_str() else {
            return json!({"allowed": true, "warnings": ["mind the \"lid\""]});
        };
        merged(deny(serde_json::from_str(status).unwrap()), json!({"warnings": ["refused"]}))
    });
    bench.register(VALIDATING, "a", [bench.webhook("judge", "configmaps", json!({}))]).await;

    let denied = r#"admission webhook "judge.hooks.example.com" denied the request"#;
    let details = json!({"causes": [{"field": "data", "message": "m", "reason": "FieldValueInvalid"}]});
    let cases = [
        (Value::Null, json!({"code": 400, "message": format!("{denied} without explanation")})),
        (
            json!({"code": 200, "status": "Success", "message": "no"}),
            json!({"code": 400, "message": format!("{denied}: no")}),
        ),
        (
            json!({"code": 403, "reason": "Closed"}),
            json!({"code": 403, "reason": "Closed", "message": format!("{denied}: Closed")}),
        ),
        (
            json!({"code": 422, "reason": "Invalid", "message": "no", "details": details}),
            json!({"code": 422, "reason": "Invalid", "message": format!("{denied}: no"), "details": details}),
        ),
    ];
    for (status, expected) in cases {
        let reply =
            bench.send("POST configmaps", &merged(map("tea"), json!({"data": {"status": status.to_string()}}))).await;
        let failure = json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure"});
        assert_eq!((json!(reply.code), reply.body), (expected["code"].clone(), merged(failure, expected)));
        assert_eq!(reply.warnings, [r#"299 - "refused""#]);
    }
    for (request, body) in
        [("POST configmaps", map("tea")), ("DELETE configmaps?fieldSelector=metadata.name%3Dtea", json!({}))]
    {
        let reply = bench.send(request, &body).await;
        assert_eq!((reply.code / 100, reply.warnings), (2, vec![r#"299 - "mind the \"lid\"""#.to_owned()]));
    }
}

/// Registers each webhook under both policies, for the maps that are labelled `case: NAME-POLICY`.
async fn under_both_policies(bench: &Bench, phase: &str, names: &[&str]) {
    let webhook = |name: &str, policy: &str| {
        let case = format!("{name}-{}", policy.to_lowercase());
        let changes = json!({
            "name": format!("{case}.hooks.example.com"), "failurePolicy": policy,
            "timeoutSeconds": if name == "slow" { 1 } else { 30 }, "objectSelector": {"matchLabels": {"case": case}},
        });
        bench.webhook(name, "configmaps", changes)
    };
    bench
        .register(phase, "a", names.iter().flat_map(|name| ["Fail", "Ignore"].map(|policy| webhook(name, policy))))
        .await;
}

fn case(name: &str, policy: &str) -> Value {
    let case = format!("{name}-{policy}");
    merged(map(&case), json!({"metadata": {"labels": {"case": case}}}))
}

pub async fn the_failure_policy_decides_on_a_call_that_fails(bench: Bench) {
    bench.serve_async("slow", |request| tokio::time::sleep(Duration::from_secs(5)).map(|()| allow(request)).boxed());
    bench.serve("uid", |_| json!({"allowed": true, "uid": "another"}));
    bench.serve("untyped", |_| merged(add("/data", json!({})), json!({"patchType": null})));
    bench.serve("garbled", |_| json!({"allowed": true, "patchType": "JSONPatch", "patch": "e30="}));
    bench.serve("malformed", |_| json!({"allowed": "yes"}));
    bench.serve("patching", |_| add("/data", json!({})));
    let mutating = ["absent", "slow", "uid", "untyped", "garbled", "malformed"];
    under_both_policies(&bench, MUTATING, &mutating).await;
    under_both_policies(&bench, VALIDATING, &["patching"]).await;

    for name in mutating.into_iter().chain(["patching"]) {
        let failure = format!("Internal error occurred: failed calling webhook \"{name}-fail.hooks.example.com\"");
        assert_refused(&bench.send("POST configmaps", &case(name, "fail")).await, 500, &failure);
        bench.write("POST configmaps", &case(name, "ignore")).await;
    }
}

pub async fn a_patch_that_does_not_apply_fails_under_either_policy(bench: Bench) {
    bench.serve("astray", |_| add("/no/such/place", json!(1)));
    bench.serve("unfit", |_| add("/data", json!(1)));
    under_both_policies(&bench, MUTATING, &["astray", "unfit"]).await;
    for (name, policy) in [("astray", "fail"), ("astray", "ignore"), ("unfit", "ignore")] {
        assert_refused(&bench.send("POST configmaps", &case(name, policy)).await, 500, "Internal error occurred");
    }
}

pub async fn scale_and_eviction_send_their_own_kinds(bench: Bench) {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod_spec()});
    let spec = json!({"replicas": 1, "selector": {"app": "web"}, "template": template});
    bench.write("POST replicationcontrollers", &json!({"metadata": {"name": "web"}, "spec": spec})).await;
    bench.write("POST pods", &json!({"metadata": {"name": "web"}, "spec": pod_spec()})).await;
    bench.serve("cap", |_| add("/spec/replicas", json!(3)));
    bench.serve("pods", allow);
    let webhooks = [bench.webhook("cap", "*/scale", json!({})), bench.webhook("pods", "pods/*", json!({}))];
    bench.register(MUTATING, "a", webhooks).await;

    bench.write("PATCH replicationcontrollers/web/scale", &json!({"spec": {"replicas": 9}})).await;
    assert_eq!(bench.get("replicationcontrollers/web").await.body["spec"]["replicas"], 3);
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "web"}});
    bench.write("POST pods/web/eviction", &eviction).await;

    let [(_, scale), (_, eviction)] = <[_; 2]>::try_from(bench.calls()).unwrap();
    assert_eq!(scale["kind"], json!({"group": "autoscaling", "version": "v1", "kind": "Scale"}));
    assert_eq!([&scale["oldObject"]["spec"]["replicas"], &scale["object"]["spec"]["replicas"]], [1, 9]);
    assert_eq!(eviction["kind"], json!({"group": "policy", "version": "v1", "kind": "Eviction"}));
    assert_eq!([&eviction["operation"], &eviction["subResource"], &eviction["name"]], ["CREATE", "eviction", "web"]);
}

pub async fn a_webhook_can_write_while_it_is_called(bench: Bench) {
    bench.write("POST configmaps", &map("tea")).await;
    let service = |name: &str| json!({"metadata": {"name": name}, "spec": {"ports": [{"port": 80}]}});
    let writes = [
        ("maps", "PATCH configmaps/tea", json!({"data": {"inner": "1"}})),
        ("services", "POST services", service("inner")),
    ];
    for (name, inner, body) in writes {
        let (writer, is_first) = (bench.clone(), AtomicBool::new(true));
        bench.serve_async(name, move |request| {
            let (writer, body, is_first) = (writer.clone(), body.clone(), is_first.swap(false, SeqCst));
            Box::pin(async move {
                if is_first {
                    writer.write(inner, &body).await;
                }
                allow(request)
            })
        });
    }
    let webhooks = [bench.webhook("maps", "configmaps", json!({})), bench.webhook("services", "services", json!({}))];
    bench.register(VALIDATING, "a", webhooks).await;

    let patched = bench.write("PATCH configmaps/tea", &json!({"data": {"outer": "1"}})).await;
    assert_eq!(patched["data"], json!({"inner": "1", "outer": "1"}));
    assert_eq!(bench.called(), ["maps"; 3]);

    let outer = bench.write("POST services", &service("outer")).await;
    assert_ne!(outer["spec"]["clusterIP"], bench.get("services/inner").await.body["spec"]["clusterIP"]);
}

pub async fn the_webhook_of_this_library_is_called(bench: Bench) {
    #[derive(Strategy)]
    #[strategy(remote = ConfigMap, immutable(data["sort"]), prepare_for_create = brew)]
    struct Tea;

    fn brew(map: &mut ConfigMap, _: &Context) {
        map.data.get_or_insert_default().insert("sort".into(), "green".into());
    }

    for (phase, path) in [(MUTATING, "mutate"), (VALIDATING, "validate")] {
        bench.serve_async(path, move |request| {
            let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
            let request = http::Request::post(format!("/{path}")).body(review.to_string()).unwrap();
            let answer = Webhook::<Tea>::new(Context::default()).oneshot(request);
            answer
                .map(|answer| serde_json::from_str::<Value>(answer.unwrap().body()).unwrap()["response"].take())
                .boxed()
        });
        bench.register(phase, "a", [bench.webhook(path, "configmaps", json!({}))]).await;
    }
    assert_eq!(bench.write("POST configmaps", &map("tea")).await["data"]["sort"], "green");
    assert_refused(&bench.send("PATCH configmaps/tea", &json!({"data": {"sort": "black"}})).await, 422, "immutable");
}
