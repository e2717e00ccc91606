//! The indexes of an Indexed Job.

use std::fmt;
use std::ops::Range;

use serde_json::{Value, json};

use crate::fake::workloads::children::push;
use crate::fake::workloads::object::{Object, item};
use crate::order::Order;

const KEY: &str = "batch.kubernetes.io/job-completion-index";
const VARIABLE: &str = "JOB_COMPLETION_INDEX";

/// What a generated name keeps of its prefix.
const PREFIX_BYTES: usize = 58;

pub(super) fn are_used(job: &Object) -> bool {
    job["spec"]["completionMode"] == "Indexed"
}

pub(super) fn of(pod: &Object) -> Option<i64> {
    pod.annotation(KEY).parse::<u32>().ok().map(i64::from)
}

pub(super) fn assign(pod: &mut Value, job: &str, index: i64) {
    let suffix = format!("-{index}-");
    let prefix = &job[..job.floor_char_boundary(PREFIX_BYTES - suffix.len())];
    pod["metadata"]["generateName"] = format!("{prefix}{suffix}").into();
    for map in ["labels", "annotations"] {
        pod["metadata"][map][KEY] = index.to_string().into();
    }
    pod["spec"]["hostname"] = format!("{job}-{index}").into();
    let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{KEY}']")}});
    for list in ["initContainers", "containers"] {
        for container in pod["spec"][list].as_array_mut().into_iter().flatten() {
            if item(&container["env"], "name", VARIABLE).is_null() {
                push(&mut container["env"], json!({"name": VARIABLE, "valueFrom": source}));
            }
        }
    }
}

/// A set as `completedIndexes` spells it: `0,2-5`. Its ranges are in order and apart.
pub(super) struct Indexes(Vec<Range<i64>>);

impl Indexes {
    pub fn parse(text: &str) -> Self {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(i64::from(first.parse::<u32>().ok()?)..i64::from(last.parse::<u32>().ok()?) + 1)
        };
        let mut indexes = Self(text.split(',').filter_map(range).collect());
        indexes.merge();
        indexes
    }

    pub fn insert(&mut self, index: i64) {
        self.0.push(index..index + 1);
        self.merge();
    }

    fn merge(&mut self) {
        self.0.order_by_key(|range| range.start);
        self.0.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
    }

    pub fn truncate(&mut self, end: i64) {
        self.0.iter_mut().for_each(|range| range.end = range.end.min(end));
        self.0.retain(|range| !range.is_empty());
    }

    pub fn len(&self) -> i64 {
        self.0.iter().map(|range| range.end - range.start).sum()
    }

    pub fn contains(&self, index: i64) -> bool {
        self.0.get(self.0.partition_point(|range| range.end <= index)).is_some_and(|range| range.contains(&index))
    }

    /// How many indexes are in both.
    pub fn overlap(&self, other: &Self) -> i64 {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.map(|(a, b)| (a.end.min(b.end) - a.start.max(b.start)).max(0)).sum()
    }

    /// The indexes below `end` that it lacks.
    pub fn gaps(&self, end: i64) -> impl Iterator<Item = i64> + use<> {
        let starts = [0].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([end]);
        Vec::from_iter(starts.zip(ends).map(|(start, end)| start..end)).into_iter().flatten()
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |&Range { start, end }: &Range<i64>| match end - start {
            1 => start.to_string(),
            2 => format!("{start},{}", end - 1),
            _ => format!("{start}-{}", end - 1),
        };
        f.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(","))
    }
}
