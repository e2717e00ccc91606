//! Shares out what the objects of a kind compete for, such as addresses.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use serde_json::Value;

use super::mirror::Mirror;
use super::{ApiError, Registry, RequestTarget, json};
use crate::Error;
use crate::storage::Entry;

/// How one kind allocates.
#[derive(Clone, Copy)]
pub(crate) struct Allocator {
    /// Whether the write of a new object over an old one depends on what the others hold.
    pub needs_peers: fn(&Value, Option<&Value>) -> bool,
    pub empty: fn() -> Box<dyn Holdings>,
}

/// What some objects hold between them.
pub(crate) trait Holdings: Send {
    fn hold(&mut self, object: &Value);

    /// Undoes one `hold` of the same object.
    fn release(&mut self, object: &Value);

    /// Gives `new` what it lacks, and checks what it asks for. It runs just before the kind's rules.
    fn allocate(&self, new: &mut Value, old: Option<&Value>) -> Result<(), Error>;
}

/// By collection.
#[derive(Default)]
pub(super) struct Allocations(tokio::sync::Mutex<HashMap<String, Peers>>);

struct Peers {
    stored: Mirror,
    /// What `stored` holds.
    holdings: Box<dyn Holdings>,
    /// The objects that have taken something and are not stored yet.
    reserved: Vec<Weak<Value>>,
}

impl Registry {
    /// Returns a reservation, which keeps what the object has taken for as long as it lives.
    pub(super) async fn allocate(
        &self,
        target: &RequestTarget,
        new: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Arc<Value>>, ApiError> {
        let resource = &target.resource;
        let Some(allocator) = resource.quirks.allocator.filter(|_| target.subresource.is_none()) else {
            return Ok(None);
        };
        let name = json::meta_str(new, "name").to_owned();
        let refused = |error| ApiError::refused(resource, &name, error);
        if !(allocator.needs_peers)(new, old) {
            return (allocator.empty)().allocate(new, old).map(|()| None).map_err(refused);
        }

        let mut collections = self.0.allocations.0.lock().await;
        let first = || Peers { stored: Mirror::default(), holdings: (allocator.empty)(), reserved: Vec::new() };
        let Peers { stored, holdings, reserved } = collections.entry(resource.collection.clone()).or_insert_with(first);
        reserved.retain(|peer| peer.strong_count() > 0);
        // These come first: one that is stored meanwhile is then in the mirror.
        let mut pending: Vec<_> = reserved.iter().filter_map(Weak::upgrade).collect();
        for (before, after) in
            stored.catch_up(&**self.store(), &RequestTarget::collection(resource, "").key("")).await?
        {
            holdings.release(content(before.as_ref()));
            holdings.hold(content(after.as_ref()));
        }

        // An object does not compete with itself.
        let same = |peer: &Value, field| json::meta_str(peer, field) == json::meta_str(new, field);
        pending.retain(|peer| name.is_empty() || !(same(peer, "name") && same(peer, "namespace")));
        let own = content(stored.get(&target.key(&name)));
        holdings.release(own);
        pending.iter().for_each(|peer| holdings.hold(peer));
        let verdict = holdings.allocate(new, old);
        pending.iter().for_each(|peer| holdings.release(peer));
        holdings.hold(own);
        verdict.map_err(refused)?;

        let reservation = Arc::new(new.clone());
        reserved.push(Arc::downgrade(&reservation));
        Ok(Some(reservation))
    }
}

/// Null, which holds nothing, if there is no object.
fn content(entry: Option<&Entry>) -> &Value {
    entry.and_then(|entry| entry.content().ok()).unwrap_or(&Value::Null)
}
