//! A [`Store`] on etcd. A write is one transaction, and a revision is etcd's own.

mod builder;
mod cluster;
mod feed;
mod recent;
mod watch;

use std::fmt;
use std::sync::Arc;

use etcd_client::{Compare, CompareOp, GetOptions, Txn, TxnOp, TxnOpResponse};
use tokio::task::JoinHandle;

pub use self::builder::{EtcdBuilder, EtcdConnectError};
use self::cluster::{EtcdCluster, revision_of, signed};
use self::recent::Recent;
use self::watch::EtcdWatches;
use super::{Encoded, Entry, Error, Page, Range, Reply, Revision, Store, Watch};
use crate::limits::DELETION_BYTES;

/// A long list is read in pieces, so that no one request to etcd outlasts its timeout. etcd limits them by count alone,
/// so each is sized by the one before it.
const FIRST_PIECE: usize = 100;
const LONGEST_PIECE: usize = 2_000;
const PIECE_BYTES: usize = 16 << 20;

/// A smaller value is nowhere near etcd's limit, so its writes carry no padding.
const PADDED_FROM_BYTES: usize = 16 << 10;

/// A durable [`Store`] that several replicas of a server may share.
///
/// ```no_run
/// use strategy_core::storage::EtcdStore;
///
/// # async fn connect() -> Result<(), Box<dyn std::error::Error>> {
/// let store = EtcdStore::builder(["https://etcd-0:2379", "https://etcd-1:2379", "https://etcd-2:2379"])
///     .ca_certificate(std::fs::read("ca.crt")?)
///     .client_certificate(std::fs::read("client.crt")?, std::fs::read("client.key")?)
///     .prefix("/databases")
///     .connect()
///     .await?;
/// # Ok(())
/// # }
/// ```
pub struct EtcdStore {
    cluster: Arc<EtcdCluster>,
    recent: Arc<Recent>,
    watches: EtcdWatches,
    _compactor: Option<OwnedTask>,
}

impl EtcdStore {
    /// Starts to describe a store on the etcd members at these URLs.
    pub fn builder(endpoints: impl IntoIterator<Item = impl Into<String>>) -> EtcdBuilder {
        EtcdBuilder::new(endpoints.into_iter().map(Into::into).collect())
    }

    /// Runs `operation` if `key` is at `expected`, and otherwise reads the key in the same round trip.
    async fn swap(
        &self,
        key: &str,
        expected: Option<Revision>,
        operation: TxnOp,
        padding: Option<Compare>,
    ) -> Result<Revision, Error> {
        // To etcd an absent key is at revision zero, which `Some(0)` must not match.
        let expected = expected.map_or(0, |revision| if revision == 0 { -1 } else { signed(revision) });
        let unchanged = Compare::mod_revision(self.cluster.path(key), CompareOp::Equal, expected);
        let transaction = Txn::new()
            .when(Vec::from_iter([unchanged].into_iter().chain(padding)))
            .and_then([operation])
            .or_else([TxnOp::get(self.cluster.path(key), None)]);
        let response = self.cluster.commit(transaction).await?;
        if response.succeeded() {
            return Ok(revision_of(response.header()));
        }
        let current = match response.op_responses().pop() {
            Some(TxnOpResponse::Get(mut found)) => found.take_kvs().pop().map(|pair| self.cluster.entry(pair)),
            _ => return Err(Error::Unavailable("etcd left the current value out of its answer".into())),
        };
        self.recent.set(key, current.as_ref());
        Err(Error::Conflict { current })
    }

    /// A condition that always holds, and takes the room that marking the object as deleted will need. etcd does not
    /// tell its limit on a request, but so it refuses an object that could not be deleted.
    ///
    /// A write that does not grow needs none, so an object that is already too close to the limit can shrink.
    fn padding(&self, key: &str, expected: Option<Revision>, object: &Encoded) -> Option<Compare> {
        let size = object.bytes().len();
        let is_no_smaller = |old: Entry| Some(old.revision()) == expected && old.bytes().len() >= size;
        let is_needed = size >= PADDED_FROM_BYTES
            && object.needs_room_for_deletion()
            && !self.recent.get(key).is_some_and(is_no_smaller);
        is_needed.then(|| Compare::version(self.cluster.path(&"\0".repeat(DELETION_BYTES)), CompareOp::Greater, -1))
    }

