//! The last known values of recently used keys, which spare an update its read.

use std::collections::HashMap;
use std::mem;
use std::sync::Mutex;

use crate::storage::{Change, Entry, lock};

/// Two generations are kept, and the older is dropped whole when the younger reaches this size.
const GENERATION_BYTES: usize = 4 << 20;

/// Roughly what an entry costs beyond its value.
const ENTRY_OVERHEAD: usize = 256;

#[derive(Default)]
pub(super) struct Recent(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<String, Entry>,
    young_bytes: usize,
    old: HashMap<String, Entry>,
}

impl Recent {
    pub(super) fn get(&self, key: &str) -> Option<Entry> {
        lock(&self.0).get(key).map(Entry::bare)
    }

    /// Notes what etcd has just said that `key` holds.
    pub(super) fn set(&self, key: &str, entry: Option<&Entry>) {
        lock(&self.0).set(key, entry);
    }

    /// Notes a write by any replica. A watch lags, so it never replaces something newer.
    pub(super) fn observe(&self, change: &Change) {
        let entry = change.entry();
        let mut generations = lock(&self.0);
        if generations.get(entry.key()).is_none_or(|known| known.revision() < entry.revision()) {
            generations.set(entry.key(), (!matches!(change, Change::Deleted { .. })).then_some(entry));
        }
    }
}

impl Generations {
    fn get(&self, key: &str) -> Option<&Entry> {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    fn set(&mut self, key: &str, entry: Option<&Entry>) {
        let cost = |entry: &Entry| entry.bytes().len() + ENTRY_OVERHEAD;
        self.old.remove(key);
        self.young_bytes -= self.young.remove(key).as_ref().map_or(0, cost);
        let Some(entry) = entry else { return };
        if self.young_bytes >= GENERATION_BYTES {
            self.old = mem::take(&mut self.young);
            self.young_bytes = 0;
        }
        self.young_bytes += cost(entry);
        self.young.insert(key.into(), entry.bare());
    }
}
