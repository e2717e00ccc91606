//! Kinds that Kubernetes 1.33 lacks.

use k8s_openapi::api::resource::v1::{DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice};
use k8s_openapi::api::storage::v1::VolumeAttributesClass;

use crate::Strategy;
use crate::builtin::validation;

/// The rules of a [`DeviceClass`].
#[derive(Strategy)]
#[strategy(remote = DeviceClass, cluster_scoped, unconditional_update, validate = validation::metadata)]
#[generation(tracks(spec))]
pub struct DeviceClassStrategy;

/// The rules of a [`ResourceClaim`].
#[derive(Strategy)]
#[strategy(remote = ResourceClaim, unconditional_update, status(status), immutable(spec))]
#[generation(none)]
#[strategy(validate = validation::metadata)]
pub struct ResourceClaimStrategy;

/// The rules of a [`ResourceClaimTemplate`].
#[derive(Strategy)]
#[strategy(remote = ResourceClaimTemplate, unconditional_update, immutable(spec), validate = validation::metadata)]
#[generation(none)]
pub struct ResourceClaimTemplateStrategy;

/// The rules of a [`ResourceSlice`].
#[derive(Strategy)]
#[strategy(remote = ResourceSlice, cluster_scoped, unconditional_update, validate = validation::metadata)]
#[generation(tracks(spec))]
#[strategy(immutable(spec.driver, spec.node_name, spec.pool.name))]
pub struct ResourceSliceStrategy;

/// The rules of a [`VolumeAttributesClass`].
#[derive(Strategy)]
#[strategy(remote = VolumeAttributesClass, cluster_scoped, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::metadata, validate_update = validation::storage::attributes_update)]
pub struct VolumeAttributesClassStrategy;
