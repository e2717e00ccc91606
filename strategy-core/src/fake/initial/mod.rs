//! The objects of a new server, as `tests/conformance/generate-initial-objects` wrote them down.
//!
//! Each line of the two files is a key of the store, a space, and the object in its stored form. So nothing is parsed
//! until it is read, and then once for all the clusters of a process.

use std::sync::LazyLock;

use futures::FutureExt;

use super::stored::key;
use crate::registry::{Registry, RequestTarget};
use crate::storage::{Entry, FIRST_REVISION, MemoryStore};

static OBJECTS: LazyLock<Vec<Entry>> = LazyLock::new(|| entries(include_str!("objects.txt")));
/// `view`, `edit` and `admin`, once a controller has given them their rules.
static AGGREGATED: LazyLock<Vec<Entry>> = LazyLock::new(|| entries(include_str!("aggregated.txt")));

fn entries(lines: &str) -> Vec<Entry> {
    let pairs = lines.lines().filter_map(|line| line.split_once(' '));
    pairs.map(|(key, json)| Entry::from_canonical_json(key, json, FIRST_REVISION)).collect()
}

pub(super) fn store(controllers: bool) -> MemoryStore {
    let aggregated = if controllers { &AGGREGATED[..] } else { &[] };
    MemoryStore::holding(OBJECTS.iter().chain(aggregated).cloned())
}

/// Makes way for an object that the builder was given, as in what `kubectl get all` has saved.
pub(super) fn remove(registry: &Registry, collection: &RequestTarget, name: &str) {
    let key = key(&collection.resource.collection, &collection.namespace, name);
    // No other object is at this revision, and for any other the store refuses.
    let _ = registry.store().delete(&key, FIRST_REVISION).now_or_never();
}
