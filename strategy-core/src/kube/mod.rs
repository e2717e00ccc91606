//! What a strategy can do on a real cluster.
//!
//! A real API server runs no Rust for a custom resource, and raises its generation on any change outside metadata and
//! status. The same declaration serves there in other ways:
//!
//! | To | Use |
//! | --- | --- |
//! | Reconcile only when a tracked field changes | [`TrackedController`], or its parts [`predicate`], [`filter_events`] |
//! | Restart pods when one does | [`fingerprint`] |
//! | Tell whether status is up to date | [`Freshness`], [`condition`], [`set_condition`], [`is_condition_true`] |
//! | Make the API server enforce the rules and gates | [`crd`], [`crd_with`], [`CrdBuilder`] |
//! | Run gates and hooks during admission | [`Webhooks`], or one [`Webhook`] |
//! | Serve a kind in several versions | [`Versions`] |

mod controller;
mod events;
mod fingerprint;
pub(crate) mod rules;
mod status;
#[cfg(feature = "server")]
mod version_type;
mod versions;
mod webhook;

pub use controller::{ControllerError, Handled, Observed, TrackedController};
pub use events::{filter_events, predicate};
pub use fingerprint::{Fingerprint, fingerprint};
pub use rules::{Caveat, CaveatKind, CrdBuilder, CrdError, add_immutability_rules, crd, crd_with};
pub use status::{Freshness, condition, is_condition_true, set_condition};
#[cfg(feature = "server")]
pub(crate) use version_type::{Unreadable, VersionType};
pub use versions::{ConversionError, Versioned, Versions};
pub use webhook::{Listening, Webhook, WebhookAddress, Webhooks};
