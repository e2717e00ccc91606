//! Requests that are within the limits and as costly as they can be, and clusters that grow large.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use http_body_util::BodyExt;
use kube::Client;
use kube::config::Kubeconfig;
use serde_json::{Map, Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::limits::REFUSAL_BYTES;
use tokio::runtime::Runtime;

const NAMESPACE: &str = "/api/v1/namespaces/shop";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const FAULTS: usize = 100_000;
const LONGEST_ANSWER: Duration = Duration::from_secs(1);
/// How many times as much one object may cost in the larger cluster. Quadratic work would make it three to ten.
const ALLOWED_GROWTH: f64 = 2.0;

fn main() -> ExitCode {
    // Allocations are counted for each thread, so there is only one.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let labels: Map<_, _> = (0..FAULTS).map(|number| (format!("-{number}"), json!(""))).collect();
    let labelled = json!({"metadata": {"name": "a", "labels": labels}});
    let pod = json!({"metadata": {"name": "a"}, "spec": {"containers": vec![json!({}); FAULTS]}});
    let met = [
        runtime.block_on(shifting_patch()),
        refusal(&runtime, "bad labels", "configmaps", labelled),
        refusal(&runtime, "empty containers", "pods", pod),
        growth(&runtime, "Services", [1000, 3000], create_services),
        growth(&runtime, "held objects in a deleted namespace", [200, 2000], empty_namespace),
        growth(&runtime, "CRDs", [50, 500], create_definitions),
    ];
    if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn cluster() -> FakeCluster {
    FakeCluster::builder().yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}").build()
}

/// Returns the length of the answer, which must have this code.
async fn send(client: &Client, method: &str, path: &str, body: &Value, code: u16) -> usize {
    let content_type = match method {
        "PATCH" if body.is_array() => "application/json-patch+json",
        "PATCH" => "application/merge-patch+json",
        _ => "application/json",
    };
    let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
    let request = http::Request::builder().method(method).uri(path).header("Content-Type", content_type);
    let response = client.send(request.body(body.into()).unwrap()).await.unwrap();
    assert_eq!(response.status(), code, "{method} {path}");
    response.into_body().collect().await.unwrap().to_bytes().len()
}

/// A JSON Patch adds a list of a million numbers and inserts at its head 9,998 times, while another client asks `/livez`.
async fn shifting_patch() -> bool {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("kubeconfig");
    let _serving = cluster().serve(&path).await.unwrap();
    let config = kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path).unwrap(), &Default::default()).await;
    let mut config = config.unwrap();
    config.proxy_url = None;
    let [writer, prober] = [config.clone(), config].map(|config| Client::try_from(config).unwrap());

    let mut operations = vec![json!({"op": "add", "path": "/list", "value": vec![0; 1_000_000]})];
    operations.resize(9999, json!({"op": "add", "path": "/list/0", "value": 0}));
    let (operations, start, mut slowest) = (Value::from(operations), Instant::now(), Duration::ZERO);
    let probe = async {
        loop {
            let asked = Instant::now();
            send(&prober, "GET", "/livez", &Value::Null, 200).await;
            slowest = slowest.max(asked.elapsed());
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        biased;
        _ = send(&writer, "PATCH", NAMESPACE, &operations, 422) => {}
        _ = probe => {}
    }
    let took = start.elapsed();
    println!("a JSON Patch that shifts a long list: refused in {took:.2?} (needs {LONGEST_ANSWER:?})");
    println!("    the slowest /livez meanwhile: {slowest:.2?}");
    took <= LONGEST_ANSWER
}

fn refusal(runtime: &Runtime, what: &str, plural: &str, object: Value) -> bool {
    let (client, path) = (runtime.block_on(async { cluster().client() }), format!("{NAMESPACE}/{plural}"));
    let (mut bytes, start) = (0, ProcessTime::now());
    let memory = allocation_counter::measure(|| bytes = runtime.block_on(send(&client, "POST", &path, &object, 422)));
    let (took, mib, most) = (start.elapsed(), memory.bytes_max >> 20, 3 * REFUSAL_BYTES);
    println!("{FAULTS} {what}: a refusal of {bytes} bytes (needs {most}), in {took:.2?} and {mib} MiB");
    bytes <= most
}

/// The best CPU time of three runs at each size.
fn growth(runtime: &Runtime, what: &str, sizes: [usize; 2], job: impl AsyncFn(&FakeCluster, usize)) -> bool {
    let run = async |size| {
        let (cluster, start) = (cluster(), ProcessTime::now());
        job(&cluster, size).await;
        start.elapsed()
    };
    let [small, large] = sizes.map(|size| (0..3).map(|_| runtime.block_on(run(size))).min().unwrap());
    let [few, many] = sizes;
    let ratio = large.div_duration_f64(small) * few as f64 / many as f64;
    println!(
        "{few} and {many} {what}: {small:.2?} and {large:.2?}; each costs {ratio:.2} times (needs {ALLOWED_GROWTH})"
    );
    ratio <= ALLOWED_GROWTH
}

async fn create_services(cluster: &FakeCluster, count: usize) {
    let (client, services) = (cluster.client(), format!("{NAMESPACE}/services"));
    for number in 0..count {
        let service = json!({"metadata": {"name": format!("n{number}")}, "spec": {"ports": [{"port": 80}]}});
        send(&client, "POST", &services, &service, 201).await;
    }
}

async fn empty_namespace(cluster: &FakeCluster, count: usize) {
    let (client, maps) = (cluster.client(), format!("{NAMESPACE}/configmaps"));
    for number in 0..count {
        let held = json!({"metadata": {"name": format!("n{number}"), "finalizers": ["example.com/held"]}});
        send(&client, "POST", &maps, &held, 201).await;
    }
    send(&client, "DELETE", NAMESPACE, &Value::Null, 200).await;
    cluster.settle().await;
    for number in 0..count {
        send(&client, "PATCH", &format!("{maps}/n{number}"), &json!({"metadata": {"finalizers": null}}), 200).await;
        tokio::task::yield_now().await;
    }
    cluster.settle().await;
    send(&client, "GET", NAMESPACE, &Value::Null, 404).await;
}

async fn create_definitions(cluster: &FakeCluster, count: usize) {
    let client = cluster.client();
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    for number in 0..count {
        let names = json!({"kind": format!("Bag{number}"), "plural": format!("bags{number}")});
        let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
        let definition = json!({"metadata": {"name": format!("bags{number}.example.com")}, "spec": spec});
        send(&client, "POST", CRDS, &definition, 201).await;
    }
}
