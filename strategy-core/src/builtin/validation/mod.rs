//! The checks of the built-in kinds, with Kubernetes' reasons and field paths.
//!
//! A field that would be defaulted may be absent, since a strategy also runs without a server.

pub(super) mod access;
pub(super) mod autoscaler;
pub(super) mod conditions;
pub(super) mod config;
mod container;
pub(super) mod cron_job;
mod downward;
pub(super) mod endpoints;
pub(super) mod event;
mod forms;
pub(super) mod job;
pub(super) mod job_status;
mod mount;
pub(super) mod namespace;
pub(super) mod networking;
pub(super) mod persistent_volume;
mod placement;
pub(super) mod pod;
pub(super) mod pod_update;
pub(super) mod quota;
mod report;
mod resources;
pub(super) mod scheduling;
mod security;
mod selector;
pub(super) mod service;
pub(super) mod storage;
pub(super) mod storage_class;
mod volume;
pub(super) mod webhook;
pub(super) mod workload;

use k8s_openapi::Metadata;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

pub(super) use self::forms::legacy_ip;
use self::report::report_in;
pub(super) use self::report::{At, list, report, text};
use crate::lifecycle::metadata::{finalizers, is_qualified_finalizer};
use crate::{Context, FieldError};

/// For a kind with no checks of its own.
pub(super) fn metadata(object: &impl Metadata<Ty = ObjectMeta>, cx: &Context) -> Vec<FieldError> {
    check(object.metadata(), cx, |_| {})
}

/// Runs the checks of a kind after the one that most built-in kinds add to `metadata`.
fn check(meta: &ObjectMeta, cx: &Context, checks: impl FnOnce(At<'_>)) -> Vec<FieldError> {
    report_in(cx, |root| {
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
