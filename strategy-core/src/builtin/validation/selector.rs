//! Label selectors.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{At, list};
use crate::strategy::names;

/// Returns whether the selector is sound.
pub(super) fn check(at: At<'_>, selector: Option<&LabelSelector>) -> bool {
    let Some(selector) = selector else { return true };
    at.passes(|| {
        at.field("matchLabels").labels(&selector.match_labels);
        for (at, requirement) in at.items("matchExpressions", list(&selector.match_expressions)) {
            let values = list(&requirement.values);
            operator(at, &requirement.operator, values);
            at.field("key").form(&requirement.key, names::qualified_name);
            at.items("values", values).for_each(|(at, value)| at.form(value, names::label_value));
        }
    })
}

/// `at` is the requirement.
pub(super) fn operator(at: At<'_>, operator: &str, values: &[String]) {
    match operator {
        "In" | "NotIn" => {
            at.field("values").require(!values.is_empty(), "must be specified when `operator` is 'In' or 'NotIn'");
        }
        "Exists" | "DoesNotExist" => at
            .field("values")
            .forbid(!values.is_empty(), "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"),
        other => at.field("operator").invalid(other, "not a valid selector operator"),
    }
}

pub(super) fn is_empty(selector: &LabelSelector) -> bool {
    selector.match_labels.as_ref().is_none_or(BTreeMap::is_empty) && list(&selector.match_expressions).is_empty()
}

pub(super) fn matches(selector: &LabelSelector, labels: Option<&BTreeMap<String, String>>) -> bool {
    let label = |key: &str| labels.and_then(|labels| labels.get(key));
    selector.match_labels.iter().flatten().all(|(key, value)| label(key) == Some(value))
        && list(&selector.match_expressions).iter().all(|requirement| {
            let values = list(&requirement.values).iter().map(String::as_str);
            crate::labels::holds(&requirement.operator, values, label(&requirement.key).map(String::as_str))
        })
}
