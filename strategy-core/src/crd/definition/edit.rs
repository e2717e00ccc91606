//! Writes to a definition.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::condition::set_condition;
use crate::json::set_at;

pub(super) fn set(target: &mut Value, pointer: &str, value: Value) {
    set_at(target, pointer.split('/').skip(1), value);
}

/// Sets a condition as the controllers of CRDs word theirs.
pub(crate) fn report_condition(crd: &mut Value, kind: &str, holds: bool, reason: &str, message: &str, now: Timestamp) {
    let condition =
        json!({"type": kind, "status": if holds { "True" } else { "False" }, "reason": reason, "message": message});
    if let Some(status) = crd.get_mut("status") {
        set_condition(status, condition, &["lastTransitionTime"], now);
    }
}
