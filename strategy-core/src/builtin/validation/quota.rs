//! ResourceQuotas and LimitRanges.

use std::collections::{BTreeSet, HashSet};

use k8s_openapi::api::core::v1::{LimitRange, LimitRangeItem, ResourceQuota, ResourceQuotaSpec};

use super::report::NameForm;
use super::resources::{self, Quantities, amount};
use super::{At, check, list, report};
use crate::builtin::quantities::{UNIT, nanos};
use crate::order::InsertAll;
use crate::strategy::names;
use crate::{Context, FieldError};

const OF_PODS: &[&str] = &["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];

/// The standard resources that a scope can limit. `None` for a scope that does not exist.
fn limited_by(scope: &str) -> Option<&'static [&'static str]> {
    match scope {
        "BestEffort" => Some(&["pods"]),
        "VolumeAttributesClass" => Some(&["persistentvolumeclaims", "requests.storage"]),
        "Terminating" | "NotTerminating" | "NotBestEffort" | "PriorityClass" | "CrossNamespacePodAffinity" => {
            Some(OF_PODS)
        }
        _ => None,
    }
}

pub fn quota(object: &ResourceQuota, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let (Some(spec), at) = (&object.spec, root.field("spec")) else { return };
        resources::entries(at, "hard", &spec.hard, resources::name_in_quota);
        let named = list(&spec.scopes).iter().map(String::as_str).collect();
        scopes(at.field("scopes"), at.field("scopes"), &named, spec);
        let selected = spec.scope_selector.as_ref().map_or(&[][..], |selector| list(&selector.match_expressions));
        let at = at.field("scopeSelector.matchExpressions");
        scopes(at, at.field("scopeName"), &selected.iter().map(|one| one.scope_name.as_str()).collect(), spec);
        for requirement in selected {
            let (scope, operator) = (requirement.scope_name.as_str(), requirement.operator.as_str());
            let takes_values =
                matches!(scope, "PriorityClass" | "VolumeAttributesClass") || limited_by(scope).is_none();
            at.field("operator").ensure(
                takes_values || operator == "Exists",
                operator,
                "must be 'Exists' for this scope",
            );
            let values = list(&requirement.values);
            match operator {
                "In" | "NotIn" => _ = at.field("values").require(!values.is_empty(), "for 'In' and 'NotIn'"),
                "Exists" | "DoesNotExist" => {
                    at.field("values").ensure(
                        values.is_empty(),
                        values,
                        "must be empty for 'Exists' and 'DoesNotExist'",
                    );
                }
                _ => at.field("operator").invalid(operator, "not a valid selector operator"),
            }
        }
    })
}

fn scopes(at: At<'_>, name_at: At<'_>, scopes: &BTreeSet<&str>, spec: &ResourceQuotaSpec) {
    for scope in scopes {
        let Some(limited) = limited_by(scope) else {
            name_at.invalid(scope, "unsupported scope");
            continue;
        };
        let mut names = spec.hard.iter().flatten().map(|(name, _)| name.as_str());
        let fits = names.all(|name| limited.contains(&name) || !resources::is_standard_in_quota(name));
        at.ensure(fits, scope, "unsupported scope applied to resource");
        let opposite = scope.strip_prefix("Not");
        at.ensure(opposite.is_none_or(|opposite| !scopes.contains(opposite)), scope, "conflicting scopes");
    }
}

/// The scopes are a set, so `immutable` would be too strict.
pub fn quota_update(new: &ResourceQuota, old: &ResourceQuota, _: &Context) -> Vec<FieldError> {
    let [new, old]: [BTreeSet<_>; 2] =
        [new, old].map(|quota| quota.spec.iter().flat_map(|spec| list(&spec.scopes)).insert_all());
    report(|root| root.field("spec.scopes").ensure(new == old, &new, "field is immutable"))
}

pub fn quota_status(new: &ResourceQuota, _: &ResourceQuota, _: &Context) -> Vec<FieldError> {
    let Some(status) = &new.status else { return Vec::new() };
    report(|root| {
        resources::entries(root, "status.hard", &status.hard, resources::name_in_quota);
        resources::entries(root, "status.used", &status.used, resources::name_in_quota);
    })
}

pub fn limit_range(object: &LimitRange, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let mut seen = HashSet::new();
        for (at, item) in root.items("spec.limits", object.spec.as_ref().map_or(&[][..], |spec| &spec.limits)) {
            let kind = item.type_.as_str();
            at.field("type").form(kind, names::qualified_name);
            let known = matches!(kind, "Pod" | "Container" | "PersistentVolumeClaim") || kind.contains('/');
            at.field("type").ensure(known, kind, "must be a standard limit type or fully qualified");
            at.field("type").unique(kind, &mut seen);
            if kind == "PersistentVolumeClaim" {
                let bounded = amount(&item.min, "storage").or(amount(&item.max, "storage")).is_some();
                at.field("limits").require(bounded, "either minimum or maximum storage value is required");
            }
            limits(at, item);
        }
    })
}

fn limits(at: At<'_>, item: &LimitRangeItem) {
    let (of_pod, none) = (item.type_ == "Pod", None);
    let form: NameForm =
        if of_pod || item.type_ == "Container" { resources::name_in_container } else { resources::any_name };
    let defaults = [("default", &item.default), ("defaultRequest", &item.default_request)];
    for (field, quantities) in defaults.into_iter().filter(|_| of_pod) {
        at.field(field)
            .forbid(quantities.iter().flatten().next().is_some(), "may not be specified when `type` is 'Pod'");
    }
    let [default, request] = defaults.map(|(field, quantities)| (field, if of_pod { &none } else { quantities }));
    let (min, max) = (("min", &item.min), ("max", &item.max));
    let ratios = ("maxLimitRequestRatio", &item.max_limit_request_ratio);
    for (field, quantities) in [min, max, default, request, ratios] {
        quantities.iter().flatten().for_each(|(name, _)| at.entry(field, name).form(name, form));
    }
    let ordered = |(low_field, lows): (&str, &Quantities), (high_field, highs): (&str, &Quantities), blamed: &str| {
        for (name, low) in lows.iter().flatten() {
            if let Some(high) = amount(highs, name).filter(|high| nanos(&low.0) > nanos(high)) {
                let detail = format!("{low_field} value {} is greater than {high_field} value {high}", low.0);
                at.entry(blamed, name).invalid(&low.0, &detail);
            }
        }
    };
    ordered(min, max, min.0);
    for between in [default, request] {
        ordered(min, between, between.0);
        ordered(between, max, between.0);
    }
    ordered(request, default, request.0);
    for (name, ratio) in ratios.1.iter().flatten() {
        let (at, size) = (at.entry(ratios.0, name), nanos(&ratio.0));
        at.ensure(size >= UNIT, &ratio.0, "must be at least 1");
        if let Some((min, max)) = amount(min.1, name).zip(amount(max.1, name)) {
            let too_wide = size as f64 / UNIT as f64 > nanos(max) as f64 / nanos(min) as f64;
            at.ensure(!too_wide, &ratio.0, "must not be greater than max/min");
        }
    }
    for (name, requested) in request.1.iter().flatten().filter(|(name, _)| resources::is_exact(name)) {
        let same = amount(default.1, name).is_none_or(|limit| nanos(limit) == nanos(&requested.0));
        at.entry(request.0, name).ensure(same, &requested.0, "must equal the default: it cannot be overcommitted");
    }
}
