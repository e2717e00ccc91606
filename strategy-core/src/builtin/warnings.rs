//! What Kubernetes accepts, but tells the writer about.

use std::collections::hash_map::{Entry, HashMap};

use k8s_openapi::api::apps::v1::{
    DaemonSet, DaemonSetSpec, Deployment, DeploymentSpec, ReplicaSet, ReplicaSetSpec, StatefulSet, StatefulSetSpec,
};
use k8s_openapi::api::batch::v1::{Job, JobSpec};
use k8s_openapi::api::core::v1::{Pod, PodSpec, PodTemplateSpec, Service};
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointSlice};
use k8s_openapi::api::networking::v1::Ingress;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::service::{HEADLESS, kind};
use super::validation::{legacy_ip, list, present, text};
use crate::Context;

/// A kind that makes pods from `spec.template`.
pub(super) trait Workload: k8s_openapi::Metadata<Ty = ObjectMeta> {
    fn template(&self) -> Option<&PodTemplateSpec>;
}

macro_rules! workloads {
    ($($kind:ty: $spec:ty),*) => {$(
        impl Workload for $kind {
            fn template(&self) -> Option<&PodTemplateSpec> {
                present(&present::<$spec>(&self.spec)?.template)
            }
        }
    )*};
}

workloads!(
    DaemonSet: DaemonSetSpec, Deployment: DeploymentSpec, Job: JobSpec, ReplicaSet: ReplicaSetSpec,
    StatefulSet: StatefulSetSpec
);

/// An update that keeps the generation is not warned again.
pub(super) fn workload<K: Workload>(new: &K, old: Option<&K>, _: &Context) -> Vec<String> {
    let is_news = old.is_none_or(|old| old.metadata().generation != new.metadata().generation);
    let spec = new.template().and_then(|template| template.spec.as_ref()).filter(|_| is_news);
    spec.map(|spec| containers("spec.template.spec", spec)).unwrap_or_default()
}

pub(super) fn pod(new: &Pod, old: Option<&Pod>, _: &Context) -> Vec<String> {
    new.spec.as_ref().filter(|_| old.is_none()).map(|spec| containers("spec", spec)).unwrap_or_default()
}

fn containers(at: &str, spec: &PodSpec) -> Vec<String> {
    let (mut warnings, mut ports) = (Vec::new(), HashMap::new());
    for (field, containers) in [("initContainers", list(&spec.init_containers)), ("containers", &spec.containers)] {
        for (index, container) in containers.iter().enumerate() {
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
