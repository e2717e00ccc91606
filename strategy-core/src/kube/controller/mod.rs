//! kube's `Controller`, wired to a strategy.

mod acknowledge;
mod children;

use std::error::Error;
use std::fmt::{self, Debug};
use std::hash::Hash;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryFuture, TryStreamExt, future, stream};
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{Controller, WatchStreamExt, watcher};
use kube::{Api, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::acknowledge::Observed;
use super::events::{predicate, sightings};

/// kube's `Controller`, which reconciles only when it has to.
///
/// Of the object itself, a change to a tracked field, the start of a deletion and a change of finalizers start a
/// reconcile, and nothing else does. A real cluster raises the generation for an untracked change too. The controller
/// then brings the [observed generations](Observed) in the status up to date by itself, so `kubectl wait` does not hang.
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// use std::{sync::Arc, time::Duration};
///
/// use futures::StreamExt;
/// use k8s_openapi::api::apps::v1::Deployment;
/// use kube::{Api, Client, runtime::controller::Action};
/// use strategy_core::{kube::{Observed, TrackedController}, prelude::*};
///
/// #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Site", namespaced)]
/// struct SiteSpec {
///     #[generation(tracks)]
///     image: String,
///     note: Option<String>,
/// }
///
/// impl Observed for Site {}
///
/// async fn reconcile(site: Arc<Site>, client: Arc<Client>) -> kube::Result<Action> {
///     Ok(Action::await_change())
/// }
///
/// async fn run(client: Client) {
///     TrackedController::<Site>::new(Api::all(client.clone()), Default::default())
///         .owns(Api::all(client.clone()), Default::default(), |it: &Deployment| it.status.as_ref()?.ready_replicas)
///         .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(client))
///         .for_each(async |outcome| println!("{outcome:?}"))
///         .await;
/// }
/// ```
#[must_use = "nothing happens until the stream of `run` is polled"]
pub struct TrackedController<S: Observed<Object: Clone + Resource<DynamicType = ()> + Debug + 'static>> {
    controller: Controller<S::Object>,
    acknowledgements: BoxStream<'static, Result<ObjectRef<S::Object>, acknowledge::FailedAcknowledgement>>,
}

/// What a [`TrackedController`] did with one object.
#[derive(Debug)]
pub enum Handled<K: Resource<DynamicType = ()>> {
    /// It ran the reconciler, which returned this action.
    Reconciled(ObjectRef<K>, Action),
    /// It brought the observed generations up to date after an untracked change.
    Acknowledged(ObjectRef<K>),
}

/// What went wrong in a [`TrackedController`], which goes on running.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ControllerError<E: Error + 'static> {
    /// The reconciler or a watch failed.
    #[error(transparent)]
    Controller(controller::Error<E, watcher::Error>),
    /// The observed generations could not be written. It is tried again.
    #[error("cannot acknowledge the generation of {object}: {source}")]
    #[non_exhaustive]
    Acknowledge {
        /// The object whose status is behind.
        object: Box<ObjectRef<kube::core::DynamicObject>>,
        /// Why the write failed.
        source: kube::Error,
    },
}

impl<S, K> TrackedController<S>
where
    S: Observed<Object = K> + 'static,
    K: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    /// Watches the objects of `api`, as kube's `Controller::new` does.
    pub fn new(api: Api<K>, config: watcher::Config) -> Self {
        let (store, writer) = reflector::store();
        let (backlog, acknowledgements) = acknowledge::start(api.clone().into_client(), store.clone());
        let events = watcher(api, config).default_backoff().reflect(writer);
        let changes = sightings(events, predicate::<S>).try_filter_map(move |seen| {
            backlog.note::<S>(&seen);
            future::ok(seen.passes.then_some(seen.object))
        });
        Self { controller: Controller::for_stream(changes, store), acknowledgements: acknowledgements.boxed() }
    }

    /// Reconciles an object when a child that it owns comes, goes, starts to be deleted, gains or loses an owner, or
    /// changes outside its metadata and status.
    ///
    /// `status` picks what else of the child matters, such as its ready replicas. `|_| ()` picks nothing.
    pub fn owns<C, T: Hash + 'static>(
        self,
        api: Api<C>,
        config: watcher::Config,
        status: impl Fn(&C) -> T + Send + 'static,
    ) -> Self
    where
        C: Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
    {
        let changes = children::changes(watcher(api, config).default_backoff(), status);
        self.configure(|controller| controller.owns_stream(changes))
    }

    /// Reaches the rest of kube's `Controller`, such as `watches`, `with_config` and `shutdown_on_signal`.
    pub fn configure(self, configure: impl FnOnce(Controller<K>) -> Controller<K>) -> Self {
        Self { controller: configure(self.controller), ..self }
    }

    /// The cache of the watched objects. It has untracked changes too.
    #[must_use]
    pub fn store(&self) -> Store<K> {
        self.controller.store()
    }

    /// Runs for as long as the stream is polled, with the arguments of kube's `Controller::run`.
    ///
    /// A retry or a child's event that outlives its object is no error, and is left out.
    pub fn run<F, Ctx>(
        self,
        reconciler: impl FnMut(Arc<K>, Arc<Ctx>) -> F,
        error_policy: impl Fn(Arc<K>, &F::Error, Arc<Ctx>) -> Action,
        context: Arc<Ctx>,
    ) -> impl Stream<Item = Result<Handled<K>, ControllerError<F::Error>>>
    where
        F: TryFuture<Ok = Action, Error: Error + Send + 'static> + Send + 'static,
    {
        let reconciled = self.controller.run(reconciler, error_policy, context).filter_map(|outcome| {
            future::ready(match outcome {
                Ok((object, action)) => Some(Ok(Handled::Reconciled(object, action))),
                Err(controller::Error::ObjectNotFound(_)) => None,
                Err(error) => Some(Err(ControllerError::Controller(error))),
            })
        });
        let acknowledged = self
            .acknowledgements
            .map_ok(Handled::Acknowledged)
            .map_err(|(object, source)| ControllerError::Acknowledge { object, source });
        // Acknowledging ends when the controller shuts down.
        let until_shutdown = reconciled.map(Some).chain(stream::iter([None]));
        stream::select(until_shutdown, acknowledged.map(Some)).scan((), |(), outcome| future::ready(outcome))
    }
}

impl<S: Observed<Object: Clone + Resource<DynamicType = ()> + Debug + 'static>> Debug for TrackedController<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TrackedController({})", S::Object::kind(&()))
    }
}
