//! Ingresses and NetworkPolicies.

use std::net::IpAddr;

use k8s_openapi::api::networking::v1::{
    HTTPIngressPath, Ingress, IngressBackend, IngressClass, IngressClassSpec, IngressSpec, NetworkPolicy,
    NetworkPolicyPeer, NetworkPolicyPort,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::forms::{self, Cidr, port_name};
use super::{At, check, legacy_ip, list, report, selector, service, text};
use crate::strategy::names;
use crate::{Context, FieldError};

/// The name of an IPAddress.
pub fn canonical_address(name: &str) -> Result<(), String> {
    let canonical = name.parse::<IpAddr>().is_ok_and(|address| address.to_string() == name);
    if canonical { Ok(()) } else { Err("must be an IP address in canonical form".into()) }
}

pub fn ingress(object: &Ingress, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let (at, empty) = (root.field("spec"), IngressSpec::default());
        let spec = object.spec.as_ref().unwrap_or(&empty);
        let routes = spec.default_backend.is_some() || !list(&spec.rules).is_empty();
        at.ensure(routes, &spec.rules, "either `defaultBackend` or `rules` must be specified");
        spec.default_backend.iter().for_each(|default| backend(at.field("defaultBackend"), default));
        spec.ingress_class_name.iter().for_each(|name| at.field("ingressClassName").form(name, names::dns_subdomain));
        for (at, rule) in at.items("rules", list(&spec.rules)) {
            let name = text(&rule.host);
            at.field("host").optional_form(name, host);
            at.field("host").ensure(legacy_ip(name).is_none(), name, "must be a DNS name, not an IP address");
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
    names::dns_subdomain(name.strip_prefix("*.").unwrap_or(name))
}

fn path(at: At<'_>, route: &HTTPIngressPath) {
    if !at.field("pathType").is_sent(&route.path_type) {
        return;
    }
    at.field("pathType").one_of(Some(&route.path_type), &["Exact", "ImplementationSpecific", "Prefix"]);
    let path = text(&route.path);
    match route.path_type.as_str() {
        "Exact" | "Prefix" => at.field("path").form(path, plain_path),
        "ImplementationSpecific" => at.field("path").optional_form(path, absolute_path),
        _ => {}
    }
    backend(at.field("backend"), &route.backend);
}

fn absolute_path(path: &str) -> Result<(), String> {
    if path.starts_with('/') { Ok(()) } else { Err("must be an absolute path".into()) }
}

/// A path that every proxy reads in the same way.
fn plain_path(path: &str) -> Result<(), String> {
    absolute_path(path)?;
    let has_dots = path.split('/').any(|step| step == "." || step == "..");
    if has_dots || ["//", "%2f", "%2F"].iter().any(|part| path.contains(part)) {
        return Err("must not contain '//', '%2f', or a step that is '.' or '..'".into());
    }
    Ok(())
}

fn local_reference(at: At<'_>, group: &Option<String>, kind: &str, name: &str) {
    at.field("apiGroup").given_form(group, names::dns_subdomain);
    at.field("kind").required_form(kind, names::path_segment);
    at.field("name").required_form(name, names::path_segment);
}

pub fn ingress_class(object: &IngressClass, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let empty = IngressClassSpec::default();
        let spec = object.spec.as_ref().unwrap_or(&empty);
        root.field("spec.controller").required_form(text(&spec.controller), forms::domain_prefixed_path);
        root.field("spec.controller").at_most_bytes(text(&spec.controller).len(), 250);
        let (Some(parameters), at) = (&spec.parameters, root.field("spec.parameters")) else { return };
        local_reference(at, &parameters.api_group, &parameters.kind, &parameters.name);
        let (at_namespace, namespace) = (at.field("namespace"), &parameters.namespace);
        match parameters.scope.as_deref().unwrap_or("Cluster") {
            "Cluster" => at_namespace.forbid(namespace.is_some(), "`parameters.scope` is set to 'Cluster'"),
            "Namespace" => {
                at_namespace.require(namespace.is_some(), "`parameters.scope` is set to 'Namespace'");
                at_namespace.given_form(namespace, names::dns_label);
            }
            other => at.field("scope").one_of(Some(other), &["Cluster", "Namespace"]),
        }
    })
}

fn backend(at: At<'_>, backend: &IngressBackend) {
    let one = backend.service.is_some() != backend.resource.is_some();
    at.ensure(one, "", "must specify exactly one of `resource` and `service`");
    if let Some(target) = backend.resource.as_ref().filter(|_| one) {
        local_reference(at.field("resource"), &target.api_group, &target.kind, &target.name);
    }
    let Some(target) = backend.service.as_ref().filter(|_| one) else { return };
    at.field("service.name").required_form(&target.name, service::name);
    match target.port.as_ref().map_or(("", 0), |port| (text(&port.name), port.number.unwrap_or(0))) {
        ("", 0) => _ = at.require(false, "port name or number is required"),
        ("", number) => at.field("service.port.number").port(number),
        (name, 0) => at.field("service.port.name").form(name, port_name),
        _ => at.invalid("", "cannot set both port name & port number"),
    }
}

pub fn network_policy(object: &NetworkPolicy, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let (Some(spec), at) = (&object.spec, root.field("spec")) else { return };
        selector::check(at.field("podSelector"), super::present(&spec.pod_selector));
        for (at, rule) in at.items("ingress", list(&spec.ingress)) {
            policy_rule(at, list(&rule.ports), "from", list(&rule.from));
        }
        for (at, rule) in at.items("egress", list(&spec.egress)) {
            policy_rule(at, list(&rule.ports), "to", list(&rule.to));
        }
        let types = list(&spec.policy_types);
        at.field("policyTypes").ensure(types.len() <= 2, types, "may not specify more than two policyTypes");
        for (at, kind) in at.items("policyTypes", types).filter(|_| types.len() <= 2) {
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
            at.field("ipBlock.cidr").required_form(&block.cidr, forms::cidr);
            let Some(whole) = Cidr::parse(&block.cidr) else { continue };
            for (at, range) in at.items("ipBlock.except", list(&block.except)) {
                let fits = Cidr::parse(range).is_some_and(|part| part.is_strictly_within(whole));
                at.ensure(fits, range, "must be a CIDR that is a strict subset of `cidr`");
            }
        }
    }
}
