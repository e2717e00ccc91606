//! Pods and pod templates.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Container, Pod, PodDNSConfig, PodSpec, PodTemplate, PodTemplateSpec, Volume};

use super::container::{self, Surroundings};
use super::{At, check, list, placement, resources, scheduling, security, text, volume};
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn pod(pod: &Pod, cx: &Context) -> Vec<FieldError> {
    check(&pod.metadata, cx, |root| {
        let at = root.field("spec");
        spec(at, pod.spec.as_ref(), &[]);
        let Some(spec) = &pod.spec else { return };
        for (at, one) in
            at.items("containers", &spec.containers).chain(at.items("initContainers", list(&spec.init_containers)))
        {
            let image = text(&one.image);
            at.field("image").ensure(image.trim() == image, image, "must not have leading or trailing whitespace");
        }
        if !cx.is_update() {
            let debugged = !list(&spec.ephemeral_containers).is_empty();
            at.field("ephemeralContainers").forbid(debugged, "cannot be set on create; use the subresource");
            let early = !text(&spec.node_name).is_empty() && !list(&spec.scheduling_gates).is_empty();
            at.field("nodeName").forbid(early, "cannot be set until all schedulingGates have been cleared");
        }
    })
}

pub fn pod_template(object: &PodTemplate, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| template(root.field("template"), object.template.as_ref(), &[]))
}

/// `added` are the volumes that the template's owner adds.
pub(super) fn template(at: At<'_>, template: Option<&PodTemplateSpec>, added: &[Volume]) {
    if let Some(meta) = template.and_then(|template| template.metadata.as_ref()) {
        at.field("labels").labels(&meta.labels);
        at.field("annotations").annotations(&meta.annotations);
    }
    let pod = template.and_then(|template| template.spec.as_ref());
    let ephemeral = pod.is_some_and(|pod| !list(&pod.ephemeral_containers).is_empty());
    at.field("spec.ephemeralContainers").forbid(ephemeral, "ephemeral containers not allowed in pod template");
    spec(at.field("spec"), pod, added);
}

fn spec(at: At<'_>, spec: Option<&PodSpec>, added: &[Volume]) {
    at.field("containers").require(spec.is_some_and(|spec| !spec.containers.is_empty()), "");
    let Some(spec) = spec else { return };
    let volumes = volume::check_all(at, added, list(&spec.volumes));
    let pod = Surroundings { spec, volumes, claims: resources::declared_claims(at, spec) };
    container::check_all(at, &pod);
    resources::of_pod(at, spec, &pod.claims);
    host_ports(at, spec);
    placement::check(at, spec);
    name_resolution(at, spec);
    security::of_pod(at, spec);
    at.field("restartPolicy").one_of(spec.restart_policy.as_deref(), &["Always", "OnFailure", "Never"]);
    scheduling::preemption_policy(at, &spec.preemption_policy);
    at.field("serviceAccountName").optional_form(text(&spec.service_account_name), names::dns_subdomain);
    at.field("priorityClassName").optional_form(text(&spec.priority_class_name), names::dns_subdomain);
    at.field("runtimeClassName").given_form(&spec.runtime_class_name, names::dns_subdomain);
    at.field("activeDeadlineSeconds").within(spec.active_deadline_seconds, 1..=i32::MAX.into());
    for (at, gate) in at.items("readinessGates", list(&spec.readiness_gates)) {
        at.field("conditionType").form(&gate.condition_type, names::qualified_name);
    }
}

fn host_ports(at: At<'_>, spec: &PodSpec) {
    distinct_host_ports(at, "containers", &spec.containers);
    // Init containers run one at a time. Kubernetes blames the first for a clash within any.
    list(&spec.init_containers).chunks(1).for_each(|alone| distinct_host_ports(at, "initContainers", alone));
    for (at, container) in at.items("containers", &spec.containers).filter(|_| spec.host_network == Some(true)) {
        for (at, port) in at.items("ports", list(&container.ports)) {
            let same = port.host_port.is_none_or(|number| number == 0 || number == port.container_port);
            at.field("hostPort").ensure(same, port.host_port, "must match `containerPort` when `hostNetwork` is true");
        }
    }
}

fn distinct_host_ports(at: At<'_>, field: &str, containers: &[Container]) {
    let mut seen = HashSet::new();
    for (at, container) in at.items(field, containers) {
        for (at, port) in at.items("ports", list(&container.ports)) {
            if let Some(number) = port.host_port.filter(|number| *number != 0)
                && !seen.insert((port.protocol.as_deref().unwrap_or("TCP"), text(&port.host_ip), number))
            {
                at.field("hostPort").duplicate(number);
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
    spec.dns_config.iter().for_each(|config| resolver(at.field("dnsConfig"), config));
    for (at, alias) in at.items("hostAliases", list(&spec.host_aliases)) {
        at.field("ip").ip(&alias.ip);
        at.items("hostnames", list(&alias.hostnames)).for_each(|(at, name)| at.form(name, names::dns_subdomain));
    }
}

fn resolver(at: At<'_>, config: &PodDNSConfig) {
    let (servers, searches) = (list(&config.nameservers), list(&config.searches));
    at.field("nameservers").ensure(servers.len() <= 3, servers, "must not have more than 3 nameservers");
    at.items("nameservers", servers).for_each(|(at, server)| _ = at.ip(server));
    let short = searches.len() <= 32 && searches.join(" ").len() <= 2048;
    at.field("searches").ensure(short, searches, "must not have more than 32 search paths or 2048 characters");
    at.items("searches", searches).for_each(|(at, domain)| at.form(domain, search_domain));
    at.items("options", list(&config.options)).for_each(|(at, option)| _ = at.non_empty(text(&option.name)));
}

/// A subdomain whose labels may have underscores at their start and inside, or the root.
fn search_domain(domain: &str) -> Result<(), String> {
    let labels = domain.strip_suffix('.').unwrap_or(domain).split('.');
    let plain = Vec::from_iter(labels.map(|label| label.strip_prefix('_').unwrap_or(label).replace('_', "-")));
    if domain == "." { Ok(()) } else { names::dns_subdomain(&plain.join(".")) }
}
