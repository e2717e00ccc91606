//! Pods and pod templates.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, PodTemplate, PodTemplateSpec, Toleration, Volume};

use super::{At, check, container, list, report, text};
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
        volume(at, one);
        at.field("name").unique(&one.name, &mut volume_names);
        if at.error_count() == errors {
            mountable.insert(&one.name);
        }
    }
    let mut container_names = HashSet::new();
    for (at, one) in
        at.items("containers", &spec.containers).chain(at.items("initContainers", list(&spec.init_containers)))
    {
        container::check(at, one, &mountable);
        at.field("name").unique(&one.name, &mut container_names);
    }
    at.field("restartPolicy").one_of(spec.restart_policy.as_deref(), &["Always", "OnFailure", "Never"]);
    let policies = ["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"];
    at.field("dnsPolicy").one_of(spec.dns_policy.as_deref(), &policies);
    at.field("nodeSelector").labels(&spec.node_selector);
    at.field("serviceAccountName").optional_form(text(&spec.service_account_name), names::dns_subdomain);
    at.field("nodeName").optional_form(text(&spec.node_name), names::dns_subdomain);
    at.field("priorityClassName").optional_form(text(&spec.priority_class_name), names::dns_subdomain);
    at.field("hostname").optional_form(text(&spec.hostname), names::dns_label);
    at.field("subdomain").optional_form(text(&spec.subdomain), names::dns_label);
    if let Some(seconds) = spec.active_deadline_seconds {
        let detail = "must be between 1 and 2147483647, inclusive";
        at.field("activeDeadlineSeconds").ensure((1..=i32::MAX.into()).contains(&seconds), seconds, detail);
    }
    at.items("tolerations", list(&spec.tolerations)).for_each(|(at, one)| toleration(at, one));
}

fn volume(at: At<'_>, volume: &Volume) {
    at.field("name").required_form(&volume.name, names::dns_label);
    // The usual sources, in the order in which Kubernetes meets them, each with the field that it needs.
    let sources = [
        volume.empty_dir.as_ref().map(|_| ("emptyDir", None)),
        volume.host_path.as_ref().map(|source| ("hostPath", Some(("path", source.path.as_str())))),
        volume.secret.as_ref().map(|source| ("secret", Some(("secretName", text(&source.secret_name))))),
        (volume.persistent_volume_claim.as_ref())
            .map(|source| ("persistentVolumeClaim", Some(("claimName", source.claim_name.as_str())))),
        volume.downward_api.as_ref().map(|_| ("downwardAPI", None)),
        volume.config_map.as_ref().map(|source| ("configMap", Some(("name", source.name.as_str())))),
        volume.projected.as_ref().map(|_| ("projected", None)),
        volume.csi.as_ref().map(|source| ("csi", Some(("driver", source.driver.as_str())))),
        volume.ephemeral.as_ref().map(|_| ("ephemeral", None)),
    ];
    let mut sources = sources.into_iter().flatten();
    if let Some((source, Some((field, value)))) = sources.next() {
        at.field(source).field(field).non_empty(value);
    }
    sources.for_each(|(source, _)| at.field(source).forbid(true, "may not specify more than 1 volume type"));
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
    let detail = "effect must be 'NoExecute' when `tolerationSeconds` is set";
    at.field("effect").ensure(toleration.toleration_seconds.is_none() || effect == "NoExecute", effect, detail);
    at.field("effect").one_of(Some(effect).filter(|e| !e.is_empty()), &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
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
