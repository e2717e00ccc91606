//! What namespaces mean for the objects in them, and how one is deleted.

use serde_json::Value;

use super::{Admitted, ApiError, Attributes, Operation, Plugin, RequestTarget};

const IMMORTAL: [&str; 3] = ["default", "kube-system", "kube-public"];
const TERMINATING: &str = "Terminating";

/// Where namespaces are served, nothing is written to a missing one and nothing is created in a terminating one.
pub(super) struct NamespaceLifecycle;

impl Plugin for NamespaceLifecycle {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        match request.operation {
            Operation::Delete => request.target.resource.is_namespace() && IMMORTAL.contains(&request.name),
            _ => !request.target.namespace.is_empty() && request.target.resource.kind != "LocalSubjectAccessReview",
        }
    }

    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, _: &'a mut Value) -> Admitted<'a, bool> {
        let Attributes { registry, target, name, operation, .. } = *request;
        Box::pin(async move {
            if operation == Operation::Delete {
                return Err(ApiError::forbidden(&target.resource, name, "this namespace may not be deleted"));
            }
            let catalogue = registry.catalogue();
            let Some(namespaces) = catalogue.find("", "v1", "namespaces") else { return Ok(false) };
            // Nearly every write comes here, so this skips all that a get does for a client.
            let stored =
                registry.store().get(&RequestTarget::collection(namespaces, "").key(&target.namespace)).await?;
            let namespace = stored.ok_or_else(|| ApiError::not_found(namespaces, &target.namespace))?;
            if operation == Operation::Create && namespace.content()?["status"]["phase"] == TERMINATING {
                return Err(terminating(target, name));
            }
            Ok(false)
        })
    }
}

/// The refusal to create `name` in a namespace that is being deleted.
pub(crate) fn terminating(target: &RequestTarget, name: &str) -> ApiError {
    let namespace = &target.namespace;
    let why = format_args!("unable to create new content in namespace {namespace} because it is being terminated");
    let cause = format_args!("namespace {namespace} is being terminated");
    ApiError::forbidden(&target.resource, name, why).with_cause("NamespaceTerminating", "metadata.namespace", cause)
}

#[cfg(feature = "builtin")]
pub(super) const QUIRKS: super::Quirks = super::Quirks {
    start_deletion: Some(|namespace, finalizers, _| {
        super::json::set_meta(namespace, "finalizers", finalizers);
        super::json::set(super::json::map_at(namespace, "status"), "phase", Some(TERMINATING.into()));
    }),
    // A second list of finalizers holds it until it is emptied.
    is_held: |namespace| namespace["spec"]["finalizers"].get(0).is_some(),
    ..super::Quirks::BUILTIN
};
