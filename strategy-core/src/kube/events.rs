//! Which watch events a controller needs.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem;

use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use kube::Resource;
use kube::runtime::{Predicate, watcher::Event};

use super::fingerprint;
use crate::Tracked;

/// Passes an object when what its strategy tracks changes. It is a kube `Predicate`.
///
/// A label or an annotation counts only if a `tracks` names it. [`TrackedController`](super::TrackedController) does
/// all the wiring that follows.
///
/// It also passes the start of a deletion and any change of finalizers, which kube's finalizer helper waits for.
///
/// Give it to [`filter_events`] to feed a `Controller`. `predicate_filter` never sees the final `DELETED` event, and
/// passes the objects of a new list before the reflector's store has them: if that list comes in pages or as a stream,
/// the reconciler can get the old object, and nothing starts it again.
///
/// ```
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// use kube::runtime::{Controller, WatchStreamExt, reflector, watcher};
/// use strategy_core::{kube::{filter_events, predicate}, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = ConfigMap)]
/// #[generation(tracks(data["replicas"]))]
/// struct Settings;
///
/// fn controller(api: kube::Api<ConfigMap>) -> Controller<ConfigMap> {
///     let (reader, writer) = reflector::store();
///     let events = watcher(api, watcher::Config::default()).default_backoff().reflect(writer);
///     Controller::for_stream(filter_events(events, predicate::<Settings>), reader)
/// }
/// ```
#[must_use]
pub fn predicate<S: Tracked>(object: &S::Object) -> Option<u64> {
    let meta = S::object_meta(object);
    let deadline = meta.deletion_timestamp.as_ref().map(|time| time.0);
    let finalizers = meta.finalizers.as_deref().unwrap_or_default();
    Some(BuildHasherDefault::<DefaultHasher>::new().hash_one((fingerprint::<S>(object), deadline, finalizers)))
}

/// The objects of a watcher's events that a predicate passes, and every deleted object.
///
/// It takes any of kube's predicates. An owner that reads its child's status, which no strategy tracks, combines
/// [`predicate`] with one of its own through kube's `Predicate::combine`.
///
/// When the watcher has to list again, what changed in the meantime follows the end of the list, by when a reflector's
/// store has it, and so does what vanished. For that the filter keeps a copy of each object. Put it after `reflect`.
///
/// ```
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// use futures::{TryStreamExt, stream};
/// use kube::runtime::watcher::{Error, Event};
/// use strategy_core::{kube::{filter_events, predicate}, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = ConfigMap)]
/// struct Settings;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// let map = ConfigMap::default;
/// let events = stream::iter([Event::Apply(map()), Event::Apply(map()), Event::Delete(map())].map(Ok::<_, Error>));
/// let passed: Vec<_> = filter_events(events, predicate::<Settings>).try_collect().await?;
/// assert_eq!(passed.len(), 2);
/// # Ok(())
/// # }
/// ```
pub fn filter_events<K: Resource + Clone, E>(
    events: impl Stream<Item = Result<Event<K>, E>>,
    predicate: impl Predicate<K>,
) -> impl Stream<Item = Result<K, E>> {
    sightings(events, predicate).try_filter_map(|seen| future::ok(seen.passes.then_some(seen.object)))
}

/// One object of an event or of a list.
pub(super) struct Sighting<K> {
    pub object: K,
    /// The object at the sighting before this one, without its `managedFields`.
    pub previous: Option<K>,
    /// Whether it is new or gone, or the predicate sees a change.
    pub passes: bool,
    /// The generation at which it last passed. `None` once it is gone.
    pub unchanged_since: Option<i64>,
}

/// What [`filter_events`] chooses from.
pub(super) fn sightings<K: Resource + Clone, E>(
    events: impl Stream<Item = Result<Event<K>, E>>,
    predicate: impl Predicate<K>,
) -> impl Stream<Item = Result<Sighting<K>, E>> {
    let mut filter = EventFilter { predicate, known: HashMap::new(), listed: Vec::new() };
    events.flat_map(move |event| {
        stream::iter(match event {
            Ok(event) => filter.sightings(event).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    })
}

/// Namespace, name and UID.
type ObjectInstance = [Option<String>; 3];

struct EventFilter<K, P> {
    predicate: P,
    known: HashMap<ObjectInstance, LastSeen<K>>,
    /// The list that is under way.
    listed: Vec<K>,
}

struct LastSeen<K> {
    object: K,
    /// What the predicate said of it.
    hash: Option<u64>,
    unchanged_since: Option<i64>,
}

impl<K: Resource + Clone, P: Predicate<K>> EventFilter<K, P> {
    fn sightings(&mut self, event: Event<K>) -> Vec<Sighting<K>> {
        let gone = |object, previous| Sighting { object, previous, passes: true, unchanged_since: None };
        match event {
            Event::Apply(object) => return vec![self.present(object)],
            Event::Delete(object) => {
                let previous = self.known.remove(&Self::identity(&object)).map(|last| last.object);
                return vec![gone(object, previous)];
            }
            Event::Init => self.listed.clear(),
            Event::InitApply(object) => self.listed.push(object),
            Event::InitDone => {
                let listed = mem::take(&mut self.listed);
                let mut vanished = mem::take(&mut self.known);
                self.known =
                    listed.iter().filter_map(|object| vanished.remove_entry(&Self::identity(object))).collect();
                let present = listed.into_iter().map(|object| self.present(object));
                return vanished.into_values().map(|last| gone(last.object, None)).chain(present).collect();
            }
        }
        Vec::new()
    }

    fn present(&mut self, object: K) -> Sighting<K> {
        let (identity, hash) = (Self::identity(&object), self.predicate.hash_property(&object));
        let last = self.known.remove(&identity);
        let same = last.as_ref().filter(|last| hash.is_some() && last.hash == hash);
        let (passes, unchanged_since) =
            (same.is_none(), same.map_or(object.meta().generation, |last| last.unchanged_since));
        let mut copy = object.clone();
        copy.meta_mut().managed_fields = None;
        self.known.insert(identity, LastSeen { object: copy, hash, unchanged_since });
        Sighting { object, previous: last.map(|last| last.object), passes, unchanged_since }
    }

    fn identity(object: &K) -> ObjectInstance {
        let meta = object.meta();
        [&meta.namespace, &meta.name, &meta.uid].map(Clone::clone)
    }
}
