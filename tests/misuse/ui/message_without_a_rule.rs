use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    #[strategy(immutable)]
    #[strategy(message = "stays")]
    class: String,
}

fn main() {}
