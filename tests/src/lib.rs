//! Support that the test binaries share.

#[cfg(doctest)]
mod manual;
pub mod reference;
pub mod scenario;
