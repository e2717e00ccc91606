//! The time from nothing to the answer to a first request, on a fake cluster with one CRD, without and with a
//! control plane.

mod big_crd;
#[allow(dead_code)]
#[path = "../../../examples/src/database.rs"]
mod database;

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use kube::Api;
use serde_json::json;
use strategy_core::fake::FakeCluster;

use self::database::Database;

const PROCESSES: usize = 30;
const CHILD: &str = "--child";
const CONTROL_PLANE: &str = "--control-plane";
/// How many times as long a control plane may make the start.
const FACTOR: f64 = 2.0;

async fn start_and_create(control_plane: bool) -> Duration {
    let database = json!({"metadata": {"name": "orders"}, "spec": {"size": "1Gi", "storageClass": "fast"}});
    let database: Database = serde_json::from_value(database).unwrap();
    let start = Instant::now();
    let cluster = FakeCluster::builder().control_plane(control_plane).crd::<Database>().build();
    let created = Api::namespaced(cluster.client(), "default").create(&Default::default(), &database).await.unwrap();
    let elapsed = start.elapsed();
    assert_eq!(created.metadata.generation, Some(1));
    elapsed
}

/// The first cluster of a process also pays for what is set up once, so each round is a new process.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let [is_child, control_plane] =
        [CHILD, CONTROL_PLANE].map(|flag| std::env::args().any(|argument| argument == flag));
    if is_child {
        println!("{}", json!([start_and_create(control_plane).await, start_and_create(control_plane).await]));
        return ExitCode::SUCCESS;
    }
    let round = |flags: &[&str]| {
        let output = Command::new(std::env::current_exe().unwrap()).args(flags).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice::<[Duration; 2]>(&output.stdout).unwrap()
    };
    let rounds: Vec<_> = (0..PROCESSES).map(|_| [round(&[CHILD]), round(&[CHILD, CONTROL_PLANE])]).collect();

    let build = if cfg!(debug_assertions) { "debug" } else { "release" };
    let mut met = big_crd::compare().await;
    for (index, which) in ["first", "second"].into_iter().enumerate() {
        let [(best, median), (_, with_plane)] = [0, 1].map(|side| {
            let mut times: Vec<_> = rounds.iter().map(|round| round[side][index]).collect();
            times.sort();
            (times[0], times[PROCESSES / 2])
        });
        println!("{build} build, {which} cluster of a process: best {best:.2?}, median {median:.2?}");
        let ratio = with_plane.div_duration_f64(median);
        println!("    with a control plane: median {with_plane:.2?}, ratio {ratio:.2} (needs {FACTOR})");
        met &= ratio <= FACTOR;
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
