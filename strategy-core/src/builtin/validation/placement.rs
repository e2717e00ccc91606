//! Where a pod may run: affinities, spread and tolerations.

use k8s_openapi::api::core::v1::{
    NodeAffinity, NodeSelectorTerm, PodAffinityTerm, PodSpec, Toleration, TopologySpreadConstraint,
    WeightedPodAffinityTerm,
};

use super::{At, list, selector, text};
use crate::strategy::names;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn check(at: At<'_>, spec: &PodSpec) {
    at.field("nodeSelector").labels(&spec.node_selector);
    at.field("nodeName").optional_form(text(&spec.node_name), names::dns_subdomain);
    at.items("tolerations", list(&spec.tolerations)).for_each(|(at, one)| toleration(at, one));
    at.items("topologySpreadConstraints", list(&spec.topology_spread_constraints))
        .for_each(|(at, one)| spread(at, one));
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
        let (at, terms) = (at.field(REQUIRED), &required.node_selector_terms);
        at.field("nodeSelectorTerms").require(!terms.is_empty(), "must have at least one node selector term");
        at.items("nodeSelectorTerms", terms).for_each(|(at, term)| node_term(at, term, true));
    }
    for (at, preferred) in at.items(PREFERRED, list(&affinity.preferred_during_scheduling_ignored_during_execution)) {
        at.field("weight").within(Some(preferred.weight), 1..=100);
        node_term(at.field("preference"), &preferred.preference, false);
    }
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
}

fn spread(at: At<'_>, constraint: &TopologySpreadConstraint) {
    at.field("maxSkew").ensure(constraint.max_skew > 0, constraint.max_skew, "must be greater than zero");
    at.field("topologyKey").non_empty(&constraint.topology_key);
    at.field("whenUnsatisfiable").one_of(Some(&constraint.when_unsatisfiable), &["DoNotSchedule", "ScheduleAnyway"]);
    selector::check(at.field("labelSelector"), constraint.label_selector.as_ref());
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
