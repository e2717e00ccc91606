//! Kinds that route traffic.

use k8s_openapi::api::discovery::v1::EndpointSlice;
use k8s_openapi::api::networking::v1::{IPAddress, Ingress, IngressClass, NetworkPolicy, ServiceCIDR};

use super::{ENDPOINT_SLICE_NODE_NAME, ENDPOINT_SLICE_TERMINATING_CONDITION};
use crate::Strategy;
use crate::builtin::{prepare, validation, warnings};

/// The rules of an [`EndpointSlice`].
#[derive(Strategy)]
#[strategy(remote = EndpointSlice, __built_in, unconditional_update, immutable(address_type))]
#[generation(tracks(endpoints, ports, metadata.labels))]
#[strategy(gate(ENDPOINT_SLICE_NODE_NAME, endpoints[..].node_name))]
#[strategy(gate(
    ENDPOINT_SLICE_TERMINATING_CONDITION,
    endpoints[..].conditions.serving,
    endpoints[..].conditions.terminating
))]
#[strategy(prepare_for_create = prepare::endpoint_slice, prepare_for_update = prepare::endpoint_slice_update)]
#[strategy(validate = validation::endpoints::endpoint_slice)]
#[strategy(validate_update = validation::endpoints::endpoint_slice_update)]
#[strategy(warnings = warnings::endpoint_slice)]
pub struct EndpointSliceStrategy;

/// The rules of an [`IPAddress`].
#[derive(Strategy)]
#[strategy(remote = IPAddress, __built_in, cluster_scoped, unconditional_update, immutable(spec.parent_ref))]
#[generation(none)]
#[strategy(validate = validation::metadata, validate_name = validation::networking::canonical_address)]
pub struct IPAddressStrategy;

/// The rules of an [`Ingress`].
#[derive(Strategy)]
#[strategy(remote = Ingress, __built_in, unconditional_update, status(status), status_writes(metadata))]
#[generation(tracks(spec))]
#[strategy(validate = validation::networking::ingress, validate_status = validation::networking::ingress_status)]
#[strategy(warnings = warnings::ingress)]
pub struct IngressStrategy;

/// The rules of an [`IngressClass`].
#[derive(Strategy)]
#[strategy(remote = IngressClass, __built_in, cluster_scoped, unconditional_update, immutable(spec.controller))]
#[generation(tracks(spec))]
#[strategy(validate = validation::networking::ingress_class)]
pub struct IngressClassStrategy;

/// The rules of a [`NetworkPolicy`].
#[derive(Strategy)]
#[strategy(remote = NetworkPolicy, __built_in, unconditional_update, validate = validation::networking::network_policy)]
#[generation(exact, tracks(spec))]
pub struct NetworkPolicyStrategy;

/// The rules of a [`ServiceCIDR`].
#[derive(Strategy)]
#[strategy(remote = ServiceCIDR, __built_in)]
#[strategy(cluster_scoped, unconditional_update, status(status), keep_status(create, update))]
#[generation(none)]
#[strategy(validate = validation::metadata)]
pub struct ServiceCIDRStrategy;
