//! Admission: one chain of plugins that may change or refuse a write.

mod hook;
#[cfg(feature = "fake")]
mod request;

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{BoxFuture, ok};
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use serde_json::Value;

pub use self::hook::{Hook, Review};
use super::{ApiError, Caller, Registry, RequestTarget, WriteOptions, WriteVerb, json};
use crate::apply::ManagedFields;
use crate::storage::lock;

/// What a write does to the object, whichever verb asked for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// The object does not exist yet.
    Create,
    /// An existing object is replaced or patched.
    Update,
    /// The object is to be deleted.
    Delete,
}

pub(crate) type Admitted<'a, T> = BoxFuture<'a, Result<T, ApiError>>;

/// A link of the chain. It is free to wait, since no lock is held, and is asked again if the write loses a race.
///
/// Objects come without `managedFields`, and whole also for `/scale`. The object of a deletion is null, and that of an
/// eviction is its `Eviction`.
pub(crate) trait Plugin: Send + Sync {
    fn handles(&self, request: &Attributes<'_>) -> bool;

    /// Runs before the kind's rules. Returns whether it changed the object.
    fn mutate<'a>(&'a self, _request: &'a Attributes<'a>, _object: &'a mut Value) -> Admitted<'a, bool> {
        ok(false).boxed()
    }

    /// Runs on the object as it would be stored.
    fn validate<'a>(&'a self, _request: &'a Attributes<'a>, _object: &'a Value) -> Admitted<'a, ()> {
        ok(()).boxed()
    }
}

/// What a plugin knows besides the object.
#[cfg_attr(not(feature = "fake"), allow(dead_code))]
pub(crate) struct Attributes<'a> {
    pub registry: &'a Registry,
    pub target: &'a RequestTarget,
    /// The object's name, which the target of a POST lacks. Empty until it is generated.
    pub name: &'a str,
    pub verb: WriteVerb,
    pub operation: Operation,
    pub old: Option<&'a Value>,
    pub caller: &'a Caller,
    pub dry_run: bool,
    /// Who owns the fields of the object, and of the old one.
    pub(super) managed: Option<&'a ManagedFields>,
    pub(super) old_managed: Option<&'a ManagedFields>,
    pub(super) options: Options<'a>,
    pub(super) warnings: Mutex<Vec<String>>,
}

/// What the client has asked for besides the write.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "fake"), allow(dead_code))]
pub(super) enum Options<'a> {
    None,
    Write(&'a WriteOptions),
    Delete(&'a meta::DeleteOptions),
    DeleteCollection(&'a meta::DeleteOptions),
}

impl Attributes<'_> {
    pub fn warn(&self, text: impl Into<String>) {
        lock(&self.warnings).push(text.into());
    }

    pub(super) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    /// Whether a subresource is posted to, so that the object is not of the target's kind.
    pub fn is_action(&self) -> bool {
        self.verb == WriteVerb::Create && self.target.subresource.is_some()
    }

    /// Returns whether any of `plugins` changed the object.
    pub async fn mutate(&self, plugins: &[Arc<dyn Plugin>], object: &mut Value) -> Result<bool, ApiError> {
        let mut changed = false;
        for plugin in plugins {
            if plugin.handles(self) && plugin.mutate(self, object).await? {
                self.fill_defaults(object)?;
                changed = true;
            }
        }
        Ok(changed)
    }

    pub(super) async fn validate(&self, plugins: &[Arc<dyn Plugin>], object: &Value) -> Result<(), ApiError> {
        for plugin in plugins {
            if plugin.handles(self) {
                plugin.validate(self, object).await?;
            }
        }
        Ok(())
    }

    /// Follows a change. As in Kubernetes, a custom resource is pruned only when it is stored.
    fn fill_defaults(&self, object: &mut Value) -> Result<(), ApiError> {
        json::remove_meta(object, "managedFields");
        if self.is_action() {
            return Ok(());
        }
        self.target.resource.rules.decode_merged(object).map_err(ApiError::internal)
    }
}
