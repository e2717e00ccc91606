use strategy_core::prelude::*;

#[derive(kube::CustomResource, Strategy, serde::Serialize, serde::Deserialize, Clone, Debug, schemars::JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Database")]
struct DatabaseSpec {
    class: String,
}

// The bound of `kube::crd`, whose feature would double the time of these tests.
fn crd<S: Tracked<Object: kube::CustomResourceExt>>() {}

fn main() {
    crd::<DatabaseSpec>();
}
