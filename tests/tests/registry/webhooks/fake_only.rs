//! What only the fake does: it says what it will not run, and `settle` waits for a call.

use std::time::Duration;

use futures::FutureExt;
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_tests::reference::free_port;
use strategy_tests::scenario::Reply;

use super::bench::*;
use crate::support::{bare, create, send};

const GROUP: &str = "admissionregistration.k8s.io/v1";

fn rules() -> Value {
    json!([{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}])
}

fn configuration(client_config: Value, changes: Value) -> String {
    let webhook = json!({
        "name": "a.example.com", "clientConfig": client_config, "rules": rules(),
        "admissionReviewVersions": ["v1"], "sideEffects": "None",
    });
    let kind = "ValidatingWebhookConfiguration";
    json!({"apiVersion": GROUP, "kind": kind, "metadata": {"name": "a"}, "webhooks": [merged(webhook, changes)]})
        .to_string()
}

async fn post(cluster: &FakeCluster, plural: &str, name: &str) -> Reply {
    let path = format!("POST /api/v1/namespaces/default/{plural}");
    send(&cluster.client(), &path, "json", &json!({"metadata": {"name": name}})).await
}

#[track_caller]
fn assert_warned(reply: &Reply, code: u16, text: &str) {
    assert_eq!(reply.code, code, "{}", reply.body);
    assert!(matches!(&reply.warnings[..], [only] if only.contains(text)), "{:?}", reply.warnings);
}

#[tokio::test]
async fn without_a_control_plane_a_matching_write_passes_with_a_warning() {
    let url = json!({"url": format!("https://127.0.0.1:{}", free_port())});
    for address in [json!({"service": {"namespace": "system", "name": "hooks"}}), url] {
        let cluster = bare().yaml(&configuration(address, json!({}))).build();
        assert_warned(&post(&cluster, "configmaps", "tea").await, 201, "matches and is not run");
        assert_eq!(post(&cluster, "secrets", "key").await.warnings, [""; 0]);
    }
}

#[tokio::test]
async fn with_a_control_plane_a_service_without_a_route_is_a_failed_call() {
    for (policy, code) in [("Fail", 500), ("Ignore", 201)] {
        let address = json!({"service": {"namespace": "system", "name": "hooks"}});
        let cluster =
            bare().control_plane(true).yaml(&configuration(address, json!({"failurePolicy": policy}))).build();
        assert_warned(&post(&cluster, "configmaps", "tea").await, code, "cluster.route(");

        let path = format!("DELETE /apis/{GROUP}/validatingwebhookconfigurations/a");
        assert_eq!(send(&cluster.client(), &path, "json", &json!({})).await.code, 200);
        let reply = post(&cluster, "configmaps", "milk").await;
        assert_eq!((reply.code, reply.warnings.len()), (201, 0));
    }
}

#[tokio::test]
async fn a_url_needs_a_listener_whose_certificate_the_bundle_signed() {
    let cluster = bare().control_plane(true).build();
    let [bench, other] = [Bench::over_tls(cluster.client()).await, Bench::over_tls(cluster.client()).await];
    bench.serve("a", allow);
    for (changes, cause) in [
        (json!({"caBundle": other.client_config("a")["caBundle"]}), "invalid peer certificate"),
        (json!({"caBundle": null}), "caBundle holds no certificate"),
        (json!({"url": format!("https://127.0.0.1:{}", free_port())}), "cannot reach 127.0.0.1"),
    ] {
        let address = merged(bench.client_config("a"), changes);
        let cluster = bare().control_plane(true).yaml(&configuration(address, json!({}))).build();
        assert_refused(&post(&cluster, "configmaps", "tea").await, 500, cause);
    }
    assert_eq!(bench.called(), [""; 0]);
}

#[tokio::test]
async fn a_write_that_a_bound_policy_matches_gets_a_warning() {
    let cluster = bare().build();
    let excluded = json!([merged(rules()[0].clone(), json!({"resourceNames": ["exempt"]}))]);
    let constraints = json!({"resourceRules": rules(), "excludeResourceRules": excluded});
    let spec = json!({"matchConstraints": constraints, "validations": [{"expression": "false"}]});
    let policy = json!({"metadata": {"name": "strict"}, "spec": spec});
    create(&cluster.client(), &format!("/apis/{GROUP}/validatingadmissionpolicies"), &policy).await;
    assert_eq!(post(&cluster, "configmaps", "unbound").await.warnings, [""; 0]);

    let binding = json!({"metadata": {"name": "all"}, "spec": {"policyName": "strict", "validationActions": ["Deny"]}});
    create(&cluster.client(), &format!("/apis/{GROUP}/validatingadmissionpolicybindings"), &binding).await;
    assert_warned(&post(&cluster, "configmaps", "tea").await, 201, r#"ValidatingAdmissionPolicy \"strict\" matches"#);
    assert_eq!(post(&cluster, "configmaps", "exempt").await.warnings, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn settle_waits_for_a_call() {
    let cluster = bare().build();
    let bench = Bench::routed_in(&cluster).await;
    bench.serve_async("slow", |request| tokio::time::sleep(Duration::from_secs(5)).map(|()| allow(request)).boxed());
    bench.register(VALIDATING, "a", [bench.webhook("slow", "configmaps", json!({}))]).await;
    let write = tokio::spawn(async move { bench.write("POST configmaps", &map("tea")).await });
    cluster.settle().await;
    assert!(write.is_finished());
}

#[tokio::test]
async fn set_up_calls_no_conversion_webhook() {
    let bench = Bench::routed().await;
    super::conversion::define(&bench).await;
    let crd = bench.get(&format!("{}/kettles.{}", crate::support::CRDS, bench.group())).await.body.to_string();
    let with = |version| bare().yaml(&crd).yaml(&bench.kettle(version, "a", json!({})).to_string()).try_build();
    assert!(with("v1").is_ok());
    assert!(with("v2").unwrap_err().to_string().contains("give it in the stored version"));
}
