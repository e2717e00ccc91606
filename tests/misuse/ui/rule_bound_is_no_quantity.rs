use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    #[strategy(min = "1GB")]
    size: Quantity,
}

fn main() {}
