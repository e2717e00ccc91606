//! Kinds that run, scale and protect pods.

use k8s_openapi::api::apps::v1::{ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::batch::v1::{CronJob, Job};
use k8s_openapi::api::node::v1::RuntimeClass;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::scheduling::v1::PriorityClass;

use super::{MAX_UNAVAILABLE_STATEFUL_SET, TERMINATING_REPLICAS};
use crate::Strategy;
use crate::builtin::{prepare, validation, warnings};
use crate::strategy::names;

/// The rules of a [`ControllerRevision`].
#[derive(Strategy)]
#[strategy(remote = ControllerRevision, unconditional_update, immutable(data), validate = validation::metadata)]
#[generation(none)]
pub struct ControllerRevisionStrategy;

/// The rules of a [`DaemonSet`].
#[derive(Strategy)]
#[strategy(remote = DaemonSet, unconditional_update, status(status), status_writes(metadata), immutable(spec.selector))]
#[generation(tracks(spec))]
#[strategy(prepare_for_create = prepare::daemon_set, prepare_for_update = prepare::daemon_set_update)]
#[strategy(validate = validation::workload::daemon_set)]
#[strategy(warnings = warnings::workload)]
pub struct DaemonSetStrategy;

/// The rules of a [`Deployment`].
#[derive(Strategy)]
#[strategy(remote = Deployment, unconditional_update, immutable(spec.selector))]
#[generation(tracks(spec, metadata.annotations))]
#[strategy(status(status), status_writes(metadata.annotations, metadata.finalizers, metadata.owner_references))]
#[strategy(validate = validation::workload::deployment, validate_status = validation::workload::deployment_status)]
#[strategy(warnings = warnings::workload)]
#[strategy(gate(TERMINATING_REPLICAS, status.terminating_replicas))]
pub struct DeploymentStrategy;

/// The rules of a [`ReplicaSet`].
#[derive(Strategy)]
#[strategy(remote = ReplicaSet, unconditional_update, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(immutable(spec.selector))]
#[strategy(validate = validation::workload::replica_set, validate_status = validation::workload::replica_set_status)]
#[strategy(warnings = warnings::workload)]
#[strategy(gate(TERMINATING_REPLICAS, status.terminating_replicas))]
pub struct ReplicaSetStrategy;

/// The rules of a [`StatefulSet`].
#[derive(Strategy)]
#[strategy(remote = StatefulSet, unconditional_update, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(validate_name = names::dns_label)]
#[strategy(validate = validation::workload::stateful_set, validate_update = validation::workload::stateful_set_update)]
#[strategy(validate_status = validation::workload::stateful_set_status)]
#[strategy(warnings = warnings::workload)]
#[strategy(gate(MAX_UNAVAILABLE_STATEFUL_SET, spec.update_strategy.rolling_update.max_unavailable))]
pub struct StatefulSetStrategy;

/// The rules of a [`HorizontalPodAutoscaler`].
#[derive(Strategy)]
#[strategy(remote = HorizontalPodAutoscaler, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(validate = validation::scaling::autoscaler)]
pub struct HorizontalPodAutoscalerStrategy;

/// The rules of a [`CronJob`].
#[derive(Strategy)]
#[strategy(remote = CronJob, unconditional_update, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(validate = validation::batch::cron_job)]
pub struct CronJobStrategy;

/// The rules of a [`Job`].
#[derive(Strategy)]
#[strategy(remote = Job, unconditional_update, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(immutable(spec.selector, spec.completion_mode, spec.backoff_limit_per_index, spec.managed_by))]
#[strategy(immutable(spec.pod_failure_policy, spec.success_policy))]
#[strategy(prepare_for_create = prepare::job, canonicalize = prepare::job_labels)]
#[strategy(validate = validation::batch::job, validate_update = validation::batch::job_update)]
#[strategy(validate_status = validation::batch::job_status)]
#[strategy(warnings = warnings::workload)]
pub struct JobStrategy;

/// The rules of a [`RuntimeClass`].
#[derive(Strategy)]
#[strategy(remote = RuntimeClass, cluster_scoped, create_on_update, immutable(handler))]
#[generation(none)]
pub struct RuntimeClassStrategy;

/// The rules of a [`PodDisruptionBudget`].
#[derive(Strategy)]
#[strategy(remote = PodDisruptionBudget, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(validate = validation::scaling::disruption_budget, validate_name = names::path_segment)]
pub struct PodDisruptionBudgetStrategy;

/// The rules of a [`PriorityClass`].
#[derive(Strategy)]
#[strategy(remote = PriorityClass, cluster_scoped, unconditional_update, immutable(preemption_policy))]
#[generation(constant)]
#[strategy(validate = validation::metadata, validate_update = validation::scaling::priority_class_update)]
pub struct PriorityClassStrategy;
