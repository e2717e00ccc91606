use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
#[strategy(validate = check)]
#[generation(exact)]
struct Disk {
    class: String,
}

fn main() {}