    async fn page(&self, range: Range<'_>) -> Result<Page, Error> {
        let successor = |key: &[u8]| [key, b"\0"].concat();
        let first = self.cluster.path(range.prefix);
        // Text never holds this byte, so it sorts after every key with the prefix.
        let end = [&first[..], b"\xff"].concat();
        let mut start = range.after.map(|key| successor(&self.cluster.path(key))).unwrap_or_default().max(first);
        let limit = if range.limit == 0 { usize::MAX } else { range.limit };
        let mut snapshot = range.revision;
        let (mut entries, mut piece) = (Vec::new(), FIRST_PIECE);
        loop {
            let wanted = (limit - entries.len()).min(piece);
            let options = GetOptions::new().with_range(end.clone()).with_limit(wanted as i64);
            let mut response = self.cluster.read(&start, options, snapshot).await?;
            let revision = *snapshot.get_or_insert(revision_of(response.header()));
            let pairs = response.take_kvs();
            let remaining = usize::try_from(response.count()).unwrap_or(0).saturating_sub(pairs.len());
            let bytes: usize = pairs.iter().map(|pair| pair.value().len()).sum();
            piece = (PIECE_BYTES / (bytes / wanted).max(1)).clamp(1, LONGEST_PIECE);
            let next = pairs.last().map(|pair| successor(pair.key()));
            entries.extend(pairs.into_iter().map(|pair| self.cluster.entry(pair)));
            match next {
                Some(next) if remaining > 0 && entries.len() < limit => start = next,
                _ => return Ok(Page { entries, revision, remaining }),
            }
        }
    }
}

impl Store for EtcdStore {
    fn get<'a>(&'a self, key: &'a str) -> Reply<'a, Option<Entry>> {
        Box::pin(async move {
            let mut response = self.cluster.read(&self.cluster.path(key), GetOptions::new(), None).await?;
            let entry = response.take_kvs().pop().map(|pair| self.cluster.entry(pair));
            self.recent.set(key, entry.as_ref());
            Ok(entry)
        })
    }

    fn guess(&self, key: &str) -> Option<Entry> {
        self.recent.get(key)
    }

    fn list<'a>(&'a self, range: Range<'a>) -> Reply<'a, Page> {
        Box::pin(self.page(range))
    }

    fn put<'a>(&'a self, key: &'a str, expected: Option<Revision>, object: Encoded) -> Reply<'a, Entry> {
        Box::pin(async move {
            let put = TxnOp::put(self.cluster.path(key), object.bytes().to_vec(), None);
            let revision = self.swap(key, expected, put, self.padding(key, expected, &object)).await?;
            let entry = object.written(key, revision);
            self.recent.set(key, Some(&entry));
            Ok(entry)
        })
    }

    fn delete<'a>(&'a self, key: &'a str, expected: Revision) -> Reply<'a, Revision> {
        Box::pin(async move {
            let revision = self.swap(key, Some(expected), TxnOp::delete(self.cluster.path(key), None), None).await?;
            self.recent.set(key, None);
            Ok(revision)
        })
    }

    fn watch<'a>(&'a self, prefix: &'a str, after: Revision) -> Reply<'a, Box<dyn Watch>> {
        Box::pin(self.watches.watch(prefix, after))
    }

    fn revision(&self) -> Reply<'_, Revision> {
        Box::pin(self.cluster.revision())
    }
}

impl fmt::Debug for EtcdStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EtcdStore").finish_non_exhaustive()
    }
}

/// A background task that ends with its owner.
struct OwnedTask(JoinHandle<()>);

impl Drop for OwnedTask {
    fn drop(&mut self) {
        self.0.abort();
    }
}
