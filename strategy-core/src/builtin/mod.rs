//! The rules of Kubernetes' own kinds: a derived strategy for each, and what [`BuiltinKind`] knows of its fields.
//!
//! A strategy needs no server. It fills in no defaults, so compare objects that have theirs.
//!
//! ```
//! use k8s_openapi::api::apps::v1::Deployment;
//! use strategy_core::{builtin::DeploymentStrategy, prelude::*};
//!
//! let mut old = Deployment::default();
//! DeploymentStrategy::prepare_for_create(&mut old, &Context::default());
//!
//! let mut new = old.clone();
//! new.metadata.annotations = Some([("restarted".into(), "now".into())].into());
//! DeploymentStrategy::prepare_for_update(&mut new, &old, &Context::default());
//! assert_eq!(new.metadata.generation, Some(2));
//! ```

#[cfg(feature = "server")]
pub(crate) mod allocation;
#[cfg(feature = "server")]
pub(crate) mod autoscaling;
mod defaults;
mod image;
mod kind;
#[cfg(feature = "server")]
mod openapi;
mod pod_holder;
pub(crate) mod prepare;
mod quantities;
mod schema;
pub(crate) mod service;
mod strategic;
mod strategies;
pub(crate) mod validation;
mod warnings;

pub use self::decode::DecodeError;
#[cfg(feature = "server")]
pub(crate) use self::decode::Empties;
pub use self::kind::BuiltinKind;
pub use self::strategic::StrategicMergeError;
pub use self::strategies::*;
use crate::go_types::{decode, table};
