//! Kubernetes' standard conditions, in the kinds that check them.

use std::collections::HashSet;

use k8s_openapi::api::admissionregistration::v1::ValidatingAdmissionPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::{At, list, report};
use crate::go_types::time;
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn of_disruption_budget(new: &PodDisruptionBudget, _: &PodDisruptionBudget, _: &Context) -> Vec<FieldError> {
    report(|root| new.status.iter().for_each(|status| check(root.field("status"), list(&status.conditions))))
}

pub fn of_admission_policy(
    new: &ValidatingAdmissionPolicy,
    _: &ValidatingAdmissionPolicy,
    _: &Context,
) -> Vec<FieldError> {
    report(|root| new.status.iter().for_each(|status| check(root.field("status"), list(&status.conditions))))
}

k8s_openapi::k8s_if_ge_1_34! {
    use k8s_openapi::api::resource::v1::ResourceClaim;

    pub fn of_devices(new: &ResourceClaim, _: &ResourceClaim, _: &Context) -> Vec<FieldError> {
        let devices = new.status.as_ref().map(|status| list(&status.devices)).unwrap_or_default();
        report(|root| root.items("status.devices", devices).for_each(|(at, one)| check(at, list(&one.conditions))))
    }
}

fn check(holder: At<'_>, conditions: &[Condition]) {
    let mut seen = HashSet::new();
    for (at, condition) in holder.items("conditions", conditions) {
        at.field("type").required_form(&condition.type_, names::qualified_name);
        at.field("type").unique(&condition.type_, &mut seen);
        at.field("status").one_of(Some(&condition.status), &["False", "True", "Unknown"]);
        at.field("observedGeneration").non_negative(condition.observed_generation);
        at.field("lastTransitionTime").require(!time::is_zero(condition.last_transition_time.0), "");
        at.field("reason").required_form(&condition.reason, reason);
        at.field("reason").at_most_bytes(condition.reason.len(), 1024);
        at.field("message").at_most_bytes(condition.message.len(), 32 * 1024);
    }
}

fn reason(text: &str) -> Result<(), String> {
    let fits = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && !text.ends_with([',', ':'])
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_,:".contains(&byte));
    if fits { Ok(()) } else { Err("must be a letter, then letters, digits and '_', with ',' or ':' between".into()) }
}
