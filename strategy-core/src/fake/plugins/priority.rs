//! `Priority`.

use serde_json::{Value, json};

use super::forbidden;
use crate::fake::stored::Stored;
use crate::json::text;
use crate::registry::{ApiError, Attributes};

pub(super) const CLASSES: &str = "priorityclasses.scheduling.k8s.io";

/// Gives a new Pod the priority of its class. An update that leaves it out keeps it.
pub(super) fn resolve(request: &Attributes<'_>, pod: &mut Value) -> Result<bool, ApiError> {
    let resolved = match request.old {
        Some(old) => json!({"priority": old["spec"]["priority"], "preemptionPolicy": old["spec"]["preemptionPolicy"]}),
        None => from_class(request, text(&pod["spec"]["priorityClassName"]))?,
    };
    let mut changed = false;
    for (field, value) in resolved.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let given = &mut pod["spec"][field];
        if given.is_null() {
            (*given, changed) = (value.clone(), true);
        } else if given != value && request.old.is_none() {
            let cause = format_args!("spec.{field} ({given}) must not be given: the PriorityClass makes it {value}");
            return Err(forbidden(request, cause));
        }
    }
    Ok(changed)
}

fn from_class(request: &Attributes<'_>, name: &str) -> Result<Value, ApiError> {
    let class = if name.is_empty() {
        default_class(request)
    } else {
        let missing = || forbidden(request, format_args!("no PriorityClass with name {name} was found"));
        Some(Stored::get(request.registry, CLASSES, "", name).ok_or_else(missing)?)
    };
    Ok(match class {
        Some(it) => {
            json!({"priorityClassName": it.name(), "priority": it["value"], "preemptionPolicy": it["preemptionPolicy"]})
        }
        None => json!({"priority": 0, "preemptionPolicy": "PreemptLowerPriority"}),
    })
}

/// A race, or the cluster's builder, may have left several.
fn default_class(request: &Attributes<'_>) -> Option<Stored> {
    let classes = Stored::list(request.registry, CLASSES, "").into_iter();
    classes.filter(|class| class["globalDefault"] == true).min_by_key(|class| class["value"].as_i64())
}

pub(super) fn check_only_default(request: &Attributes<'_>, class: &Value) -> Result<(), ApiError> {
    match default_class(request) {
        Some(other) if class["globalDefault"] == true && (request.old.is_none() || other.name() != request.name) => {
            Err(forbidden(request, format_args!("PriorityClass {} is already marked as default", other.name())))
        }
        _ => Ok(()),
    }
}

pub(super) fn keep_system_classes(request: &Attributes<'_>, _: &Value) -> Result<(), ApiError> {
    if ["system-cluster-critical", "system-node-critical"].contains(&request.name) {
        return Err(forbidden(request, "this is a system priority class and cannot be deleted"));
    }
    Ok(())
}
