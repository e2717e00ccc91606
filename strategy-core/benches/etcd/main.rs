//! The API server on etcd. `run`, beside this file, starts the processes that it measures.

mod churn;
mod compare;
#[allow(dead_code)]
#[path = "../../../examples/src/database.rs"]
mod database;
mod load;
mod scale;

use std::process::ExitCode;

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
        met &= churn::run().await;
    }
    if wanted("compare") {
        met &= compare::run().await;
    }
    if wanted("scale") {
        scale::run().await;
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
