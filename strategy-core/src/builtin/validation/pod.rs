//! Pods and pod templates.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    Container, Pod, PodSecurityContext, PodSpec, PodTemplate, PodTemplateSpec, Toleration,
};

use super::{At, check, container, list, placement, report, text, volume};
use crate::equality::equal;
use crate::lifecycle::metadata::validate_annotations;
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn pod(pod: &Pod, _: &Context) -> Vec<FieldError> {
    check(&pod.metadata, |root| spec(root.field("spec"), pod.spec.as_ref(), &[]))
}

pub fn pod_template(object: &PodTemplate, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| template(root.field("template"), object.template.as_ref(), &[]))
}

/// `claims` are the names of volumes that the template's owner adds.
pub(super) fn template(at: At<'_>, template: Option<&PodTemplateSpec>, claims: &[&str]) {
    if let Some(meta) = template.and_then(|template| template.metadata.as_ref()) {
        at.field("labels").labels(&meta.labels);
        if let Some(annotations) = &meta.annotations {
            at.field("annotations").run(|path, errors| validate_annotations(path, annotations, errors));
        }
    }
    let pod = template.and_then(|template| template.spec.as_ref());
    let ephemeral = pod.is_some_and(|pod| !list(&pod.ephemeral_containers).is_empty());
    at.field("spec.ephemeralContainers").forbid(ephemeral, "ephemeral containers not allowed in pod template");
    spec(at.field("spec"), pod, claims);
}

fn spec(at: At<'_>, spec: Option<&PodSpec>, claims: &[&str]) {
    at.field("containers").require(spec.is_some_and(|spec| !spec.containers.is_empty()), "");
    let Some(spec) = spec else { return };
    let (mut volume_names, mut mountable) = (HashSet::new(), HashSet::from_iter(claims.iter().copied()));
    for (at, one) in at.items("volumes", list(&spec.volumes)) {
        let errors = at.error_count();
        volume::check(at, one);
        at.field("name").unique(&one.name, &mut volume_names);
        if at.error_count() == errors {
            mountable.insert(&one.name);
        }
    }
    let mut container_names = HashSet::new();
    for (at, one) in
        at.items("containers", &spec.containers).chain(at.items("initContainers", list(&spec.init_containers)))
    {
        container::check(at, one, spec.termination_grace_period_seconds.unwrap_or(30));
        volume::mounts(at, one, &mountable);
        let privileged = one.security_context.as_ref().is_some_and(|context| context.privileged == Some(true));
        let both_ways = list(&one.volume_mounts).iter().any(|mount| text(&mount.mount_propagation) == "Bidirectional");
        let detail = "Bidirectional mount propagation is available only to privileged containers";
        at.field("volumeMounts.mountPropagation").forbid(both_ways && !privileged, detail);
        at.field("name").unique(&one.name, &mut container_names);
    }
    at.items("initContainers", list(&spec.init_containers)).for_each(|(at, one)| container::init(at, one));
    host_ports(at, spec);
    placement::check(at, spec);
    name_resolution(at, spec);
    spec.security_context.iter().for_each(|context| security_context(at.field("securityContext"), context));
    at.field("restartPolicy").one_of(spec.restart_policy.as_deref(), &["Always", "OnFailure", "Never"]);
    at.field("preemptionPolicy").one_of(spec.preemption_policy.as_deref(), &["PreemptLowerPriority", "Never"]);
    at.field("os").one_of(spec.os.as_ref().map(|os| os.name.as_str()), &["linux", "windows"]);
    let both = spec.share_process_namespace == Some(true) && spec.host_pid == Some(true);
    let detail = "ShareProcessNamespace and HostPID cannot both be enabled";
    at.field("securityContext.shareProcessNamespace").ensure(!both, true, detail);
    at.field("serviceAccountName").optional_form(text(&spec.service_account_name), names::dns_subdomain);
    at.field("priorityClassName").optional_form(text(&spec.priority_class_name), names::dns_subdomain);
    spec.runtime_class_name.iter().for_each(|name| at.field("runtimeClassName").form(name, names::dns_subdomain));
    at.field("activeDeadlineSeconds").within(spec.active_deadline_seconds, 1..=i32::MAX.into());
    for (at, gate) in at.items("readinessGates", list(&spec.readiness_gates)) {
        at.field("conditionType").form(&gate.condition_type, names::qualified_name);
    }
}

