//! Which events of a child its owners need.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::time::Duration;

use futures::{Stream, TryStreamExt, stream};
use kube::runtime::watcher::Event;
use kube::{Resource, ResourceExt};
use serde::Serialize;

use crate::kube::events::sightings;

/// A child is often released just as its owner is deleted. The owner's event comes on another watch, and if it is the
/// later of the two, the reconciler takes the child back.
const HEAD_START: Duration = Duration::from_millis(1);

/// Each child that changed, and before it the child as it was, which alone names an owner that it has lost.
pub(super) fn changes<C: Resource + Clone + Serialize, T: Hash, E>(
    events: impl Stream<Item = Result<Event<C>, E>>,
    status: impl Fn(&C) -> T,
) -> impl Stream<Item = Result<C, E>> {
    let predicate = move |child: &C| {
        // Not every kind has a generation, or calls its content `spec`.
        let mut content = serde_json::to_value(child).ok()?;
        let type_or_state = ["apiVersion", "kind", "metadata", "status"];
        content.as_object_mut()?.retain(|field, _| !type_or_state.contains(&field.as_str()));
        let owners = child.owner_references().iter().map(|it| (&it.uid, it.controller, it.block_owner_deletion));
        let seen = (content, Vec::from_iter(owners), child.meta().deletion_timestamp.is_some(), status(child));
        Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(seen))
    };
    sightings(events, predicate)
        .and_then(async |seen| {
            let former = seen.previous.filter(|it| it.owner_references() != seen.object.owner_references());
            if former.is_some() {
                tokio::time::sleep(HEAD_START).await;
            }
            Ok(stream::iter(former.into_iter().chain(seen.passes.then_some(seen.object)).map(Ok)))
        })
        .try_flatten()
}
