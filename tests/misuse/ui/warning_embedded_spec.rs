#![deny(warnings)]
#![allow(dead_code)]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use strategy_core::prelude::*;

#[derive(kube::CustomResource, Strategy, serde::Serialize, serde::Deserialize, Clone, Debug, schemars::JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Database")]
struct DatabaseSpec {
    #[strategy(immutable)]
    class: String,
}

#[derive(Strategy)]
struct Root {
    metadata: ObjectMeta,
    template: DatabaseSpec,
}

fn main() {}
