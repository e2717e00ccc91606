use kube::api::DeleteParams;
use serde_json::json;

use crate::workloads::world::{World, job};

const TASK: &str = "Job/task";
const COUNTS: &str = "status.active status.ready status.succeeded status.failed";
const END: &str = "status.conditions.*.type status.conditions.0.reason";

pub async fn a_job_runs_its_completions(world: World) {
    world.create(TASK, job("v1", json!({"completions": 3, "parallelism": 2}))).await;
    world.expect(TASK, END, &["Complete,SuccessCriteriaMet CompletionsReached"]).await;
    let rest = "status.terminating status.uncountedTerminatedPods";
    world.expect(TASK, &format!("{COUNTS} {rest}"), &["- 0 3 - 0 {}"]).await;
    world.expect("Pod", "status.phase metadata.finalizers", &["Succeeded -"; 3]).await;
    world.delete_with(TASK, DeleteParams::default()).await;
    world.expect("Pod", "metadata.ownerReferences", &["-"; 3]).await;
}

pub async fn an_indexed_job_tells_each_pod_its_index(world: World) {
    world.create(TASK, job("v1", json!({"completions": 3, "parallelism": 2, "completionMode": "Indexed"}))).await;
    world
        .expect(TASK, "status.completedIndexes status.succeeded status.conditions.Complete.status", &["0-2 3 True"])
        .await;
    let fields = "metadata.generateName spec.hostname metadata.annotations.job-completion-index";
    world.expect("Pod", fields, &["task-0- task-0 0", "task-1- task-1 1", "task-2- task-2 2"]).await;
    let source = "JOB_COMPLETION_INDEX metadata.labels['batch.kubernetes.io/job-completion-index']";
    world
        .expect(
            "Pod",
            "spec.containers.0.env.0.name spec.containers.0.env.0.valueFrom.fieldRef.fieldPath",
            &[source; 3],
        )
        .await;
}

pub async fn a_suspended_job_stops_its_pods_and_counts_no_failure(world: World) {
    let fields = format!("{COUNTS} status.conditions.Suspended.reason");
    world.create(TASK, job("endless", json!({"completions": 5, "parallelism": 2}))).await;
    world.expect(TASK, &fields, &["2 2 - - -"]).await;
    world.expect("Pod", "metadata.finalizers.*", &["batch.kubernetes.io/job-tracking"; 2]).await;
    world.set_spec(TASK, json!({"suspend": true})).await;
    world.expect(TASK, &fields, &["- 0 - - JobSuspended"]).await;
    world.expect("Pod", "metadata.name", &[]).await;
    world.set_spec(TASK, json!({"suspend": false, "parallelism": 1})).await;
    world.expect(TASK, &fields, &["1 1 - - JobResumed"]).await;
    world.delete(TASK).await;
    world.expect("Pod", "metadata.name", &[]).await;
}

pub async fn a_job_fails_past_its_back_off_limit(world: World) {
    world.create(TASK, job("failing", json!({"backoffLimit": 1}))).await;
    world.let_pass(10).await;
    world.expect(TASK, &format!("{COUNTS} {END}"), &["- 0 - 2 Failed,FailureTarget BackoffLimitExceeded"]).await;
    world.expect("Pod", "status.phase status.containerStatuses.0.state.terminated.exitCode", &["Failed 3"; 2]).await;
}

pub async fn a_deleted_pod_counts_as_a_failure(world: World) {
    world.create(TASK, job("endless", json!({"backoffLimit": 0}))).await;
    world.expect(TASK, COUNTS, &["1 1 - -"]).await;
    world.delete(&format!("Pod/{}", world.rows("Pod", "metadata.name").await[0])).await;
    world.expect(TASK, &format!("{COUNTS} {END}"), &["- 0 - 1 Failed,FailureTarget BackoffLimitExceeded"]).await;
}

pub async fn a_failure_policy_ends_a_job_at_once(world: World) {
    let rule = json!({"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}});
    world.create(TASK, job("failing", json!({"podFailurePolicy": {"rules": [rule]}}))).await;
    world.expect(TASK, &format!("{COUNTS} {END}"), &["- 0 - 1 Failed,FailureTarget PodFailurePolicy"]).await;
    let pod = format!("{}/{}", world.namespace, world.rows("Pod", "metadata.name").await[0]);
    let message = format!("Container main for pod {pod} failed with exit code 3 matching FailJob rule at index 0");
    world.expect(TASK, "status.conditions.Failed.message", &[&message]).await;
}

pub async fn a_job_ends_at_its_deadline_and_goes_after_its_ttl(world: World) {
    world.create(TASK, job("endless", json!({}))).await;
    world.expect(TASK, COUNTS, &["1 1 - -"]).await;
    world.set_spec(TASK, json!({"activeDeadlineSeconds": 8})).await;
    world.let_pass(8).await;
    world.expect(TASK, &format!("{COUNTS} {END}"), &["- 0 - 1 Failed,FailureTarget DeadlineExceeded"]).await;
    world.expect("Pod", "metadata.name", &[]).await;
    world.set_spec(TASK, json!({"ttlSecondsAfterFinished": 5})).await;
    world.let_pass(5).await;
    world.expect("Job", "metadata.name", &[]).await;
}

pub async fn each_index_has_its_own_back_off_limit(world: World) {
    let spec = json!({"completions": 2, "parallelism": 2, "completionMode": "Indexed", "backoffLimitPerIndex": 1});
    world.create(TASK, job("failing", spec)).await;
    world.let_pass(10).await;
    let fields = format!("{COUNTS} status.failedIndexes {END}");
    world.expect(TASK, &fields, &["- 0 - 4 0,1 Failed,FailureTarget FailedIndexes"]).await;
    let tries = "spec.hostname metadata.annotations.job-index-failure-count metadata.finalizers";
    world.expect("Pod", tries, &["task-0 0 -", "task-0 1 -", "task-1 0 -", "task-1 1 -"]).await;
}

pub async fn too_many_failed_indexes_end_a_job(world: World) {
    let rule = json!({"action": "FailIndex", "onExitCodes": {"operator": "In", "values": [3]}});
    let spec = json!({
        "completions": 5, "parallelism": 1, "completionMode": "Indexed", "backoffLimitPerIndex": 3,
        "maxFailedIndexes": 1, "podFailurePolicy": {"rules": [rule]},
    });
    world.create(TASK, job("failing", spec)).await;
    let fields = format!("{COUNTS} status.failedIndexes {END}");
    world.expect(TASK, &fields, &["- 0 - 2 0,1 Failed,FailureTarget MaxFailedIndexesExceeded"]).await;
}

pub async fn a_success_policy_ends_a_job_early(world: World) {
    let rules = json!([{"succeededCount": 4}, {"succeededIndexes": "0,2-4", "succeededCount": 2}]);
    let spec =
        json!({"completions": 5, "parallelism": 1, "completionMode": "Indexed", "successPolicy": {"rules": rules}});
    world.create(TASK, job("v1", spec)).await;
    let fields = format!("status.completedIndexes {END} status.conditions.Complete.message");
    world.expect(TASK, &fields, &["0-2 Complete,SuccessCriteriaMet SuccessPolicy Matched rules at index 1"]).await;
}
