//! Keeps a CronJob's status and history. The test stands in for its schedule.

use k8s_openapi::api::batch::v1::Job;
use serde_json::{Value, json};

use super::agenda::Task;
use super::job::finished_at;
use super::object::{Object, at_most, count, stamp, time};
use super::pass::{Pass, Synced};
use super::{CONTROLLER_MANAGER, Kind};
use crate::fake::FakeCluster;
use crate::json::has_condition;
use crate::order::Order;
use crate::registry::ApiError;
use crate::registry::builtin::codec;

const SCHEDULED: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";

impl FakeCluster {
    /// Starts a CronJob's Job now, and returns it. No schedule starts one.
    ///
    /// Like `kubectl create job --from`, it heeds neither `suspend` nor `concurrencyPolicy`.
    ///
    /// # Errors
    ///
    /// If there is no such CronJob, or admission refuses the Job.
    ///
    /// # Panics
    ///
    /// If the cluster runs no [workloads](super::super::FakeClusterBuilder::workloads).
    pub async fn run_cron_job(&self, namespace: &str, name: &str) -> Result<Job, kube::Error> {
        let task = Task::new(Kind::CronJob, namespace, name);
        let job =
            start(&Pass::new(self.workloads(), self.own_client(CONTROLLER_MANAGER), &task), namespace, name).await;
        codec::read(&*job.map_err(|error| kube::Error::Api(error.status))?).map_err(kube::Error::SerdeError)
    }
}

async fn start(pass: &Pass<'_>, namespace: &str, name: &str) -> Synced<Object> {
    let Some(cron_job) = pass.peek(Kind::CronJob, namespace, name) else {
        return Err(ApiError::not_found(&*Kind::CronJob.resource(pass.client.registry())?, name));
    };
    // A Job is named for its minute, and a test may start several in one.
    let mut names = (pass.now.as_second() / 60..).map(|minute| format!("{name}-{minute}"));
    let name = names.find(|name| pass.peek(Kind::Job, namespace, name).is_none());
    let template = &cron_job["spec"]["jobTemplate"];
    let mut metadata = json!({
        "name": name, "labels": template["metadata"]["labels"], "annotations": template["metadata"]["annotations"],
        "ownerReferences": [cron_job.as_controller()],
    });
    metadata["annotations"][SCHEDULED] = stamp(pass.now);
    pass.create(Kind::Job, namespace, json!({"metadata": metadata, "spec": template["spec"]})).await
}

pub(super) async fn sync(pass: &Pass<'_>, cron_job: &Object) -> Synced {
    let mut jobs = pass.controlled(cron_job, Kind::Job);
    jobs.order_by(|a, b| a.age().cmp(&b.age()));
    let latest = |field: &str, of: fn(&Object) -> &Value| {
        jobs.iter().map(of).chain([&cron_job["status"][field]]).filter_map(time).max().map(stamp)
    };
    let active = jobs.iter().filter(|job| finished_at(job).is_none() && !job.annotation(SCHEDULED).is_empty());
    let status = json!({
        "active": active.map(Object::reference).collect::<Value>(),
        "lastScheduleTime": latest("lastScheduleTime", |job| &job["metadata"]["annotations"][SCHEDULED]),
        "lastSuccessfulTime": latest("lastSuccessfulTime", |job| &job["status"]["completionTime"]),
    });
    pass.set_status(cron_job, status).await?;

    for (end, limit) in [("Complete", "successfulJobsHistoryLimit"), ("Failed", "failedJobsHistoryLimit")] {
        let mut ended: Vec<_> = jobs.iter().filter(|job| has_condition(job, end) && !job.is_deleted()).collect();
        ended.truncate(at_most(count(ended.iter()) - cron_job.spec(limit)));
        for job in ended {
            pass.delete(job).await?;
        }
    }
    Ok(())
}
