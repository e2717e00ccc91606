use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
#[strategy(one_of(a, b[..]))]
struct Disk {
    a: Option<u8>,
    b: Vec<Option<u8>>,
}

fn main() {}
