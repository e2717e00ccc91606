//! The client that drives every side, and what Linux says about a process.

use std::fs;
use std::time::{Duration, Instant};

use etcd_client::{Compare, CompareOp, KvClient, Txn, TxnOp};
use futures::future::join_all;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::{Value, json};

/// Each has an object to itself, and one request in flight.
pub const WRITERS: usize = 16;

pub const GROUP: &str = "/apis/example.com/v1";

/// `/proc` counts processor time in hundredths of a second.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: start this through benches/etcd/run"))
}

/// A process id, or `self`.
pub struct Process(pub String);

impl Process {
    pub fn resident_mib(&self) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
        kib.unwrap().parse::<f64>().unwrap() / 1024.0
    }

    pub fn processor_time(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).unwrap();
        let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        CLOCK_TICK * user_and_system.map(|ticks| ticks.parse::<u32>().unwrap()).sum()
    }
}

pub struct ApiServer {
    pub client: Client,
    pub process: Process,
}

impl ApiServer {
    pub async fn connect(name: &str) -> Self {
        let file = Kubeconfig::read_from(setting(name)).unwrap();
        let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap();
        config.proxy_url = None;
        Self { client: config.try_into().unwrap(), process: Process(setting(&format!("{name}_PID"))) }
    }

    pub async fn send(&self, method: &str, path: &str, body: String) -> kube::Result<String> {
        let request = http::Request::builder().method(method).uri(path).header("content-type", "application/json");
        self.client.request_text(request.body(body.into_bytes()).unwrap()).await
    }

    pub async fn create(&self, namespace: &str, name: &str) -> Replacer<'_> {
        let collection = format!("{GROUP}/namespaces/{namespace}/databases");
        let body = self.send("POST", &collection, database(name).to_string()).await.unwrap();
        Replacer { server: self, path: format!("{collection}/{name}"), body }
    }
}

pub fn database(name: &str) -> Value {
    json!({
        "apiVersion": "example.com/v1",
        "kind": "Database",
        "metadata": {"name": name, "labels": {"app": "orders", "tier": "storage"}},
        "spec": {"size": "1Gi", "storageClass": "fast", "description": "The orders of the last ten years"},
    })
}

pub trait Writer {
    async fn update(&mut self);
}

/// Sends back the last answer with a new size, as `Api::replace` would, but spends no time on JSON.
pub struct Replacer<'a> {
    server: &'a ApiServer,
    path: String,
    body: String,
}

impl Writer for Replacer<'_> {
    async fn update(&mut self) {
        let (from, to) = if self.body.contains("\"1Gi\"") { ("\"1Gi\"", "\"2Gi\"") } else { ("\"2Gi\"", "\"1Gi\"") };
        self.body = self.server.send("PUT", &self.path, self.body.replace(from, to)).await.unwrap();
        assert!(self.body.contains(to), "the update was not made: {}", self.body);
    }
}

/// Makes the transaction that an update needs, straight on etcd.
pub struct Swapper {
    pub etcd: KvClient,
    pub key: String,
    pub value: Vec<u8>,
    pub revision: i64,
}

impl Writer for Swapper {
    async fn update(&mut self) {
        let transaction = Txn::new()
            .when([Compare::mod_revision(&*self.key, CompareOp::Equal, self.revision)])
            .and_then([TxnOp::put(&*self.key, self.value.clone(), None)])
            .or_else([TxnOp::get(&*self.key, None)]);
        let response = self.etcd.txn(transaction).await.unwrap();
        assert!(response.succeeded());
        self.revision = response.header().unwrap().revision();
    }
}

/// Lets the writers run for about `length`. Returns how many updates they made, and how many a second.
pub async fn round(writers: &mut [impl Writer], length: Duration) -> (u32, f64) {
    let start = Instant::now();
    let counts = writers.iter_mut().map(async |writer| {
        let mut count = 0;
        while start.elapsed() < length {
            writer.update().await;
            count += 1;
        }
        count
    });
    let updates: u32 = join_all(counts).await.into_iter().sum();
    (updates, f64::from(updates) / start.elapsed().as_secs_f64())
}
