//! Only built, never run.

use kube::{Api, CustomResource};
use serde::{Deserialize, Serialize};

#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[cfg_attr(feature = "derive", derive(strategy_core::Strategy))]
#[kube(group = "bench.example.com", version = "v1", kind = "Widget", namespaced)]
struct WidgetSpec {
    #[cfg_attr(feature = "derive", generation(tracks))]
    replicas: i32,
}

#[tokio::main]
async fn main() -> kube::Result<()> {
    #[cfg(feature = "fake")]
    let client = strategy_core::fake::FakeCluster::builder().crd::<Widget>().build().client();
    #[cfg(not(feature = "fake"))]
    let client = kube::Client::try_default().await?;
    Api::<Widget>::default_namespaced(client).list(&Default::default()).await.map(drop)
}
