//! The time from the creation of a workload until it is Ready and the cluster has settled, under paused time.

use std::process::ExitCode;
use std::time::Duration;

use cpu_time::ThreadTime;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;

/// How many times as long 1,000 Pods may take as 100.
const FACTOR: f64 = 12.0;

/// All of the work is on this thread, whose CPU time is the real time of an idle machine.
async fn bring_up(kind: &str, replicas: usize, mut spec: Value) -> Duration {
    let labels = json!({"app": "shop"});
    let pod = json!({"containers": [{"name": "main", "image": "shop:1", "ports": [{"containerPort": 8080}]}]});
    (spec["replicas"], spec["selector"]) = (replicas.into(), json!({"matchLabels": labels}));
    spec["template"] = json!({"metadata": {"labels": labels}, "spec": pod});
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", kind));
    let object = DynamicObject::new("shop", &resource).data(json!({"spec": spec}));
    let cluster = FakeCluster::builder().workloads(true).settle_timeout(Duration::MAX).build();
    let api = Api::default_namespaced_with(cluster.client(), &resource);
    cluster.settle().await;

    let start = ThreadTime::now();
    api.create(&Default::default(), &object).await.unwrap();
    cluster.settle().await;
    let elapsed = start.elapsed();
    assert_eq!(api.get("shop").await.unwrap().data["status"]["readyReplicas"], replicas);
    elapsed
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> ExitCode {
    let (build, aim, rounds) = if cfg!(debug_assertions) { ("debug", 100, 3) } else { ("release", 10, 11) };
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]});
    let (mut sets, mut hundreds, mut thousands) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..21 {
        sets.push(bring_up("StatefulSet", 3, claims.clone()).await);
    }
    let (set, aim) = (median(sets), Duration::from_millis(aim));
    println!("{build} build, a StatefulSet of three with claims: {set:.2?} (needs {aim:?})");

    for _ in 0..rounds {
        hundreds.push(bring_up("Deployment", 100, json!({})).await);
        thousands.push(bring_up("Deployment", 1000, json!({})).await);
    }
    let (hundred, thousand) = (median(hundreds), median(thousands));
    let ratio = thousand.div_duration_f64(hundred);
    println!("{build} build, 100 Pods: {hundred:.2?}; 1,000: {thousand:.2?}, ratio {ratio:.1} (needs {FACTOR})");
    if set <= aim && ratio <= FACTOR { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
