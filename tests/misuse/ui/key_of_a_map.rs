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
    #[strategy(key(class))]
    disks: std::collections::BTreeMap<String, Disk>,
}

fn main() {}
