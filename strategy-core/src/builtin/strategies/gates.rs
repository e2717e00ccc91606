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

/// Lets a projected volume have a `clusterTrustBundle`. Off by default.
pub const CLUSTER_TRUST_BUNDLE_PROJECTION: Gate = Gate::off("ClusterTrustBundleProjection");

/// Lets a container have `restartPolicyRules`, and a regular one a `restartPolicy`. Off by default.
pub const CONTAINER_RESTART_RULES: Gate = Gate::off("ContainerRestartRules");

/// Lets a container's lifecycle have a `stopSignal`. Off by default.
pub const CONTAINER_STOP_SIGNALS: Gate = Gate::off("ContainerStopSignals");

/// Lets a variable come from a `fileKeyRef`. Off by default.
pub const ENV_FILES: Gate = Gate::off("EnvFiles");

/// Lets a pod have a `hostnameOverride`. Off by default.
pub const HOSTNAME_OVERRIDE: Gate = Gate::off("HostnameOverride");

/// Lets a pod have `image` volumes and their mounts. Off by default.
pub const IMAGE_VOLUME: Gate = Gate::off("ImageVolume");

/// Lets a projected volume have a `podCertificate`. Off by default.
pub const POD_CERTIFICATE_REQUEST: Gate = Gate::off("PodCertificateRequest");

/// Lets a pod's `seLinuxChangePolicy` be `MountOption`. Off by default.
pub const SELINUX_MOUNT: Gate = Gate::off("SELinuxMount");

/// Lets a container's status have `allocatedResourcesStatus`. Off by default.
pub const RESOURCE_HEALTH_STATUS: Gate = Gate::off("ResourceHealthStatus");

/// Lets a claim have a `dataSourceRef` with a `namespace`. Off by default.
pub const CROSS_NAMESPACE_VOLUME_DATA_SOURCE: Gate = Gate::off("CrossNamespaceVolumeDataSource");

/// Lets an autoscaler's behavior have a `tolerance`. Off by default.
pub const HPA_CONFIGURABLE_TOLERANCE: Gate = Gate::off("HPAConfigurableTolerance");

/// Lets a CSIDriver have `nodeAllocatableUpdatePeriodSeconds`, and an attachment's errors an `errorCode`. Off by
/// default.
pub const MUTABLE_CSI_NODE_ALLOCATABLE_COUNT: Gate = Gate::off("MutableCSINodeAllocatableCount");

/// Lets claims share the capacity of a device. Off by default.
pub const DRA_CONSUMABLE_CAPACITY: Gate = Gate::off("DRAConsumableCapacity");

/// Lets a device have conditions for binding. Off by default.
pub const DRA_DEVICE_BINDING_CONDITIONS: Gate = Gate::off("DRADeviceBindingConditions");

/// Lets a device have `taints`. Off by default.
pub const DRA_DEVICE_TAINTS: Gate = Gate::off("DRADeviceTaints");

/// Lets a DeviceClass have an `extendedResourceName`, and a Pod an `extendedResourceClaimStatus`. Off by default.
pub const DRA_EXTENDED_RESOURCE: Gate = Gate::off("DRAExtendedResource");

/// Lets the devices of a ResourceSlice share counters and select their own nodes. Off by default.
pub const DRA_PARTITIONABLE_DEVICES: Gate = Gate::off("DRAPartitionableDevices");
