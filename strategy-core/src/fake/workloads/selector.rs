//! Selectors of labels, Nodes and taints, as they stand in a spec.

use serde_json::{Value, json};

use crate::json::{items, text};
use crate::labels::all_hold;
pub(super) use crate::labels::{has_labels, selects};

/// Whether a Pod's `nodeSelector` and required node affinity allow the Node.
pub(super) fn wants_node(spec: &Value, node: &Value) -> bool {
    has_labels(node, &spec["nodeSelector"]) && allows_node(&spec["affinity"]["nodeAffinity"][REQUIRED], node)
}

/// `required` is the node affinity of a Pod or a volume, if it has one.
pub(super) fn allows_node(required: &Value, node: &Value) -> bool {
    let holds = |term: &Value| {
        let (expressions, fields) = (&term["matchExpressions"], &term["matchFields"]);
        items(expressions).len() + items(fields).len() > 0
            && all_hold(expressions, &node["metadata"]["labels"])
            && all_hold(fields, &json!({"metadata.name": node["metadata"]["name"]}))
    };
    required.is_null() || items(&required["nodeSelectorTerms"]).iter().any(holds)
}

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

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
