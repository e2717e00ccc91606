//! A copy of one collection, for whoever keeps an index over it and so must not read all of it for each write.

use std::collections::BTreeMap;

use futures::{FutureExt, StreamExt};

use crate::storage::{self, Change, Entry, Range, Store, Watch};

/// It follows the store and not this registry's writes, so it also sees those of others.
#[derive(Default)]
pub(super) struct Mirror {
    entries: BTreeMap<String, Entry>,
    watch: Option<Box<dyn Watch>>,
}

/// What one key held, and what it holds now.
pub(super) type KeyChange = (Option<Entry>, Option<Entry>);

impl Mirror {
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.get(key)
    }

    /// Returns what has changed under `prefix` since the last call. Nothing is lost if it fails or is dropped.
    pub async fn catch_up(&mut self, store: &dyn Store, prefix: &str) -> Result<Vec<KeyChange>, storage::Error> {
        let wanted = store.revision().await?;
        if let Some(mut watch) = self.watch.take() {
            let changes: Result<Vec<_>, _> = std::iter::from_fn(|| watch.next().now_or_never()?).collect();
            // A watch in memory is never behind, unless it has outlived the history.
            if let Some(changes) = changes.ok().filter(|_| watch.progress() >= wanted) {
                self.watch = Some(watch);
                return Ok(changes.into_iter().map(|change| self.follow(change)).collect());
            }
        }
        let page = store.list(Range::prefix(prefix)).await?;
        self.watch = Some(store.watch(prefix, page.revision).await?);
        let mut earlier = std::mem::take(&mut self.entries);
        let mut transitions = Vec::new();
        for entry in page.entries {
            let old = earlier.remove(entry.key());
            if old.as_ref().map(Entry::revision) != Some(entry.revision()) {
                transitions.push((old, Some(entry.clone())));
            }
            self.entries.insert(entry.key().to_owned(), entry);
        }
        transitions.extend(earlier.into_values().map(|gone| (Some(gone), None)));
        Ok(transitions)
    }

    fn follow(&mut self, change: Change) -> KeyChange {
        match change {
            Change::Created(new) | Change::Updated { new, .. } => {
                (self.entries.insert(new.key().to_owned(), new.clone()), Some(new))
            }
            Change::Deleted { old, .. } => (self.entries.remove(old.key()), None),
        }
    }
}
