//! Reads the store with no request, as the authoriser and the plugins of a real server read their caches.

use std::ops::Deref;

use futures::FutureExt;
use serde_json::Value;

use crate::json::text;
use crate::registry::Registry;
use crate::storage::{Entry, FIRST_REVISION, Range};

/// An object as it is in the store, perhaps without its `managedFields`.
#[derive(Clone)]
pub(super) struct Stored(Entry);

impl Stored {
    /// `collection` is `plural.group`, and `namespace` is empty for a kind that has none.
    pub fn get(registry: &Registry, collection: &str, namespace: &str, name: &str) -> Option<Self> {
        // A store in memory guesses right.
        registry.store().guess(&key(collection, namespace, name)).map(Self)
    }

    /// In the order of their keys. An empty `namespace` means all.
    pub fn list(registry: &Registry, collection: &str, namespace: &str) -> Vec<Self> {
        let page = registry.store().list(Range::prefix(&key(collection, namespace, ""))).now_or_never();
        page.and_then(Result::ok).into_iter().flat_map(|page| page.entries).map(Self).collect()
    }

    /// Whether it is one of a new server's own, and as it was at the start.
    pub fn is_initial(&self) -> bool {
        self.0.revision() == FIRST_REVISION
    }

    pub fn name(&self) -> &str {
        text(&self["metadata"]["name"])
    }

    pub fn namespace(&self) -> &str {
        text(&self["metadata"]["namespace"])
    }
}

impl Deref for Stored {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0.content().unwrap_or(&Value::Null)
    }
}

pub(super) fn key(collection: &str, namespace: &str, name: &str) -> String {
    [collection, "/", namespace, if namespace.is_empty() { "" } else { "/" }, name].concat()
}
