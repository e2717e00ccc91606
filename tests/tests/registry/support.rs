//! What the tests here share.

use strategy_core::fake::{FakeCluster, FakeClusterBuilder};

/// An API server alone, as the reference server is.
pub fn bare() -> FakeClusterBuilder {
    FakeCluster::builder().controllers(false)
}
