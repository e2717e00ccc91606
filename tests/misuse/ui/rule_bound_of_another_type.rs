use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    #[strategy(min = "1")]
    count: u8,
    #[strategy(max = count)]
    size: Quantity,
}

fn main() {}
