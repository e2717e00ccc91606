//! Where a Pod stands, and the changes to that which several controllers make.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use serde_json::Value;

use crate::condition::set_condition;
use crate::fake::workloads::object::{Object, condition, has_ended, later, time};
use crate::fake::workloads::pass::{Pass, Synced};
use crate::json::{has_condition, items};

pub(in crate::fake::workloads) fn is_active(pod: &Object) -> bool {
    !pod.is_deleted() && !has_ended(pod)
}

pub(in crate::fake::workloads) fn is_ready(pod: &Value) -> bool {
    has_condition(pod, "Ready")
}

/// Whether it has been ready for the owner's `minReadySeconds`.
pub(in crate::fake::workloads) fn is_available(pass: &Pass<'_>, pod: &Value, owner: &Object) -> bool {
    let seconds = owner.spec("minReadySeconds");
    let since = || time(&condition(&pod["status"], "Ready")["lastTransitionTime"]);
    is_ready(pod) && (seconds == 0 || since().is_some_and(|since| pass.has_come(later(since, seconds))))
}

pub(in crate::fake::workloads) fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["status"]["initContainerStatuses"]).iter().chain(items(&pod["status"]["containerStatuses"]))
}

pub(super) async fn set_one_condition(pass: &Pass<'_>, pod: &Object, mut condition: Value) -> Synced {
    let mut status = pod["status"].clone();
    condition["observedGeneration"] = pod["metadata"]["generation"].clone();
    set_condition(&mut status, condition, &["lastTransitionTime"], pass.now);
    pass.set_status(pod, status).await
}

/// Ends the grace period. Only finalizers hold the Pod then.
pub(super) async fn remove(pass: &Pass<'_>, pod: &Object) -> Synced {
    if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
        return Ok(());
    }
    pass.delete_with(pod, DeleteOptions { grace_period_seconds: Some(0), ..Default::default() }).await
}
