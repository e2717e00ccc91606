use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    size: u8,
}

#[derive(Strategy)]
struct Root {
    metadata: ObjectMeta,
    #[generation(tracks(size))]
    disks: Vec<Disk>,
}

fn main() {}
