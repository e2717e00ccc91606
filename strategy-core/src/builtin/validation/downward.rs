//! What a pod may read of itself.

use k8s_openapi::api::core::v1::{ObjectFieldSelector, ResourceFieldSelector};

use super::{At, text};
use crate::builtin::quantities::{HUGE_PAGES, nanos};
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
    let Some(selector) = selector else { return };
    let (path, at_path) = (selector.field_path.as_str(), at.field("fieldPath"));
    if !matches!(text(&selector.api_version), "" | "v1") {
        return at_path.required_form(path, |_| Err("the only `apiVersion` of a pod is v1".into()));
    }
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
    let Some(ResourceFieldSelector { resource, divisor, .. }) = selector else { return };
    let name = resource.strip_prefix("limits.").or(resource.strip_prefix("requests.")).unwrap_or_default();
    let huge_pages = name.starts_with(HUGE_PAGES);
    if at.field("resource").non_empty(resource) && !huge_pages {
        at.field("resource").one_of(Some(resource), &SUPPORTED);
    }
    let units: &[_] = match name {
        "cpu" => &["1m", "1"],
        _ if huge_pages || SUPPORTED.contains(&resource.as_str()) => {
            &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"]
        }
        _ => return,
    };
    let size = divisor.as_ref().map_or(0, |divisor| nanos(&divisor.0));
    if size != 0 && units.iter().all(|unit| nanos(unit) != size) {
        at.field("divisor").invalid(divisor, &format!("must be one of {} for {name}", units.join(", ")));
    }
}
