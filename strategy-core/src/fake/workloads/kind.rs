//! The kinds that the controllers read and write.

use std::sync::Arc;

use crate::registry::{ApiError, Registry, Resource};

/// Work is done in this order, children before their owners. So an owner counts its Pods once after they have all
/// changed, and never acts on a status that is out of date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Namespace,
    Node,
    Volume,
    Claim,
    Pod,
    Service,
    Budget,
    ReplicaSet,
    Deployment,
    StatefulSet,
    DaemonSet,
    Job,
    CronJob,
    // The rest have no controller.
    ConfigMap,
    EndpointSlice,
    Event,
    Revision,
    Secret,
    ServiceAccount,
    StorageClass,
}

/// In the order of the variants, each with its collection. All are served in version 1.
const KINDS: [(Kind, &str); 20] = [
    (Kind::Namespace, "namespaces"),
    (Kind::Node, "nodes"),
    (Kind::Volume, "persistentvolumes"),
    (Kind::Claim, "persistentvolumeclaims"),
    (Kind::Pod, "pods"),
    (Kind::Service, "services"),
    (Kind::Budget, "poddisruptionbudgets.policy"),
    (Kind::ReplicaSet, "replicasets.apps"),
    (Kind::Deployment, "deployments.apps"),
    (Kind::StatefulSet, "statefulsets.apps"),
    (Kind::DaemonSet, "daemonsets.apps"),
    (Kind::Job, "jobs.batch"),
    (Kind::CronJob, "cronjobs.batch"),
    (Kind::ConfigMap, "configmaps"),
    (Kind::EndpointSlice, "endpointslices.discovery.k8s.io"),
    (Kind::Event, "events"),
    (Kind::Revision, "controllerrevisions.apps"),
    (Kind::Secret, "secrets"),
    (Kind::ServiceAccount, "serviceaccounts"),
    (Kind::StorageClass, "storageclasses.storage.k8s.io"),
];

impl Kind {
    pub fn of(collection: &str) -> Option<Self> {
        KINDS.iter().find(|(_, name)| *name == collection).map(|(kind, _)| *kind)
    }

    pub fn collection(self) -> &'static str {
        KINDS[self as usize].1
    }

    pub fn resource(self, registry: &Registry) -> Result<Arc<Resource>, ApiError> {
        let collection = self.collection();
        let (plural, group) = collection.split_once('.').unwrap_or((collection, ""));
        let resource = registry.catalogue().find(group, "v1", plural).cloned();
        resource.ok_or_else(|| ApiError::internal(format_args!("{collection} are not served")))
    }

    pub fn has_controller(self) -> bool {
        self <= Self::CronJob
    }
}
