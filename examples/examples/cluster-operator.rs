//! Runs the `Cluster` operator against the cluster of your kubeconfig.
//!
//! ```sh
//! cargo run --example cluster-operator -- --print-crd | kubectl create -f -
//! cargo run --example cluster-operator
//! ```

use clap::Parser;
use strategy_examples::{cluster::Cluster, cluster_operator, signal};

/// Keeps a StatefulSet for each Cluster and grows its claims, until it is interrupted.
#[derive(Parser)]
struct Arguments {
    /// Print the CRD with its rules, and exit
    #[arg(long)]
    print_crd: bool,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    if Arguments::parse().print_crd {
        print!("{}", serde_saphyr::to_string(&strategy_core::kube::crd::<Cluster>()?)?);
        return Ok(());
    }
    let stop = signal::stop_requested()?;
    tracing_subscriber::fmt().init();
    let client = kube::Client::try_default().await?;
    tokio::select! {
        () = cluster_operator::run(client) => {}
        () = stop => {}
    }
    Ok(())
}
