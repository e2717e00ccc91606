//! Support that the test binaries share.

pub mod reference;
pub mod scenario;
