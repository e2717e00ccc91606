//! The API server on etcd. `run`, beside this file, starts the processes that it measures.

mod compare;
#[allow(dead_code)]
#[path = "../../../examples/src/database.rs"]
mod database;
mod load;
mod scale;

use std::process::ExitCode;

use strategy_core::storage::{Encoded, MemoryStore, Store};

use self::load::Process;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let parts: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let Some(unknown) = parts.iter().find(|part| !["churn", "compare", "scale"].contains(&part.as_str())) {
        eprintln!("there is no part {unknown:?}: choose among churn, compare and scale");
        return ExitCode::from(2);
    }
    let wanted = |name| parts.is_empty() || parts.iter().any(|part| part == name);
    let mut met = true;
    if wanted("churn") {
        met &= churn().await;
    }
    if wanted("compare") {
        met &= compare::run().await;
    }
    if wanted("scale") {
        scale::run().await;
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Whether the memory store stays flat through a million writes to one object, under a watcher that never reads.
async fn churn() -> bool {
    let store = MemoryStore::new();
    let _stalled = store.watch("databases/", 1).await.unwrap();
    let mut revision = None;
    let mut resident_after = async |writes| {
        for _ in 0..writes {
            let object = Encoded::new(load::database("db")).unwrap();
            revision = Some(store.put("databases/db", revision, object).await.unwrap().revision());
        }
        Process("self".into()).resident_mib()
    };
    let (early, late) = (resident_after(100_000).await, resident_after(900_000).await);
    println!("memory store: {early:.1} MiB after 100,000 writes, {late:.1} MiB after 1,000,000 (needs under 10% more)");
    late < early * 1.1
}
