use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use strategy_core::prelude::*;

#[derive(Strategy)]
struct Root {
    metadata: ObjectMeta,
    #[strategy(part)]
    class: String,
}

fn main() {}
