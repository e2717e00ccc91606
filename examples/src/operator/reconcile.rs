//! What the operator does for one `Database`.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::jiff::Timestamp;
use kube::api::{DeleteParams, Patch, PatchParams, Preconditions};
use kube::runtime::controller::Action;
use kube::runtime::finalizer::{self, Event, finalizer};
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use strategy_core::kube::{condition, fingerprint, set_condition};

use super::{MANAGER, Shared, api, deployment};
use crate::database::{Database, DatabaseStatus};

/// Holds a `Database` until its Deployment is deleted.
pub const FINALIZER: &str = "example.com/database";

/// Mends what no event reports, such as a child that came and went while its watch was down.
const RECHECK_AFTER: Duration = Duration::from_secs(60 * 60);

/// The controller passes on a change of finalizers and the start of a deletion, which kube's helper waits for.
pub(super) async fn reconcile(
    database: Arc<Database>,
    shared: Arc<Shared>,
) -> Result<Action, finalizer::Error<kube::Error>> {
    let namespace = database.namespace();
    let (databases, deployments) =
        (api(&shared.client, namespace.as_deref()), api(&shared.client, namespace.as_deref()));
    finalizer(&databases, FINALIZER, database, |event| async {
        match event {
            Event::Apply(database) => apply(&database, &databases, &deployments, (shared.clock)()).await?,
            Event::Cleanup(database) => clean_up(&database, &deployments).await?,
        }
        Ok(Action::requeue(RECHECK_AFTER))
    })
    .await
}

async fn apply(
    database: &Database,
    databases: &Api<Database>,
    deployments: &Api<Deployment>,
    now: Timestamp,
) -> kube::Result<()> {
    let desired = Patch::Apply(deployment::desired(database));
    let applied = deployments.patch(&database.name_any(), &PatchParams::apply(MANAGER).force(), &desired).await;
    let ready = match applied.as_ref().map(deployment::is_rolled_out) {
        Ok(true) => condition(database, "Ready", true, "Available", "the database is running", now),
        Ok(false) => condition(database, "Ready", false, "RollingOut", "waiting for the Deployment", now),
        Err(error) => condition(database, "Ready", false, "ApplyFailed", &error.to_string(), now),
    };
    let mut status = database.status.clone().unwrap_or_default();
    status.observed_generation = database.metadata.generation;
    status.fingerprint = Some(fingerprint::<Database>(database).to_string());
    set_condition(&mut status.conditions, ready);
    // Sent even if the cached status is the same, because the cache may be behind. The server skips an idle write.
    write_status(databases, database, &status).await?;
    applied.map(drop)
}

async fn clean_up(database: &Database, deployments: &Api<Deployment>) -> kube::Result<()> {
    // The Deployment of this name may be someone else's, and `--cascade=orphan` asks to keep it.
    let is_ours =
        |it: &Deployment| it.owner_references().iter().any(|owner| Some(&owner.uid) == database.meta().uid.as_ref());
    let orphans = database.finalizers().iter().any(|name| name == "orphan");
    let Some(deployment) = deployments.get_opt(&database.name_any()).await?.filter(|it| is_ours(it) && !orphans) else {
        return Ok(());
    };
    let params =
        DeleteParams::background().preconditions(Preconditions { uid: deployment.uid(), resource_version: None });
    match deployments.delete(&database.name_any(), &params).await {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        deleted => deleted.map(drop),
    }
}

async fn write_status(databases: &Api<Database>, database: &Database, status: &DatabaseStatus) -> kube::Result<()> {
    let patch = Patch::Apply(json!({
        "apiVersion": Database::api_version(&()),
        "kind": Database::kind(&()),
        "status": status,
    }));
    databases.patch_status(&database.name_any(), &PatchParams::apply(MANAGER).force(), &patch).await.map(drop)
}
