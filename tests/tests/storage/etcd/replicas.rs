//! The example API server, as real processes on a real etcd.

use std::process::Command;
use std::time::Duration;

use futures::AsyncBufReadExt;
use futures::future::join_all;
use kube::Client;
use serde_json::{Map, Value, json};
use strategy_core::server::Server;
use strategy_tests::reference::{Process, connect, example};
use strategy_tests::scenario::{self, Reply};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use super::Etcd;
use crate::support::PATIENCE;

pub const DATABASES: &str = "/apis/example.com/v1/namespaces/default/databases";

/// The store's five seconds, and as much again for a busy machine.
const STATED_TIME: Duration = Duration::from_secs(10);

pub struct Replica {
    pub client: Client,
    pub process: Process,
}

impl Replica {
    pub async fn start(endpoints: &[String]) -> Self {
        let folder = TempDir::new().unwrap();
        let kubeconfig = folder.path().join("kubeconfig");
        let mut command = Command::new(example("apiserver"));
        command.arg("--kubeconfig").arg(&kubeconfig).args(["--log=error", "--etcd", &endpoints.join(",")]);
        Self { process: Process::spawn_until_ready(&mut command), client: connect(&kubeconfig).await }
    }

    async fn code(&self, request: &str, body: Option<Value>) -> u16 {
        send(&self.client, request, body).await.unwrap().code
    }
}

pub async fn send(client: &Client, request: &str, body: Option<Value>) -> Result<Reply, String> {
    let content_type = if request.starts_with("PATCH") { "merge" } else { "json" };
    scenario::send(client, request, content_type, body.map(|body| body.to_string()), &Map::new()).await
}

