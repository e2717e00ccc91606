//! The whole step before a write: system metadata, prepare, validate, warn, canonicalize.

mod delete;
mod error;
mod field_errors;
pub(crate) mod metadata;
pub(crate) mod ratchet;
mod rules;
mod write;

#[cfg(all(feature = "server", feature = "builtin"))]
pub(crate) use delete::check_preconditions;
pub use delete::{Deletion, before_delete};
#[cfg(feature = "server")]
pub(crate) use delete::{delete, validate_options};
pub use error::Error;
#[cfg(any(feature = "builtin", feature = "server"))]
pub(crate) use field_errors::FieldErrors;
#[cfg(feature = "server")]
pub(crate) use field_errors::shorten;
pub(crate) use rules::{Rules, Static};
pub use write::{before_create, before_update};
#[cfg(feature = "server")]
pub(crate) use write::{create, update};
