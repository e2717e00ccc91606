//! The `#[derive(Strategy)]` macro. Use it through `strategy-core`.
