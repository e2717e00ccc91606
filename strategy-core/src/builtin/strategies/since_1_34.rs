//! Kinds that Kubernetes 1.33 lacks.

use k8s_openapi::api::resource::v1::{DeviceClass, ResourceClaim, ResourceClaimTemplate, ResourceSlice};
use k8s_openapi::api::storage::v1::VolumeAttributesClass;

use super::{
    DRA_CONSUMABLE_CAPACITY, DRA_DEVICE_BINDING_CONDITIONS, DRA_DEVICE_TAINTS, DRA_EXTENDED_RESOURCE,
    DRA_PARTITIONABLE_DEVICES,
};
use crate::Strategy;
use crate::builtin::validation;

/// The rules of a [`DeviceClass`].
#[derive(Strategy)]
#[strategy(remote = DeviceClass, __built_in, cluster_scoped, unconditional_update, validate = validation::metadata)]
#[generation(tracks(spec))]
#[strategy(gate(DRA_EXTENDED_RESOURCE, spec.extended_resource_name))]
pub struct DeviceClassStrategy;

/// The rules of a [`ResourceClaim`].
#[derive(Strategy)]
#[strategy(remote = ResourceClaim, __built_in, unconditional_update, status(status), immutable(spec))]
#[generation(none)]
#[strategy(validate = validation::metadata, validate_status = validation::conditions::of_devices)]
#[strategy(gate(
    DRA_CONSUMABLE_CAPACITY,
    spec.devices.requests[..].exactly.capacity,
    spec.devices.requests[..].first_available[..].capacity,
    status.allocation.devices.results[..].share_id,
    status.allocation.devices.results[..].consumed_capacity,
    status.devices[..].share_id
))]
#[strategy(gate(
    DRA_DEVICE_BINDING_CONDITIONS,
    status.allocation.devices.results[..].binding_conditions,
    status.allocation.devices.results[..].binding_failure_conditions,
    status.allocation.allocation_timestamp
))]
pub struct ResourceClaimStrategy;

/// The rules of a [`ResourceClaimTemplate`].
#[derive(Strategy)]
#[strategy(remote = ResourceClaimTemplate, __built_in)]
#[strategy(unconditional_update, immutable(spec), validate = validation::metadata)]
#[generation(none)]
#[strategy(gate(
    DRA_CONSUMABLE_CAPACITY,
    spec.spec.devices.requests[..].exactly.capacity,
    spec.spec.devices.requests[..].first_available[..].capacity
))]
pub struct ResourceClaimTemplateStrategy;

/// The rules of a [`ResourceSlice`].
#[derive(Strategy)]
#[strategy(remote = ResourceSlice, __built_in, cluster_scoped, unconditional_update, validate = validation::metadata)]
#[generation(tracks(spec))]
#[strategy(immutable(spec.driver, spec.node_name, spec.pool.name))]
#[strategy(gate(DRA_DEVICE_TAINTS, spec.devices[..].taints))]
#[strategy(gate(
    DRA_CONSUMABLE_CAPACITY,
    spec.devices[..].allow_multiple_allocations,
    spec.devices[..].capacity[..].request_policy
))]
#[strategy(gate(
    DRA_DEVICE_BINDING_CONDITIONS,
    spec.devices[..].binds_to_node,
    spec.devices[..].binding_conditions,
    spec.devices[..].binding_failure_conditions
))]
#[strategy(gate(
    DRA_PARTITIONABLE_DEVICES,
    spec.shared_counters,
    spec.per_device_node_selection,
    spec.devices[..].consumes_counters,
    spec.devices[..].node_name,
    spec.devices[..].node_selector,
    spec.devices[..].all_nodes
))]
pub struct ResourceSliceStrategy;

/// The rules of a [`VolumeAttributesClass`].
#[derive(Strategy)]
#[strategy(remote = VolumeAttributesClass, __built_in, cluster_scoped, unconditional_update)]
#[generation(none)]
#[strategy(validate = validation::metadata, validate_update = validation::storage_class::attributes_update)]
pub struct VolumeAttributesClassStrategy;
