//! The least role of a client's requests.

use k8s_openapi::api::rbac::v1::{ClusterRole, PolicyRule};
use kube::Client;
use serde_json::{Value, json};
use strategy_core::fake::{FakeClusterBuilder, Grant, Permissions};
use strategy_core::manifest;
use strategy_tests::scenario::send;

use super::{RBAC, ask, control_plane, done, own_name};
use crate::support::typed;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}

fn binding(name: &str, kind: &str) -> Value {
    json!({"metadata": {"name": name}, "roleRef": {"kind": kind, "name": name}})
}

/// What an operator might send, each with a need that its own verb does not show.
fn requests() -> Vec<(String, Value)> {
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "a", "uid": "1", "blockOwnerDeletion": true});
    let lease = json!({"metadata": {"name": "leader"}});
    let role = json!({"metadata": {"name": "worker"}, "rules": [rule("", "secrets", &["get"])]});
    vec![
        ("GET /apis".into(), Value::Null),
        ("GET /api/v1/nodes".into(), Value::Null),
        (
            format!("PATCH {MAPS}/a?fieldManager=op"),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}),
        ),
        (format!("PATCH {MAPS}/a"), json!({"metadata": {"ownerReferences": [owner]}})),
        ("PUT /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/leader".into(), lease),
        (format!("POST {RBAC}/namespaces/default/roles"), role),
        (format!("POST {RBAC}/namespaces/default/rolebindings"), binding("worker", "Role")),
        (format!("POST {RBAC}/namespaces/default/rolebindings"), binding("view", "ClusterRole")),
    ]
}

fn strict() -> FakeClusterBuilder {
    control_plane().enforce_owner_references(true)
}

async fn is_refused(client: &Client) -> bool {
    for (request, body) in requests() {
        let reply = ask(client, &request, body).await;
        if reply.code == 403 {
            return true;
        }
        assert!(reply.code < 300, "{request}: {}", reply.body);
    }
    false
}

async fn recorded() -> Permissions {
    let cluster = strict().build();
    assert!(!is_refused(&cluster.client_as("operator")).await);
    done(&cluster.client_as("other"), "GET /api/v1/pods", Value::Null).await;
    cluster.permissions_used("operator")
}

fn grants_of(yaml: &str) -> Vec<Grant> {
    let rules = manifest::parse(yaml).unwrap()[0].value()["rules"].clone();
    Permissions::default().unused(&typed::<Vec<PolicyRule>>(rules))
}

fn texts(grants: &[Grant]) -> Vec<String> {
    grants.iter().map(Grant::to_string).collect()
}

#[tokio::test]
async fn the_cluster_role_allows_the_requests_and_has_no_grant_to_spare() {
    let yaml = recorded().await.cluster_role("operator");
    let grants = grants_of(&yaml);
    let expected = [
        "create configmaps",
        "delete configmaps",
        "patch configmaps",
        "list nodes",
        "get secrets",
        "update deployments.apps/finalizers",
        "create leases.coordination.k8s.io",
        "update leases.coordination.k8s.io",
        r#"bind clusterroles.rbac.authorization.k8s.io "view""#,
        "create rolebindings.rbac.authorization.k8s.io",
        "create roles.rbac.authorization.k8s.io",
    ];
    assert_eq!(texts(&grants), expected);
    assert!(!is_refused(&strict().yaml(&yaml).build().client_under_role("operator")).await);

    for taken in &grants {
        let rules = Vec::from_iter(grants.iter().filter(|grant| *grant != taken).cloned().map(PolicyRule::from));
        let role: ClusterRole = typed(json!({"metadata": {"name": "operator"}, "rules": rules}));
        assert!(is_refused(&strict().object(&role).build().client_under_role("operator")).await, "without {taken}");
    }
}

