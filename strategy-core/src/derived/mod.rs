//! What `#[derive(Strategy)]` calls. Apart from [`Tracked`] it is no part of the API, and may change in any
//! release: the macro's version is pinned to this crate's.
//!
//! Each derived type is a [`Model`]: one function shows a [`Visitor`] its fields and tags, each with the [`Route`] that
//! leads to it. The visitors are in `visit`. The macro cannot see types, so it asks [`Type`] what each can do.

mod ability;
mod collection;
mod holder;
mod idle;
mod model;
mod names;
mod probe;
mod recording;
mod resolve;
mod root;
mod route;
mod status;
mod summary;
mod tracked;
mod visit;

pub use std::mem::take;

pub use ability::{Abilities, Type};
pub use holder::{Holder, itself, no_part};
pub use idle::{Idle, TaggedType};
pub use inventory;
pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
pub use model::{Field, Model, Representation, Role, ShowGate, ShowRule, Tracking, Variant, Visitor};
pub use recording::Name;
pub use root::{HasMetadata, Metadata, TwinFallback};
pub use route::{Path, PathFallback, Route, read_only};
pub use serde;
pub use status::Status;
pub use summary::{Depth, Held, HeldFallback, Link, Summarize, Summary, summary_of};
#[cfg(all(feature = "kube", feature = "server"))]
pub(crate) use tracked::lists_paired_by_position;
pub use tracked::{
    Cache, Declared, Tracked, TrackedByDefault, changes, check_rules, check_transitions, next_generation,
    same_but_for_metadata,
};
pub use visit::drop_gated;
#[cfg(feature = "kube")]
pub(crate) use {
    idle::{IdleTag, warn},
    tracked::{Wire, tracked_tape},
    visit::{Declarations, GatedField, Purpose, unlinked_part},
};

pub use crate::rules::tags;

/// Under a name that the user's crate cannot shadow.
#[inline]
pub const fn some<T>(value: T) -> Option<T> {
    Some(value)
}

/// The result of a `validate_name` hook.
pub type NameCheck = Result<(), String>;
/// Under a name that the user's crate cannot shadow.
pub type List<T> = Vec<T>;
/// Under a name that the user's crate cannot shadow.
pub type Text = String;
