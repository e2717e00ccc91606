//! The fields by which built-in kinds can be selected.

use serde_json::Value;

use super::events;
use crate::registry::json;

const REFERENCE: [&str; 7] = ["apiVersion", "fieldPath", "kind", "name", "namespace", "resourceVersion", "uid"];

/// The value for a selector's label, or `None` if the kind has no such label.
pub(super) fn select(group: &str, kind: &str, object: &Value, label: &str) -> Option<String> {
    let refers =
        |field: &str| label.split_once('.').is_some_and(|(head, rest)| head == field && REFERENCE.contains(&rest));
    let (path, zero) = match (kind, label) {
        ("Event", _) if group == events::GROUP => match label {
            "reason" | "type" | "reportingController" => (label, ""),
            _ => (refers("regarding").then_some(label)?, ""),
        },
        ("Event", "source") if object["source"]["component"].is_string() => ("source.component", ""),
        ("Event", "source") => ("reportingComponent", ""),
        ("Event", _) if refers("involvedObject") => (label, ""),
        ("Job", "status.successful") => ("status.succeeded", "0"),
        ("Node", "spec.unschedulable") | ("Pod", "spec.hostNetwork") => (label, "false"),
        ("ReplicationController", "status.replicas") => (label, "0"),
        ("CertificateSigningRequest", "spec.signerName")
        | ("Event", "reason" | "type" | "reportingComponent")
        | ("Namespace", "status.phase")
        | ("Pod", "spec.nodeName" | "spec.restartPolicy" | "spec.schedulerName" | "spec.serviceAccountName")
        | ("Pod", "status.nominatedNodeName" | "status.phase" | "status.podIP")
        | ("ResourceSlice", "spec.driver" | "spec.nodeName")
        | ("Secret", "type")
        | ("Service", "spec.clusterIP" | "spec.type") => (label, ""),
        _ => return None,
    };
    Some(match json::at(object, path) {
        Value::Null => zero.to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    })
}
