//! The time from the creation of a workload until it is Ready and the cluster has settled, under paused time.

#[path = "../instructions.rs"]
mod instructions;

use std::process::ExitCode;
use std::time::Duration;

use cpu_time::ThreadTime;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use tokio::runtime::Builder;

/// How many times the instructions of 100 Pods 1,000 may take.
const FACTOR: f64 = 12.0;

/// All of the work is on this thread, whose CPU time is the real time of an idle machine.
fn bring_up(kind: &str, replicas: usize, mut spec: Value) -> Duration {
    let labels = json!({"app": "shop"});
    let pod = json!({"containers": [{"name": "main", "image": "shop:1", "ports": [{"containerPort": 8080}]}]});
    (spec["replicas"], spec["selector"]) = (replicas.into(), json!({"matchLabels": labels}));
    spec["template"] = json!({"metadata": {"labels": labels}, "spec": pod});
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", kind));
    let object = DynamicObject::new("shop", &resource).data(json!({"spec": spec}));
    let runtime = Builder::new_current_thread().enable_all().start_paused(true).build().unwrap();
    let _context = runtime.enter();
    let cluster = FakeCluster::builder().workloads(true).settle_timeout(Duration::MAX).build();
    let api = Api::default_namespaced_with(cluster.client(), &resource);
    runtime.block_on(cluster.settle());

    let start = ThreadTime::now();
    instructions::counted(&mut || {
        runtime.block_on(api.create(&Default::default(), &object)).unwrap();
        runtime.block_on(cluster.settle());
    });
    let elapsed = start.elapsed();
    assert_eq!(runtime.block_on(api.get("shop")).unwrap().data["status"]["readyReplicas"], replicas);
    elapsed
}

fn main() -> ExitCode {
    let deployment = |replicas| bring_up("Deployment", replicas, json!({}));
    if instructions::are_being_counted() {
        // The first also pays for what a process does once.
        _ = [1, 100, 1000].map(deployment);
        return ExitCode::SUCCESS;
    }

    let build = if cfg!(debug_assertions) { "debug" } else { "release" };
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claims = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]});
    let mut sets = [(); 21].map(|()| bring_up("StatefulSet", 3, claims.clone()));
    sets.sort();
    println!("{build} build, a StatefulSet of three with claims: median {:.2?}", sets[sets.len() / 2]);
    println!("{build} build, 100 Pods: {:.2?}; 1,000: {:.2?}", deployment(100), deployment(1000));
    if cfg!(debug_assertions) {
        return ExitCode::SUCCESS;
    }

    let [_, hundred, thousand] = instructions::of_each_call()[..] else { panic!("expected three counts") };
    let ratio = thousand / hundred;
    println!("1,000 Pods take {ratio:.1} times the instructions of 100 (at most {FACTOR})");
    if ratio <= FACTOR { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
