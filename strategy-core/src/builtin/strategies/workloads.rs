//! Kinds that run, scale and protect pods.

use k8s_openapi::api::apps::v1::{ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::batch::v1::{CronJob, Job};
use k8s_openapi::api::node::v1::RuntimeClass;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::scheduling::v1::PriorityClass;

use super::pod_gates::with_pod_gates;
use super::{HPA_CONFIGURABLE_TOLERANCE, MAX_UNAVAILABLE_STATEFUL_SET, TERMINATING_REPLICAS};
use crate::Strategy;
use crate::builtin::{pod_holder, prepare, validation, warnings};
use crate::strategy::names;

/// The rules of a [`ControllerRevision`].
#[derive(Strategy)]
#[strategy(remote = ControllerRevision, __built_in)]
#[strategy(unconditional_update, immutable(data), validate = validation::metadata)]
#[generation(none)]
pub struct ControllerRevisionStrategy;

with_pod_gates! { spec.template.spec =>
    /// The rules of a [`DaemonSet`].
    #[strategy(remote = DaemonSet, __built_in)]
    #[strategy(unconditional_update, status(status), status_writes(metadata), immutable(spec.selector))]
    #[generation(tracks(spec))]
    #[strategy(prepare_for_create = prepare::daemon_set, prepare_for_update = prepare::daemon_set_update)]
    #[strategy(validate = validation::workload::daemon_set)]
    #[strategy(warnings = warnings::workload)]
    #[strategy(
        min(spec.min_ready_seconds, spec.revision_history_limit, status.current_number_scheduled,
            status.number_misscheduled, status.desired_number_scheduled, status.number_ready,
            status.updated_number_scheduled, status.number_available, status.number_unavailable,
            status.observed_generation, status.collision_count) = 0,
        message = "must be greater than or equal to 0"
    )]
    #[strategy(grows(status.collision_count), message = "cannot be decremented")]
    pub struct DaemonSetStrategy;
}

with_pod_gates! { spec.template.spec =>
    /// The rules of a [`Deployment`].
    #[strategy(remote = Deployment, __built_in, unconditional_update, immutable(spec.selector))]
    #[generation(tracks(spec, metadata.annotations))]
    #[strategy(status(status), status_writes(metadata.annotations, metadata.finalizers, metadata.owner_references))]
    #[strategy(validate = validation::workload::deployment, validate_status = validation::workload::deployment_status)]
    #[strategy(warnings = warnings::workload)]
    #[strategy(gate(TERMINATING_REPLICAS, status.terminating_replicas))]
    #[strategy(
        min(spec.replicas, spec.min_ready_seconds, spec.revision_history_limit, spec.progress_deadline_seconds,
            status.replicas, status.ready_replicas, status.available_replicas, status.updated_replicas,
            status.unavailable_replicas, status.terminating_replicas, status.observed_generation,
            status.collision_count) = 0,
        message = "must be greater than or equal to 0"
    )]
    #[strategy(grows(status.collision_count), message = "cannot be decremented")]
    #[strategy(prepare_for_create = pod_holder::on_create, prepare_for_update = pod_holder::on_update)]
    pub struct DeploymentStrategy;
}

with_pod_gates! { spec.template.spec =>
    /// The rules of a [`ReplicaSet`].
    #[strategy(remote = ReplicaSet, __built_in, unconditional_update, status(status), status_writes(metadata))]
    #[generation(tracks(spec))]
    #[strategy(immutable(spec.selector))]
    #[strategy(validate = validation::workload::replica_set, validate_status = validation::workload::replica_set_status)]
    #[strategy(warnings = warnings::workload)]
    #[strategy(gate(TERMINATING_REPLICAS, status.terminating_replicas))]
    #[strategy(
        min(spec.replicas, spec.min_ready_seconds, status.replicas, status.ready_replicas,
            status.available_replicas, status.fully_labeled_replicas, status.terminating_replicas,
            status.observed_generation) = 0,
        message = "must be greater than or equal to 0"
    )]
    #[strategy(prepare_for_create = pod_holder::on_create, prepare_for_update = pod_holder::on_update)]
    pub struct ReplicaSetStrategy;
}

with_pod_gates! { spec.template.spec =>
    /// The rules of a [`StatefulSet`].
    #[strategy(remote = StatefulSet, __built_in, unconditional_update, status(status), status_writes(metadata))]
    #[generation(tracks(spec))]
    #[strategy(validate_name = names::dns_label)]
    #[strategy(validate = validation::workload::stateful_set, validate_update = validation::workload::stateful_set_update)]
    #[strategy(validate_status = validation::workload::stateful_set_status)]
    #[strategy(warnings = warnings::workload)]
    #[strategy(gate(MAX_UNAVAILABLE_STATEFUL_SET, spec.update_strategy.rolling_update.max_unavailable))]
    #[strategy(
        min(spec.replicas, spec.min_ready_seconds, spec.ordinals.start, status.replicas, status.ready_replicas,
            status.available_replicas, status.current_replicas, status.updated_replicas, status.observed_generation,
            status.collision_count) = 0,
        message = "must be greater than or equal to 0"
    )]
    #[strategy(grows(status.collision_count), message = "cannot be decremented")]
    #[strategy(prepare_for_create = pod_holder::on_create, prepare_for_update = pod_holder::on_update)]
    pub struct StatefulSetStrategy;
}

