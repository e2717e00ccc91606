//! Semantic comparison.

pub(crate) mod quantity;
