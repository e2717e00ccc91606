//! The core group.

use k8s_openapi::api::core::v1::{
    ConfigMap, Endpoints, Event, LimitRange, Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod,
    PodTemplate, ReplicationController, ResourceQuota, Secret, Service, ServiceAccount,
};

use crate::Strategy;
use crate::builtin::{prepare, service, validation, warnings};
use crate::strategy::names;

/// The rules of a [`ConfigMap`].
#[derive(Strategy)]
#[strategy(remote = ConfigMap, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::config::config_map, validate_update = validation::config::config_map_update)]
pub struct ConfigMapStrategy;

/// The rules of an [`Endpoints`].
#[derive(Strategy)]
#[strategy(remote = Endpoints, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::endpoints::endpoints)]
pub struct EndpointsStrategy;

/// The rules of an [`Event`] of the core API.
#[derive(Strategy)]
#[strategy(remote = Event, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::event::core_event, validate_name = names::path_segment)]
pub struct CoreEventStrategy;

/// The rules of a [`LimitRange`].
#[derive(Strategy)]
#[strategy(remote = LimitRange, create_on_update, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::metadata)]
pub struct LimitRangeStrategy;

/// The rules of a [`Namespace`].
#[derive(Strategy)]
#[strategy(remote = Namespace, cluster_scoped, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_create = prepare::namespace, prepare_for_update = prepare::namespace_update)]
#[strategy(validate = validation::metadata, validate_name = names::dns_label)]
#[strategy(validate_status = validation::namespace::status)]
pub struct NamespaceStrategy;

/// The rules of a [`Node`].
#[derive(Strategy)]
#[strategy(remote = Node, cluster_scoped, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(keep_status(create))]
#[strategy(validate = validation::metadata)]
pub struct NodeStrategy;

/// The rules of a [`PersistentVolume`].
#[derive(Strategy)]
#[strategy(remote = PersistentVolume, cluster_scoped, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_create = prepare::volume, validate = validation::metadata)]
pub struct PersistentVolumeStrategy;

/// The rules of a [`PersistentVolumeClaim`].
#[derive(Strategy)]
#[strategy(remote = PersistentVolumeClaim, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_create = prepare::claim, prepare_for_update = prepare::claim_update)]
#[strategy(validate = validation::storage::claim, validate_update = validation::storage::claim_update)]
pub struct PersistentVolumeClaimStrategy;

/// The rules of a [`Pod`].
#[derive(Strategy)]
#[strategy(remote = Pod, unconditional_update, status(status))]
#[generation(tracks(spec))]
#[strategy(status_writes(metadata.labels, metadata.annotations, metadata.finalizers))]
#[strategy(prepare_for_create = prepare::pod, prepare_for_status = prepare::pod_status)]
#[strategy(grace_period = prepare::pod_grace, validate_status = validation::pod::pod_status)]
#[strategy(validate = validation::pod::pod, validate_update = validation::pod::pod_update)]
#[strategy(warnings = warnings::pod)]
pub struct PodStrategy;

/// The rules of a [`PodTemplate`].
#[derive(Strategy)]
#[strategy(remote = PodTemplate, unconditional_update, validate = validation::pod::pod_template)]
#[generation(tracks(template))]
pub struct PodTemplateStrategy;

/// The rules of a [`ReplicationController`].
#[derive(Strategy)]
#[strategy(remote = ReplicationController, unconditional_update, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(validate = validation::workload::replication_controller)]
pub struct ReplicationControllerStrategy;

/// The rules of a [`ResourceQuota`].
#[derive(Strategy)]
#[strategy(remote = ResourceQuota, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(immutable(spec.scopes), validate = validation::metadata)]
pub struct ResourceQuotaStrategy;

/// The rules of a [`Secret`].
#[derive(Strategy)]
#[strategy(remote = Secret, unconditional_update, immutable(type_))]
#[generation(none)]
#[strategy(validate = validation::config::secret, validate_update = validation::config::secret_update)]
pub struct SecretStrategy;

/// The rules of a [`Service`].
#[derive(Strategy)]
#[strategy(remote = Service, create_on_update, unconditional_update, status(status), status_writes(metadata))]
#[generation(none)]
#[strategy(prepare_for_update = service::prepare_for_update, validate_name = validation::service::name)]
#[strategy(validate = validation::service::service, validate_update = validation::service::service_update)]
#[strategy(validate_status = validation::service::service_status)]
#[strategy(warnings = warnings::service)]
pub struct ServiceStrategy;

/// The rules of a [`ServiceAccount`].
#[derive(Strategy)]
#[strategy(remote = ServiceAccount, unconditional_update, validate = validation::metadata)]
#[generation(none)]
#[strategy(canonicalize = prepare::service_account)]
pub struct ServiceAccountStrategy;
