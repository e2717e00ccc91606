//! Which controller looks after which kind.

use super::agenda::Task;
use super::pass::{Pass, Synced};
use super::{
    Kind, budget, cron_job, daemon_set, deployment, endpoints, job, namespace, node, pod, replica_set, stateful_set,
    storage,
};

pub(super) async fn sync(pass: &Pass<'_>, task: &Task) -> Synced {
    let Some(object) = &pass.peek(task.kind, &task.namespace, &task.name) else { return Ok(()) };
    match task.kind {
        Kind::Namespace => namespace::sync(pass, object).await,
        Kind::Node => node::sync(pass, object).await,
        Kind::Volume => storage::sync_volume(pass, object).await,
        Kind::Claim => storage::sync_claim(pass, object).await,
        Kind::Pod if job::release_if_abandoned(pass, object).await? => Ok(()),
        Kind::Pod => pod::sync(pass, object).await,
        Kind::Service => endpoints::sync(pass, object).await,
        Kind::Budget => budget::sync(pass, object).await,
        Kind::ReplicaSet => replica_set::sync(pass, object).await,
        Kind::Deployment => deployment::sync(pass, object).await,
        Kind::StatefulSet => stateful_set::sync(pass, object).await,
        Kind::DaemonSet => daemon_set::sync(pass, object).await,
        Kind::Job => job::sync(pass, object).await,
        Kind::CronJob => cron_job::sync(pass, object).await,
        _ => Ok(()),
    }
}
