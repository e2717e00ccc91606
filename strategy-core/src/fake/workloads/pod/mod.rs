//! A Pod's way: to a Node, through its kubelet, and out when the Node fails it.

mod container;
mod kubelet;
pub(super) mod logs;
mod needs;
mod scheduler;
mod state;

use std::time::Duration;

use serde_json::json;

pub(super) use self::state::{container_statuses, is_active, is_available, is_ready};
use self::state::{remove, set_one_condition};
use super::object::{Object, has_ended};
use super::pass::{Pass, Synced};
use super::selector::toleration;
use super::storage::claim_name;
use super::{KUBELET, Kind, SCHEDULER};
use crate::json::{has_condition, items};

/// How long a Pod outlives its Node, which may only be slow to register.
const NODE_GRACE: Duration = Duration::from_secs(40);

/// An owner that names a tainted Node replaces each evicted Pod with another there. Without a rest, time would stand still.
const EVICTION_PACE: Duration = Duration::from_secs(1);

pub(super) async fn sync(pass: &Pass<'_>, pod: &Object) -> Synced {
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

/// Ends a Pod that no kubelet will.
async fn fail(pass: &Pass<'_>, pod: &Object) -> Synced {
    let mut status = pod["status"].clone();
    if !has_ended(pod) {
        status["phase"] = "Failed".into();
    }
    pass.set_status(pod, status).await
}
