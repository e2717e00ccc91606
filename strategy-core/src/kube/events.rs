//! Which watch events a controller needs.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem;

use futures::{Stream, StreamExt, stream};
use kube::runtime::watcher::Event;

use super::fingerprint;
use crate::Tracked;

/// A predicate for kube's `predicate_filter` that passes an object when a tracked field, label or annotation changes.
///
/// It also passes the start of a deletion and any change of finalizers, which kube's finalizer helper waits for. No
/// predicate sees the final `DELETED` event: to watch an object's children, use [`filter_events`].
///
/// `Controller::for_stream` needs kube's feature `unstable-runtime-stream-control`.
///
/// ```
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// use kube::runtime::{Controller, WatchStreamExt, reflector, watcher};
/// use strategy_core::{kube::predicate, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = ConfigMap)]
/// #[generation(tracks(data["replicas"]))]
/// struct Settings;
///
/// fn controller(api: kube::Api<ConfigMap>) -> Controller<ConfigMap> {
///     let (reader, writer) = reflector::store();
///     let changes = watcher(api, watcher::Config::default())
///         .default_backoff()
///         .reflect(writer)
///         .applied_objects()
///         .predicate_filter(predicate::<Settings>, Default::default());
///     Controller::for_stream(changes, reader)
/// }
/// ```
#[must_use]
pub fn predicate<S: Tracked>(object: &S::Object) -> Option<u64> {
    let meta = S::object_meta(object);
    let deadline = meta.deletion_timestamp.as_ref().map(|time| time.0);
    let finalizers = meta.finalizers.as_deref().unwrap_or_default();
    Some(BuildHasherDefault::<DefaultHasher>::new().hash_one((fingerprint::<S>(object), deadline, finalizers)))
}

/// The objects of a watcher's events that [`predicate`] would pass, and every deleted object.
///
/// When the watcher has to list again, what changed in the meantime follows the end of the list, by when a reflector's
/// store has it, and so does what vanished. For that the filter keeps a copy of each object. Put it after `reflect`.
///
/// ```
/// # use k8s_openapi::api::core::v1::ConfigMap;
/// use futures::{TryStreamExt, stream};
/// use kube::runtime::watcher::{Error, Event};
/// use strategy_core::{kube::filter_events, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = ConfigMap)]
/// struct Settings;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Error> {
/// let map = ConfigMap::default;
/// let events = stream::iter([Event::Apply(map()), Event::Apply(map()), Event::Delete(map())].map(Ok::<_, Error>));
/// let passed: Vec<_> = filter_events::<Settings, _>(events).try_collect().await?;
/// assert_eq!(passed.len(), 2);
/// # Ok(())
/// # }
/// ```
pub fn filter_events<S, E>(
    events: impl Stream<Item = Result<Event<S::Object>, E>>,
) -> impl Stream<Item = Result<S::Object, E>>
where
    S: Tracked<Object: Clone>,
{
    let mut filter = Filter::<S> { known: HashMap::new(), listed: Vec::new() };
    events.flat_map(move |event| {
        stream::iter(match event {
            Ok(event) => filter.pass(event).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    })
}

/// Namespace, name and UID.
type Identity = [Option<String>; 3];

struct Filter<S: Tracked> {
    /// What the predicate last said of each object, and the object as it was then.
    known: HashMap<Identity, (Option<u64>, S::Object)>,
    /// The list that is under way.
    listed: Vec<S::Object>,
}

impl<S: Tracked<Object: Clone>> Filter<S> {
    fn pass(&mut self, event: Event<S::Object>) -> Vec<S::Object> {
        match event {
            Event::Apply(object) => return self.if_changed(object).into_iter().collect(),
            Event::Delete(object) => {
                self.known.remove(&Self::identity(&object));
                return vec![object];
            }
            Event::Init => self.listed.clear(),
            Event::InitApply(object) => self.listed.push(object),
            Event::InitDone => {
                let listed = mem::take(&mut self.listed);
                let mut vanished = mem::take(&mut self.known);
                self.known =
                    listed.iter().filter_map(|object| vanished.remove_entry(&Self::identity(object))).collect();
                let changed = listed.into_iter().filter_map(|object| self.if_changed(object));
                return vanished.into_values().map(|(_, object)| object).chain(changed).collect();
            }
        }
        Vec::new()
    }

    fn if_changed(&mut self, object: S::Object) -> Option<S::Object> {
        let (hash, mut copy) = (predicate::<S>(&object), object.clone());
        S::object_meta_mut(&mut copy).managed_fields = None;
        let last = self.known.insert(Self::identity(&object), (hash, copy));
        last.is_none_or(|(last, _)| last != hash).then_some(object)
    }

    fn identity(object: &S::Object) -> Identity {
        let meta = S::object_meta(object);
        [&meta.namespace, &meta.name, &meta.uid].map(Clone::clone)
    }
}
