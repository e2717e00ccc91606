//! A Pod's way: to a Node, through its kubelet, and out when the Node fails it.

mod container;
mod kubelet;
pub(super) mod logs;
mod needs;
mod scheduler;

use std::collections::HashMap;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use serde_json::{Value, json};

use super::object::{Object, condition, controller_of, later, time};
use super::pass::{Pass, Synced};
use super::selector::toleration;
use super::storage::claim_name;
use super::{KUBELET, Kind, SCHEDULER, job};
use crate::condition::set_condition;
use crate::json::{has_condition, items, text};
use crate::limits::SIMULATED_PODS;
use crate::registry::{ApiError, Target};

/// How long a Pod outlives its Node, which may only be slow to register.
const NODE_GRACE: Duration = Duration::from_secs(40);

/// An owner that names a tainted Node replaces each evicted Pod with another there. Without a rest, time would stand still.
const EVICTION_PACE: Duration = Duration::from_secs(1);

pub(super) fn has_ended(pod: &Value) -> bool {
    matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}

pub(super) fn is_active(pod: &Object) -> bool {
    !pod.is_deleted() && !has_ended(pod)
}

pub(super) fn is_ready(pod: &Value) -> bool {
    has_condition(pod, "Ready")
}

/// Whether it has been ready for the owner's `minReadySeconds`.
pub(super) fn is_available(pass: &Pass<'_>, pod: &Value, owner: &Object) -> bool {
    let seconds = owner.spec("minReadySeconds");
    let since = || time(&condition(&pod["status"], "Ready")["lastTransitionTime"]);
    is_ready(pod) && (seconds == 0 || since().is_some_and(|since| pass.has_come(later(since, seconds))))
}

pub(super) fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["status"]["initContainerStatuses"]).iter().chain(items(&pod["status"]["containerStatuses"]))
}

pub(super) async fn sync(pass: &Pass<'_>, pod: &Object) -> Synced {
    if job::release_if_abandoned(pass, pod).await? {
        return Ok(());
    }
    create_own_claims(pass, pod).await?;
    let Some(node) = pod["spec"]["nodeName"].as_str() else {
        return if pod.is_deleted() {
            fail(pass, pod).await
        } else {
            scheduler::place(&pass.acting_as(SCHEDULER), pod).await
        };
    };
    match pass.get(Kind::Node, "", node) {
        None if pass.has_lasted(pod, "has no node", NODE_GRACE) => {
            fail(pass, pod).await?;
            remove(pass, pod).await
        }
        None => Ok(()),
        Some(node) if is_active(pod) && must_leave(pass, pod, &node) => {
            if pod["status"]["startTime"].is_null() && !pass.has_lasted(pod, "is unwelcome", EVICTION_PACE) {
                return Ok(());
            }
            let evicted = json!({
                "type": "DisruptionTarget", "status": "True", "reason": "DeletionByTaintManager",
                "message": "Taint manager: deleting due to NoExecute taint",
            });
            set_one_condition(pass, pod, evicted).await?;
            pass.delete(pod).await
        }
        Some(node) if has_condition(&node, "Ready") => kubelet::run(&pass.acting_as(KUBELET), pod, &node).await,
        Some(_) if is_ready(pod) => set_one_condition(pass, pod, json!({"type": "Ready", "status": "False"})).await,
        Some(_) => Ok(()),
    }
}

/// The claims of its ephemeral volumes.
async fn create_own_claims(pass: &Pass<'_>, pod: &Object) -> Synced {
    for volume in items(&pod["spec"]["volumes"]) {
        let template = &volume["ephemeral"]["volumeClaimTemplate"];
        if let Some(name) = claim_name(pod, volume).filter(|_| template.is_object() && is_active(pod))
            && pass.get(Kind::Claim, pod.namespace(), &name).is_none()
        {
            let mut claim = template.clone();
            (claim["metadata"]["name"], claim["metadata"]["ownerReferences"]) =
                (name.into(), json!([pod.as_controller()]));
            pass.create(Kind::Claim, pod.namespace(), claim).await?;
        }
    }
    Ok(())
}

/// Whether the Node has a `NoExecute` taint that the Pod does not tolerate, or not for this long.
fn must_leave(pass: &Pass<'_>, pod: &Object, node: &Object) -> bool {
    let taints = items(&node["spec"]["taints"]).iter().filter(|taint| taint["effect"] == "NoExecute");
    let patience = |taint| toleration(&pod["spec"], taint).map_or(Some(0), |it| it["tolerationSeconds"].as_i64());
    let seconds = taints.filter_map(patience).min().map(|seconds| seconds.try_into().unwrap_or(0));
    seconds.is_some_and(|seconds| pass.has_lasted(pod, "is under a taint", Duration::from_secs(seconds)))
}

async fn set_one_condition(pass: &Pass<'_>, pod: &Object, mut condition: Value) -> Synced {
    let mut status = pod["status"].clone();
    condition["observedGeneration"] = pod["metadata"]["generation"].clone();
    set_condition(&mut status, condition, &["lastTransitionTime"], pass.now);
    pass.set_status(pod, status).await
}

/// Ends a Pod that no kubelet will.
async fn fail(pass: &Pass<'_>, pod: &Object) -> Synced {
    let mut status = pod["status"].clone();
    if !has_ended(pod) {
        status["phase"] = "Failed".into();
    }
    pass.set_status(pod, status).await
}

/// Ends the grace period. Only finalizers hold the Pod then.
async fn remove(pass: &Pass<'_>, pod: &Object) -> Synced {
    if pod["metadata"]["deletionGracePeriodSeconds"] == 0 {
        return Ok(());
    }
    pass.delete_with(pod, DeleteOptions { grace_period_seconds: Some(0), ..Default::default() }).await
}

/// How many Pods there are, kept as sums so that the order of the writes does not matter.
#[derive(Default)]
pub(super) struct Census {
    total: i64,
    /// Of those that have not ended, by Node and by the uid of their controller.
    placed: HashMap<[String; 2], i64>,
}

impl Census {
    pub fn count(&mut self, old: Option<&Value>, new: Option<&Value>) {
        for (pod, change) in [(old, -1), (new, 1)] {
            let Some(pod) = pod else { continue };
            self.total += change;
            if let Some(node) = pod["spec"]["nodeName"].as_str().filter(|_| !has_ended(pod)) {
                let key = [node, text(&controller_of(pod)["uid"])].map(str::to_owned);
                let placed = self.placed.remove(&key).unwrap_or(0) + change;
                self.placed.extend((placed != 0).then_some((key, placed)));
            }
        }
    }

    fn siblings_on(&self, node: &Object, pod: &Object) -> i64 {
        self.placed.get(&[node.name(), text(&controller_of(pod)["uid"])].map(str::to_owned)).copied().unwrap_or(0)
    }

    pub fn check_room(&self, pods: &Target, pod: &Value) -> Synced {
        if usize::try_from(self.total).is_ok_and(|total| total >= SIMULATED_PODS) {
            let cause = format_args!("a fake cluster runs at most {SIMULATED_PODS} Pods");
            return Err(ApiError::forbidden(&pods.resource, text(&pod["metadata"]["generateName"]), cause));
        }
        Ok(())
    }
}
