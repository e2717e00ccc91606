//! Kinds that describe storage.

use k8s_openapi::api::storage::v1::{CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment};

use super::MUTABLE_CSI_NODE_ALLOCATABLE_COUNT;
use crate::Strategy;
use crate::builtin::validation;

/// The rules of a [`CSIDriver`].
#[derive(Strategy)]
#[strategy(remote = CSIDriver, __built_in, cluster_scoped, immutable(spec.volume_lifecycle_modes))]
#[generation(starts_unset, tracks(spec))]
#[strategy(validate = validation::storage_class::driver, validate_update = validation::storage_class::driver_update)]
#[strategy(gate(MUTABLE_CSI_NODE_ALLOCATABLE_COUNT, spec.node_allocatable_update_period_seconds))]
pub struct CSIDriverStrategy;

/// The rules of a [`CSINode`].
#[derive(Strategy)]
#[strategy(remote = CSINode, __built_in, cluster_scoped, validate = validation::metadata)]
#[generation(none)]
pub struct CSINodeStrategy;

/// The rules of a [`CSIStorageCapacity`].
#[derive(Strategy)]
#[strategy(remote = CSIStorageCapacity, __built_in)]
#[strategy(immutable(node_topology, storage_class_name), validate = validation::metadata)]
#[generation(none)]
pub struct CSIStorageCapacityStrategy;

/// The rules of a [`StorageClass`].
#[derive(Strategy)]
#[strategy(remote = StorageClass, __built_in, cluster_scoped, unconditional_update, immutable(volume_binding_mode))]
#[generation(none)]
#[strategy(validate = validation::storage_class::class, validate_update = validation::storage_class::class_update)]
pub struct StorageClassStrategy;

/// The rules of a [`VolumeAttachment`].
#[derive(Strategy)]
#[strategy(remote = VolumeAttachment, __built_in)]
#[strategy(cluster_scoped, status(status), immutable(spec), validate = validation::metadata)]
#[generation(none)]
#[strategy(gate(MUTABLE_CSI_NODE_ALLOCATABLE_COUNT, status.attach_error.error_code, status.detach_error.error_code))]
pub struct VolumeAttachmentStrategy;
