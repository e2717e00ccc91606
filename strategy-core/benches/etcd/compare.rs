//! Updates of the same object through each server, and on bare etcd, in interleaved rounds.

use std::time::Duration;

use futures::future::join_all;
use kube::CustomResourceExt;

use crate::database::Database;
use crate::load::{ApiServer, GROUP, Process, Swapper, WRITERS, Writer, round, setting};

const ROUNDS: usize = 8;
const ROUND: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Tally {
    best_rate: f64,
    updates: u32,
    processor_time: Duration,
}

impl Tally {
    async fn add_round(&mut self, writers: &mut [impl Writer], process: &Process) {
        let before = process.processor_time();
        let (updates, rate) = round(writers, ROUND).await;
        self.processor_time += process.processor_time() - before;
        self.updates += updates;
        self.best_rate = self.best_rate.max(rate);
    }

    fn micros_per_update(&self) -> f64 {
        self.processor_time.as_secs_f64() * 1e6 / f64::from(self.updates)
    }
}

/// Whether the aims are met.
pub async fn run() -> bool {
    let (ours, theirs) = (ApiServer::connect("BENCH_OURS").await, ApiServer::connect("BENCH_THEIRS").await);
    let crd = serde_json::to_string(&Database::crd()).unwrap();
    theirs.send("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd).await.unwrap();
    while theirs.send("GET", &format!("{GROUP}/databases"), String::new()).await.is_err() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let names: Vec<_> = (0..WRITERS).map(|index| format!("db-{index}")).collect();
    let mut our_writers = join_all(names.iter().map(|name| ours.create("default", name))).await;
    let mut their_writers = join_all(names.iter().map(|name| theirs.create("default", name))).await;

    let mut etcd = etcd_client::Client::connect([setting("BENCH_ETCD")], None).await.unwrap().kv_client();
    let stored = etcd.get("/strategy/databases.example.com/default/db-0", None).await.unwrap();
    let value = stored.kvs()[0].value();
    let swapper = |name| Swapper { etcd: etcd.clone(), key: format!("/bare/{name}"), value: value.into(), revision: 0 };
    let mut bare_writers: Vec<_> = names.iter().map(swapper).collect();

    let [mut our, mut their, mut bare] = <[Tally; 3]>::default();
    for _ in 0..ROUNDS {
        our.add_round(&mut our_writers, &ours.process).await;
        their.add_round(&mut their_writers, &theirs.process).await;
        bare.add_round(&mut bare_writers, &Process(setting("BENCH_ETCD_PID"))).await;
    }
    let (our_memory, their_memory) = (ours.process.resident_mib(), theirs.process.resident_mib());

    println!("{WRITERS} writers, {} bytes stored; best of {ROUNDS} rounds", value.len());
    println!("{:<16}{:>12}{:>24}{:>16}", "", "updates/s", "own CPU per update, µs", "resident MiB");
    for (name, tally, memory) in [("ours", &our, our_memory), ("kube-apiserver", &their, their_memory)] {
        println!("{name:<16}{:>12.0}{:>24.0}{memory:>16.1}", tally.best_rate, tally.micros_per_update());
    }
    println!("{:<16}{:>12.0}{:>24.0}", "bare etcd", bare.best_rate, bare.micros_per_update());
    let (speed, leanness) = (our.best_rate / their.best_rate, their_memory / our_memory);
    println!("updates: {speed:.1} times kube-apiserver's (needs 3)");
    println!("memory: 1/{leanness:.1} of kube-apiserver's (needs 1/5)");
    println!("share of bare etcd's rate: {:.0}% (aims at 90%)", 100.0 * our.best_rate / bare.best_rate);
    speed >= 3.0 && leanness >= 5.0
}