fn host_ports(at: At<'_>, spec: &PodSpec) {
    let mut seen = HashSet::new();
    for (at, container) in at.items("containers", &spec.containers) {
        for (at, port) in at.items("ports", list(&container.ports)) {
            if let Some(number @ 1..) = port.host_port
                && !seen.insert((port.protocol.as_deref().unwrap_or("TCP"), text(&port.host_ip), number))
            {
                at.push(FieldError::duplicate(at.field("hostPort").path(), number));
            }
        }
    }
}

fn name_resolution(at: At<'_>, spec: &PodSpec) {
    const NEEDED: &str = "must be provided when `dnsPolicy` is None";
    at.field("hostname").optional_form(text(&spec.hostname), names::dns_label);
    at.field("subdomain").optional_form(text(&spec.subdomain), names::dns_label);
    let policies = ["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"];
    at.field("dnsPolicy").one_of(spec.dns_policy.as_deref(), &policies);
    let servers = spec.dns_config.as_ref().map(|config| list(&config.nameservers));
    if text(&spec.dns_policy) == "None" && at.field("dnsConfig").require(servers.is_some(), NEEDED) {
        at.field("dnsConfig.nameservers").require(servers != Some(&[]), NEEDED);
    }
    at.items("dnsConfig.nameservers", servers.unwrap_or_default()).for_each(|(at, server)| _ = at.ip(server));
    for (at, alias) in at.items("hostAliases", list(&spec.host_aliases)) {
        at.field("ip").ip(&alias.ip);
        at.items("hostnames", list(&alias.hostnames)).for_each(|(at, name)| at.form(name, names::dns_subdomain));
    }
}

fn security_context(at: At<'_>, context: &PodSecurityContext) {
    at.field("fsGroup").id(context.fs_group);
    at.field("runAsGroup").id(context.run_as_group);
    at.field("runAsUser").id(context.run_as_user);
    at.items("supplementalGroups", list(&context.supplemental_groups)).for_each(|(at, group)| at.id(Some(*group)));
    at.field("fsGroupChangePolicy").one_of(context.fs_group_change_policy.as_deref(), &["Always", "OnRootMismatch"]);
    container::seccomp(at.field("seccompProfile"), context.seccomp_profile.as_ref());
}

pub fn pod_status(new: &Pod, old: &Pod, _: &Context) -> Vec<FieldError> {
    let [class, before] = [new, old].map(|pod| pod.status.as_ref().and_then(|status| status.qos_class.as_ref()));
    report(|root| root.field("status.qosClass").ensure(class == before, class, "field is immutable"))
}

pub fn pod_update(new: &Pod, old: &Pod, _: &Context) -> Vec<FieldError> {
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
        let lasting = |one: &Toleration| Toleration { toleration_seconds: None, ..one.clone() };
        let tolerations: Vec<_> = list(&new.tolerations).iter().map(lasting).collect();
        let lost = list(&old.tolerations).iter().any(|one| !tolerations.contains(&lasting(one)));
        at.field("tolerations").forbid(lost, "existing toleration can not be modified except its tolerationSeconds");
        for (index, gate) in list(&new.scheduling_gates).iter().enumerate() {
            let added = !list(&old.scheduling_gates).contains(gate);
            at.item("schedulingGates", index).field("name").forbid(added, "only deletion is allowed");
        }
        at.forbid(
            !equal(&with_mutable_fields_of(old, new.clone()), old),
            "pod updates may not change fields other than `spec.containers[*].image`, `spec.initContainers[*].image`, \
             `spec.activeDeadlineSeconds` and `spec.tolerations` (only additions)",
        );
    })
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
        spec.affinity.clone_from(&old.affinity);
    }
    spec
}
