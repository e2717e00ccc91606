//! The aggregation of ClusterRoles, and the removal of protection finalizers.

use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, Fault};

use super::{RBAC, ask, control_plane, done};

const CLAIM: &str = "/api/v1/namespaces/default/persistentvolumeclaims/data";
const PODS: &str = "/api/v1/namespaces/default/pods";

const DATA: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeAttributesClassName: gold}
";

async fn exists(cluster: &FakeCluster, path: &str) -> bool {
    cluster.settle().await;
    ask(&cluster.client(), &format!("GET {path}"), Value::Null).await.code == 200
}

async fn delete(cluster: &FakeCluster, path: &str) {
    cluster.settle().await;
    done(&cluster.client(), &format!("DELETE {path}"), json!({"gracePeriodSeconds": 0})).await;
}

#[tokio::test]
async fn a_rule_aggregates_through_view_and_edit_to_admin_and_goes_again() {
    let cluster = control_plane().build();
    let (client, admin) = (cluster.client(), cluster.client_under_role("admin"));
    let kettles = "/apis/example.com/v1/kettles";
    let code = async || ask(&admin, &format!("GET {kettles}"), Value::Null).await.code;
    assert_eq!(code().await, 403);

    let role = json!({
        "metadata": {"name": "kettles", "labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}},
        "rules": [{"apiGroups": ["example.com"], "resources": ["kettles"], "verbs": ["list"]}],
    });
    let before = done(&client, &format!("GET {RBAC}/clusterroles/admin"), Value::Null).await;
    done(&client, &format!("POST {RBAC}/clusterroles"), role).await;
    cluster.settle().await;
    assert_eq!(code().await, 404, "{}", cluster.writes());

    delete(&cluster, &format!("{RBAC}/clusterroles/kettles")).await;
    cluster.settle().await;
    assert_eq!(code().await, 403);
    // What it started with is the work of the real controller.
    assert_eq!(done(&client, &format!("GET {RBAC}/clusterroles/admin"), Value::Null).await["rules"], before["rules"]);
}

#[tokio::test]
async fn two_roles_that_select_each_other_come_to_rest() {
    let role = |name: &str| {
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
            "metadata": {"name": name, "labels": {"ring": "yes"}},
            "aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"ring": "yes"}}]},
            "rules": [{"apiGroups": [""], "resources": [name], "verbs": ["get"]}],
        })
    };
    let cluster = control_plane().yaml(&role("pods").to_string()).yaml(&role("secrets").to_string()).build();
    cluster.settle().await;
    assert_eq!(cluster.writes().len(), 1, "{}", cluster.writes());
}

#[tokio::test]
async fn without_controllers_view_has_no_rules() {
    let viewer = control_plane().controllers(false).build().client_under_role("view");
    assert_eq!(ask(&viewer, &format!("GET {PODS}"), Value::Null).await.code, 403);
}

#[tokio::test]
async fn a_deleted_claim_stays_while_a_pod_on_a_node_mounts_it() {
    let cluster = control_plane().yaml(DATA).build();
    for (name, node) in [("running", json!("a")), ("pending", Value::Null)] {
        let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
        let spec = json!({"nodeName": node, "containers": [{"name": "c", "image": "a"}], "volumes": volumes});
        done(&cluster.client(), &format!("POST {PODS}"), json!({"metadata": {"name": name}, "spec": spec})).await;
    }
    delete(&cluster, CLAIM).await;
    assert!(exists(&cluster, CLAIM).await, "{}", cluster.writes());
    delete(&cluster, &format!("{PODS}/running")).await;
    assert!(!exists(&cluster, CLAIM).await, "{}", cluster.writes());
}

#[tokio::test]
async fn a_deleted_volume_stays_while_it_is_bound() {
    let volume = "
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
status: {phase: Bound}
";
    let (cluster, path) = (control_plane().yaml(volume).build(), "/api/v1/persistentvolumes/disk");
    delete(&cluster, path).await;
    assert!(exists(&cluster, path).await, "{}", cluster.writes());
    done(&cluster.client(), &format!("PATCH {path}/status"), json!({"status": {"phase": "Released"}})).await;
    assert!(!exists(&cluster, path).await, "{}", cluster.writes());
}

#[tokio::test]
async fn a_deleted_attributes_class_stays_while_a_claim_names_it() {
    let class = "
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: gold}
driverName: example.com
parameters: {speed: high}
";
    let cluster = control_plane().yaml(DATA).yaml(class).build();
    let path = "/apis/storage.k8s.io/v1/volumeattributesclasses/gold";
    delete(&cluster, path).await;
    assert!(exists(&cluster, path).await, "{}", cluster.writes());
    delete(&cluster, CLAIM).await;
    assert!(!exists(&cluster, path).await, "{}", cluster.writes());
}

#[tokio::test]
async fn a_removal_that_failed_is_tried_again() {
    let cluster = control_plane().yaml(DATA).build();
    cluster.settle().await;
    let fault = cluster.inject(Fault::error(500).client("kube-controller-manager").always());
    delete(&cluster, CLAIM).await;
    assert!(exists(&cluster, CLAIM).await, "{}", cluster.writes());
    fault.lift();
    assert!(!exists(&cluster, CLAIM).await, "{}", cluster.writes());
}
