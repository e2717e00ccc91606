//! The checks of the built-in kinds, with Kubernetes' reasons and field paths.
//!
//! A field that would be defaulted may be absent, since a strategy also runs without a server.

pub(super) mod access;
pub(super) mod batch;
pub(super) mod config;
mod container;
mod downward;
pub(super) mod endpoints;
pub(super) mod event;
pub(super) mod namespace;
pub(super) mod networking;
mod placement;
pub(super) mod pod;
mod report;
pub(super) mod scaling;
mod selector;
pub(super) mod service;
pub(super) mod storage;
mod volume;
pub(super) mod webhook;
pub(crate) mod workload;

use k8s_openapi::Metadata;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

pub(super) use self::report::{At, legacy_ip, list, report, text};
use crate::lifecycle::metadata::{finalizers, is_qualified_finalizer};
use crate::{Context, FieldError};

/// For a kind with no checks of its own.
pub(super) fn metadata(object: &impl Metadata<Ty = ObjectMeta>, _: &Context) -> Vec<FieldError> {
    check(object.metadata(), |_| {})
}

/// Runs the checks of a kind after the one that most built-in kinds add to `metadata`.
fn check(meta: &ObjectMeta, checks: impl FnOnce(At<'_>)) -> Vec<FieldError> {
    report(|root| {
        qualified_finalizers(root, meta);
        checks(root);
    })
}

fn qualified_finalizers(root: At<'_>, meta: &ObjectMeta) {
    for (at, name) in root.items("metadata.finalizers", finalizers(meta)) {
        at.ensure(
            is_qualified_finalizer(name),
            name,
            "name is neither a standard finalizer name nor is it fully qualified",
        );
    }
}

/// Reads a field that is optional in some versions of k8s-openapi and required in others.
pub(super) fn present<'a, T>(field: impl Into<Option<&'a T>>) -> Option<&'a T> {
    field.into()
}
