//! Where a pod may run: affinities, spread and tolerations.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::core::v1::{
    NodeAffinity, NodeSelector, NodeSelectorTerm, PodAffinityTerm, PodSpec, Toleration, TopologySpreadConstraint,
    WeightedPodAffinityTerm,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{At, list, selector, text};
use crate::strategy::names;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn check(at: At<'_>, spec: &PodSpec) {
    at.field("nodeSelector").labels(&spec.node_selector);
    at.field("nodeName").optional_form(text(&spec.node_name), names::dns_subdomain);
    at.items("tolerations", list(&spec.tolerations)).for_each(|(at, one)| toleration(at, one));
    let (mut gates, mut spreads) = (HashSet::new(), HashSet::new());
    for (at, gate) in at.items("schedulingGates", list(&spec.scheduling_gates)) {
        at.form(&gate.name, names::qualified_name);
        at.unique(&gate.name, &mut gates);
    }
    // Backwards, since Kubernetes blames the earlier of two that are alike.
    for (index, constraint) in list(&spec.topology_spread_constraints).iter().enumerate().rev() {
        let (at, kind) =
            (at.item("topologySpreadConstraints", index), (&constraint.topology_key, &constraint.when_unsatisfiable));
        spread(at, constraint);
        if !spreads.insert(kind) {
            at.field("{topologyKey, whenUnsatisfiable}").duplicate(kind);
        }
    }
    let (Some(affinity), at) = (&spec.affinity, at.field("affinity")) else { return };
    affinity.node_affinity.iter().for_each(|nodes| node_affinity(at.field("nodeAffinity"), nodes));
    if let Some(pods) = &affinity.pod_affinity {
        let required = list(&pods.required_during_scheduling_ignored_during_execution);
        pod_affinity(
            at.field("podAffinity"),
            required,
            list(&pods.preferred_during_scheduling_ignored_during_execution),
        );
    }
    if let Some(pods) = &affinity.pod_anti_affinity {
        let required = list(&pods.required_during_scheduling_ignored_during_execution);
        pod_affinity(
            at.field("podAntiAffinity"),
            required,
            list(&pods.preferred_during_scheduling_ignored_during_execution),
        );
    }
}

fn node_affinity(at: At<'_>, affinity: &NodeAffinity) {
    if let Some(required) = &affinity.required_during_scheduling_ignored_during_execution {
        node_selector(at.field(REQUIRED), required);
    }
    for (at, preferred) in at.items(PREFERRED, list(&affinity.preferred_during_scheduling_ignored_during_execution)) {
        at.field("weight").within(Some(preferred.weight), 1..=100);
        node_term(at.field("preference"), &preferred.preference, false);
    }
}

pub(super) fn node_selector(at: At<'_>, selector: &NodeSelector) {
    let terms = &selector.node_selector_terms;
    at.field("nodeSelectorTerms").require(!terms.is_empty(), "must have at least one node selector term");
    at.items("nodeSelectorTerms", terms).for_each(|(at, term)| node_term(at, term, true));
}

fn node_term(at: At<'_>, term: &NodeSelectorTerm, required: bool) {
    for (at, requirement) in at.items("matchExpressions", list(&term.match_expressions)) {
        let values = list(&requirement.values);
        match requirement.operator.as_str() {
            "Gt" | "Lt" => _ = at.field("values").require(values.len() == 1, "must be one value for 'Lt' or 'Gt'"),
            operator => selector::operator(at, operator, values),
        }
        at.field("key").form(&requirement.key, names::qualified_name);
        at.items("values", values).filter(|_| required).for_each(|(at, value)| at.form(value, names::label_value));
    }
    for (at, requirement) in at.items("matchFields", list(&term.match_fields)) {
        let values = list(&requirement.values);
        match requirement.operator.as_str() {
            "In" | "NotIn" => _ = at.field("values").require(values.len() == 1, "must be one value for a node's field"),
            operator => at.field("operator").invalid(operator, "not a valid selector operator"),
        }
        let by_name = requirement.key == "metadata.name";
        at.field("key").ensure(by_name, &requirement.key, "not a valid field selector key");
        at.items("values", values).filter(|_| by_name).for_each(|(at, name)| at.form(name, names::dns_subdomain));
    }
}

fn pod_affinity(at: At<'_>, required: &[PodAffinityTerm], preferred: &[WeightedPodAffinityTerm]) {
    at.items(REQUIRED, required).for_each(|(at, term)| pod_term(at, term));
    for (at, weighted) in at.items(PREFERRED, preferred) {
        at.field("weight").within(Some(weighted.weight), 1..=100);
        pod_term(at.field("podAffinityTerm"), &weighted.pod_affinity_term);
    }
}

