//! Declare how a Kubernetes resource behaves on create and update.

#![warn(missing_docs)]

extern crate self as strategy_core;

#[cfg(feature = "apply")]
pub mod apply;
#[cfg(feature = "builtin")]
pub mod builtin;
#[cfg(any(feature = "kube", feature = "server"))]
mod cel_name;
#[cfg(feature = "server")]
mod crd;
#[doc(hidden)]
pub mod derived;
mod equality;
#[cfg(feature = "fake")]
pub mod fake;
#[cfg(feature = "kube")]
pub mod kube;
mod lifecycle;
pub mod limits;
#[cfg(feature = "manifest")]
pub mod manifest;
#[cfg(feature = "server")]
mod patch;
mod path;
#[cfg(feature = "server")]
pub mod registry;
#[cfg(feature = "apply")]
pub mod schema;
#[cfg(feature = "server")]
pub mod server;
#[cfg(feature = "server")]
pub mod storage;
mod strategy;

pub use derived::Tracked;
pub use equality::Change;
pub use lifecycle::{Deletion, Error, before_create, before_delete, before_update};
pub use path::FieldPath;
pub use strategy::{
    Context, Dropped, FieldError, FieldErrorKind, Gate, GateError, PrepareForCreate, PrepareForUpdate, StatusOf,
    StatusRules, Strategy, Target,
};

pub use strategy_derive::Strategy;

/// All that a declaration and its hooks need.
pub mod prelude {
    pub use crate::{
        Context, Dropped, FieldError, FieldPath, Gate, PrepareForCreate, PrepareForUpdate, StatusOf, Strategy, Target,
        Tracked,
    };
}
