//! The write log. A write is kept as the JSON that it already is, and explained only when someone asks.

mod diff;
mod recorder;
mod requests;
mod table;
mod write;

pub(super) use self::diff::{Difference, differences, is_reordering};
pub(super) use self::recorder::{Recorder, WriteFilter};
pub(super) use self::requests::RequestRecorder;
pub use self::requests::{LoggedRequest, RequestLog};
pub(super) use self::table::{list_paths, print_table, shorten};
pub(super) use self::write::{HIDDEN, decode_secret, is_background, is_secret};
pub use self::write::{Outcome, Write};
use super::{FakeCluster, Verb};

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
/// It holds the newest [`WRITE_LOG_WRITES`](crate::limits::WRITE_LOG_WRITES), or fewer if their objects pass
/// [`WRITE_LOG_BYTES`](crate::limits::WRITE_LOG_BYTES). Writes to Leases and Events, and those that are
/// [ignored](super::FakeClusterBuilder::ignore_writes), are the first to go. It never shows a value of a Secret.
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
