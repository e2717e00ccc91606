//! An operator for `Database`: it keeps one Deployment for each, and reports on it in the `Ready` condition.

mod deployment;
mod reconcile;

use std::sync::Arc;
use std::time::Duration;

use futures::{Stream, StreamExt, future};
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::jiff::Timestamp;
use kube::runtime::{controller::Action, reflector::ObjectRef, watcher};
use kube::{Api, Client, Resource};
use strategy_core::kube::{CrdError, Handled, Observed, TrackedController};

pub use self::deployment::FINGERPRINT_ANNOTATION;
use self::deployment::MANAGED_BY;
pub use self::reconcile::FINALIZER;
use self::reconcile::reconcile;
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

impl Observed for Database {}

/// What each reconcile is given.
struct Shared {
    client: Client,
    clock: Box<dyn Fn() -> Timestamp + Send + Sync>,
}

/// The CRD to install. It keeps `storageClass` immutable, and refuses a `size` that no volume can have.
///
/// # Errors
///
/// If CEL cannot say what a tag says.
pub fn crd() -> Result<CustomResourceDefinition, CrdError> {
    strategy_core::kube::crd::<Database>()
}

/// Runs the operator in all namespaces, until the future is dropped.
pub async fn run(client: Client) {
    activities(client, None, Timestamp::now).for_each(|_| future::ready(())).await;
}

/// Runs the operator, in one namespace or in all, for as long as the stream is polled. `clock` dates its conditions.
pub fn activities<C: Fn() -> Timestamp + Send + Sync + 'static>(
    client: Client,
    namespace: Option<&str>,
    clock: C,
) -> impl Stream<Item = Activity> + Send + use<C> {
    let ours = watcher::Config::default().labels(&format!("{MANAGED_BY}={MANAGER}"));
    TrackedController::<Database>::new(api(&client, namespace), watcher::Config::default())
        .owns(api(&client, namespace), ours, deployment::is_rolled_out)
        .run(reconcile, |_, _, _| Action::requeue(RETRY_AFTER), Arc::new(Shared { client, clock: Box::new(clock) }))
        .map(activity)
        .inspect(log)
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

fn activity(outcome: Result<Handled<Database>, impl Into<anyhow::Error>>) -> Activity {
    match outcome {
        Ok(Handled::Reconciled(database, _)) => Activity::Reconciled(database),
        Ok(Handled::Acknowledged(database)) => Activity::Acknowledged(database),
        Err(error) => Activity::Failed(error.into()),
    }
}

fn log(activity: &Activity) {
    match activity {
        Activity::Reconciled(database) => tracing::info!("reconciled {database}"),
        Activity::Acknowledged(database) => tracing::info!("acknowledged {database}"),
        Activity::Failed(error) => tracing::warn!("{error:#}"),
    }
}
