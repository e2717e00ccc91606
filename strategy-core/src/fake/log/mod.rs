//! The write log. A write is kept as the JSON that it already is, and explained only when someone asks.

mod diff;
mod requests;
mod table;
mod write;

use std::collections::VecDeque;
use std::sync::Mutex;

pub(super) use self::diff::is_reordering;
pub(super) use self::requests::RequestRecorder;
pub use self::requests::{LoggedRequest, RequestLog};
pub(super) use self::table::{describe, shorten};
use self::write::Record;
pub use self::write::{Outcome, Write};
use super::asked::Asked;
use super::{FakeCluster, Verb, lock};
use crate::Context;
use crate::limits::{WRITE_LOG_BYTES, WRITE_LOG_WRITES};
use crate::registry::{self, ApiError, Observed};

impl FakeCluster {
    /// What has been asked to change since the cluster was built, or since [`clear_writes`](Self::clear_writes).
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::ConfigMap;
    /// use kube::api::{Api, Patch, PatchParams};
    /// use strategy_core::fake::{FakeCluster, Outcome};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), kube::Error> {
    /// let cluster = FakeCluster::builder().yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: tea}}").build();
    /// let maps: Api<ConfigMap> = Api::default_namespaced(cluster.client());
    /// let patch = Patch::Merge(serde_json::json!({"data": {"sort": "green"}}));
    /// maps.patch("tea", &PatchParams::default(), &patch).await?;
    /// maps.patch("tea", &PatchParams::default(), &patch).await?;
    ///
    /// let writes = cluster.writes().of::<ConfigMap>();
    /// assert_eq!(writes.outcomes(), [Outcome::Written, Outcome::NoOp], "{writes}");
    /// assert_eq!(writes[0].changes()[0].to_string(), r#"data.sort: (absent) -> "green""#);
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn writes(&self) -> WriteLog {
        self.controls.log.since_cleared()
    }

    /// Starts the [log](Self::writes) anew, as after the part of a test that only arranges things.
    pub fn clear_writes(&self) {
        self.controls.log.clear();
        self.controls.workloads.iter().for_each(|workloads| workloads.log.clear());
    }
}

/// The [writes](FakeCluster::writes) of a cluster at one moment, oldest first. It is a slice, and prints as a table.
///
/// It holds the newest [`WRITE_LOG_WRITES`], or fewer if their objects pass [`WRITE_LOG_BYTES`]. It never shows a value
/// of a Secret.
#[derive(Clone)]
pub struct WriteLog {
    writes: Vec<Write>,
    forgotten: u64,
}

impl WriteLog {
    /// The writes to the kind `K`, in any version.
    #[must_use]
    pub fn of<K: kube::Resource<DynamicType = ()>>(&self) -> Self {
        self.filter(|write| write.group() == K::group(&()) && write.kind() == K::kind(&()))
    }

    /// The writes to objects of this name.
    #[must_use]
    pub fn name(&self, name: &str) -> Self {
        self.filter(|write| write.name() == name)
    }

    /// The writes of this field manager.
    #[must_use]
    pub fn manager(&self, manager: &str) -> Self {
        self.filter(|write| write.manager() == manager)
    }

    /// The writes with this verb.
    #[must_use]
    pub fn verb(&self, verb: Verb) -> Self {
        self.filter(|write| verb.covers(write.verb()))
    }

    /// The writes that ended in this way.
    #[must_use]
    pub fn outcome(&self, outcome: Outcome) -> Self {
        self.filter(|write| write.outcome() == outcome)
    }

    /// The writes that `keep` accepts.
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(&Write) -> bool) -> Self {
        Self { writes: self.iter().filter(|write| keep(write)).cloned().collect(), forgotten: self.forgotten }
    }

    /// How each write ended.
    #[must_use]
    pub fn outcomes(&self) -> Vec<Outcome> {
        self.iter().map(Write::outcome).collect()
    }

    /// How many earlier writes, of any kind, the log had no room for.
    #[must_use]
    pub fn forgotten(&self) -> u64 {
        self.forgotten
    }

    pub(super) fn newest(&self, count: usize) -> Self {
        Self { writes: self[self.len().saturating_sub(count)..].to_vec(), forgotten: 0 }
    }
}

impl std::ops::Deref for WriteLog {
    type Target = [Write];

    fn deref(&self) -> &[Write] {
        &self.writes
    }
}

impl IntoIterator for WriteLog {
    type Item = Write;
    type IntoIter = std::vec::IntoIter<Write>;

    fn into_iter(self) -> Self::IntoIter {
        self.writes.into_iter()
    }
}

impl<'a> IntoIterator for &'a WriteLog {
    type Item = &'a Write;
    type IntoIter = std::slice::Iter<'a, Write>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[derive(Default)]
pub(super) struct Recorder(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    records: VecDeque<std::sync::Arc<Record>>,
    bytes: usize,
    /// Writes so far, kept or not.
    total: u64,
    /// Of those, the ones that changed what is stored.
    changes: u64,
    /// `total` when the user last cleared the log.
    cleared: u64,
}

impl Recorder {
    pub fn observe(&self, Observed { verb, target, manager, outcome, old, new, context, .. }: Observed) {
        let [old, new] = [old, new].map(|object| object.map(|object| object.json()));
        self.push(Record { verb: Verb::of_write(verb), target, manager, outcome, old, new, context });
    }

    /// A request that was kept from the registry. Only a write is noted.
    pub fn refuse(&self, asked: &Asked, error: &ApiError) {
        let Some(target) = asked.target.clone().filter(|_| asked.verb.is_write()) else { return };
        let (verb, manager, outcome) = (asked.verb, asked.manager.clone(), registry::Outcome::Refused(error.clone()));
        self.push(Record { verb, target, manager, outcome, old: None, new: None, context: Context::default() });
    }

    fn push(&self, record: Record) {
        let mut kept = lock(&self.0);
        kept.total += 1;
        kept.changes += u64::from(record.outcome() == Outcome::Written);
        kept.bytes += record.bytes();
        kept.records.push_back(record.into());
        while (kept.records.len() > WRITE_LOG_WRITES || kept.bytes > WRITE_LOG_BYTES)
            && let Some(oldest) = kept.records.pop_front()
        {
            kept.bytes -= oldest.bytes();
        }
    }

    pub fn total(&self) -> u64 {
        lock(&self.0).total
    }

    pub fn changes(&self) -> u64 {
        lock(&self.0).changes
    }

    fn clear(&self) {
        let mut kept = lock(&self.0);
        kept.cleared = kept.total;
    }

    pub fn since_cleared(&self) -> WriteLog {
        let cleared = lock(&self.0).cleared;
        self.since(cleared)
    }

    /// The writes after the first `skipped`.
    pub fn since(&self, skipped: u64) -> WriteLog {
        let kept = lock(&self.0);
        let first = kept.total - kept.records.len() as u64;
        let start = skipped.max(first);
        let records = kept.records.range((start - first) as usize..).zip(start.saturating_sub(kept.cleared) + 1..);
        let writes = records.map(|(record, number)| Write { record: record.clone(), number }).collect();
        WriteLog { writes, forgotten: start - skipped }
    }
}
