//! Keeps a number of Pods.

use std::cmp::Reverse;

use serde_json::json;

use super::Kind;
use super::children::new_pod;
use super::object::{Object, at_most, condition, count, time};
use super::pass::{Pass, Synced};
use super::pod::{is_active, is_available, is_ready};
use super::selector::has_labels;
use crate::condition::{drop_condition, set_condition};
use crate::order::Order;
use crate::registry::ApiError;

pub(super) const FAILURE: &str = "ReplicaFailure";

pub(super) async fn sync(pass: &Pass<'_>, set: &Object) -> Synced {
    let mut pods = pass.claim(set, Kind::Pod).await?;
    pods.retain(is_active);
    let scaled = if set.is_deleted() { Ok(()) } else { scale(pass, set, &mut pods).await };

    let labels = &set["spec"]["template"]["metadata"]["labels"];
    let mut status = json!({
        "observedGeneration": set["metadata"]["generation"],
        "replicas": pods.len(),
        "fullyLabeledReplicas": count(pods.iter().filter(|pod| has_labels(pod, labels))),
        "readyReplicas": count(pods.iter().filter(|pod| is_ready(pod))),
        "availableReplicas": count(pods.iter().filter(|pod| is_available(pass, pod, set))),
        "conditions": set["status"]["conditions"],
    });
    match &scaled {
        Ok(()) => drop_condition(&mut status, FAILURE),
        // A message may name the Pod, which is another at each try.
        Err(_) if !condition(&status, FAILURE).is_null() => {}
        Err((reason, error)) => {
            let failure = json!({"type": FAILURE, "status": "True", "reason": reason, "message": error.to_string()});
            set_condition(&mut status, failure, &["lastTransitionTime"], pass.now);
        }
    }
    pass.set_status(set, status).await?;
    scaled.map_err(|(_, error)| error)
}

/// Fails with the reason for the condition.
async fn scale(pass: &Pass<'_>, set: &Object, pods: &mut Vec<Object>) -> Result<(), (&'static str, ApiError)> {
    let wanted = at_most(set.spec("replicas"));
    while pods.len() < wanted {
        let created = pass.create_pod(set, new_pod(set, &set["spec"]["template"])).await;
        pods.push(created.map_err(|error| ("FailedCreate", error))?);
    }
    if pods.len() > wanted {
        sort_by_worth(pods);
    }
    while let Some(last) = pods.get(wanted..).and_then(<[_]>::last) {
        pass.delete(last).await.map_err(|error| ("FailedDelete", error))?;
        pods.pop();
    }
    Ok(())
}

/// The Pods that are missed least come last.
pub(super) fn sort_by_worth(pods: &mut [Object]) {
    pods.order_by_key(|pod| {
        let cost = pod.annotation("controller.kubernetes.io/pod-deletion-cost").parse().unwrap_or(0_i32);
        let progress = (!pod["spec"]["nodeName"].is_null(), pod["status"]["phase"] == "Running", is_ready(pod), cost);
        let ready_since = time(&condition(&pod["status"], "Ready")["lastTransitionTime"]).filter(|_| is_ready(pod));
        (Reverse(progress), ready_since, time(&pod["metadata"]["creationTimestamp"]))
    });
}
