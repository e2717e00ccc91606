use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::future::ready;
use std::mem;
use std::ops::Bound;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use super::history::{ChangeHistory, DEFAULT_CHANGES};
use super::{Change, Encoded, Entry, Error, Page, Range, Reply, Revision, Store, Watch, collection_of, lock};

/// Zero means "any" to a client, so an empty store is at one.
pub(crate) const FIRST_REVISION: Revision = 1;

/// A [`Store`] that keeps nothing beyond the life of the process.
///
/// It starts no task and reads no clock. Clones share their objects.
///
/// ```
/// use serde_json::json;
/// use strategy_core::storage::{Encoded, Error, MemoryStore, Store};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// let store = MemoryStore::new();
/// let object = Encoded::new(json!({"metadata": {"name": "orders"}}))?;
/// let entry = store.put("databases/orders", None, object.clone()).await?;
/// assert_eq!(entry.object()?["metadata"]["resourceVersion"], "2");
///
/// let again = store.put("databases/orders", None, object).await;
/// assert!(matches!(again, Err(Error::Conflict { .. })));
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct MemoryStore {
    collections: Arc<Mutex<HashMap<String, MemoryCollection>>>,
    /// Raised only under the lock above.
    revision: Arc<AtomicU64>,
    history: usize,
}

struct MemoryCollection {
    entries: BTreeMap<String, Entry>,
    history: Arc<ChangeHistory>,
}

impl MemoryStore {
    /// An empty store that remembers the last 10,000 changes of each collection.
    #[must_use]
    pub fn new() -> Self {
        Self::with_history(DEFAULT_CHANGES)
    }

    /// An empty store that remembers this many changes of each collection, and at least one.
    ///
    /// That is how far a watch or a later page may fall behind.
    #[must_use]
    pub fn with_history(changes: usize) -> Self {
        Self { collections: Arc::default(), revision: Arc::new(FIRST_REVISION.into()), history: changes }
    }

    /// A store that has held these entries from the start, so they are at [`FIRST_REVISION`].
    #[cfg(feature = "fake")]
    pub(crate) fn holding(entries: impl Iterator<Item = Entry>) -> Self {
        let store = Self::new();
        for entry in entries {
            store.with_collection(entry.key(), |collection| {
                collection.entries.insert(entry.key().into(), entry.clone())
            });
        }
        store
    }

    fn current_revision(&self) -> Revision {
        self.revision.load(Ordering::Acquire)
    }

    /// Forgets the history, so that older revisions are [expired](Error::Expired).
    pub fn compact(&self) {
        for collection in lock(&self.collections).values() {
            collection.history.clear(self.current_revision());
        }
    }

    fn with_collection<T>(&self, key: &str, work: impl FnOnce(&mut MemoryCollection) -> T) -> T {
        let mut collections = lock(&self.collections);
        if let Some(collection) = collections.get_mut(collection_of(key)) {
            return work(collection);
        }
        let history = ChangeHistory::new(0, self.revision.clone(), self.history);
        work(
            collections
                .entry(collection_of(key).into())
                .or_insert(MemoryCollection { entries: BTreeMap::new(), history }),
        )
    }

    /// Writes `object`, or removes the key if there is none.
    fn swap(&self, key: &str, expected: Option<Revision>, object: Option<Encoded>) -> Result<Entry, Error> {
        let (entry, wakers) = self.with_collection(key, |MemoryCollection { entries, history }| {
            let current = entries.get_mut(key);
            let revision = self.current_revision() + 1;
            if current.as_deref().map(Entry::revision) != expected {
                return Err(Error::conflict(current.cloned()));
            }
            let change = match (current, object.map(|object| object.written(key, revision))) {
                (Some(current), Some(new)) => Change::Updated { old: mem::replace(current, new.clone()), new },
                (_, Some(new)) => Change::written(entries.insert(key.into(), new.clone()), new),
                (_, None) => Change::deleted(entries.remove(key).ok_or_else(|| Error::conflict(None))?, revision),
            };
            let entry = change.entry().clone();
            let wakers = history.push([change]);
            self.revision.store(revision, Ordering::Release);
            Ok((entry, wakers))
        })?;
        wakers.into_iter().for_each(Waker::wake);
        Ok(entry)
    }

    fn page(&self, collection: &MemoryCollection, range: Range<'_>) -> Result<Page, Error> {
        let current = self.current_revision();
        let revision = range.revision.unwrap_or(current);
        if revision > current {
            return Err(Error::NotReached { requested: revision, current });
        }
        let start =
            range.after.filter(|key| *key >= range.prefix).map_or(Bound::Included(range.prefix), Bound::Excluded);
        let in_range = |key: &str| key.starts_with(range.prefix) && range.after.is_none_or(|after| key > after);

        let mut overwritten = collection.history.overwritten(revision, in_range)?.into_iter().peekable();
        let mut unchanged = (collection.entries.range::<str, _>((start, Bound::Unbounded)))
            .take_while(|(key, _)| key.starts_with(range.prefix))
            .map(|(_, entry)| entry)
            .filter(|entry| entry.revision() <= revision)
            .peekable();
        let mut entries = Vec::new();
        while range.limit == 0 || entries.len() < range.limit {
            let earlier = overwritten.next_if(|old| unchanged.peek().is_none_or(|entry| old.key() < entry.key()));
            let Some(entry) = earlier.or_else(|| unchanged.next().cloned()) else { break };
            entries.push(entry);
        }
        Ok(Page { entries, revision, remaining: overwritten.count() + unchanged.count() })
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").field("revision", &self.revision).finish_non_exhaustive()
    }
}

impl Store for MemoryStore {
    fn get<'a>(&'a self, key: &'a str) -> Reply<'a, Option<Entry>> {
        Box::pin(async move { Ok(self.with_collection(key, |collection| collection.entries.get(key).cloned())) })
    }

    fn guess(&self, key: &str) -> Option<Entry> {
        lock(&self.collections).get(collection_of(key))?.entries.get(key).cloned()
    }

    fn list<'a>(&'a self, range: Range<'a>) -> Reply<'a, Page> {
        Box::pin(async move { self.with_collection(range.prefix, |collection| self.page(collection, range)) })
    }

    fn put<'a>(&'a self, key: &'a str, expected: Option<Revision>, object: Encoded) -> Reply<'a, Entry> {
        Box::pin(async move { self.swap(key, expected, Some(object)) })
    }

    fn delete<'a>(&'a self, key: &'a str, expected: Revision) -> Reply<'a, Revision> {
        Box::pin(async move { Ok(self.swap(key, Some(expected), None)?.revision()) })
    }

    fn watch<'a>(&'a self, prefix: &'a str, after: Revision) -> Reply<'a, Box<dyn Watch>> {
        Box::pin(async move {
            let cursor = self.with_collection(prefix, |collection| collection.history.watch(prefix, after))?;
            Ok(Box::new(cursor) as Box<dyn Watch>)
        })
    }

    fn revision(&self) -> Reply<'_, Revision> {
        Box::pin(ready(Ok(self.current_revision())))
    }
}
