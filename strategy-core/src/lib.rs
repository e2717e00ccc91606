//! Declare how a Kubernetes resource behaves on create and update.

#![warn(missing_docs)]

extern crate self as strategy_core;

#[cfg(feature = "apply")]
pub mod apply;
#[cfg(feature = "builtin")]
pub mod builtin;
#[cfg(feature = "server")]
mod crd;
#[cfg(feature = "fake")]
pub mod fake;
#[cfg(feature = "kube")]
pub mod kube;
pub mod limits;
#[cfg(feature = "manifest")]
pub mod manifest;
#[cfg(feature = "server")]
mod patch;
#[cfg(feature = "server")]
pub mod registry;
#[cfg(feature = "apply")]
pub mod schema;
#[cfg(feature = "server")]
pub mod server;
#[cfg(feature = "server")]
pub mod storage;
