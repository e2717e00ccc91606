//! EndpointSlices and Endpoints.

use std::collections::HashSet;
use std::net::IpAddr;

use k8s_openapi::api::core::v1::Endpoints;
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointSlice};

use super::{At, check, legacy_ip, list, present, report, text};
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn endpoint_slice(slice: &EndpointSlice, cx: &Context) -> Vec<FieldError> {
    check(&slice.metadata, cx, |root| {
        if root.field("addressType").non_empty(&slice.address_type) {
            root.field("addressType").one_of(Some(&slice.address_type), &["FQDN", "IPv4", "IPv6"]);
        }
        if !cx.is_update() {
            slice_endpoints(root, slice);
        }
        let (ports, mut seen) = (list(&slice.ports), HashSet::new());
        if root.field("ports").at_most_items(ports.len(), 20_000) {
            for (at, port) in root.items("ports", ports) {
                at.field("name").optional_form(text(&port.name), names::dns_label);
                at.field("name").unique(text(&port.name), &mut seen);
                at.field("protocol").protocol(&port.protocol);
                port.app_protocol.iter().for_each(|name| at.field("appProtocol").form(name, names::qualified_name));
            }
        }
    })
}

/// Endpoints that stay as they are stored are not blamed for a new address type.
pub fn endpoint_slice_update(new: &EndpointSlice, old: &EndpointSlice, _: &Context) -> Vec<FieldError> {
    if new.endpoints == old.endpoints { Vec::new() } else { report(|root| slice_endpoints(root, new)) }
}

fn slice_endpoints(root: At<'_>, slice: &EndpointSlice) {
    let endpoints = present::<Vec<Endpoint>>(&slice.endpoints).map_or(&[][..], Vec::as_slice);
    if root.field("endpoints").at_most_items(endpoints.len(), 1000) {
        root.items("endpoints", endpoints).for_each(|(at, one)| endpoint(at, one, &slice.address_type));
    }
}

fn endpoint(at: At<'_>, endpoint: &Endpoint, address_type: &str) {
    at.field("addresses").require(!endpoint.addresses.is_empty(), "must contain at least 1 address");
    at.field("addresses").at_most_items(endpoint.addresses.len(), 100);
    for (at_address, address) in at.items("addresses", &endpoint.addresses) {
        match address_type {
            "IPv6" if address.contains(':') && legacy_ip(address).is_some_and(|ip| ip.to_string() != *address) => {
                at_address.invalid(address, "must be in canonical form, and not an IPv4-mapped address");
            }
            "IPv4" | "IPv6" => {
                if let Some(ip) = at_address.ip(address) {
                    let fits = ip.is_ipv4() == (address_type == "IPv4");
                    at.field("addresses").ensure(fits, address, &format!("must be an {address_type} address"));
                    reachable(at_address, ip);
                }
            }
            "FQDN" => at_address.required_form(address, domain_name),
            _ => {}
        }
    }
    endpoint.node_name.iter().for_each(|name| at.field("nodeName").form(name, names::dns_subdomain));
    endpoint.hostname.iter().for_each(|name| at.field("hostname").form(name, names::dns_label));
    if let Some(zones) = endpoint.hints.as_ref().map(|hints| list(&hints.for_zones))
        && at.field("hints.forZones").at_most_items(zones.len(), 8)
    {
        let mut seen = HashSet::new();
        for (at, zone) in at.items("hints.forZones", zones) {
            at.field("name").unique(&zone.name, &mut seen);
            at.field("name").form(&zone.name, names::label_value);
        }
    }
    if let Some(nodes) = endpoint.hints.as_ref().map(|hints| list(&hints.for_nodes))
        && at.field("hints.forNodes").at_most_items(nodes.len(), 8)
    {
        let mut seen = HashSet::new();
        for (at, node) in at.items("hints.forNodes", nodes) {
            at.field("name").unique(&node.name, &mut seen);
            at.field("name").form(&node.name, names::dns_subdomain);
        }
    }
}

fn domain_name(name: &str) -> Result<(), String> {
    let name = name.strip_suffix('.').unwrap_or(name);
    names::dns_subdomain(name)?;
    name.split('.').try_for_each(names::dns_label)?;
    if name.contains('.') { Ok(()) } else { Err("should be a domain with at least two segments".into()) }
}

/// An address that means the same from every node.
pub(super) fn reachable(at: At<'_>, ip: IpAddr) {
    let link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local() || matches!(ip.octets(), [224, 0, 0, _]),
        IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.segments()[0] & 0xff0f == 0xff02,
    };
    let special = link_local || ip.is_unspecified() || ip.is_loopback();
    at.ensure(!special, ip.to_string(), "may not be unspecified, a loopback or a link-local address");
}

pub fn endpoints(object: &Endpoints, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        for (at, subset) in root.items("subsets", list(&object.subsets)) {
            let (ready, others) = (list(&subset.addresses), list(&subset.not_ready_addresses));
            at.require(ready.len() + others.len() > 0, "must specify `addresses` or `notReadyAddresses`");
            for (at, address) in at.items("addresses", ready).chain(at.items("notReadyAddresses", others)) {
                at.field("ip").ip(&address.ip).into_iter().for_each(|ip| reachable(at.field("ip"), ip));
                at.field("hostname").optional_form(text(&address.hostname), names::dns_label);
                address.node_name.iter().for_each(|name| at.field("nodeName").form(name, names::dns_subdomain));
            }
            let ports = list(&subset.ports);
            for (at, port) in at.items("ports", ports) {
                at.field("name").require(ports.len() == 1 || !text(&port.name).is_empty(), "");
                at.field("name").optional_form(text(&port.name), names::dns_label);
                at.field("port").port(port.port);
                at.field("appProtocol").given_form(&port.app_protocol, names::qualified_name);
                at.field("protocol").protocol(&port.protocol);
            }
        }
    })
}
