//! Namespaces.

use k8s_openapi::api::core::v1::Namespace;

use super::report;
use crate::{Context, FieldError};

/// The phase follows the deletion.
pub fn status(new: &Namespace, _: &Namespace, _: &Context) -> Vec<FieldError> {
    let phase = new.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Active");
    let (expected, detail) = match new.metadata.deletion_timestamp {
        None => ("Active", "may only be 'Active' if `deletionTimestamp` is empty"),
        Some(_) => ("Terminating", "may only be 'Terminating' if `deletionTimestamp` is not empty"),
    };
    report(|root| root.field("status.Phase").ensure(phase == expected, phase, detail))
}
