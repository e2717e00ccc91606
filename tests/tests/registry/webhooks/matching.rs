//! Which writes an admission webhook is called for.

use serde_json::{Value, json};

use super::bench::*;

/// Mutating webhooks are called one by one, and so in a known order.
async fn register(bench: &Bench, resource: &str, webhooks: impl IntoIterator<Item = (&str, Value)>) {
    let webhooks = webhooks.into_iter().map(|(name, changes)| {
        bench.serve(name, allow);
        bench.webhook(name, resource, changes)
    });
    bench.register(MUTATING, resource.trim_matches('*'), webhooks.collect::<Vec<_>>()).await;
}

async fn called_for(bench: &Bench, request: &str, body: Value) -> Vec<String> {
    bench.calls();
    bench.write(request, &body).await;
    bench.called()
}

pub async fn rules_choose_resources_and_subresources(bench: Bench) {
    bench.define(json!([version("v1", json!({}))]), Value::Null).await;
    let rule = |resource: &str, changes| {
        let rule =
            json!({"operations": ["*"], "apiGroups": [bench.group()], "apiVersions": ["*"], "resources": [resource]});
        json!({"rules": [merged(rule, changes)]})
    };
    let webhooks = [
        ("any", rule("*", json!({}))),
        ("all", rule("*/*", json!({}))),
        ("parts", rule("kettles/*", json!({}))),
        ("status", rule("*/status", json!({}))),
        ("updates", rule("kettles", json!({"operations": ["UPDATE"], "scope": "Namespaced"}))),
        ("cluster", rule("kettles", json!({"scope": "Cluster"}))),
        ("version", rule("kettles", json!({"apiVersions": ["v9"]}))),
        ("none", json!({"rules": null})),
    ];
    register(&bench, "kettles", webhooks).await;

    assert_eq!(
        called_for(&bench, "POST v1/kettles", bench.kettle("v1", "a", json!({}))).await,
        ["any", "all", "parts"]
    );
    assert_eq!(called_for(&bench, "PATCH v1/kettles/a", json!({})).await, ["any", "all", "parts", "updates"]);
    assert_eq!(called_for(&bench, "PATCH v1/kettles/a/status", json!({})).await, ["all", "parts", "status"]);
    assert_eq!(called_for(&bench, "POST configmaps", map("tea")).await, [""; 0]);
}

pub async fn selectors_choose_objects_and_namespaces(bench: Bench) {
    let webhooks = [
        ("hot", json!({"objectSelector": {"matchLabels": {"hot": "yes"}}})),
        ("cold", json!({"objectSelector": {"matchExpressions": [{"key": "hot", "operator": "DoesNotExist"}]}})),
        ("elsewhere", json!({"namespaceSelector": {"matchLabels": {"elsewhere": "yes"}}})),
    ];
    register(&bench, "configmaps", webhooks).await;
    let hot = |label| json!({"metadata": {"labels": {"hot": label}}});
    assert_eq!(called_for(&bench, "POST configmaps", merged(map("tea"), hot(json!("yes")))).await, ["hot"]);
    assert_eq!(called_for(&bench, "PATCH configmaps/tea", hot(Value::Null)).await, ["hot", "cold"]);
    assert_eq!(called_for(&bench, "DELETE configmaps/tea", json!({})).await, ["cold"]);

    // A Namespace is chosen by the labels that it is to get, and any other cluster-scoped object always.
    let (name, path) = (&bench.namespace, format!("PATCH /api/v1/namespaces/{}", bench.namespace));
    register(&bench, "namespaces", [("marked", json!({"namespaceSelector": {"matchLabels": {"mark": "yes"}}}))]).await;
    assert_eq!(called_for(&bench, &path, json!({})).await, [""; 0]);
    bench.write(&path, &json!({"metadata": {"labels": {"mark": "yes"}}})).await;
    let (_, request) = bench.calls().remove(0);
    assert_eq!([&request["namespace"], &request["name"]], [name, name]);

    register(&bench, "nodes", [("nodes", json!({"objectSelector": {"matchLabels": {"of": name}}}))]).await;
    let node = json!({"metadata": {"name": name, "labels": {"of": name}}});
    assert_eq!(called_for(&bench, "POST /api/v1/nodes?dryRun=All", node).await, ["nodes"]);
}

pub async fn conditions_choose_requests(bench: Bench) {
    let conditions = |expressions: &[&str]| {
        let named =
            expressions.iter().zip(0..).map(|(it, index)| json!({"name": format!("c{index}"), "expression": it}));
        json!({"matchConditions": Vec::from_iter(named)})
    };
    let broken = "object.data.missing == 'x'";
    let webhooks = [
        ("new", conditions(&["oldObject == null // a create", "'system:masters' in request.userInfo.groups"])),
        ("green", conditions(&["has(object.data) && object.data.all(key, object.data[key] == 'green')"])),
        ("excused", conditions(&[broken, "false"])),
        ("open", merged(conditions(&[broken]), json!({"failurePolicy": "Ignore"}))),
        ("closed", conditions(&["request.name == 'bad'", broken])),
    ];
    register(&bench, "configmaps", webhooks).await;

    assert_eq!(called_for(&bench, "POST configmaps", map("tea")).await, ["new"]);
    assert_eq!(called_for(&bench, "PATCH configmaps/tea", json!({"data": {"sort": "green"}})).await, ["green"]);
    assert_refused(&bench.send("POST configmaps", &map("bad")).await, 403, "no such key: data");
}
