use strategy_core::prelude::*;

#[derive(Strategy, serde::Serialize)]
struct Disk {
    #[strategy(max = most_copie)]
    copies: u8,
    #[strategy(requires(buckt))]
    most_copies: u8,
    bucket: Option<String>,
}

fn main() {}