#[tokio::test]
async fn roles_keep_each_need_to_its_namespace() {
    let yaml = recorded().await.roles("operator");
    let roles = manifest::parse(&yaml).unwrap();
    let shapes = roles
        .iter()
        .map(|role| role.value())
        .map(|role| json!([role["kind"], role["metadata"]["namespace"], role["rules"].as_array().unwrap().len()]));
    let expected = json!([["ClusterRole", null, 1], ["Role", "default", 6], ["Role", "kube-system", 1]]);
    assert_eq!(Value::from_iter(shapes), expected, "{yaml}");

    let bound = |kind: &str, namespace: &str| {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": format!("{kind}Binding"),
            "metadata": {"name": "operator", "namespace": namespace}, "roleRef": {"kind": kind, "name": "operator"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "default"}],
        });
        binding.to_string()
    };
    let bindings = [bound("ClusterRole", ""), bound("Role", "default"), bound("Role", "kube-system")].join("\n---\n");
    let cluster = strict().yaml(&yaml).yaml(&bindings).build();
    assert!(!is_refused(&cluster.client_as_service_account("default", "default")).await);
}

#[tokio::test]
async fn recordings_merge_to_the_same_text_in_any_order_and_through_serde() {
    let record = async |request: &str| {
        let cluster = control_plane().build();
        // A refused request is a need too.
        ask(&cluster.client_under_role("view"), request, Value::Null).await;
        serde_json::from_value::<Permissions>(json!(cluster.permissions_used("view"))).unwrap()
    };
    let mut recordings = vec![
        record("GET /metrics").await,
        record(&format!("GET {MAPS}")).await,
        record(&format!("DELETE {MAPS}/a")).await,
    ];
    let expected = r#"apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "no"
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - delete
  - list
- nonResourceURLs:
  - /metrics
  verbs:
  - get
"#;
    for _ in 0..recordings.len() {
        recordings.rotate_left(1);
        assert_eq!(Permissions::from_iter(recordings.clone()).cluster_role("no"), expected);
    }
}

#[tokio::test]
async fn unused_grants_are_those_that_no_decision_rests_on() {
    let named =
        json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["patch"], "resourceNames": ["a", "b"]});
    let rules =
        [named, rule("", "nodes", &["list", "watch"]), rule("", "secrets", &["get"]), rule("example.com", "*", &["*"])];
    let (used, mut rules) = (recorded().await, typed::<Vec<PolicyRule>>(json!(rules)));
    assert_eq!(texts(&used.unused(&rules)), [r#"patch configmaps "b""#, "watch nodes", "* *.example.com"]);

    // With these two, the rules of a role need not be held to write or bind it.
    rules.push(typed(rule("rbac.authorization.k8s.io", "*", &["bind", "escalate"])));
    assert_eq!(
        texts(&used.unused(&rules)),
        [r#"patch configmaps "b""#, "watch nodes", "get secrets", "* *.example.com"]
    );
}

#[tokio::test]
async fn a_client_that_impersonates_needs_only_that() {
    let cluster = control_plane().build();
    let mut headers = own_name();
    headers.insert("Impersonate-User".into(), "alice".into());
    send(&cluster.client_as("proxy"), &format!("GET {MAPS}"), "", None, &headers).await.unwrap();
    assert_eq!(
        texts(&grants_of(&cluster.permissions_used("proxy").cluster_role("proxy"))),
        [r#"impersonate users "alice""#]
    );
}

#[tokio::test]
async fn wildcards_of_a_written_role_absorb_other_grants_and_aggregation_needs_escalate() {
    let cluster = control_plane().build();
    let (client, post) = (cluster.client_as("operator"), format!("POST {RBAC}/clusterroles"));
    done(&client, &format!("GET {MAPS}"), Value::Null).await;
    done(&client, &post, json!({"metadata": {"name": "a"}, "rules": [rule("", "configmaps", &["*"])]})).await;
    let least = || texts(&grants_of(&cluster.permissions_used("operator").cluster_role("operator")));
    assert_eq!(least(), ["* configmaps", "create clusterroles.rbac.authorization.k8s.io"]);

    let selectors = json!({"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]});
    done(&client, &post, json!({"metadata": {"name": "b"}, "aggregationRule": selectors})).await;
    assert_eq!(least().last().unwrap(), "escalate clusterroles.rbac.authorization.k8s.io");
}
