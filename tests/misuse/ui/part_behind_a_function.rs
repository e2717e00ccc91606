use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    #[strategy(immutable)]
    class: String,
}

#[derive(Strategy)]
struct Root {
    metadata: ObjectMeta,
    #[serde(serialize_with = "serde::Serialize::serialize")]
    disk: Disk,
}

fn main() {}
