//! Marking workloads ready.

use std::fmt::Debug;
use std::time::Duration;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use kube::runtime::wait::{Condition, await_condition, conditions};
use kube::{Api, Client};
use serde::Serialize;
use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, Outcome, Workload};
use strategy_tests::reference::{self, Reference};

use crate::support::*;

fn workloads() -> [Value; 6] {
    let container = json!({"name": "web", "image": "nginx", "resources": {"requests": {"cpu": "100m"}}});
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let set = json!({"selector": {"matchLabels": labels}, "template": template});
    let replicated = json!({"replicas": 3, "selector": set["selector"], "template": template});
    let once = json!({"spec": {"restartPolicy": "Never", "containers": [container]}});
    let init = json!([{"name": "init", "image": "sh"}, {"name": "proxy", "image": "envoy", "restartPolicy": "Always"}]);
    let gates = json!([{"conditionType": "example.com/routed"}]);
    [
        ("apps/v1", "Deployment", "web", replicated.clone()),
        ("apps/v1", "StatefulSet", "web", replicated),
        ("apps/v1", "DaemonSet", "web", set),
        ("batch/v1", "Job", "web", json!({"template": once})),
        ("batch/v1", "Job", "indexed", json!({"template": once, "completions": 4, "completionMode": "Indexed"})),
        ("v1", "Pod", "web", json!({"containers": [container], "initContainers": init, "readinessGates": gates})),
    ]
    .map(|(version, kind, name, spec)| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}))
}

fn cluster() -> FakeCluster {
    FakeCluster::builder().yaml(&json!({"apiVersion": "v1", "kind": "List", "items": workloads()}).to_string()).build()
}

async fn mark_all(cluster: &FakeCluster) {
    cluster.mark_ready::<Deployment>("default", "web").await.unwrap();
    cluster.mark_ready::<StatefulSet>("default", "web").await.unwrap();
    cluster.mark_ready::<DaemonSet>("default", "web").await.unwrap();
    cluster.mark_ready::<Job>("default", "web").await.unwrap();
    cluster.mark_ready::<Job>("default", "indexed").await.unwrap();
    cluster.mark_ready::<Pod>("default", "web").await.unwrap();
}

trait Namespaced: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope> {}
impl<K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>> Namespaced for K {}

async fn ends_the_wait<K>(condition: impl Condition<K> + Send + Sync + 'static)
where
    K: Workload + Namespaced + Clone + Debug + Send + 'static,
{
    let cluster = cluster();
    let waiting = tokio::spawn(await_condition(api::<K>(&cluster), "web", condition));
    cluster.settle().await;
    assert!(!waiting.is_finished());
    cluster.mark_ready::<K>("default", "web").await.unwrap();
    cluster.settle().await;
    assert!(waiting.is_finished() && waiting.await.unwrap().is_ok());
}

#[tokio::test]
async fn the_wait_conditions_of_kube_are_met() {
    ends_the_wait(conditions::is_deployment_completed()).await;
    ends_the_wait(conditions::is_job_completed()).await;
    ends_the_wait(conditions::is_pod_running().and(conditions::is_pod_resized())).await;
}

#[tokio::test]
async fn marking_again_writes_only_for_a_new_generation() {
    let cluster = cluster();
    mark_all(&cluster).await;
    assert_eq!(cluster.writes().outcomes(), [Outcome::Written; 6]);
    cluster.advance(Duration::from_secs(60)).await;
    cluster.assert_idempotent(mark_all(&cluster)).await;

    let patch = Patch::Merge(json!({"spec": {"replicas": 1}}));
    api::<Deployment>(&cluster).patch("web", &PatchParams::default(), &patch).await.unwrap();
    let status = cluster.mark_ready::<Deployment>("default", "web").await.unwrap().status.unwrap();
    assert_eq!((status.observed_generation, status.replicas, status.available_replicas), (Some(2), Some(1), Some(1)));
}

#[tokio::test]
async fn a_missing_workload_is_not_found() {
    let status = status_of(cluster().mark_ready::<Deployment>("default", "other").await);
    assert_eq!(status.message, "deployments.apps \"other\" not found");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs kubectl"]
async fn kubectl_sees_each_workload_done() {
    let (cluster, folder) = (cluster(), tempfile::tempdir().unwrap());
    let kubeconfig = folder.path().join("kubeconfig");
    let _serving = cluster.serve(&kubeconfig).await.unwrap();
    let kubectl = |line: &str| {
        let output = reference::kubectl(&kubeconfig).args(line.split(' ')).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let checks = [
        ("rollout status --watch=false deployment/web", "successfully rolled out"),
        ("rollout status --watch=false statefulset/web", "roll out complete"),
        ("rollout status --watch=false daemonset/web", "successfully rolled out"),
        ("wait --timeout=0 --for=condition=Available deployment/web", "condition met"),
        ("wait --timeout=0 --for=condition=Complete job/indexed", "condition met"),
        ("wait --timeout=0 --for=condition=Ready pod/web", "condition met"),
    ];
    checks.iter().for_each(|(line, done)| assert!(!kubectl(line).contains(done), "{line}"));
    mark_all(&cluster).await;
    checks.iter().for_each(|(line, done)| assert_says(&kubectl(line), &[done]));
}

async fn is_accepted<K>(real: &Client, namespace: &str, workload: &Value)
where
    K: Workload + Namespaced + Clone + Debug + Serialize,
{
    let (objects, name) =
        (Api::<K>::namespaced(real.clone(), namespace), workload["metadata"]["name"].as_str().unwrap());
    objects.create(&Default::default(), &typed(workload.clone())).await.unwrap();
    let status = json!(cluster().mark_ready::<K>("default", name).await.unwrap())["status"].take();
    let stored = objects.patch_status(name, &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await;
    assert_eq!(json!(stored.unwrap())["status"], status);
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn a_real_server_accepts_each_status() {
    let reference = Reference::shared();
    let real = reference.client().await;
    let namespace = &new_namespace(&real).await;
    let [deployment, stateful_set, daemon_set, job, indexed, pod] = &workloads();
    is_accepted::<Deployment>(&real, namespace, deployment).await;
    is_accepted::<StatefulSet>(&real, namespace, stateful_set).await;
    is_accepted::<DaemonSet>(&real, namespace, daemon_set).await;
    is_accepted::<Job>(&real, namespace, job).await;
    is_accepted::<Job>(&real, namespace, indexed).await;
    is_accepted::<Pod>(&real, namespace, pod).await;
}
