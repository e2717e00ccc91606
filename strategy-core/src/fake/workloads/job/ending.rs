//! How and when a Job or one of its Pods has ended.

use jiff::Timestamp;
use serde_json::Value;

use crate::fake::workloads::object::{Object, condition, later, time};
use crate::fake::workloads::pod::container_statuses;
use crate::json::has_condition;

/// The condition that announces each end, and the one that follows once all Pods have stopped.
pub(super) const FAILURE: [&str; 2] = ["FailureTarget", "Failed"];
pub(super) const SUCCESS: [&str; 2] = ["SuccessCriteriaMet", "Complete"];

/// The seconds before a failed Pod is replaced, which double with each failure in a row.
const BACK_OFF: std::ops::RangeInclusive<i64> = 10..=600;

pub(in crate::fake::workloads) fn finished_at(job: &Value) -> Option<Timestamp> {
    let end = [FAILURE, SUCCESS].into_iter().find(|[_, end]| has_condition(job, end))?;
    Some(time(&condition(&job["status"], end[1])["lastTransitionTime"]).unwrap_or_default())
}

pub(super) fn announced_end(job: &Value) -> Option<[&'static str; 2]> {
    [FAILURE, SUCCESS].into_iter().find(|[announced, _]| has_condition(job, announced))
}

pub(super) fn ended_at(pod: &Object) -> Option<Timestamp> {
    container_statuses(pod).filter_map(|status| time(&status["state"]["terminated"]["finishedAt"])).max()
}

/// When to try again after the last of this many failures.
pub(super) fn back_off(last: Timestamp, failures: i64) -> Timestamp {
    later(last, (BACK_OFF.start() << (failures - 1).clamp(0, 16)).min(*BACK_OFF.end()))
}
