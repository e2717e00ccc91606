//! The objects of a new server.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, Outcome};

use super::{RBAC, ask, control_plane, done};

const SERVICE: &str = "/api/v1/namespaces/default/services/kubernetes";

/// They enter the store as text, which must be the very text that a write would store.
#[tokio::test]
async fn each_is_valid_and_writing_it_back_changes_nothing() {
    let cluster = control_plane().build();
    let client = cluster.client();
    let others = [
        ("/api/v1", "services"),
        ("/apis/apiregistration.k8s.io/v1", "apiservices"),
        ("/apis/networking.k8s.io/v1", "servicecidrs"),
        ("/apis/scheduling.k8s.io/v1", "priorityclasses"),
    ];
    let rbac = ["roles", "rolebindings", "clusterroles", "clusterrolebindings"].map(|plural| (RBAC, plural));
    for (prefix, plural) in rbac.into_iter().chain(others) {
        let list = done(&client, &format!("GET {prefix}/{plural}"), Value::Null).await;
        let objects = list["items"].as_array().unwrap();
        assert!(!objects.is_empty(), "there are no {plural}");
        for object in objects {
            let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str());
            let place = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
            done(&client, &format!("PUT {prefix}{place}/{plural}/{}", name.unwrap()), object.clone()).await;
        }
    }
    let writes = cluster.writes();
    assert!(writes.len() > 150 && writes.iter().all(|write| write.outcome() == Outcome::NoOp), "{writes}");
}

#[tokio::test]
async fn each_served_version_has_an_api_service_that_is_available() {
    let client = control_plane().build().client();
    let groups = client.list_api_groups().await.unwrap().groups;
    // The aggregator has none for itself.
    let groups = groups.iter().filter(|group| group.name != "apiregistration.k8s.io");
    let named = groups.flat_map(|group| group.versions.iter().map(|it| format!("{}.{}", it.version, group.name)));
    let served = BTreeSet::from_iter(named.chain(["v1.".to_owned()]));

    let list = done(&client, "GET /apis/apiregistration.k8s.io/v1/apiservices", Value::Null).await;
    let available =
        list["items"].as_array().unwrap().iter().filter(|it| it["status"]["conditions"][0]["status"] == "True");
    assert_eq!(BTreeSet::from_iter(available.map(|it| it["metadata"]["name"].as_str().unwrap().to_owned())), served);
}

#[tokio::test]
async fn clusters_do_not_share_them_and_have_none_without_a_control_plane() {
    done(&control_plane().build().client(), &format!("DELETE {SERVICE}"), Value::Null).await;
    done(&control_plane().build().client(), &format!("GET {SERVICE}"), Value::Null).await;

    let bare = FakeCluster::new().client();
    for request in [&format!("GET {SERVICE}"), "GET /apis/authorization.k8s.io/v1"] {
        assert_eq!(ask(&bare, request, Value::Null).await.code, 404, "{request}");
    }
}

#[tokio::test]
async fn an_object_of_the_builder_takes_the_place_of_one() {
    let saved = "{apiVersion: v1, kind: Service, metadata: {name: kubernetes}, spec: {ports: [{port: 8443}]}}";
    let service = done(&control_plane().yaml(saved).build().client(), &format!("GET {SERVICE}"), Value::Null).await;
    assert_eq!(service["spec"]["ports"][0]["port"], json!(8443));

    let twice = control_plane().yaml(saved).yaml(saved).try_build().unwrap_err();
    assert!(twice.to_string().contains("already exists"), "{twice}");
}
