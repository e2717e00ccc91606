//! An operator for `Database`: it keeps one Deployment for each, and reports on it in the `Ready` condition.

mod deployment;
mod reconcile;

use std::sync::Arc;
use std::time::Duration;

use futures::channel::mpsc;
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use k8s_openapi::NamespaceResourceScope;
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{self, ObjectRef};
use kube::runtime::{Controller, WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use strategy_core::kube::{filter_events, predicate};

pub use self::deployment::FINGERPRINT_ANNOTATION;
use self::deployment::MANAGED_BY;
pub use self::reconcile::FINALIZER;
use self::reconcile::{acknowledge, needs_acknowledging, reconcile};
use crate::database::Database;

/// The operator's name as a field manager.
pub const MANAGER: &str = "database-operator";

/// How long the operator waits after an error.
pub const RETRY_AFTER: Duration = Duration::from_secs(5);

/// One thing that the operator did.
#[derive(Debug)]
pub enum Activity {
    /// It ran the reconciler.
    Reconciled(ObjectRef<Database>),
    /// It brought `observedGeneration` up to date after an untracked change.
    Acknowledged(ObjectRef<Database>),
    /// A request or a watch failed. It will be tried again.
    Failed(anyhow::Error),
}

/// Runs the operator in all namespaces, until the future is dropped.
pub async fn run(client: Client) {
    activities(client, None).for_each(|_| future::ready(())).await;
}

/// Runs the operator, in one namespace or in all, for as long as the stream is polled.
pub fn activities(client: Client, namespace: Option<&str>) -> impl Stream<Item = Activity> + Send + use<> {
    let (store, writer) = reflector::store();
    let (to_acknowledge, unacknowledged) = mpsc::unbounded();
    let databases = watcher(api::<Database>(&client, namespace), watcher::Config::default())
        .default_backoff()
        .reflect(writer)
        .applied_objects()
        // The predicate is about to skip untracked changes, for which a real cluster still raises the generation.
        .inspect_ok(move |database| {
            if needs_acknowledging(database) {
                let _ = to_acknowledge.unbounded_send(Ok(database.clone()));
            }
        })
        .predicate_filter(predicate::<Database>, Default::default());

    // `predicate_filter` would hide that a Deployment was deleted.
    let ours = watcher::Config::default().labels(&format!("{MANAGED_BY}={MANAGER}"));
    let deployments = filter_events(watcher(api(&client, namespace), ours).default_backoff(), deployment::changes());

    let client = Arc::new(client);
    let reconciled = Controller::for_stream(databases, store.clone())
        .owns_stream(deployments)
        .run(reconcile, retry, client.clone())
        .map(|outcome| activity(outcome, Activity::Reconciled));
    let acknowledged = Controller::for_stream(unacknowledged, store)
        .run(acknowledge, retry, client)
        .map(|outcome| activity(outcome, Activity::Acknowledged));
    stream::select(reconciled, acknowledged).filter_map(future::ready).inspect(log)
}

fn api<K>(client: &Client, namespace: Option<&str>) -> Api<K>
where
    K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>,
{
    match namespace {
        Some(namespace) => Api::namespaced(client.clone(), namespace),
        None => Api::all(client.clone()),
    }
}

fn retry<E>(_: Arc<Database>, _: &E, _: Arc<Client>) -> Action {
    Action::requeue(RETRY_AFTER)
}

fn activity<E: std::error::Error + Send + Sync + 'static>(
    outcome: Result<(ObjectRef<Database>, Action), controller::Error<E, watcher::Error>>,
    done: fn(ObjectRef<Database>) -> Activity,
) -> Option<Activity> {
    match outcome {
        Ok((database, _)) => Some(done(database)),
        // A retry or an event of a Deployment can outlive the Database.
        Err(controller::Error::ObjectNotFound(_)) => None,
        Err(error) => Some(Activity::Failed(error.into())),
    }
}

fn log(activity: &Activity) {
    match activity {
        Activity::Reconciled(database) => tracing::info!("reconciled {database}"),
        Activity::Acknowledged(database) => tracing::info!("acknowledged {database}"),
        Activity::Failed(error) => tracing::warn!("{error:#}"),
    }
}
