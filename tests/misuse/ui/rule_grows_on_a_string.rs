use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    #[strategy(grows)]
    class: String,
}

fn main() {}
