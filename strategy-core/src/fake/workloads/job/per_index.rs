//! The failures of each index, under `backoffLimitPerIndex`.
//!
//! Only the Pods keep the count, each in an annotation. So a failed Pod is held until the next one has taken it over.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::ending::{back_off, ended_at};
use super::indexes::{self, Indexes};
use crate::fake::workloads::object::Object;
use crate::fake::workloads::pod::is_active;
use crate::json::text;
use crate::order::InsertAll;

const COUNTED: &str = "batch.kubernetes.io/job-index-failure-count";
const IGNORED: &str = "batch.kubernetes.io/job-index-ignored-failure-count";

pub(super) struct PerIndex {
    /// The indexes that have failed for good.
    pub failed: Indexes,
    retries: BTreeMap<i64, Retry>,
}

/// The latest failure of an index that is to be tried again. The counts include it.
struct Retry {
    pod: Object,
    counted: i64,
    ignored: i64,
}

impl PerIndex {
    /// `failures` are the failed Pods that are not counted yet, each with the action of the failure policy.
    pub fn take(job: &Object, pods: &[Object], failures: &[(&Object, &str)], completed: &Indexes) -> Option<Self> {
        let limit = job["spec"]["backoffLimitPerIndex"].as_i64()?;
        let (mut failed, mut retries) = (Indexes::parse(text(&job["status"]["failedIndexes"])), BTreeMap::new());
        for (pod, action) in failures {
            let Some(index) = indexes::of(pod).filter(|index| !completed.contains(*index)) else { continue };
            let count = |key, more: bool| i64::from(pod.annotation(key).parse().unwrap_or(0_u32)) + i64::from(more);
            let is_ignored = *action == "Ignore";
            let (counted, ignored) = (count(COUNTED, !is_ignored), count(IGNORED, is_ignored));
            if counted > limit || *action == "FailIndex" {
                failed.insert(index);
            } else if retries.get(&index).is_none_or(|other: &Retry| other.total() < counted + ignored) {
                retries.insert(index, Retry { pod: Object::clone(pod), counted, ignored });
            }
        }
        failed.truncate(job.spec("completions"));
        let running: BTreeSet<_> = pods.iter().filter(|pod| is_active(pod)).filter_map(indexes::of).insert_all();
        retries.retain(|index, _| *index < job.spec("completions") && !failed.contains(*index));
        retries.retain(|index, _| !running.contains(index));
        Some(Self { failed, retries })
    }

    pub fn holds(&self, pod: &Object) -> bool {
        indexes::of(pod).and_then(|index| self.retries.get(&index)).is_some_and(|retry| retry.pod.uid() == pod.uid())
    }

    pub fn retry_time(&self, index: i64) -> Option<Timestamp> {
        let retry = self.retries.get(&index)?;
        Some(back_off(ended_at(&retry.pod)?, retry.total()))
    }

    pub fn hand_over(&self, pod: &mut Value, index: i64) {
        let (counted, ignored) = self.retries.get(&index).map_or((0, 0), |retry| (retry.counted, retry.ignored));
        pod["metadata"]["annotations"][COUNTED] = counted.to_string().into();
        if ignored > 0 {
            pod["metadata"]["annotations"][IGNORED] = ignored.to_string().into();
        }
    }
}

impl Retry {
    fn total(&self) -> i64 {
        self.counted + self.ignored
    }
}
