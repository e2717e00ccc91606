//! `TaintNodesByCondition` and `DefaultTolerationSeconds`.

use serde_json::{Value, json};

use super::append;
use crate::json::{items, text};
use crate::registry::{ApiError, Attributes};

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

pub(super) fn taint_new_node(_: &Attributes<'_>, node: &mut Value) -> Result<bool, ApiError> {
    let lacks = !items(&node["spec"]["taints"]).iter().any(|it| it["key"] == NOT_READY && it["effect"] == "NoSchedule");
    if lacks {
        append(&mut node["spec"], "taints", json!({"key": NOT_READY, "effect": "NoSchedule"}));
    }
    Ok(lacks)
}

pub(super) fn add_default_tolerations(_: &Attributes<'_>, pod: &mut Value) -> Result<bool, ApiError> {
    let mut changed = false;
    for key in [NOT_READY, UNREACHABLE] {
        let speaks_of_it =
            |it: &Value| ["", key].contains(&text(&it["key"])) && ["", "NoExecute"].contains(&text(&it["effect"]));
        if !items(&pod["spec"]["tolerations"]).iter().any(speaks_of_it) {
            let toleration = json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
            append(&mut pod["spec"], "tolerations", toleration);
            changed = true;
        }
    }
    Ok(changed)
}