fn pod_term(at: At<'_>, term: &PodAffinityTerm) {
    selector::check(at.field("labelSelector"), term.label_selector.as_ref());
    selector::check(at.field("namespaceSelector"), term.namespace_selector.as_ref());
    at.field("topologyKey").non_empty(&term.topology_key);
    at.field("topologyKey").form(&term.topology_key, names::qualified_name);
    list(&term.namespaces).iter().for_each(|name| at.field("namespace").form(name, names::dns_label));
    label_keys(at, list(&term.match_label_keys), list(&term.mismatch_label_keys), term.label_selector.as_ref());
}

/// The keys whose values a pod adds to `selector` from its own labels.
fn label_keys(at: At<'_>, matching: &[String], differing: &[String], selector: Option<&LabelSelector>) {
    for (field, keys) in [("matchLabelKeys", matching), ("mismatchLabelKeys", differing)] {
        at.field(field)
            .forbid(!keys.is_empty() && selector.is_none(), "must not be specified when labelSelector is not set");
        at.items(field, keys).filter(|_| selector.is_some()).for_each(|(at, key)| at.form(key, names::qualified_name));
    }
    let differing: HashSet<_> = differing.iter().collect();
    for (at, key) in at.items("matchLabelKeys", matching) {
        at.ensure(!differing.contains(key), key, "exists in both matchLabelKeys and mismatchLabelKeys");
    }
    let Some(selector) = selector.filter(|_| !matching.is_empty()) else { return };
    // A Pod's selector has been given each key once, so only a second mention is its author's.
    let places: HashMap<_, _> = matching.iter().zip(0..).collect();
    let mut seen: HashSet<_> = selector.match_labels.iter().flatten().map(|(key, _)| key).collect();
    for key in list(&selector.match_expressions).iter().map(|requirement| &requirement.key) {
        if let (false, Some(index)) = (seen.insert(key), places.get(key)) {
            at.item("", *index).invalid(key, "exists in both matchLabelKeys and labelSelector");
        }
    }
}

fn spread(at: At<'_>, constraint: &TopologySpreadConstraint) {
    at.field("maxSkew").ensure(constraint.max_skew > 0, constraint.max_skew, "must be greater than zero");
    at.field("topologyKey").non_empty(&constraint.topology_key);
    at.field("whenUnsatisfiable").one_of(Some(&constraint.when_unsatisfiable), &["DoNotSchedule", "ScheduleAnyway"]);
    selector::check(at.field("labelSelector"), constraint.label_selector.as_ref());
    label_keys(at, list(&constraint.match_label_keys), &[], constraint.label_selector.as_ref());
    if let Some(domains) = constraint.min_domains {
        at.field("minDomains").ensure(domains > 0, domains, "must be greater than zero");
        let binding = constraint.when_unsatisfiable == "DoNotSchedule";
        at.field("minDomains").ensure(binding, domains, "can only be used if whenUnsatisfiable is DoNotSchedule");
    }
    at.field("nodeAffinityPolicy").one_of(constraint.node_affinity_policy.as_deref(), &["Honor", "Ignore"]);
    at.field("nodeTaintsPolicy").one_of(constraint.node_taints_policy.as_deref(), &["Honor", "Ignore"]);
}

fn toleration(at: At<'_>, toleration: &Toleration) {
    let (key, operator, effect) = (text(&toleration.key), text(&toleration.operator), text(&toleration.effect));
    at.field("key").optional_form(key, names::qualified_name);
    let at_operator = at.field("operator");
    at_operator.ensure(!key.is_empty() || operator == "Exists", operator, "must be Exists when `key` is empty");
    at_operator.one_of(Some(operator).filter(|operator| !operator.is_empty()), &["Equal", "Exists"]);
    let value = text(&toleration.value);
    at_operator.ensure(
        operator != "Exists" || value.is_empty(),
        value,
        "value must be empty when `operator` is 'Exists'",
    );
    if matches!(operator, "" | "Equal") {
        at_operator.form(value, names::label_value);
    }
    let detail = "effect must be 'NoExecute' when `tolerationSeconds` is set";
    at.field("effect").ensure(toleration.toleration_seconds.is_none() || effect == "NoExecute", effect, detail);
    at.field("effect").one_of(Some(effect).filter(|e| !e.is_empty()), &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
}
