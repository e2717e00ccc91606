//! One etcd watch on a collection, copied into a [`History`] and resumed whenever it breaks.
//!
//! It reads as fast as etcd sends, whatever its watchers do. A stream left unread would fill the
//! flow-control window of the connection that writes use too.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;

use etcd_client::{Event, EventType, WatchOptions, WatchResponse};

use super::OwnedTask;
use super::cluster::{EtcdCluster, RETRY_PAUSE, describe, revision_of, signed, unsigned};
use super::recent::Recent;
use crate::storage::history::ChangeHistory;
use crate::storage::{Change, Error, Revision};

pub(super) struct Feed {
    pub(super) history: Arc<ChangeHistory>,
    _task: OwnedTask,
}

impl Feed {
    pub(super) fn start(
        cluster: Arc<EtcdCluster>,
        recent: Arc<Recent>,
        collection: &str,
        after: Revision,
        capacity: usize,
    ) -> Arc<Self> {
        let position = Arc::new(AtomicU64::new(after));
        let history = ChangeHistory::new(after, position.clone(), capacity);
        let follower = Follower { cluster, recent, collection: collection.into(), history: history.clone(), position };
        Arc::new(Self { history, _task: OwnedTask(tokio::spawn(follower.run())) })
    }
}

struct Follower {
    cluster: Arc<EtcdCluster>,
    recent: Arc<Recent>,
    collection: String,
    history: Arc<ChangeHistory>,
    position: Arc<AtomicU64>,
}

impl Follower {
    async fn run(self) {
        let collection = &self.collection;
        loop {
            match self.follow().await {
                Ok(()) => tracing::debug!(collection, "etcd closed the watch; resuming"),
                Err(error @ Error::Expired { oldest, .. }) => {
                    tracing::warn!(collection, %error, "etcd no longer has the changes to resume from");
                    return self.history.break_off(oldest);
                }
                Err(error) => tracing::warn!(collection, %error, "the etcd watch broke; resuming"),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }

    fn position(&self) -> Revision {
        self.position.load(Ordering::Acquire)
    }

    fn lost_until(&self, oldest: Revision) -> Error {
        Error::Expired { requested: self.position(), oldest }
    }

    async fn follow(&self) -> Result<(), Error> {
        // This read finds a healthy member. It also notices an etcd that was restored from a backup,
        // where a watch would wait in silence for revisions that now mean other changes.
        let current = self.cluster.revision().await?;
        if current < self.position() {
            return Err(self.lost_until(current));
        }
        // Start on the last revision seen, not after it: older versions of etcd drop a deletion from
        // a watch that starts exactly where they have compacted.
        let options = WatchOptions::new().with_prefix().with_start_revision(signed(self.position()));
        let path = self.cluster.path(&format!("{}/", self.collection));
        // Unless it may send fragments, etcd puts up to a thousand revisions in one message, whatever their size.
        let options = options.with_prev_key().with_progress_notify().with_fragment();
        let (mut stream, mut held) = (self.cluster.watch(&path, options).await?, Vec::new());
        while let Some(response) = stream.message().await.map_err(|error| Error::Unavailable(describe(&error)))? {
            self.take(&response, &mut held)?;
        }
        Ok(())
    }

    /// `held` keeps the changes of a revision that the next fragment may go on with. Watchers resume after a whole
    /// revision, so they must not see a part of one.
    fn take(&self, response: &WatchResponse, held: &mut Vec<Change>) -> Result<(), Error> {
        if response.compact_revision() > 0 {
            return Err(self.lost_until(unsigned(response.compact_revision())));
        }
        if response.canceled() {
            return Err(Error::Unavailable(format!("etcd cancelled the watch: {}", response.cancel_reason())));
        }
        if response.events().is_empty() && !response.created() {
            // A periodic notice of progress. Those sent on request can overtake changes in older
            // versions of etcd, so none is ever requested.
            self.position.fetch_max(revision_of(response.header()), Ordering::AcqRel);
            return Ok(());
        }
        let is_new = |event: &&Event| event.kv().is_some_and(|pair| unsigned(pair.mod_revision()) > self.position());
        for event in response.events().iter().filter(is_new) {
            held.push(self.change(event).ok_or_else(|| self.lost_until(revision_of(response.header())))?);
        }
        let revision = |change: &Change| change.entry().revision();
        let unfinished = held.last().map(revision).filter(|_| response.0.fragment);
        let changes = Vec::from_iter(held.drain(..held.partition_point(|change| Some(revision(change)) != unfinished)));
        let reached = changes.last().map_or(0, revision);
        changes.iter().for_each(|change| self.recent.observe(change));
        let wakers = self.history.push(changes);
        self.position.fetch_max(reached, Ordering::AcqRel);
        wakers.into_iter().for_each(Waker::wake);
        Ok(())
    }

    /// `None` if compaction has taken the previous value, without which selectors cannot be applied.
    fn change(&self, event: &Event) -> Option<Change> {
        let pair = event.kv()?;
        let new = || self.cluster.entry(pair.clone());
        let old = event.prev_kv().map(|pair| self.cluster.entry(pair.clone()));
        match event.event_type() {
            EventType::Put if pair.version() == 1 => Some(Change::Created(new())),
            EventType::Put => old.map(|old| Change::Updated { old, new: new() }),
            EventType::Delete => old.map(|old| Change::deleted(old, unsigned(pair.mod_revision()))),
        }
    }
}
