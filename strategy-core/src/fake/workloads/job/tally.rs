//! Counts each finished Pod of a Job once, though Pods may be deleted at any time.
//!
//! A finalizer holds the Pod until its uid is in `uncountedTerminatedPods`. When the finalizer is gone, the uid becomes
//! one more in the counter.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::ending::{announced_end, finished_at};
use super::indexes::{self, Indexes};
use super::per_index::PerIndex;
use crate::fake::workloads::Kind;
use crate::fake::workloads::object::{Object, condition, controller_of, count, has_ended, number};
use crate::fake::workloads::pass::{Pass, Synced};
use crate::fake::workloads::pod::container_statuses;
use crate::json::{items, text};

pub(super) const FINALIZER: &str = "batch.kubernetes.io/job-tracking";
const UNCOUNTED: &str = "uncountedTerminatedPods";

pub(super) struct Tally {
    /// With those that are not in the counters yet.
    pub succeeded: i64,
    pub failed: i64,
    pub completed: Indexes,
    pub per_index: Option<PerIndex>,
    /// Why a rule of `podFailurePolicy` ends the Job.
    pub fatal: Option<String>,
    /// Whether every finished Pod is in the counters.
    pub is_settled: bool,
    finished: Vec<Object>,
}

impl Tally {
    /// Brings the counts in `status` up to date.
    pub fn take(job: &Object, pods: &[Object], status: &mut Value) -> Self {
        let waits = job["spec"]["podReplacementPolicy"] == "Failed";
        let is_finished = |pod: &&Object| is_tracked(pod) && (has_ended(pod) || (pod.is_deleted() && !waits));
        let mut finished: Vec<_> = pods.iter().filter(is_finished).collect();
        let (mut completed, mut fatal) = (Indexes::parse(text(&status["completedIndexes"])), None);
        let (mut successes, mut failures) = (Vec::new(), Vec::new());
        for &pod in &finished {
            if pod["status"]["phase"] != "Succeeded" {
                let (action, why) = judge(job, pod).unwrap_or_default();
                fatal = fatal.or((action == "FailJob").then_some(why));
                failures.push((pod, action));
            } else if indexes::are_used(job) {
                indexes::of(pod).into_iter().for_each(|index| completed.insert(index));
            } else {
                successes.push(pod.uid());
            }
        }
        if indexes::are_used(job) {
            completed.truncate(job.spec("completions"));
            (status["succeeded"], status["completedIndexes"]) = (completed.len().into(), completed.to_string().into());
        }

        let per_index = PerIndex::take(job, pods, &failures, &completed);
        if let Some(per_index) = &per_index {
            status["failedIndexes"] = per_index.failed.to_string().into();
            if announced_end(job).is_none() {
                finished.retain(|pod| !per_index.holds(pod));
                failures.retain(|(pod, _)| !per_index.holds(pod));
            }
        }
        let failures = failures.iter().filter(|(_, action)| *action != "Ignore").map(|(pod, _)| pod.uid()).collect();

        let held: HashSet<_> = finished.iter().map(|pod| pod.uid()).collect();
        let [succeeded, failed] = [("succeeded", successes), ("failed", failures)].map(|(field, uids)| {
            let released = items(&status[UNCOUNTED][field]).iter().filter(|uid| !held.contains(text(uid)));
            let counted = number(&status[field]) + count(released);
            (status[field], status[UNCOUNTED][field]) = (counted.into(), json!(uids));
            counted + count(uids.iter())
        });
        let finished: Vec<_> = finished.into_iter().cloned().collect();
        Self { succeeded, failed, completed, per_index, fatal, is_settled: finished.is_empty(), finished }
    }

    /// Lets the finished Pods go. The status must have been written.
    pub async fn release(&self, pass: &Pass<'_>) -> Synced {
        for pod in &self.finished {
            release(pass, pod).await?;
        }
        Ok(())
    }
}

fn is_tracked(pod: &Object) -> bool {
    items(&pod["metadata"]["finalizers"]).iter().any(|name| name == FINALIZER)
}

pub(super) async fn release(pass: &Pass<'_>, pod: &Object) -> Synced {
    let others = items(&pod["metadata"]["finalizers"]).iter().filter(|name| *name != FINALIZER);
    pass.set_list(pod, "finalizers", others.collect()).await
}

/// Releases a Pod that no Job will count. Returns whether it did.
pub(in crate::fake::workloads) async fn release_if_abandoned(pass: &Pass<'_>, pod: &Object) -> Synced<bool> {
    let owner = controller_of(pod);
    if !is_tracked(pod) || !(owner.is_null() || owner["kind"] == "Job") {
        return Ok(false);
    }
    // A Job is written whenever one of its Pods is, so only a Pod that it could hold up follows it.
    let read = if pod.is_deleted() { Pass::get } else { Pass::peek };
    let job = read(pass, Kind::Job, pod.namespace(), text(&owner["name"]));
    if job.is_some_and(|job| owner["uid"] == job.uid() && !job.is_deleted() && finished_at(&job).is_none()) {
        return Ok(false);
    }
    release(pass, pod).await.map(|()| true)
}

/// The action of the first rule of `podFailurePolicy` that fits the Pod, and Kubernetes' words for it.
fn judge<'a>(job: &'a Object, pod: &Object) -> Option<(&'a str, String)> {
    let name = format!("{}/{}", pod.namespace(), pod.name());
    items(&job["spec"]["podFailurePolicy"]["rules"]).iter().enumerate().find_map(|(index, rule)| {
        let (action, codes) = (text(&rule["action"]), &rule["onExitCodes"]);
        let by_code = container_statuses(pod).find_map(|status| {
            let code = &status["state"]["terminated"]["exitCode"];
            let is_meant = codes["containerName"].is_null() || codes["containerName"] == status["name"];
            let fits = !codes.is_null() && items(&codes["values"]).contains(code) == (codes["operator"] == "In");
            let container = text(&status["name"]);
            (is_meant && fits && number(code) != 0)
                .then(|| format!("Container {container} for pod {name} failed with exit code {code}"))
        });
        let by_condition = items(&rule["onPodConditions"]).iter().find_map(|wanted| {
            let kind = text(&wanted["type"]);
            (condition(&pod["status"], kind)["status"] == wanted["status"])
                .then(|| format!("Pod {name} has condition {kind}"))
        });
        Some((action, format!("{} matching {action} rule at index {index}", by_code.or(by_condition)?)))
    })
}
