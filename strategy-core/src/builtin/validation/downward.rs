//! What a pod may read of itself.

use k8s_openapi::api::core::v1::{ObjectFieldSelector, ResourceFieldSelector};

use super::At;
use crate::strategy::names;

pub(super) const IN_VARIABLES: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

pub(super) const IN_FILES: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];

pub(super) fn field(at: At<'_>, selector: Option<&ObjectFieldSelector>, supported: &[&str]) {
    let Some(path) = selector.map(|selector| selector.field_path.as_str()) else { return };
    let at_path = at.field("fieldPath");
    match path.strip_suffix("']").and_then(|rest| rest.split_once("['")) {
        Some(("metadata.labels", key)) => at.form(key, names::qualified_name),
        Some(("metadata.annotations", key)) => at.form(&key.to_lowercase(), names::qualified_name),
        // The old name of `spec.nodeName`.
        _ if path == "spec.host" => at_path.one_of(Some("spec.nodeName"), supported),
        _ if [IN_VARIABLES, IN_FILES, &["spec.restartPolicy", "spec.schedulerName", "status.phase"]]
            .concat()
            .contains(&path) =>
        {
            at_path.one_of(Some(path), supported)
        }
        _ => at_path.required_form(path, |_| Err("field label not supported".into())),
    }
}

pub(super) fn resource(at: At<'_>, selector: Option<&ResourceFieldSelector>) {
    const SUPPORTED: [&str; 6] = [
        "limits.cpu",
        "limits.ephemeral-storage",
        "limits.memory",
        "requests.cpu",
        "requests.ephemeral-storage",
        "requests.memory",
    ];
    let Some(ResourceFieldSelector { resource, .. }) = selector else { return };
    let huge_pages = resource.starts_with("limits.hugepages-") || resource.starts_with("requests.hugepages-");
    if at.field("resource").non_empty(resource) && !huge_pages {
        at.field("resource").one_of(Some(resource), &SUPPORTED);
    }
}
