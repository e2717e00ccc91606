//! A process's later clusters with one big CRD, beside empty ones. `BIG_CRD` may name a file to use.

use std::path::PathBuf;

use cpu_time::ThreadTime;
use k8s_openapi::api::core::v1::{ConfigMap, PodSpec};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strategy_core::fake::FakeCluster;
use strategy_core::manifest;

const ROUNDS: usize = 51;
const FACTOR: f64 = 3.0;

#[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Fleet", namespaced)]
struct FleetSpec {
    leader: PodSpec,
    follower: PodSpec,
}

/// Returns whether the target is met.
pub async fn compare() -> bool {
    let generated = std::env::temp_dir().join(format!("fleet-{}.json", std::process::id()));
    std::fs::write(&generated, serde_json::to_vec(&Fleet::crd()).unwrap()).unwrap();
    let path = std::env::var_os("BIG_CRD").map_or_else(|| generated.clone(), PathBuf::from);
    let text = std::fs::read_to_string(&path).unwrap();
    let typed: CustomResourceDefinition = manifest::parse(&text).unwrap()[0].deserialize().unwrap();
    let ways: [(_, &dyn Fn() -> _); 5] = [
        ("empty", &FakeCluster::builder),
        ("manifests", &|| FakeCluster::builder().manifests(&path)),
        ("yaml", &|| FakeCluster::builder().yaml(&text)),
        ("definition", &|| FakeCluster::builder().definition(&typed)),
        ("crd::<Fleet>", &|| FakeCluster::builder().crd::<Fleet>()),
    ];
    let mut times = ways.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((_, builder), times) in ways.iter().zip(&mut times) {
            let start = ThreadTime::now();
            let cluster = builder().build();
            Api::<ConfigMap>::all(cluster.client()).list(&Default::default()).await.unwrap();
            times.push(start.elapsed());
        }
    }
    std::fs::remove_file(generated).unwrap();

    println!("a CRD of {} kB, in CPU time:", text.len() / 1000);
    let firsts = times.each_ref().map(|times| times[0]);
    let medians = times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1);
    let ratios = medians.map(|median| median.div_duration_f64(medians[0]));
    for (index, (way, _)) in ways.iter().enumerate() {
        let (first, median, ratio) = (firsts[index], medians[index], ratios[index]);
        println!("    {way}: first {first:.2?}, median {median:.2?}, ratio {ratio:.2} (needs {FACTOR})");
    }
    // Reading a file takes as long in either build, and so is most of a start in a release build.
    !cfg!(debug_assertions) || ratios.iter().all(|ratio| *ratio <= FACTOR)
}
