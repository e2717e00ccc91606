//! The garbage collector, which also empties deleted namespaces.

mod garbage;
mod graph;
mod namespace;
mod object;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use futures::future::BoxFuture;

use self::graph::Graph;
use self::namespace::Remains;
use self::object::{Meta, ObjectKey, ObjectSnapshot};
use super::controller::{Controller, OwnClient};
use super::lock;
use crate::json::text;
use crate::registry::{ApiError, Dependents, ObservedWrite, WriteOutcome};

#[derive(Default)]
pub(super) struct Collector(Mutex<CollectorState>);

#[derive(Default)]
struct CollectorState {
    graph: Graph,
    /// What the deleted namespaces still hold, by their names.
    remains: HashMap<String, Remains>,
    /// A CRD was written, so an owner of a kind that was unknown may now be looked for.
    kinds_changed: bool,
}

impl Controller for Collector {
    fn observe(&self, write: &ObservedWrite) {
        let (WriteOutcome::Written | WriteOutcome::Removed, Some(new)) = (&write.outcome, &write.new) else { return };
        let resource = &write.target.resource;
        if resource.is_definition() {
            self.state().kinds_changed = true;
        }
        if let (WriteOutcome::Removed, Some(old)) = (&write.outcome, &write.old) {
            let uid = text(&old.content()["metadata"]["uid"]);
            return self.state().graph.removed(&ObjectKey::of(&write.target), uid);
        }
        let (before, after) = (write.old.as_ref().map(|old| &old.content()["metadata"]), &new.content()["metadata"]);
        let owners_changed = before.and_then(|before| before.get("ownerReferences")) != after.get("ownerReferences");
        let concerns_us = owners_changed || after.get("deletionTimestamp").is_some();
        if concerns_us && resource.dependents != Dependents::Unsupported {
            let meta = Meta::of(new.content());
            self.state().graph.written(ObjectKey::of(&write.target), &meta);
        }
    }

    fn has_work(&self) -> bool {
        let mut state = self.state();
        if std::mem::take(&mut state.kinds_changed) {
            // A kind that is no longer served holds no namespace.
            state.remains.clear();
            state.graph.retry();
        }
        state.graph.has_work()
    }

    fn step<'a>(&'a self, client: &'a OwnClient) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Some(key) = self.state().graph.next() else { return };
            let revision = client.revision().await;
            if let Err(error) = self.examine(client, &key).await {
                tracing::debug!(%error, key.collection, key.namespace, key.name, "cannot collect");
                // A hook may refuse with these codes too, and would again.
                let raced = [404, 409].contains(&error.code()) && client.revision().await != revision;
                let graph = &mut self.state().graph;
                if raced { graph.enqueue(key) } else { graph.postpone(key) }
            }
        })
    }

    fn retry(&self) {
        self.state().graph.retry();
    }
}

impl Collector {
    /// Owners that are not in the cluster, and whose dependents stay all the same.
    pub fn assume_alive(&self, uids: Vec<String>) {
        self.state().graph.assume_alive(uids);
    }

    async fn examine(&self, client: &OwnClient, key: &ObjectKey) -> Result<(), ApiError> {
        let Some(object) = ObjectSnapshot::find(client, key).await? else {
            let mut state = self.state();
            state.graph.forget(key);
            if key.is_namespace() {
                state.remains.remove(&key.name);
            }
            return Ok(());
        };
        // Writes on other threads may have been observed out of order.
        self.state().graph.record(key, &object.meta);
        let mut result = self.collect(&object).await;
        if key.is_namespace() && object.meta.is_deleted() {
            result = result.and(self.empty_namespace(client, key).await);
        }
        result
    }

    fn state(&self) -> MutexGuard<'_, CollectorState> {
        lock(&self.0)
    }
}
