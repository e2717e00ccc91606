//! Prints the CRD of `Database`, with the CEL rule that keeps `storageClass` immutable.
//!
//! ```sh
//! cargo run --example crd | kubectl create -f -
//! ```

use strategy_examples::database::Database;

fn main() -> anyhow::Result<()> {
    print!("{}", serde_saphyr::to_string(&strategy_core::kube::crd::<Database>()?)?);
    Ok(())
}
