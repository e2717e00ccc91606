use strategy_core::prelude::*;

#[derive(kube::CustomResource, serde::Serialize, serde::Deserialize, Clone, Debug, schemars::JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Database")]
struct DatabaseSpec {
    class: String,
}

fn main() {
    let _ = strategy_core::before_create::<Database>(&mut Database::new("a", DatabaseSpec { class: String::new() }), &Context::default());
}
