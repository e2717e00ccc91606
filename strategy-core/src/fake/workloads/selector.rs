//! Selectors of labels, Nodes and taints, as they stand in a spec.

use serde_json::{Value, json};

use super::object::entries;
use crate::json::{items, text};

/// A `LabelSelector`. An empty one selects all, and an absent one nothing.
pub(super) fn selects(selector: &Value, object: &Value) -> bool {
    let labels = &object["metadata"]["labels"];
    selector.is_object()
        && has_labels(object, &selector["matchLabels"])
        && all_hold(&selector["matchExpressions"], labels)
}

pub(super) fn has_labels(object: &Value, wanted: &Value) -> bool {
    entries(wanted).all(|(key, value)| object["metadata"]["labels"][key] == *value)
}

/// Whether a Pod's `nodeSelector` and required node affinity allow the Node.
pub(super) fn wants_node(spec: &Value, node: &Value) -> bool {
    let required = &spec["affinity"]["nodeAffinity"][REQUIRED];
    let holds = |term: &Value| {
        let (expressions, fields) = (&term["matchExpressions"], &term["matchFields"]);
        items(expressions).len() + items(fields).len() > 0
            && all_hold(expressions, &node["metadata"]["labels"])
            && all_hold(fields, &json!({"metadata.name": node["metadata"]["name"]}))
    };
    has_labels(node, &spec["nodeSelector"])
        && (required.is_null() || items(&required["nodeSelectorTerms"]).iter().any(holds))
}

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn all_hold(requirements: &Value, labels: &Value) -> bool {
    items(requirements).iter().all(|requirement| {
        let (value, values) = (&labels[text(&requirement["key"])], &requirement["values"]);
        let numbers = || text(value).parse::<i64>().ok().zip(text(&values[0]).parse::<i64>().ok());
        match text(&requirement["operator"]) {
            "In" => items(values).contains(value),
            "NotIn" => !items(values).contains(value),
            "Exists" => !value.is_null(),
            "DoesNotExist" => value.is_null(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            _ => false,
        }
    })
}

/// The first of a Pod's tolerations that covers the taint.
pub(super) fn toleration<'a>(spec: &'a Value, taint: &Value) -> Option<&'a Value> {
    items(&spec["tolerations"]).iter().find(|toleration| {
        let covers = |field: &str| text(&toleration[field]).is_empty() || toleration[field] == taint[field];
        let any_value = toleration["operator"] == "Exists";
        covers("key") && covers("effect") && (any_value || text(&toleration["value"]) == text(&taint["value"]))
    })
}

/// The Node's first taint with one of these effects that the Pod does not tolerate.
pub(super) fn untolerated<'a>(spec: &Value, node: &'a Value, effects: &[&str]) -> Option<&'a Value> {
    let taints = items(&node["spec"]["taints"]).iter();
    taints.filter(|taint| effects.contains(&text(&taint["effect"]))).find(|taint| toleration(spec, taint).is_none())
}
