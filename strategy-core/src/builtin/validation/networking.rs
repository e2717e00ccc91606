//! Ingresses and NetworkPolicies.

use std::net::IpAddr;

use k8s_openapi::api::networking::v1::{
    HTTPIngressPath, Ingress, IngressBackend, IngressSpec, NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::report::port_name;
use super::{At, check, list, report, selector, service, text};
use crate::strategy::names;
use crate::{Context, FieldError};

/// The name of an IPAddress.
pub fn canonical_address(name: &str) -> Result<(), String> {
    let canonical = name.parse::<IpAddr>().is_ok_and(|address| address.to_string() == name);
    if canonical { Ok(()) } else { Err("must be an IP address in canonical form".into()) }
}

pub fn ingress(object: &Ingress, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        let (at, empty) = (root.field("spec"), IngressSpec::default());
        let spec = object.spec.as_ref().unwrap_or(&empty);
        let routes = spec.default_backend.is_some() || !list(&spec.rules).is_empty();
        at.ensure(routes, &spec.rules, "either `defaultBackend` or `rules` must be specified");
        spec.default_backend.iter().for_each(|default| backend(at.field("defaultBackend"), default));
        spec.ingress_class_name.iter().for_each(|name| at.field("ingressClassName").form(name, names::dns_subdomain));
        for (at, rule) in at.items("rules", list(&spec.rules)) {
            at.field("host").optional_form(text(&rule.host), host);
            if let Some(http) = &rule.http {
                at.field("http.paths").require(!http.paths.is_empty(), "");
                at.items("http.paths", &http.paths).for_each(|(at, one)| path(at, one));
            }
        }
        for (at, tls) in at.items("tls", list(&spec.tls)) {
            at.items("hosts", list(&tls.hosts)).for_each(|(at, name)| at.form(name, host));
            at.field("secretName").optional_form(text(&tls.secret_name), names::dns_subdomain);
        }
    })
}

pub fn ingress_status(new: &Ingress, _: &Ingress, _: &Context) -> Vec<FieldError> {
    let balancer = new.status.as_ref().and_then(|status| status.load_balancer.as_ref());
    let points = balancer.map(|balancer| list(&balancer.ingress)).unwrap_or_default();
    report(|root| {
        for (at, point) in root.items("status.loadBalancer.ingress", points) {
            service::balancer_address(at, text(&point.ip), text(&point.hostname));
        }
    })
}

fn host(name: &str) -> Result<(), String> {
    if name.parse::<IpAddr>().is_ok() {
        return Err("must be a DNS name, not an IP address".into());
    }
    names::dns_subdomain(name.strip_prefix("*.").unwrap_or(name))
}

fn path(at: At<'_>, route: &HTTPIngressPath) {
    if !at.field("pathType").require(!route.path_type.is_empty(), "pathType must be specified") {
        return;
    }
    at.field("pathType").one_of(Some(&route.path_type), &["Exact", "ImplementationSpecific", "Prefix"]);
    let path = text(&route.path);
    let optional = path.is_empty() && route.path_type == "ImplementationSpecific";
    at.field("path").ensure(optional || path.starts_with('/'), path, "must be an absolute path");
    backend(at.field("backend"), &route.backend);
}

fn backend(at: At<'_>, backend: &IngressBackend) {
    let one = backend.service.is_some() != backend.resource.is_some();
    at.ensure(one, "", "must specify exactly one of `resource` and `service`");
    let Some(target) = backend.service.as_ref().filter(|_| one) else { return };
    at.field("service.name").required_form(&target.name, service::name);
    match target.port.as_ref().map_or(("", 0), |port| (text(&port.name), port.number.unwrap_or(0))) {
        ("", 0) => _ = at.require(false, "port name or number is required"),
        ("", number) => at.field("service.port.number").port(number),
        (name, 0) => at.field("service.port.name").form(name, port_name),
        _ => at.invalid("", "cannot set both port name & port number"),
    }
}

pub fn network_policy(object: &NetworkPolicy, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        let (Some(spec), at) = (&object.spec, root.field("spec")) else { return };
        selector::check(at.field("podSelector"), super::present(&spec.pod_selector));
        for (at, rule) in at.items("ingress", list(&spec.ingress)) {
            policy_rule(at, list(&rule.ports), "from", list(&rule.from));
        }
        for (at, rule) in at.items("egress", list(&spec.egress)) {
            policy_rule(at, list(&rule.ports), "to", list(&rule.to));
        }
        for (at, kind) in at.items("policyTypes", list(&spec.policy_types)) {
            at.one_of(Some(kind), &["Ingress", "Egress"]);
        }
    })
}

fn policy_rule(at: At<'_>, ports: &[NetworkPolicyPort], direction: &str, peers: &[NetworkPolicyPeer]) {
    for (at, port) in at.items("ports", ports) {
        at.field("protocol").protocol(&port.protocol);
        port.port.iter().for_each(|port| at.field("port").port_or_name(port));
        if let Some(end) = port.end_port {
            let ordered = matches!(port.port, Some(IntOrString::Int(start)) if start <= end && end <= 65_535);
            at.field("endPort").ensure(ordered, end, "must be a port, and no lower than a numeric `port`");
        }
    }
    for (at, peer) in at.items(direction, peers) {
        selector::check(at.field("podSelector"), peer.pod_selector.as_ref());
        selector::check(at.field("namespaceSelector"), peer.namespace_selector.as_ref());
        let selects = peer.pod_selector.is_some() || peer.namespace_selector.is_some();
        at.require(selects || peer.ip_block.is_some(), "must specify a peer");
        at.forbid(selects && peer.ip_block.is_some(), "may not specify both ipBlock and another peer");
        if let Some(block) = &peer.ip_block {
            at.field("ipBlock.cidr").required_form(&block.cidr, cidr);
            at.items("ipBlock.except", list(&block.except)).for_each(|(at, range)| at.form(range, cidr));
        }
    }
}

fn cidr(text: &str) -> Result<(), String> {
    let parts = text.split_once('/').and_then(|(ip, bits)| ip.parse::<IpAddr>().ok().zip(bits.parse::<u8>().ok()));
    let fits = parts.is_some_and(|(ip, bits)| bits <= if ip.is_ipv4() { 32 } else { 128 });
    if fits { Ok(()) } else { Err("must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)".into()) }
}
