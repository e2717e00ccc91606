//! The columns of the kinds that configure a cluster: storage, admission, access and the API itself.

use jiff::Timestamp;
use serde_json::Value;

use super::cells::*;
use super::{Column, age, at, at_or, boolean, created_at, integer, text, wide};
use crate::json::{has_condition, items};
use crate::server::api::table::duration;

/// The columns after `Name`. No two of these groups share the name of a kind.
pub(super) fn columns(kind: &str) -> Vec<Column> {
    match kind {
        "StorageClass" => vec![
            at("Provisioner", ".provisioner"),
            at("ReclaimPolicy", ".reclaimPolicy"),
            at("VolumeBindingMode", ".volumeBindingMode"),
            text("AllowVolumeExpansion", |o, _| flag(&o["allowVolumeExpansion"])),
            age(),
        ],
        "VolumeAttachment" => vec![
            at("Attacher", ".spec.attacher"),
            at("PV", ".spec.source.persistentVolumeName"),
            at("Node", ".spec.nodeName"),
            boolean("Attached", |o, _| flag(&o["status"]["attached"])),
            age(),
        ],
        "VolumeAttributesClass" => vec![at("DriverName", ".driverName"), age()],
        "CSINode" => vec![integer("Drivers", |o, _| size(&o["spec"]["drivers"]).into()), age()],
        "CSIDriver" => vec![
            boolean("AttachRequired", |o, _| flag(&o["spec"]["attachRequired"])),
            boolean("PodInfoOnMount", |o, _| flag(&o["spec"]["podInfoOnMount"])),
            boolean("StorageCapacity", |o, _| flag(&o["spec"]["storageCapacity"])),
            text("TokenRequests", |o, _| {
                joined(items(&o["spec"]["tokenRequests"]).iter().map(|it| string(&it["audience"])), "<unset>")
            }),
            boolean("RequiresRepublish", |o, _| flag(&o["spec"]["requiresRepublish"])),
            text("Modes", |o, _| or_none(items(&o["spec"]["volumeLifecycleModes"]).iter().map(string))),
            age(),
        ],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            vec![integer("Webhooks", |o, _| size(&o["webhooks"]).into()), age()]
        }
        "ValidatingAdmissionPolicy" => vec![
            integer("Validations", |o, _| size(&o["spec"]["validations"]).into()),
            text("ParamKind", |o, _| slashed(&o["spec"]["paramKind"], &["apiVersion", "kind"], "<unset>")),
            age(),
        ],
        "ValidatingAdmissionPolicyBinding" => {
            vec![at("PolicyName", ".spec.policyName"), text("ParamRef", policy_parameters), age()]
        }
        "RoleBinding" | "ClusterRoleBinding" => vec![
            text("Role", |o, _| slashed(&o["roleRef"], &["kind", "name"], "")),
            age(),
            wide(text("Users", |o, _| subjects(o, "User"))),
            wide(text("Groups", |o, _| subjects(o, "Group"))),
            wide(text("ServiceAccounts", |o, _| subjects(o, "ServiceAccount"))),
        ],
        "CertificateSigningRequest" => vec![
            age(),
            at_or("SignerName", ".spec.signerName", "<none>"),
            at("Requestor", ".spec.username"),
            text("RequestedDuration", |o, _| or_none(o["spec"]["expirationSeconds"].as_i64().map(duration))),
            text("Condition", request_state),
        ],
        "APIService" => vec![
            text("Service", |o, _| slashed(&o["spec"]["service"], &["namespace", "name"], "Local")),
            text("Available", availability),
            age(),
        ],
        "FlowSchema" => vec![
            at("PriorityLevel", ".spec.priorityLevelConfiguration.name"),
            text("MatchingPrecedence", |o, _| o["spec"]["matchingPrecedence"].clone()),
            at_or("DistinguisherMethod", ".spec.distinguisherMethod.type", "<none>"),
            age(),
            at_or("MissingPL", ".status.conditions[?(@.type=='Dangling')].status", "?"),
        ],
        "PriorityLevelConfiguration" => vec![
            at("Type", ".spec.type"),
            text("NominalConcurrencyShares", |o, _| limited(o, "/nominalConcurrencyShares")),
            text("Queues", |o, _| limited(o, "/limitResponse/queuing/queues")),
            text("HandSize", |o, _| limited(o, "/limitResponse/queuing/handSize")),
            text("QueueLengthLimit", |o, _| limited(o, "/limitResponse/queuing/queueLengthLimit")),
            age(),
        ],
        "PriorityClass" => vec![
            integer("Value", |o, _| number(&o["value"]).into()),
            boolean("Global-Default", |o, _| flag(&o["globalDefault"])),
            age(),
            at("PreemptionPolicy", ".preemptionPolicy"),
        ],
        "RuntimeClass" => vec![at("Handler", ".handler"), age()],
        "IngressClass" => vec![at("Controller", ".spec.controller"), text("Parameters", class_parameters), age()],
        "IPAddress" => vec![text("ParentRef", parent)],
        "ServiceCIDR" => vec![text("CIDRs", |o, _| joined(items(&o["spec"]["cidrs"]).iter().map(string), "")), age()],
        "ResourceClaim" => vec![text("State", claim_state), age()],
        "ResourceSlice" => {
            vec![at("Node", ".spec.nodeName"), at("Driver", ".spec.driver"), at("Pool", ".spec.pool.name"), age()]
        }
        "DeviceClass" | "ResourceClaimTemplate" => vec![age()],
        _ => vec![created_at()],
    }
}

