//! What `#[derive(Strategy)]` calls. Apart from [`Tracked`] it is no part of the API, and may change in any
//! release: the macro's version is pinned to this crate's.
//!
//! The macro cannot see types, so it writes the same chain of steps for every path, and method resolution picks the
//! step that fits: an inherent method where the type is an `Option`, a `Box`, `PartialEq` or `Serialize`, and else the
//! method of the same name in a fallback trait.

mod collection;
mod cursor;
mod declared;
mod gates;
mod outdated;
mod pair;
mod part;
mod probe;
mod resolve;
mod root;
mod sight;
mod spot;

pub use std::sync::OnceLock;

pub use collection::{each, key};
pub use cursor::{Cursor, CursorFallback, Name};
pub use declared::{Declared, Tracked, changes, immutable_errors, next_generation};
#[cfg(feature = "kube")]
pub(crate) use declared::{immutable_paths, tracked_tape};
pub use gates::{GateRule, drop_gated};
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
pub use outdated::{Original, OriginalFallback, same_but_for_metadata};
pub use pair::{Pair, PairFallback};
pub use part::{Part, Paths};
pub use root::{Metadata, TwinFallback, carry_status, clear_status};
pub use serde;
pub use sight::{Sight, SightFallback};
pub use spot::{Spot, SpotFallback};

pub use crate::equality::Selection;

/// The result of a `validate_name` hook.
pub type NameCheck = Result<(), String>;
/// Under a name that the user's crate cannot shadow.
pub type List<T> = Vec<T>;
/// Under a name that the user's crate cannot shadow.
pub type Text = String;
