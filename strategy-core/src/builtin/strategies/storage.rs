//! Kinds that describe storage.

use k8s_openapi::api::storage::v1::{CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment};

use crate::Strategy;
use crate::builtin::validation;

/// The rules of a [`CSIDriver`].
#[derive(Strategy)]
#[strategy(remote = CSIDriver, cluster_scoped, validate = validation::metadata)]
#[generation(starts_unset, tracks(spec))]
pub struct CSIDriverStrategy;

/// The rules of a [`CSINode`].
#[derive(Strategy)]
#[strategy(remote = CSINode, cluster_scoped, validate = validation::metadata)]
#[generation(none)]
pub struct CSINodeStrategy;

/// The rules of a [`CSIStorageCapacity`].
#[derive(Strategy)]
#[strategy(remote = CSIStorageCapacity, immutable(node_topology, storage_class_name), validate = validation::metadata)]
#[generation(none)]
pub struct CSIStorageCapacityStrategy;

/// The rules of a [`StorageClass`].
#[derive(Strategy)]
#[strategy(remote = StorageClass, cluster_scoped, unconditional_update, immutable(volume_binding_mode))]
#[generation(none)]
#[strategy(validate = validation::storage::class, validate_update = validation::storage::class_update)]
pub struct StorageClassStrategy;

/// The rules of a [`VolumeAttachment`].
#[derive(Strategy)]
#[strategy(remote = VolumeAttachment, cluster_scoped, status(status), immutable(spec), validate = validation::metadata)]
#[generation(none)]
pub struct VolumeAttachmentStrategy;
