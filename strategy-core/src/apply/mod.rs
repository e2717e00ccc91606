//! Field ownership and server-side apply, as Kubernetes does them, with no server and no I/O.
//!
//! A [`FieldManager`] updates or applies to a [`ManagedObject`] object, previews an apply, or extracts its own configuration.
//!
//! ```
//! use serde_json::json;
//! use strategy_core::{apply::FieldManager, schema::Schema};
//!
//! let schema = Schema::deduced();
//! let widget = |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec});
//! let alice = FieldManager::new("alice", &schema, "example.com/v1");
//! let bob = FieldManager::new("bob", &schema, "example.com/v1");
//!
//! let live = alice.apply(None, widget(json!({"color": "red", "size": 1})))?;
//!
//! let refused = bob.apply(Some(&live), widget(json!({"size": 2}))).unwrap_err();
//! assert_eq!(refused.to_string(), r#"Apply failed with 1 conflict: conflict with "alice": .spec.size"#);
//!
//! let live = bob.force(true).apply(Some(&live), widget(json!({"size": 2})))?;
//! assert_eq!(live.object["spec"], json!({"color": "red", "size": 2}));
//! # Ok::<(), strategy_core::apply::Error>(())
//! ```

// Paths and sets of them.
mod field_set;
mod fields_v1;
mod json;
mod lookup;
mod path;

// Walks over a value and its schema.
mod check;
mod cut;
mod diff;
mod fields;
mod items;
mod merge;
mod prune;

// Entries, and what a write does to them.
mod error;
mod inspect;
mod last_applied;
mod ledger;
mod managed;
mod manager;
mod object;
#[cfg(feature = "server")]
mod scale;
mod versions;
mod write;

pub use error::{Conflict, Conflicts, Error, Problem};
pub use field_set::FieldSet;
pub use inspect::Preview;
pub use managed::{Entry, ManagedFields, Operation};
pub use manager::FieldManager;
pub use object::ManagedObject;
pub use path::Path;
pub use versions::Converter;
pub(crate) use write::Live;
