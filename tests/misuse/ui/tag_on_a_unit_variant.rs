use strategy_core::prelude::*;

#[derive(Strategy)]
enum Size {
    #[strategy(immutable)]
    Small,
}

fn main() {}
