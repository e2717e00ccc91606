//! Services.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Service, ServiceSpec};

use super::{At, check, endpoints, forms, legacy_ip, list, report, text};
use crate::builtin::service::{HEADLESS, Needs, kind};
use crate::strategy::names;
use crate::{Context, FieldError};

/// An RFC 1035 label.
pub fn name(name: &str) -> Result<(), String> {
    names::dns_label(name)?;
    let letter = name.starts_with(|first: char| first.is_ascii_lowercase());
    if letter { Ok(()) } else { Err("a DNS-1035 label must start with an alphabetic character".into()) }
}

pub fn service(object: &Service, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let (at, empty) = (root.field("spec"), ServiceSpec::default());
        let spec = object.spec.as_ref().unwrap_or(&empty);
        let (kind, headless) = (kind(spec), text(&spec.cluster_ip) == HEADLESS);
        at.field("type").one_of(Some(kind), &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
        at.field("ports").require(!list(&spec.ports).is_empty() || headless || kind == "ExternalName", "");
        ports(at, spec);
        at.field("selector").labels(&spec.selector);
        at.field("sessionAffinity").one_of(spec.session_affinity.as_deref(), &["ClientIP", "None"]);
        let distributions = ["PreferClose", "PreferSameZone", "PreferSameNode"];
        at.field("trafficDistribution").one_of(spec.traffic_distribution.as_deref(), &distributions);
        at.field("internalTrafficPolicy").one_of(spec.internal_traffic_policy.as_deref(), &["Cluster", "Local"]);
        let policy = spec.external_traffic_policy.as_deref();
        if Needs::of(spec).external_policy {
            at.field("externalTrafficPolicy").one_of(policy, &["Cluster", "Local"]);
        } else {
            let detail = "may only be set for externally-accessible services";
            at.field("externalTrafficPolicy").ensure(policy.is_none(), policy, detail);
        }
        if kind == "ExternalName" {
            let name = text(&spec.external_name);
            at.field("externalName").required_form(name.strip_suffix('.').unwrap_or(name), names::dns_subdomain);
            let detail = "may not be set for ExternalName services";
            at.field("clusterIPs").forbid(!list(&spec.cluster_ips).is_empty(), detail);
            at.field("ipFamilies").forbid(!list(&spec.ip_families).is_empty(), detail);
            at.field("ipFamilyPolicy").forbid(spec.ip_family_policy.is_some(), detail);
        } else if headless && Needs::of(spec).node_ports {
            at.item("clusterIPs", 0).invalid(HEADLESS, &format!("may not be set to 'None' for {kind} services"));
        }
        if kind != "LoadBalancer" {
            let detail = "may only be used when `type` is 'LoadBalancer'";
            at.field("allocateLoadBalancerNodePorts").forbid(spec.allocate_load_balancer_node_ports.is_some(), detail);
            at.field("loadBalancerClass").forbid(spec.load_balancer_class.is_some(), detail);
            at.field("LoadBalancerSourceRanges").forbid(!list(&spec.load_balancer_source_ranges).is_empty(), detail);
        } else if let Some(class) = &spec.load_balancer_class {
            at.field("loadBalancerClass").form(class, names::qualified_name);
        }
        for (at, range) in at.items("LoadBalancerSourceRanges", list(&spec.load_balancer_source_ranges)) {
            at.form(range.trim(), forms::cidr);
        }
        for (at, address) in at.items("externalIPs", list(&spec.external_ips)) {
            at.ip(address).into_iter().for_each(|address| endpoints::reachable(at, address));
        }
        let port = spec.health_check_node_port;
        let detail = "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'";
        at.field("healthCheckNodePort").ensure(Needs::of(spec).health_check || port.unwrap_or(0) == 0, port, detail);
    })
}

fn ports(at: At<'_>, spec: &ServiceSpec) {
    let ports = list(&spec.ports);
    let (mut seen_names, mut seen_ports, mut seen_node_ports) = (HashSet::new(), HashSet::new(), HashSet::new());
    for (at, port) in at.items("ports", ports) {
        match text(&port.name) {
            "" => _ = at.field("name").require(ports.len() == 1, "when there are several ports"),
            name => {
                at.field("name").form(name, names::dns_label);
                at.field("name").unique(name, &mut seen_names);
            }
        }
        at.field("protocol").protocol(&port.protocol);
        port.target_port.iter().for_each(|target| at.field("targetPort").port_or_name(target));
        port.app_protocol.iter().for_each(|name| at.field("appProtocol").form(name, names::qualified_name));
        let protocol = port.protocol.as_deref().unwrap_or("TCP");
        if !seen_ports.insert((port.port, protocol)) {
            at.push(FieldError::duplicate(at.path(), format!("{}/{protocol}", port.port)));
        }
        if let Some(number) = port.node_port {
            at.field("nodePort").forbid(kind(spec) == "ClusterIP", "may not be used when `type` is 'ClusterIP'");
            if !seen_node_ports.insert((number, protocol)) {
                at.push(FieldError::duplicate(at.field("nodePort").path(), number));
            }
        }
    }
}

pub fn service_update(new: &Service, old: &Service, _: &Context) -> Vec<FieldError> {
    let (Some(new), Some(old)) = (&new.spec, &old.spec) else { return Vec::new() };
    let changed = Needs::of(new).cluster_ip && old.cluster_ip.is_some() && new.cluster_ip != old.cluster_ip;
    let stays_balanced = kind(new) == "LoadBalancer" && kind(old) == "LoadBalancer";
    report(|root| {
        root.item("spec.clusterIPs", 0).ensure(!changed, &new.cluster_ips, "may not change once set");
        let kept = !stays_balanced || new.load_balancer_class == old.load_balancer_class;
        root.field("spec.loadBalancerClass").ensure(kept, &new.load_balancer_class, "may not change once set");
        let stays_checked = Needs::of(new).health_check && Needs::of(old).health_check;
        let moved = old.health_check_node_port.is_some() && new.health_check_node_port != old.health_check_node_port;
        root.field("spec.healthCheckNodePort").forbid(stays_checked && moved, "field is immutable");
    })
}

pub fn service_status(new: &Service, _: &Service, _: &Context) -> Vec<FieldError> {
    let balancer = new.status.as_ref().and_then(|status| status.load_balancer.as_ref());
    let ingress = balancer.map(|balancer| list(&balancer.ingress)).unwrap_or_default();
    let balanced = new.spec.as_ref().is_some_and(|spec| kind(spec) == "LoadBalancer");
    let detail = "may only be used when `spec.type` is 'LoadBalancer'";
    report(|root| {
        root.field("status.loadBalancer.ingress").forbid(!balanced && !ingress.is_empty(), detail);
        for (at, point) in root.items("status.loadBalancer.ingress", ingress).filter(|_| balanced) {
            balancer_address(at, text(&point.ip), text(&point.hostname));
            let (mode, has_ip) = (point.ip_mode.as_deref(), !text(&point.ip).is_empty());
            at.field("ipMode").forbid(mode.is_some() && !has_ip, "may not be specified when `ip` is not set");
            at.field("ipMode").one_of(mode.filter(|_| has_ip), &["Proxy", "VIP"]);
        }
    })
}

pub(super) fn balancer_address(at: At<'_>, ip: &str, hostname: &str) {
    if !ip.is_empty() {
        at.field("ip").ip(ip);
    }
    at.field("hostname").optional_form(hostname, names::dns_subdomain);
    at.field("hostname").ensure(legacy_ip(hostname).is_none(), hostname, "must be a DNS name, not an IP address");
}
