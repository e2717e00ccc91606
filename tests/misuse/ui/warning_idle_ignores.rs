#![deny(warnings)]
#![allow(dead_code)]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use strategy_core::prelude::*;

#[derive(Strategy)]
struct Root {
    metadata: ObjectMeta,
    #[generation(tracks)]
    size: u8,
    #[generation(ignores)]
    note: String,
}

fn main() {}
