//! The ClusterRole that the example operator ships. `UPDATE_ROLE=1` records it anew.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::rbac::v1::{ClusterRole, PolicyRule};
use kube::Client;
use serde_json::{Value, json};
use strategy_core::fake::{FakeClusterBuilder, Permissions};
use strategy_core::manifest;
use strategy_examples::operator::{self, Activity, MANAGER};
use strategy_tests::reference::{Reference, config};

use super::{RBAC, ask, control_plane, done};

const ROLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/src/operator/role.yaml");
const DATABASES: &str = "/apis/example.com/v1/namespaces/default/databases";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/default/deployments/orders";

fn shipped() -> ClusterRole {
    manifest::read(ROLE).unwrap()[0].deserialize().unwrap()
}

fn cluster() -> FakeClusterBuilder {
    control_plane().enforce_owner_references(true).definition(&operator::crd().unwrap())
}

/// Takes a database from its creation to its end. Stops at the operator's first failure, and returns it.
async fn live_and_die(admin: &Client, operator: Client) -> Result<(), String> {
    let failure = Arc::new(Mutex::new(None));
    let noted = failure.clone();
    let note = move |activity| {
        if let Activity::Failed(error) = activity {
            noted.lock().unwrap().get_or_insert(format!("{error:#}"));
        }
    };
    tokio::spawn(operator::activities(operator, None, jiff::Timestamp::now).map(note).count());
    let until = async |path: &str, holds: fn(&Value) -> bool| {
        for _ in 0..3000 {
            tokio::time::sleep(Duration::from_millis(20)).await;
            // A write from a cache that lags behind is no matter of rights.
            let is_stale = |failure: &str| failure.contains("Conflict") || failure.contains("NotFound");
            if let Some(failure) = failure.lock().unwrap().take().filter(|failure| !is_stale(failure)) {
                return Err(failure);
            }
            if holds(&ask(admin, &format!("GET {path}"), Value::Null).await.body) {
                return Ok(());
            }
        }
        panic!("{path} did not get there in a minute");
    };

    let orders = format!("{DATABASES}/orders");
    let spec = json!({"size": "1Gi", "storageClass": "fast"});
    let database =
        json!({"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": "orders"}, "spec": spec});
    done(admin, &format!("POST {DATABASES}"), database).await;
    until(DEPLOYMENT, |found| found["kind"] == "Deployment").await?;
    let status = json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1});
    done(admin, &format!("PATCH {DEPLOYMENT}/status"), json!({"status": status})).await;
    until(&orders, |found| found["status"]["conditions"][0]["status"] == "True").await?;
    done(admin, &format!("PATCH {orders}"), json!({"spec": {"description": "orders and refunds"}})).await;
    until(&orders, |found| found["status"]["observedGeneration"] == 2).await?;
    done(admin, &format!("DELETE {orders}"), Value::Null).await;
    until(&orders, |found| found["code"] == 404).await?;
    until(DEPLOYMENT, |found| found["code"] == 404).await
}

#[tokio::test(start_paused = true)]
async fn the_shipped_role_is_the_recorded_one() {
    let cluster = cluster().build();
    live_and_die(&cluster.client(), cluster.client_as(MANAGER)).await.unwrap();
    let recorded = cluster.permissions_used(MANAGER).cluster_role(MANAGER);
    if std::env::var_os("UPDATE_ROLE").is_some() {
        std::fs::write(ROLE, &recorded).unwrap();
    }
    assert_eq!(std::fs::read_to_string(ROLE).unwrap(), recorded, "UPDATE_ROLE=1 records it anew");
}

#[tokio::test(start_paused = true)]
async fn the_operator_works_under_its_role_and_is_refused_without_any_one_grant() {
    let run = async |role: &ClusterRole| {
        let cluster = cluster().object(role).build();
        live_and_die(&cluster.client(), cluster.client_under_role(MANAGER)).await
    };
    run(&shipped()).await.unwrap();

    let grants = Permissions::default().unused(&shipped().rules.unwrap());
    assert!(!grants.is_empty());
    for taken in &grants {
        let rules = grants.iter().filter(|grant| *grant != taken).cloned().map(PolicyRule::from).collect();
        let failure = run(&ClusterRole { rules: Some(rules), ..shipped() }).await.err();
        assert!(failure.as_ref().is_some_and(|it| it.contains("is forbidden")), "without {taken}: {failure:?}");
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn the_operator_works_under_its_role_on_a_real_server() {
    let reference = Reference::start(&["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]);
    let admin = reference.client().await;
    let binding = json!({
        "metadata": {"name": MANAGER}, "roleRef": {"kind": "ClusterRole", "name": MANAGER},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": MANAGER}],
    });
    let accounts = "POST /api/v1/namespaces/default/serviceaccounts";
    done(&admin, "POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions", json!(operator::crd().unwrap())).await;
    done(&admin, &format!("POST {RBAC}/clusterroles"), json!(shipped())).await;
    done(&admin, &format!("POST {RBAC}/clusterrolebindings"), binding).await;
    done(&admin, accounts, json!({"metadata": {"name": MANAGER}})).await;
    let token = done(&admin, &format!("{accounts}/{MANAGER}/token"), json!({})).await;

    let mut config = config(reference.kubeconfig()).await;
    config.auth_info.token = Some(token["status"]["token"].as_str().unwrap().into());
    let operator = Client::try_from(config).unwrap();
    // The server takes a moment to serve the CRD and to see the binding.
    let served = async {
        while ask(&operator, &format!("GET {DATABASES}"), Value::Null).await.code != 200 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), served).await.unwrap();
    assert_eq!(ask(&operator, "GET /api/v1/secrets", Value::Null).await.code, 403);
    live_and_die(&admin, operator).await.unwrap();
}
