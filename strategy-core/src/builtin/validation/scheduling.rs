//! PodDisruptionBudgets and PriorityClasses.

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::scheduling::v1::PriorityClass;

use super::{At, check, present, report, selector, text};
use crate::{Context, FieldError};

pub fn disruption_budget(object: &PodDisruptionBudget, _: &Context) -> Vec<FieldError> {
    let Some(spec) = &object.spec else { return Vec::new() };
    report(|root| {
        let at = root.field("spec");
        at.field("minAvailable").share(spec.min_available.as_ref());
        at.field("maxUnavailable").share(spec.max_unavailable.as_ref());
        let policy = spec.unhealthy_pod_eviction_policy.as_deref();
        at.field("unhealthyPodEvictionPolicy").one_of(policy, &["AlwaysAllow", "IfHealthyBudget"]);
        selector::check(at.field("selector"), spec.selector.as_ref());
    })
}

pub fn priority_class(class: &PriorityClass, cx: &Context) -> Vec<FieldError> {
    const OF_SYSTEM: [(&str, i32); 2] =
        [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];
    check(&class.metadata, cx, |root| {
        let (name, value) = (text(&class.metadata.name), present::<i32>(&class.value).copied().unwrap_or(0));
        if name.starts_with("system-") {
            let known = OF_SYSTEM.contains(&(name, value)) && class.global_default != Some(true);
            root.field("metadata.name").forbid(!known, "the prefix 'system-' is reserved for the system's own classes");
        } else {
            root.field("value").forbid(value > 1_000_000_000, "a user's priority may be at most 1000000000");
        }
        if !cx.is_update() {
            preemption_policy(root, &class.preemption_policy);
        }
    })
}

pub(super) fn preemption_policy(at: At<'_>, policy: &Option<String>) {
    policy
        .iter()
        .for_each(|policy| at.field("preemptionPolicy").required_one_of(policy, &["PreemptLowerPriority", "Never"]));
}

pub fn priority_class_update(new: &PriorityClass, old: &PriorityClass, _: &Context) -> Vec<FieldError> {
    report(|root| root.field("value").forbid(new.value != old.value, "may not be changed in an update"))
}
