//! Clients with less than all rights, in process and over a port.

use std::time::Duration;

use kube::{Client, Config};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::server::Serving;
use strategy_tests::reference::config;

use super::{ask, control_plane, done};
use crate::support::{assert_says, panic_of};

const MAPS: &str = "/api/v1/namespaces/shop/configmaps";
const ACCOUNT: &str = "/api/v1/namespaces/shop/serviceaccounts/operator";

const MANIFESTS: &str = "
{apiVersion: v1, kind: ServiceAccount, metadata: {name: operator, namespace: shop}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: operator, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: operator}]
";

async fn get(client: &Client, path: &str) -> u16 {
    ask(client, &format!("GET {path}"), Value::Null).await.code
}

async fn serve(cluster: &FakeCluster) -> (Serving, Config) {
    let folder = tempfile::tempdir().unwrap();
    let kubeconfig = folder.path().join("kubeconfig");
    (cluster.serve(&kubeconfig).await.unwrap(), config(&kubeconfig).await)
}

#[tokio::test]
async fn a_client_under_a_role_has_that_role_alone_and_its_refusals_are_logged() {
    let cluster = control_plane().yaml(MANIFESTS).build();
    let (viewer, editor) = (cluster.client_under_role("view"), cluster.client_under_role("edit"));
    assert_eq!([get(&viewer, MAPS).await, get(&viewer, "/apis").await], [200, 200]);
    assert_eq!(get(&viewer, "/api/v1/secrets").await, 403);

    let (create, map) = (format!("POST {MAPS}"), json!({"metadata": {"name": "a"}}));
    assert_eq!(ask(&viewer, &create, map.clone()).await.code, 403);
    done(&editor, &create, map).await;
    assert_says(&cluster.requests().to_string(), &["view", r#"cannot list resource "secrets""#]);
    assert_says(&cluster.writes().to_string(), &[r#"cannot create resource "configmaps""#]);
    assert_eq!(get(&cluster.client_under_role("view"), MAPS).await, 200, "a second client shares the binding");
}

#[tokio::test]
async fn a_service_account_has_what_the_manifests_bind_to_it() {
    let cluster = control_plane().yaml(MANIFESTS).build();
    let client = cluster.client_as_service_account("shop", "operator");
    assert_eq!(client.default_namespace(), "shop");
    assert_eq!([get(&client, MAPS).await, get(&client, "/api/v1/configmaps").await], [200, 403]);
}

#[tokio::test]
async fn a_misspelt_name_is_named() {
    let cluster = control_plane().yaml(MANIFESTS).build();
    assert_says(&panic_of(async { cluster.client_under_role("veiw") }).await, &[r#"ClusterRole "veiw""#]);
    assert_says(&panic_of(async { cluster.client_as_service_account("default", "operator") }).await, &["default"]);
    assert_says(&panic_of(async { cluster.permissions_used("nobody") }).await, &[r#""nobody""#]);
}

#[tokio::test]
#[should_panic = "control_plane(true)"]
async fn roles_need_a_control_plane() {
    let _ = FakeCluster::new().client_under_role("view");
}

#[tokio::test]
async fn a_token_opens_the_port_until_it_expires_or_its_account_goes() {
    let cluster = control_plane().yaml(MANIFESTS).build();
    let (_serving, config) = serve(&cluster).await;
    let bearer = async |spec: Value| {
        let answer = done(&cluster.client(), &format!("POST {ACCOUNT}/token"), json!({"spec": spec})).await;
        let mut config = config.clone();
        config.auth_info.token = Some(answer["status"]["token"].as_str().unwrap().into());
        Client::try_from(config).unwrap()
    };
    let (short, long) = (bearer(json!({"expirationSeconds": 600})).await, bearer(json!({})).await);
    assert_eq!([get(&short, MAPS).await, get(&short, "/api/v1/nodes").await], [200, 403]);
    assert_eq!(get(&short, "/metrics").await, 403);
    assert_eq!(get(&bearer(json!({"audiences": ["vault"]})).await, MAPS).await, 401);

    cluster.advance(Duration::from_secs(700)).await;
    assert_eq!([get(&short, MAPS).await, get(&long, MAPS).await], [401, 200]);
    done(&cluster.client(), &format!("DELETE {ACCOUNT}"), Value::Null).await;
    done(&cluster.client(), "POST /api/v1/namespaces/shop/serviceaccounts", json!({"metadata": {"name": "operator"}}))
        .await;
    assert_eq!(get(&long, MAPS).await, 401);
}

#[tokio::test]
async fn the_administrator_of_the_port_may_impersonate() {
    let cluster = control_plane().yaml(MANIFESTS).build();
    let (_serving, mut config) = serve(&cluster).await;
    assert_eq!(get(&Client::try_from(config.clone()).unwrap(), "/metrics").await, 200);

    config.auth_info.impersonate = Some("system:serviceaccount:shop:operator".into());
    let client = Client::try_from(config).unwrap();
    for (path, code) in [(MAPS, 200), ("/api/v1/nodes", 403), ("/metrics", 403), ("/healthz", 200)] {
        assert_eq!(get(&client, path).await, code, "{path}");
    }
}
