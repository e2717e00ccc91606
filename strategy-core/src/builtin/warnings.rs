//! What Kubernetes accepts, but tells the writer about.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};

use k8s_openapi::api::core::v1::{EnvVar, Pod, PodSpec, Service};
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointSlice};
use k8s_openapi::api::networking::v1::Ingress;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::pod_holder::PodHolder;
use super::service::{HEADLESS, kind};
use super::validation::{legacy_ip, list, present, text};
use crate::Context;
use crate::strategy::names;

/// An update that keeps the generation is not warned again.
pub(super) fn workload<K: PodHolder>(new: &K, old: Option<&K>, _: &Context) -> Vec<String> {
    let is_news = old.is_none_or(|old| old.metadata().generation != new.metadata().generation);
    let spec = new.pod().filter(|_| is_news);
    let name = hostname(new.metadata()).filter(|_| old.is_none() && K::KIND != "DaemonSet");
    name.into_iter().chain(spec.into_iter().flat_map(|spec| pod_spec("spec.template.spec", spec))).collect()
}

pub(super) fn pod(new: &Pod, old: Option<&Pod>, _: &Context) -> Vec<String> {
    let Some(spec) = new.spec.as_ref().filter(|_| old.is_none()) else { return Vec::new() };
    hostname(&new.metadata).into_iter().chain(pod_spec("spec", spec)).collect()
}

fn hostname(meta: &ObjectMeta) -> Option<String> {
    let why = names::dns_label(text(&meta.name)).err()?;
    Some(format!("metadata.name: this is used in hostnames of Pods, so a DNS label is recommended: {why}"))
}

fn pod_spec(at: &str, spec: &PodSpec) -> Vec<String> {
    let (mut warnings, mut ports) = (Vec::new(), HashMap::new());
    for (index, _) in list(&spec.image_pull_secrets).iter().enumerate().filter(|(_, secret)| secret.name.is_empty()) {
        warnings.push(format!("{at}.imagePullSecrets[{index}].name: the name is empty"));
    }
    if spec.termination_grace_period_seconds.is_some_and(|seconds| seconds < 0) {
        warnings.push(format!("{at}.terminationGracePeriodSeconds: a negative value is treated as 1"));
    }
    for (field, containers) in [("initContainers", list(&spec.init_containers)), ("containers", &spec.containers)] {
        for (index, container) in containers.iter().enumerate() {
            let mut defined = HashSet::new();
            for (number, EnvVar { name, value, .. }) in list(&container.env).iter().enumerate() {
                if !defined.insert(name) && !text(value).contains(&format!("$({name})")) {
                    warnings
                        .push(format!("{at}.{field}[{index}].env[{number}]: hides previous definition of {name:?}"));
                }
            }
            for (number, port) in list(&container.ports).iter().enumerate() {
                let path = format!("{at}.{field}[{index}].ports[{number}]");
                if port.host_ip.is_some() && port.host_port.is_none() {
                    warnings.push(format!("{path}: hostIP set without hostPort"));
                }
                match ports.entry((port.container_port, port.protocol.as_deref().unwrap_or("TCP"))) {
                    Entry::Vacant(free) => _ = free.insert((path, port.host_port)),
                    Entry::Occupied(taken) => {
                        let (first, host_port) = taken.get();
                        if host_port.is_none() || port.host_port.is_none() {
                            warnings.push(format!("{path}: duplicate port definition with {first}"));
                        }
                    }
                }
            }
        }
    }
    warnings
}

pub(super) fn service(new: &Service, _: Option<&Service>, _: &Context) -> Vec<String> {
    let Some(spec) = &new.spec else { return Vec::new() };
    let headless = kind(spec) == "ClusterIP" && text(&spec.cluster_ip) == HEADLESS;
    let (is_alias, has_external_ips) = (kind(spec) == "ExternalName", !list(&spec.external_ips).is_empty());
    let ignored = [
        (headless && spec.load_balancer_ip.is_some(), "spec.loadBalancerIP is ignored for headless services"),
        (headless && has_external_ips, "spec.externalIPs is ignored for headless services"),
        (
            headless && text(&spec.session_affinity) == "ClientIP",
            "spec.SessionAffinity is ignored for headless services",
        ),
        (is_alias && has_external_ips, r#"spec.externalIPs is ignored when spec.type is "ExternalName""#),
        (
            !is_alias && spec.external_name.is_some(),
            r#"spec.externalName is ignored when spec.type is not "ExternalName""#,
        ),
    ];
    let ignored = ignored.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned());
    ignored.chain(misspelled("spec.externalIPs", list(&spec.external_ips))).collect()
}

pub(super) fn endpoint_slice(new: &EndpointSlice, _: Option<&EndpointSlice>, _: &Context) -> Vec<String> {
    if new.address_type == "FQDN" {
        return vec!["spec.addressType: FQDN endpoints are deprecated".into()];
    }
    let endpoints = present::<Vec<Endpoint>>(&new.endpoints).into_iter().flatten().enumerate();
    endpoints.flat_map(|(index, one)| misspelled(&format!("endpoints[{index}].addresses"), &one.addresses)).collect()
}

pub(super) fn ingress(new: &Ingress, old: Option<&Ingress>, _: &Context) -> Vec<String> {
    const CLASS: &str = "kubernetes.io/ingress.class";
    let annotated = new.metadata.annotations.as_ref().is_some_and(|annotations| annotations.contains_key(CLASS));
    let unnamed = new.spec.as_ref().is_none_or(|spec| spec.ingress_class_name.is_none());
    let warning = || format!("annotation {CLASS:?} is deprecated, please use 'spec.ingressClassName' instead");
    Vec::from_iter((old.is_none() && annotated && unnamed).then(warning))
}

/// Addresses that programs may read in different ways.
fn misspelled(at: &str, addresses: &[String]) -> Vec<String> {
    let warning = |(index, address): (usize, &String)| {
        let standard = legacy_ip(address)?.to_string();
        (standard != *address).then(|| format!("{at}[{index}]: non-standard IP address {address:?}: use {standard:?}"))
    };
    addresses.iter().enumerate().filter_map(warning).collect()
}