/// The rules of a [`HorizontalPodAutoscaler`].
#[derive(Strategy)]
#[strategy(remote = HorizontalPodAutoscaler, __built_in, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(validate = validation::autoscaler::autoscaler)]
#[strategy(min(spec.min_replicas) = 1, message = "must be greater than or equal to 1")]
#[strategy(
    min(spec.behavior.scale_up.stabilization_window_seconds, spec.behavior.scale_down.stabilization_window_seconds) = 0,
    max(spec.behavior.scale_up.stabilization_window_seconds, spec.behavior.scale_down.stabilization_window_seconds) = 3600,
    message = "must be between 0 and 3600, inclusive"
)]
#[strategy(
    min(spec.behavior.scale_up.policies[..].period_seconds, spec.behavior.scale_down.policies[..].period_seconds) = 1,
    max(spec.behavior.scale_up.policies[..].period_seconds, spec.behavior.scale_down.policies[..].period_seconds) = 1800,
    message = "must be between 1 and 1800, inclusive"
)]
#[strategy(
    min(spec.behavior.scale_up.policies[..].value, spec.behavior.scale_down.policies[..].value) = 1,
    message = "must be greater than zero"
)]
#[strategy(gate(HPA_CONFIGURABLE_TOLERANCE, spec.behavior.scale_up.tolerance, spec.behavior.scale_down.tolerance))]
pub struct HorizontalPodAutoscalerStrategy;

with_pod_gates! { spec.job_template.spec.template.spec =>
    /// The rules of a [`CronJob`].
    #[strategy(remote = CronJob, __built_in, unconditional_update, status(status), status_writes(metadata))]
    #[generation(tracks(spec))]
    #[strategy(validate = validation::cron_job::cron_job)]
    #[strategy(
        min(spec.starting_deadline_seconds, spec.successful_jobs_history_limit, spec.failed_jobs_history_limit,
            spec.job_template.spec.parallelism, spec.job_template.spec.completions,
            spec.job_template.spec.backoff_limit, spec.job_template.spec.backoff_limit_per_index,
            spec.job_template.spec.max_failed_indexes, spec.job_template.spec.active_deadline_seconds,
            spec.job_template.spec.ttl_seconds_after_finished) = 0,
        message = "must be greater than or equal to 0"
    )]
    #[strategy(prepare_for_create = pod_holder::on_create, prepare_for_update = pod_holder::on_update)]
    pub struct CronJobStrategy;
}

with_pod_gates! { spec.template.spec =>
    /// The rules of a [`Job`].
    #[strategy(remote = Job, __built_in, unconditional_update, status(status), status_writes(metadata))]
    #[generation(tracks(spec))]
    #[strategy(immutable(spec.selector, spec.completion_mode, spec.backoff_limit_per_index, spec.managed_by))]
    #[strategy(immutable(spec.pod_failure_policy, spec.success_policy))]
    #[strategy(prepare_for_create = prepare::job, canonicalize = prepare::job_labels)]
    #[strategy(validate = validation::job::job, validate_update = validation::job::job_update)]
    #[strategy(validate_status = validation::job_status::check)]
    #[strategy(warnings = warnings::workload)]
    #[strategy(
        min(spec.parallelism, spec.completions, spec.backoff_limit, spec.backoff_limit_per_index,
            spec.max_failed_indexes, spec.active_deadline_seconds, spec.ttl_seconds_after_finished, status.active,
            status.ready, status.terminating, status.succeeded, status.failed) = 0,
        message = "must be greater than or equal to 0"
    )]
    #[strategy(prepare_for_update = pod_holder::on_update)]
    pub struct JobStrategy;
}

/// The rules of a [`RuntimeClass`].
#[derive(Strategy)]
#[strategy(remote = RuntimeClass, __built_in, cluster_scoped, create_on_update, immutable(handler))]
#[generation(none)]
pub struct RuntimeClassStrategy;

/// The rules of a [`PodDisruptionBudget`].
#[derive(Strategy)]
#[strategy(remote = PodDisruptionBudget, __built_in, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(validate = validation::scheduling::disruption_budget, validate_name = names::path_segment)]
#[strategy(validate_status = validation::conditions::of_disruption_budget)]
#[strategy(
    at_most_one_of(spec.min_available, spec.max_unavailable),
    message = "minAvailable and maxUnavailable cannot be both set"
)]
#[strategy(
    min(status.disruptions_allowed, status.current_healthy, status.desired_healthy, status.expected_pods) = 0,
    message = "must be greater than or equal to 0"
)]
pub struct PodDisruptionBudgetStrategy;

/// The rules of a [`PriorityClass`].
#[derive(Strategy)]
#[strategy(remote = PriorityClass, __built_in, cluster_scoped, unconditional_update, immutable(preemption_policy))]
#[generation(constant)]
#[strategy(validate = validation::scheduling::priority_class)]
#[strategy(validate_update = validation::scheduling::priority_class_update)]
pub struct PriorityClassStrategy;
