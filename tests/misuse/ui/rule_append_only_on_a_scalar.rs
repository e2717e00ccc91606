use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    #[strategy(append_only)]
    class: String,
}

fn main() {}
