//! The status of a Job: what a test meets when it finishes one by hand.

use std::collections::HashSet;

use k8s_openapi::api::batch::v1::{Job, JobSpec, JobStatus};

use super::job::{indexes, is_indexed};
use super::{At, list, report, text};
use crate::order::Order;
use crate::{Context, FieldError};

fn holds(status: &JobStatus, condition: &str) -> bool {
    list(&status.conditions).iter().any(|known| known.type_ == condition && known.status == "True")
}

fn is_finished(status: &JobStatus) -> bool {
    holds(status, "Complete") || holds(status, "Failed")
}

pub fn check(new: &Job, old: &Job, _: &Context) -> Vec<FieldError> {
    let (no_spec, no_status) = (JobSpec::default(), JobStatus::default());
    let spec = new.spec.as_ref().unwrap_or(&no_spec);
    let [status, before] = [new, old].map(|job| job.status.as_ref().unwrap_or(&no_status));
    report(|root| {
        let at = root.field("status");
        counts(at, status, before, spec);
        conditions(at.field("conditions"), status, before);
        times(at, status, before, spec);
        if (&status.completed_indexes, &status.failed_indexes) != (&before.completed_indexes, &before.failed_indexes) {
            ended_indexes(at, status, spec);
        }
    })
}

fn counts(at: At<'_>, status: &JobStatus, before: &JobStatus, spec: &JobSpec) {
    for (name, count) in [("active", status.active), ("terminating", status.terminating)] {
        at.field(name).ensure(count <= Some(0) || !is_finished(status), count, "must be 0 for a finished job");
    }
    let fits = status.ready <= Some(status.active.unwrap_or(0));
    at.field("ready").ensure(fits, status.ready, "cannot set more ready pods than active");
    let grows = |name: &str, count: Option<i32>, was: Option<i32>| {
        at.field(name).ensure(count.unwrap_or(0) >= was.unwrap_or(0), count, "cannot decrease the counter");
    };
    grows("failed", status.failed, before.failed);
    // An elastic Job loses successes when it shrinks.
    if !is_indexed(spec) || spec.completions != spec.parallelism {
        grows("succeeded", status.succeeded, before.succeeded);
    }
    if let Some(pods) = &status.uncounted_terminated_pods {
        let (at, mut seen) = (at.field("uncountedTerminatedPods"), HashSet::new());
        for (at, uid) in at.items("succeeded", list(&pods.succeeded)).chain(at.items("failed", list(&pods.failed))) {
            at.ensure(!uid.is_empty(), uid, "must not be empty");
            if !seen.insert(uid) && !uid.is_empty() {
                at.duplicate(uid);
            }
        }
        at.ensure(seen.is_empty() || !is_finished(status), pods, "must be empty for finished job");
    }
}

fn conditions(at: At<'_>, status: &JobStatus, before: &JobStatus) {
    let ensure = |holds: bool, detail: String| at.ensure(holds, &status.conditions, &detail);
    for success in ["Complete", "SuccessCriteriaMet"] {
        for failure in ["Failed", "FailureTarget"] {
            let both = holds(status, success) && holds(status, failure);
            ensure(!both, format!("cannot set {success}=True and {failure}=True conditions"));
        }
    }
    for (end, target) in [("Failed", "FailureTarget"), ("Complete", "SuccessCriteriaMet")] {
        ensure(!holds(status, end) || holds(status, target), format!("cannot set {end}=True without {target}=True"));
        for terminal in [end, target] {
            let kept = !holds(before, terminal) || holds(status, terminal);
            ensure(kept, format!("cannot disable the terminal {terminal}=True condition"));
        }
    }
}

fn times(at: At<'_>, status: &JobStatus, before: &JobStatus, spec: &JobSpec) {
    let (started, completed, suspended) = (&status.start_time, &status.completion_time, spec.suspend == Some(true));
    let never_runs = suspended && spec.completions == Some(0);
    let at_start = at.field("startTime");
    at_start.require(started.is_some() || !is_finished(status) || never_runs, "startTime is required for finished job");
    let kept = before.start_time.is_none() || before.start_time == *started;
    let is_unsuspended = list(&status.conditions).iter().any(|it| it.type_ == "Suspended" && it.status == "False");
    let resumes = holds(before, "Suspended") && is_unsuspended;
    at_start.require(kept || suspended || resumes, "startTime cannot be changed or removed for unsuspended job");
    let (at, complete) = (at.field("completionTime"), holds(status, "Complete"));
    at.require(!complete || completed.is_some(), "is required for Complete jobs");
    if completed.is_some() {
        at.ensure(complete, completed, "cannot set completionTime when there is no Complete=True condition");
        at.ensure(started <= completed, completed, "must be equal to or after `startTime`");
        let kept = before.completion_time.is_none() || before.completion_time == *completed;
        at.ensure(kept, completed, "field is immutable");
    }
}

fn ended_indexes(at: At<'_>, status: &JobStatus, spec: &JobSpec) {
    let (at_completed, at_failed) = (at.field("completedIndexes"), at.field("failedIndexes"));
    let (completed, failed) = (text(&status.completed_indexes), &status.failed_indexes);
    at_completed.ensure(completed.is_empty() || is_indexed(spec), completed, "requires indexed completion mode");
    at_failed.ensure(
        failed.is_none() || spec.backoff_limit_per_index.is_some(),
        failed,
        "requires backoffLimitPerIndex",
    );
    let Some(completions) = spec.completions else { return };
    let mut ranges = indexes(at_completed, completed, completions);
    ranges.extend(indexes(at_failed, text(failed), completions));
    ranges.order_by_key(|range| *range.start());
    let apart = ranges.is_sorted_by(|earlier, later| earlier.end() < later.start());
    at_failed.ensure(apart, failed, "failedIndexes and completedIndexes are overlapping");
}
