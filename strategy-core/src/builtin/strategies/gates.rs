//! The feature gates of Kubernetes that the strategies consult, each with its default in 1.34.

use crate::Gate;

/// Lets an EndpointSlice's endpoints have a `nodeName`. On by default.
pub const ENDPOINT_SLICE_NODE_NAME: Gate = Gate::on("EndpointSliceNodeName");

/// Lets an EndpointSlice's endpoints have the conditions `serving` and `terminating`. On by default.
pub const ENDPOINT_SLICE_TERMINATING_CONDITION: Gate = Gate::on("EndpointSliceTerminatingCondition");

/// Lets a Lease have a `strategy` and a `preferredHolder`. Off by default.
pub const COORDINATED_LEADER_ELECTION: Gate = Gate::off("CoordinatedLeaderElection");

/// Lets a StatefulSet's rolling update have a `maxUnavailable`. Off by default.
pub const MAX_UNAVAILABLE_STATEFUL_SET: Gate = Gate::off("MaxUnavailableStatefulSet");

/// Lets the status of a Deployment or a ReplicaSet have `terminatingReplicas`. Off by default.
pub const TERMINATING_REPLICAS: Gate = Gate::off("DeploymentReplicaSetTerminatingReplicas");