pub fn database(name: &str) -> Value {
    let spec = json!({"size": "1Gi", "storageClass": "fast"});
    json!({"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": name}, "spec": spec})
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs etcd"]
async fn the_custom_resource_scenarios_pass() {
    let scenarios = scenario::in_folders(&["apply", "generation", "lifecycle", "patch", "read", "schema"]);
    // Scenarios mostly wait. They cannot share an etcd: a write by another would change the revision of a list.
    let shares = scenarios.chunks(scenarios.len().div_ceil(4)).map(|share| (share, Etcd::start(1))).collect::<Vec<_>>();
    join_all(shares.iter().map(async |(share, etcd)| {
        let folder = TempDir::new().unwrap();
        let kubeconfig = folder.path().join("kubeconfig");
        let store = etcd.builder().timeout(PATIENCE).connect().await.unwrap();
        let server = Server::builder().__private_kubernetes_kinds().store(store).build();
        let _serving = server.listen_on_loopback(&kubeconfig).await.unwrap();
        let client = connect(&kubeconfig).await;
        send(&client, "POST /api/v1/namespaces", Some(json!({"metadata": {"name": "default"}}))).await.unwrap();
        scenario::assert_all(share, 1, || client.clone()).await;
    }))
    .await;
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_replica_never_answers_from_a_stale_guess() {
    let etcd = Etcd::start(1);
    let (one, other) = (Replica::start(&etcd.endpoints()).await, Replica::start(&etcd.endpoints()).await);
    let resize = async |replica: &Replica, size: &str| {
        let patch = json!({"spec": {"size": size}});
        send(&replica.client, &format!("PATCH {DATABASES}/db"), Some(patch)).await.unwrap().body
    };
    assert_eq!(one.code(&format!("POST {DATABASES}"), Some(database("db"))).await, 201);

    // By what `one` last saw, the first of these changes nothing and the second is a conflict.
    resize(&other, "2Gi").await;
    assert_eq!(resize(&one, "1Gi").await["metadata"]["generation"], 3);
    let mut newest = resize(&other, "2Gi").await;
    newest["spec"]["size"] = json!("3Gi");
    assert_eq!(one.code(&format!("PUT {DATABASES}/db"), Some(newest)).await, 200);

    assert_eq!(other.code(&format!("DELETE {DATABASES}/db"), None).await, 200);
    assert_eq!(resize(&one, "3Gi").await["code"], 404);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn a_value_that_cannot_be_decoded_is_named_and_left_alone() {
    const KEY: &str = "databases.example.com/default/db";
    let etcd = Etcd::start(1);
    let replica = Replica::start(&etcd.endpoints()).await;
    let (path, value) = (format!("/strategy/{KEY}"), "strategy/2\nfrom a newer server");
    etcd.etcdctl(&["put", &path, value]);

    let mut replacement = database("db");
    replacement["metadata"]["resourceVersion"] = json!("2");
    for (request, body) in [
        (format!("GET {DATABASES}"), None),
        (format!("GET {DATABASES}/db"), None),
        (format!("PUT {DATABASES}/db"), Some(replacement)),
        (format!("PATCH {DATABASES}/db"), Some(database("db"))),
        (format!("DELETE {DATABASES}/db"), None),
        (format!("DELETE {DATABASES}"), None),
    ] {
        let reply = send(&replica.client, &request, body).await.unwrap();
        assert!(reply.code == 500 && reply.body["message"].as_str().unwrap().contains(KEY), "{request}: {reply:?}");
    }
    assert_eq!(replica.code(&format!("POST {DATABASES}"), Some(database("db"))).await, 409);
    assert_eq!(etcd.etcdctl(&["get", "--print-value-only", &path]).trim_end(), value);
}

async fn assert_unavailable_in_time(replica: &Replica) {
    let requests = [
        (format!("GET {DATABASES}"), None),
        (format!("GET {DATABASES}?watch=true"), None),
        (format!("GET {DATABASES}/db"), None),
        (format!("POST {DATABASES}"), Some(database("other"))),
        (format!("PATCH {DATABASES}/db"), Some(json!({"spec": {"size": "2Gi"}}))),
        (format!("DELETE {DATABASES}/db"), None),
    ];
    let codes = join_all(requests.iter().map(|(request, body)| replica.code(request, body.clone())));
    let all = async { tokio::join!(codes, replica.code("GET /readyz", None), replica.code("GET /livez", None)) };
    let (codes, ready, live) = timeout(STATED_TIME, all).await.expect("answers within the stated time");
    let (reads, writes) = codes.split_at(3);
    assert_eq!((reads, live), (&[503; 3][..], 200));
    assert!(writes.iter().all(|code| [500, 503].contains(code)), "{writes:?}");
    assert!(ready >= 500, "/readyz answered {ready}");
}

async fn assert_recovers(replica: &Replica) {
    let ready = async {
        while replica.code("GET /readyz", None).await != 200 {
            sleep(Duration::from_millis(50)).await;
        }
    };
    timeout(PATIENCE, ready).await.expect("readiness");
    assert_eq!(replica.code(&format!("POST {DATABASES}"), Some(database("later"))).await, 201);
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn while_etcd_is_down_requests_fail_in_time_and_readyz_says_so() {
    let mut etcd = Etcd::start(1);
    let replica = Replica::start(&etcd.endpoints()).await;
    assert_eq!(replica.code(&format!("POST {DATABASES}"), Some(database("db"))).await, 201);
    etcd.kill(0);
    assert_unavailable_in_time(&replica).await;
    etcd.revive();
    assert_recovers(&replica).await;
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn while_etcd_has_no_quorum_requests_fail_in_time_and_readyz_says_so() {
    let mut etcd = Etcd::start(3);
    let replica = Replica::start(&etcd.endpoints()).await;
    assert_eq!(replica.code(&format!("POST {DATABASES}"), Some(database("db"))).await, 201);
    etcd.kill(1);
    etcd.kill(2);
    assert_unavailable_in_time(&replica).await;
    etcd.revive();
    assert_recovers(&replica).await;
}

fn described(name: &str, bytes: usize) -> Value {
    let mut database = database(name);
    database["spec"]["description"] = "x".repeat(bytes).into();
    database
}

#[tokio::test]
#[ignore = "needs etcd"]
async fn the_largest_object_that_etcd_takes_can_be_deleted() {
    let etcd = Etcd::start_with(1, "http", vec!["--max-request-bytes=100000".into()]);
    let replica = Replica::start(&etcd.endpoints()).await;
    let (mut taken, mut refused) = (90_000, 100_000);
    while refused - taken > 1 {
        let size = usize::midpoint(taken, refused);
        let mut database = described(&format!("db{size}"), size);
        database["metadata"]["finalizers"] = json!(["example.com/backup"]);
        match replica.code(&format!("POST {DATABASES}"), Some(database)).await {
            201 => taken = size,
            413 => refused = size,
            other => panic!("{other}"),
        }
    }
    let largest = format!("{DATABASES}/db{taken}");
    assert_eq!(replica.code(&format!("DELETE {largest}?propagationPolicy=Foreground"), None).await, 200);
    assert_eq!(replica.code(&format!("PATCH {largest}"), Some(json!({"metadata": {"finalizers": null}}))).await, 200);
    assert_eq!(replica.code(&format!("GET {largest}"), None).await, 404);
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs etcd"]
async fn a_watch_that_resumes_far_back_takes_bounded_memory() {
    use strategy_core::storage::{Encoded, Store};

    const CHANGES: usize = 1000;
    let etcd = Etcd::start(1);
    let store = etcd.builder().timeout(PATIENCE).connect().await.unwrap();
    let (key, mut revision) = ("databases.example.com/default/db", None);
    let large = Encoded::new(described("db", 200_000)).unwrap();
    for _ in 0..CHANGES {
        revision = Some(store.put(key, revision, large.clone()).await.unwrap().revision());
    }

    let fresh = Replica::start(&etcd.endpoints()).await;
    let peak_mib = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", fresh.process.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
    };
    let before = peak_mib();
    let watch = async |from: u64| {
        let request = http::Request::get(format!("{DATABASES}?watch=true&resourceVersion={from}"));
        let events = fresh.client.request_stream(request.body(Vec::new()).unwrap()).await.unwrap();
        timeout(PATIENCE, Box::pin(events).read_line(&mut String::new())).await.unwrap().unwrap();
    };
    // The first watch has the replica read every change, and the second waits for the last of them.
    watch(1).await;
    watch(revision.unwrap() - 1).await;
    let grown = peak_mib() - before;
    println!("the replica's peak grew from {before} MiB by {grown} MiB");
    assert!(grown < 150, "{grown} MiB for changes that come to 380 MiB with their previous values");
}
