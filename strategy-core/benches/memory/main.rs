//! The memory that a fake cluster holds during a million writes to one watched object that has an owner.

use std::process::ExitCode;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch, PatchParams};
use serde_json::json;
use strategy_core::fake::FakeCluster;

const STAGES: usize = 10;
const WRITES_PER_STAGE: usize = 100_000;

/// The first stage fills the history and the write log. The last may hold this much more.
const ALLOWED_GROWTH: f64 = 1.05;

const OBJECTS: &str = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: owner}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: tea, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner}]}}
";

fn main() -> ExitCode {
    // Allocations are counted for each thread, so there is only one.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _entered = runtime.enter();
    let cluster = FakeCluster::builder().yaml(OBJECTS).build();
    let maps = Api::<ConfigMap>::default_namespaced(cluster.client());
    runtime.spawn(kube::runtime::watcher(maps.clone(), Default::default()).for_each(|_| async {}));

    let (mut bytes, mut held) = (0, Vec::new());
    for stage in 0..STAGES {
        let writes = async {
            for number in stage * WRITES_PER_STAGE..(stage + 1) * WRITES_PER_STAGE {
                let patch = Patch::Merge(json!({"data": {"cups": format!("{number:07}")}}));
                maps.patch("tea", &PatchParams::default(), &patch).await.unwrap();
            }
        };
        bytes += allocation_counter::measure(|| runtime.block_on(writes)).bytes_current;
        held.push(bytes as f64 / f64::from(1 << 20));
    }
    let log = cluster.writes();
    assert_eq!(log.forgotten() as usize + log.len(), STAGES * WRITES_PER_STAGE);

    let growth = held[STAGES - 1] / held[0];
    println!("MiB held after each {WRITES_PER_STAGE} writes: {held:.2?}");
    println!("last to first: {growth:.3} (needs at most {ALLOWED_GROWTH})");
    if growth <= ALLOWED_GROWTH { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
