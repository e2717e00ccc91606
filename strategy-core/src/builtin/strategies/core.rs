//! The core group.

use k8s_openapi::api::core::v1::{
    ConfigMap, Endpoints, Event, LimitRange, Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod,
    PodTemplate, ReplicationController, ResourceQuota, Secret, Service, ServiceAccount,
};

use super::RESOURCE_HEALTH_STATUS;
use super::pod_gates::with_pod_gates;
use crate::Strategy;
use crate::builtin::{pod_holder, prepare, service, validation, warnings};
use crate::strategy::names;

/// The rules of a [`ConfigMap`].
#[derive(Strategy)]
#[strategy(remote = ConfigMap, __built_in, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::config::config_map, validate_update = validation::config::config_map_update)]
pub struct ConfigMapStrategy;

/// The rules of an [`Endpoints`].
#[derive(Strategy)]
#[strategy(remote = Endpoints, __built_in, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::endpoints::endpoints)]
pub struct EndpointsStrategy;

/// The rules of an [`Event`] of the core API.
#[derive(Strategy)]
#[strategy(remote = Event, __built_in, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::event::core_event, validate_name = names::path_segment)]
pub struct CoreEventStrategy;

/// The rules of a [`LimitRange`].
#[derive(Strategy)]
#[strategy(remote = LimitRange, __built_in, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::quota::limit_range)]
pub struct LimitRangeStrategy;

/// The rules of a [`Namespace`].
#[derive(Strategy)]
#[strategy(remote = Namespace, __built_in)]
#[strategy(cluster_scoped, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_create = prepare::namespace, prepare_for_update = prepare::namespace_update)]
#[strategy(validate = validation::metadata, validate_name = names::dns_label)]
#[strategy(validate_status = validation::namespace::status)]
pub struct NamespaceStrategy;

/// The rules of a [`Node`].
#[derive(Strategy)]
#[strategy(remote = Node, __built_in, cluster_scoped, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(keep_status(create))]
#[strategy(validate = validation::metadata)]
pub struct NodeStrategy;

/// The rules of a [`PersistentVolume`].
#[derive(Strategy)]
#[strategy(remote = PersistentVolume, __built_in)]
#[strategy(cluster_scoped, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_create = prepare::volume, validate = validation::persistent_volume::volume)]
#[strategy(validate_update = validation::persistent_volume::volume_update)]
pub struct PersistentVolumeStrategy;

/// The rules of a [`PersistentVolumeClaim`].
#[derive(Strategy)]
#[strategy(remote = PersistentVolumeClaim, __built_in, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_create = prepare::claim, prepare_for_update = prepare::claim_update)]
#[strategy(validate = validation::storage::claim, validate_update = validation::storage::claim_update)]
#[strategy(validate_status = validation::storage::claim_status)]
pub struct PersistentVolumeClaimStrategy;

/// Takes the tags of fields that not every version of k8s-openapi has.
macro_rules! pod_strategy {
    ($($newer:tt)*) => {
        with_pod_gates! { spec =>
            /// The rules of a [`Pod`].
            #[strategy(remote = Pod, __built_in, unconditional_update, status(status))]
            #[generation(tracks(spec))]
            #[strategy(status_writes(metadata.labels, metadata.annotations, metadata.finalizers))]
            #[strategy(prepare_for_create = prepare::pod, prepare_for_status = prepare::pod_status)]
            #[strategy(grace_period = prepare::pod_grace, validate_status = validation::pod_update::status)]
            #[strategy(validate = validation::pod::pod, validate_update = validation::pod_update::spec)]
            #[strategy(warnings = warnings::pod)]
            #[strategy(
                min(status.observed_generation, status.conditions[..].observed_generation) = 0,
                message = "must be greater than or equal to 0"
            )]
            #[strategy(gate(
                RESOURCE_HEALTH_STATUS,
                status.container_statuses[..].allocated_resources_status,
                status.init_container_statuses[..].allocated_resources_status,
                status.ephemeral_container_statuses[..].allocated_resources_status
            ))]
            $($newer)*
            #[strategy(prepare_for_update = pod_holder::on_update)]
            pub struct PodStrategy;
        }
    };
}

k8s_openapi::k8s_if_le_1_33! {
    pod_strategy!();
}

k8s_openapi::k8s_if_ge_1_34! {
    pod_strategy!(#[strategy(gate(super::DRA_EXTENDED_RESOURCE, status.extended_resource_claim_status))]);
}

with_pod_gates! { template.spec =>
    /// The rules of a [`PodTemplate`].
    #[strategy(remote = PodTemplate, __built_in, unconditional_update, validate = validation::pod::pod_template)]
    #[generation(tracks(template))]
    #[strategy(prepare_for_create = pod_holder::on_create, prepare_for_update = pod_holder::on_update)]
    pub struct PodTemplateStrategy;
}

with_pod_gates! { spec.template.spec =>
    /// The rules of a [`ReplicationController`].
    #[strategy(remote = ReplicationController, __built_in)]
    #[strategy(unconditional_update, status(status), status_writes(metadata))]
    #[generation(tracks(spec))]
    #[strategy(validate = validation::workload::replication_controller)]
    #[strategy(min(spec.replicas, spec.min_ready_seconds) = 0, message = "must be greater than or equal to 0")]
    #[strategy(prepare_for_create = pod_holder::on_create, prepare_for_update = pod_holder::on_update)]
    pub struct ReplicationControllerStrategy;
}

/// The rules of a [`ResourceQuota`].
#[derive(Strategy)]
#[strategy(remote = ResourceQuota, __built_in, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(validate = validation::quota::quota, validate_update = validation::quota::quota_update)]
#[strategy(validate_status = validation::quota::quota_status)]
pub struct ResourceQuotaStrategy;

/// The rules of a [`Secret`].
#[derive(Strategy)]
#[strategy(remote = Secret, __built_in, unconditional_update, immutable(type_))]
#[generation(none)]
#[strategy(validate = validation::config::secret, validate_update = validation::config::secret_update)]
pub struct SecretStrategy;

/// The rules of a [`Service`].
#[derive(Strategy)]
#[strategy(remote = Service, __built_in)]
#[strategy(create_on_update, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_update = service::prepare_for_update, validate_name = validation::service::name)]
#[strategy(validate = validation::service::service, validate_update = validation::service::service_update)]
#[strategy(validate_status = validation::service::service_status)]
#[strategy(warnings = warnings::service)]
#[strategy(min(spec.ports[..].port) = 1, max(spec.ports[..].port) = 65535, message = "must be between 1 and 65535, inclusive")]
#[strategy(
    min(spec.session_affinity_config.client_ip.timeout_seconds) = 1,
    max(spec.session_affinity_config.client_ip.timeout_seconds) = 86400,
    message = "must be greater than 0 and at most 86400"
)]
pub struct ServiceStrategy;

/// The rules of a [`ServiceAccount`].
#[derive(Strategy)]
#[strategy(remote = ServiceAccount, __built_in, unconditional_update, validate = validation::metadata)]
#[generation(none)]
#[strategy(canonicalize = prepare::service_account)]
pub struct ServiceAccountStrategy;
