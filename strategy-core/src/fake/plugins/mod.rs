//! The admission plugins that a new kube-apiserver runs.

mod classes;
mod pod_security;
mod priority;
mod protection;
mod requester;
mod taints;

use std::sync::Arc;

use futures::FutureExt;
use serde_json::Value;

pub(super) use self::protection::Protection;
use crate::registry::{Admitted, ApiError, Attributes, Operation, Plugin};

/// In the order of Kubernetes.
pub(super) fn defaults() -> impl Iterator<Item = Arc<dyn Plugin>> {
    use Operation::{Create, Delete, Update};
    use PluginStep::{Mutate, Validate};
    let plugins = [
        Builtin(&["nodes"], &[Create], Mutate(taints::taint_new_node)),
        Builtin(&["pods"], &[Create, Update], Mutate(priority::resolve)),
        Builtin(&["pods"], &[Create, Update], Mutate(taints::add_default_tolerations)),
        Builtin(&[CLAIMS], &[Create], Mutate(classes::default_storage_class)),
        Builtin(&[CLAIMS, VOLUMES, ATTRIBUTES_CLASSES], &[Create], Mutate(protection::add_finalizer)),
        Builtin(&["ingresses.networking.k8s.io"], &[Create], Mutate(classes::default_ingress_class)),
        Builtin(&["certificatesigningrequests.certificates.k8s.io"], &[Create], Mutate(requester::record)),
        Builtin(&["namespaces"], &[Create, Update], Validate(pod_security::check_namespace)),
        Builtin(&pod_security::WORKLOADS, &[Create, Update], Validate(pod_security::check_workload)),
        Builtin(&["pods", "pods/ephemeralcontainers"], &[Create, Update], Validate(pod_security::check_pod)),
        Builtin(&[priority::CLASSES], &[Create, Update], Validate(priority::check_only_default)),
        Builtin(&[priority::CLASSES], &[Delete], Validate(priority::keep_system_classes)),
        Builtin(&[CLAIMS], &[Update], Validate(classes::check_resize)),
    ];
    plugins.into_iter().map(|plugin| Arc::new(plugin) as _)
}

const CLAIMS: &str = "persistentvolumeclaims";
const VOLUMES: &str = "persistentvolumes";
const ATTRIBUTES_CLASSES: &str = "volumeattributesclasses.storage.k8s.io";

/// The collections, each with a subresource if it is for one, the operations, and what is done to them.
struct Builtin(&'static [&'static str], &'static [Operation], PluginStep);

enum PluginStep {
    /// Returns whether it changed the object.
    Mutate(fn(&Attributes<'_>, &mut Value) -> Result<bool, ApiError>),
    Validate(fn(&Attributes<'_>, &Value) -> Result<(), ApiError>),
}

impl Plugin for Builtin {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        let Self(places, operations, _) = self;
        let subresource = request.target.subresource.map(|subresource| subresource.name());
        let is_here = |place: &&str| {
            let rest = place.strip_prefix(&request.target.resource.collection);
            rest.is_some_and(|rest| subresource.map_or(rest.is_empty(), |name| rest.strip_prefix('/') == Some(name)))
        };
        operations.contains(&request.operation) && places.iter().any(is_here)
    }

    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a mut Value) -> Admitted<'a, bool> {
        async { if let PluginStep::Mutate(mutate) = self.2 { mutate(request, object) } else { Ok(false) } }.boxed()
    }

    fn validate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a Value) -> Admitted<'a, ()> {
        async { if let PluginStep::Validate(validate) = self.2 { validate(request, object) } else { Ok(()) } }.boxed()
    }
}

fn forbidden(request: &Attributes<'_>, cause: impl std::fmt::Display) -> ApiError {
    ApiError::forbidden(&request.target.resource, request.name, cause)
}

/// Appends to the list `field` of a decoded object's `spec` or `metadata`.
fn append(parent: &mut Value, field: &str, item: Value) {
    match &mut parent[field] {
        Value::Array(list) => list.push(item),
        absent => *absent = vec![item].into(),
    }
}
