//! Serves a fake cluster on a loopback port, for kubectl and for programs in any language.
//!
//! ```sh
//! cargo run --release --example fake-cluster -- --kubeconfig fake.json
//! kubectl --kubeconfig fake.json get namespaces
//! ```

use std::path::PathBuf;

use clap::Parser;
use strategy_core::fake::FakeCluster;
use strategy_examples::signal;

/// Serves a fake Kubernetes cluster on a free loopback port until it is interrupted. Nothing is kept.
#[derive(Parser)]
struct Arguments {
    /// Where to write the kubeconfig, once the cluster is ready
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// Have a new server's objects, RBAC and default admission plugins, and call registered webhooks on loopback
    #[arg(long)]
    control_plane: bool,
    /// Run the plugin OwnerReferencesPermissionEnforcement, as OpenShift does. It implies --control-plane
    #[arg(long)]
    enforce_owner_references: bool,
    /// Run workloads: Pods are made, placed and become Ready, and claims are bound. Implies --control-plane
    #[arg(long, conflicts_with = "no_controllers")]
    workloads: bool,
    /// Collect no garbage and empty no namespace, as an API server alone
    #[arg(long)]
    no_controllers: bool,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let stop = signal::stop_requested()?;
    let builder = FakeCluster::builder().control_plane(arguments.control_plane).workloads(arguments.workloads);
    let builder = builder.enforce_owner_references(arguments.enforce_owner_references);
    let cluster = builder.controllers(!arguments.no_controllers).try_build()?;
    let serving = cluster.serve(&arguments.kubeconfig).await?;
    println!("ready at https://{}; the kubeconfig is {}", serving.address(), arguments.kubeconfig.display());
    stop.await;
    serving.stop().await;
    Ok(())
}