fn flag(value: &Value) -> Value {
    (value == true).into()
}

fn limited(level: &Value, pointer: &str) -> Value {
    level["spec"]["limited"].pointer(pointer).cloned().unwrap_or_else(|| "<none>".into())
}

fn subjects(binding: &Value, kind: &str) -> Value {
    let fields: &[_] = if kind == "ServiceAccount" { &["namespace", "name"] } else { &["name"] };
    let of_kind = items(&binding["subjects"]).iter().filter(|subject| subject["kind"] == kind);
    of_kind.map(|subject| string(&slashed(subject, fields, "")).to_owned()).collect::<Vec<_>>().join(", ").into()
}

fn policy_parameters(binding: &Value, _: Timestamp) -> Value {
    let reference = &binding["spec"]["paramRef"];
    match (reference["name"].as_str(), reference.get("selector")) {
        (Some(name), _) => format!("{}/{name}", reference["namespace"].as_str().unwrap_or("*")).into(),
        (None, Some(labels)) => selector(labels),
        (None, None) => "<unset>".into(),
    }
}

fn request_state(request: &Value, _: Timestamp) -> Value {
    let decision = ["Denied", "Approved"].into_iter().find(|name| has_condition(request, name)).unwrap_or("Pending");
    let failed = has_condition(request, "Failed").then_some("Failed");
    joined([decision].into_iter().chain(failed).chain(request["status"].get("certificate").map(|_| "Issued")), "")
}

fn availability(service: &Value, _: Timestamp) -> Value {
    match items(&service["status"]["conditions"]).iter().find(|condition| condition["type"] == "Available") {
        Some(condition) if condition["status"] != "True" && condition.get("reason").is_some() => {
            format!("{} ({})", string(&condition["status"]), string(&condition["reason"])).into()
        }
        condition => condition.map_or("Unknown", |condition| string(&condition["status"])).into(),
    }
}

fn class_parameters(class: &Value, _: Timestamp) -> Value {
    let name =
        |it: &Value| format!("{}/{}", qualified(string(&it["kind"]), string(&it["apiGroup"])), string(&it["name"]));
    or_none(class["spec"].get("parameters").map(name))
}

fn parent(address: &Value, _: Timestamp) -> Value {
    let parent = &address["spec"]["parentRef"];
    let resource = qualified(string(&parent["resource"]), string(&parent["group"])).to_lowercase();
    let namespace = parent["namespace"].as_str().map(|namespace| format!("{namespace}/")).unwrap_or_default();
    format!("{resource}/{namespace}{}", string(&parent["name"])).into()
}

fn claim_state(claim: &Value, _: Timestamp) -> Value {
    let (deleted, status) = (claim["metadata"].get("deletionTimestamp").map(|_| "deleted"), &claim["status"]);
    let held = [("allocation", "allocated"), ("reservedFor", "reserved")];
    let held = held.into_iter().filter_map(|(field, state)| status.get(field).map(|_| state));
    joined(deleted.into_iter().chain(held), "pending")
}
