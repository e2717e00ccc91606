//! Shares one etcd watch among all the watchers of a collection.
//!
//! A watcher may start before the shared watch did, as when it comes over from another replica. It
//! then reads from a second etcd watch until it has caught up.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll};

use etcd_client::GetOptions;
use futures::{Stream, StreamExt};

use super::cluster::EtcdCluster;
use super::feed::Feed;
use super::recent::Recent;
use crate::storage::history::Cursor;
use crate::storage::{Change, Error, Revision, Watch, collection_of, lock};

/// Each holds a history, so past this many for one collection a late watcher is told to list again.
const MAX_CATCH_UP_FEEDS: usize = 8;

pub(super) struct EtcdWatches {
    cluster: Arc<EtcdCluster>,
    recent: Arc<Recent>,
    capacity: usize,
    collections: Mutex<HashMap<String, Feeds>>,
}

struct Feeds {
    shared: Arc<Feed>,
    catching_up: Vec<Weak<Feed>>,
}

impl EtcdWatches {
    pub(super) fn new(cluster: Arc<EtcdCluster>, recent: Arc<Recent>, capacity: usize) -> Self {
        Self { cluster, recent, capacity, collections: Mutex::default() }
    }

    pub(super) async fn watch(&self, prefix: &str, after: Revision) -> Result<Box<dyn Watch>, Error> {
        let collection = collection_of(prefix);
        let joined = lock(&self.collections).get(collection).and_then(|feeds| feeds.join(prefix, after).ok());
        if let Some(watch) = joined {
            return Ok(watch);
        }
        // Others may come to rely on the new feed, so first make sure that etcd can serve it.
        let first = after.max(1);
        let start = match self.cluster.read(&self.cluster.path(""), GetOptions::new(), Some(first)).await {
            Ok(_) => first,
            Err(Error::NotReached { current, .. }) => current.min(first),
            Err(error) => return Err(error),
        };
        let start_feed = || Feed::start(self.cluster.clone(), self.recent.clone(), collection, start, self.capacity);
        let new_feeds = || Feeds { shared: start_feed(), catching_up: Vec::new() };

        let mut collections = lock(&self.collections);
        let feeds = collections.entry(collection.into()).or_insert_with(new_feeds);
        if feeds.shared.history.is_broken() {
            *feeds = new_feeds();
        }
        feeds.catching_up.retain(|feed| feed.strong_count() > 0);
        feeds.join(prefix, first).or_else(|expired| {
            if feeds.catching_up.len() >= MAX_CATCH_UP_FEEDS {
                return Err(expired);
            }
            let feed = start_feed();
            feeds.catching_up.push(Arc::downgrade(&feed));
            feeds.read(feed, prefix, first)
        })
    }
}

impl Feeds {
    fn join(&self, prefix: &str, after: Revision) -> Result<Box<dyn Watch>, Error> {
        self.read(self.shared.clone(), prefix, after).or_else(|expired| {
            let mut feeds = self.catching_up.iter().filter_map(Weak::upgrade);
            feeds.find_map(|feed| self.read(feed, prefix, after).ok()).ok_or(expired)
        })
    }

    fn read(&self, feed: Arc<Feed>, prefix: &str, after: Revision) -> Result<Box<dyn Watch>, Error> {
        let cursor = feed.history.watch(prefix, after)?;
        Ok(Box::new(EtcdWatcher { cursor, feed, shared: self.shared.clone(), prefix: prefix.into() }))
    }
}

struct EtcdWatcher {
    cursor: Cursor,
    feed: Arc<Feed>,
    shared: Arc<Feed>,
    prefix: String,
}

impl Stream for EtcdWatcher {
    type Item = Result<Change, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = self.cursor.poll_next_unpin(cx);
        if next.is_pending()
            && !Arc::ptr_eq(&self.feed, &self.shared)
            && let Ok(cursor) = self.shared.history.watch(&self.prefix, self.cursor.progress())
        {
            (self.cursor, self.feed) = (cursor, self.shared.clone());
            return self.cursor.poll_next_unpin(cx);
        }
        next
    }
}

impl Watch for EtcdWatcher {
    fn progress(&self) -> Revision {
        self.cursor.progress()
    }
}
