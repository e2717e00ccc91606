//! What may change in a Pod and in its status.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Container, NodeSelectorTerm, Pod, PodSpec, PodStatus, Toleration};

use super::{At, legacy_ip, list, report, text};
use crate::equality::equal;
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn spec(new: &Pod, old: &Pod, _: &Context) -> Vec<FieldError> {
    let (Some(new), Some(old)) = (&new.spec, &old.spec) else { return Vec::new() };
    report(|root| {
        let at = root.field("spec");
        let lists = [
            ("containers", new.containers.len(), old.containers.len()),
            ("initContainers", list(&new.init_containers).len(), list(&old.init_containers).len()),
        ];
        if let Some((name, ..)) = lists.iter().find(|(_, new, old)| new != old) {
            return at.field(name).forbid(true, "pod updates may not add or remove containers");
        }
        let (deadline, before) = (new.active_deadline_seconds, old.active_deadline_seconds);
        let shortened = before.is_none_or(|before| deadline.is_some_and(|deadline| deadline <= before));
        at.field("activeDeadlineSeconds").ensure(shortened, deadline, "must be less than or equal to previous value");
        if deadline.is_some_and(|seconds| !shortened || !(0..=i64::from(i32::MAX)).contains(&seconds)) {
            return;
        }
        let tolerations: HashSet<_> = list(&new.tolerations).iter().map(lasting_part).collect();
        let lost = list(&old.tolerations).iter().any(|one| !tolerations.contains(&lasting_part(one)));
        at.field("tolerations").forbid(lost, "existing toleration can not be modified except its tolerationSeconds");
        let gates: HashSet<_> = list(&old.scheduling_gates).iter().map(|gate| &gate.name).collect();
        for (at, gate) in at.items("schedulingGates", list(&new.scheduling_gates)) {
            at.field("name").forbid(!gates.contains(&gate.name), "only deletion is allowed");
        }
        if !gates.is_empty() {
            narrowed_placement(at, new, old);
        }
        at.forbid(
            !equal(&with_mutable_fields_of(old, new.clone()), old),
            "pod updates may not change fields other than `spec.containers[*].image`, `spec.initContainers[*].image`, \
             `spec.activeDeadlineSeconds` and `spec.tolerations` (only additions)",
        );
    })
}

fn lasting_part(toleration: &Toleration) -> [&str; 4] {
    [&toleration.key, &toleration.operator, &toleration.value, &toleration.effect].map(text)
}

fn required_terms(spec: &PodSpec) -> &[NodeSelectorTerm] {
    let nodes = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    let required = nodes.and_then(|nodes| nodes.required_during_scheduling_ignored_during_execution.as_ref());
    required.map_or(&[], |required| &required.node_selector_terms)
}

/// A gated Pod may be confined to fewer nodes, but never let onto others.
fn narrowed_placement(at: At<'_>, new: &PodSpec, old: &PodSpec) {
    const ONLY_ADDITIONS: &str = "only additions are allowed (no mutations or deletions)";
    let selected = |key| new.node_selector.as_ref().and_then(|selector| selector.get(key));
    let kept = old.node_selector.iter().flatten().all(|(key, value)| selected(key) == Some(value));
    at.field("nodeSelector").ensure(kept, &new.node_selector, ONLY_ADDITIONS);
    let at = at.field("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution");
    let (terms, before) = (required_terms(new), required_terms(old));
    if !before.is_empty() && terms.len() != before.len() {
        let detail = "no additions/deletions to non-empty NodeSelectorTerms list are allowed";
        return at.field("nodeSelectorTerms").invalid(terms, detail);
    }
    for ((at, term), before) in at.items("nodeSelectorTerms", terms).zip(before) {
        let extended = list(&term.match_expressions).starts_with(list(&before.match_expressions))
            && list(&term.match_fields).starts_with(list(&before.match_fields));
        at.ensure(extended, term, ONLY_ADDITIONS);
    }
}

fn with_mutable_fields_of(old: &PodSpec, mut spec: PodSpec) -> PodSpec {
    let restore = |(new, old): (&mut Container, &Container)| new.image.clone_from(&old.image);
    spec.containers.iter_mut().zip(&old.containers).for_each(restore);
    spec.init_containers.iter_mut().flatten().zip(list(&old.init_containers)).for_each(restore);
    spec.active_deadline_seconds = old.active_deadline_seconds;
    spec.tolerations.clone_from(&old.tolerations);
    spec.scheduling_gates.clone_from(&old.scheduling_gates);
    if !list(&old.scheduling_gates).is_empty() {
        spec.node_selector.clone_from(&old.node_selector);
        let nodes = old.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
        if spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref()) != nodes {
            spec.affinity.get_or_insert_default().node_affinity = nodes.cloned();
            spec.affinity.take_if(|affinity| old.affinity.is_none() && *affinity == Default::default());
        }
    }
    spec
}

pub fn status(new: &Pod, old: &Pod, _: &Context) -> Vec<FieldError> {
    let empty = PodStatus::default();
    let [status, before] = [new, old].map(|pod| pod.status.as_ref().unwrap_or(&empty));
    report(|root| {
        let at = root.field("status");
        at.field("qosClass").ensure(status.qos_class == before.qos_class, &status.qos_class, "field is immutable");
        at.field("nominatedNodeName").optional_form(text(&status.nominated_node_name), names::dns_subdomain);
        for (at, condition) in at.items("conditions", list(&status.conditions)) {
            at.field("Type").form(&condition.type_, names::qualified_name);
        }
        addresses(at, "podIPs", &Vec::from_iter(list(&status.pod_ips).iter().map(|it| it.ip.as_str())));
        addresses(at, "hostIPs", &Vec::from_iter(list(&status.host_ips).iter().map(|it| it.ip.as_str())));
        if let Some(first) = list(&status.host_ips).first() {
            let same = first.ip == text(&status.host_ip);
            at.item("hostIPs", 0).field("ip").ensure(same, &first.ip, "must be equal to `hostIP`");
        }
        let claims: HashSet<_> =
            new.spec.iter().flat_map(|spec| list(&spec.resource_claims)).map(|it| &it.name).collect();
        for (at, claim) in at.items("resourceClaimStatuses", list(&status.resource_claim_statuses)) {
            at.field("name").ensure(
                claims.contains(&claim.name),
                &claim.name,
                "must name one of `spec.resourceClaims`",
            );
        }
        let policy = new.spec.as_ref().map_or("", |spec| text(&spec.restart_policy));
        let ended = list(&before.container_statuses).iter().filter(|container| {
            let end = container.state.as_ref().and_then(|state| state.terminated.as_ref());
            end.is_some_and(|end| policy == "Never" || (policy == "OnFailure" && end.exit_code == 0))
        });
        let ended: HashSet<_> = ended.map(|container| &container.name).collect();
        for (at, container) in at.items("containerStatuses", list(&status.container_statuses)) {
            let runs = container.state.as_ref().is_none_or(|state| state.terminated.is_none());
            at.field("state")
                .forbid(runs && ended.contains(&container.name), "may not be transitioned to non-terminated state");
        }
    })
}

fn addresses(at: At<'_>, field: &str, addresses: &[&str]) {
    at.items(field, addresses).for_each(|(at, address)| _ = at.ip(address));
    let family = |address: &str| legacy_ip(address).map(|address| address.is_ipv4());
    let fits = match addresses {
        [] | [_] => true,
        [first, second] => family(first).zip(family(second)).is_some_and(|(first, second)| first != second),
        _ => false,
    };
    at.field(field).ensure(fits, addresses, "may specify no more than one IP for each IP family");
}
