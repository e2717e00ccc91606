//! What each type of Service is given, and keeps across updates.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::core::v1::{Service, ServiceSpec};

use super::validation::{list, text};
use crate::Context;

pub(crate) const HEADLESS: &str = "None";

pub(super) fn kind(spec: &ServiceSpec) -> &str {
    spec.type_.as_deref().unwrap_or("ClusterIP")
}

/// What a Service of some type is given.
pub(super) struct Needs {
    pub cluster_ip: bool,
    pub node_ports: bool,
    pub health_check: bool,
    pub external_policy: bool,
}

impl Needs {
    pub fn of(spec: &ServiceSpec) -> Self {
        let node_ports = matches!(kind(spec), "NodePort" | "LoadBalancer");
        Self {
            cluster_ip: kind(spec) != "ExternalName",
            node_ports,
            health_check: kind(spec) == "LoadBalancer" && text(&spec.external_traffic_policy) == "Local",
            external_policy: node_ports || (kind(spec) == "ClusterIP" && !list(&spec.external_ips).is_empty()),
        }
    }
}

/// Keeps what was allocated when an update leaves it out, and takes it away when the new type has no use for it.
pub(super) fn prepare_for_update(new: &mut Service, old: &Service, _: &Context) {
    let (Some(spec), Some(before)) = (&mut new.spec, &old.spec) else { return };
    keep_allocated(spec, before);
    fn clear_if_unchanged<T: PartialEq>(unneeded: bool, new: &mut Option<T>, old: &Option<T>) {
        new.take_if(|new| unneeded && Some(&*new) == old.as_ref());
    }
    let (needs, needed) = (Needs::of(spec), Needs::of(before));
    let no_address = needed.cluster_ip && !needs.cluster_ip;
    clear_if_unchanged(no_address, &mut spec.cluster_ip, &before.cluster_ip);
    clear_if_unchanged(no_address, &mut spec.cluster_ips, &before.cluster_ips);
    clear_if_unchanged(no_address, &mut spec.ip_families, &before.ip_families);
    clear_if_unchanged(no_address, &mut spec.ip_family_policy, &before.ip_family_policy);
    clear_if_unchanged(!needs.health_check, &mut spec.health_check_node_port, &before.health_check_node_port);
    clear_if_unchanged(!needs.external_policy, &mut spec.external_traffic_policy, &before.external_traffic_policy);
    let had: HashSet<i32> = node_ports(before).collect();
    if needed.node_ports && !needs.node_ports && node_ports(spec).all(|port| had.contains(&port)) {
        spec.ports.iter_mut().flatten().for_each(|port| port.node_port = None);
    }
    if kind(spec) != "LoadBalancer" {
        clear_if_unchanged(
            true,
            &mut spec.allocate_load_balancer_node_ports,
            &before.allocate_load_balancer_node_ports,
        );
        clear_if_unchanged(true, &mut spec.load_balancer_class, &before.load_balancer_class);
        new.status.iter_mut().for_each(|status| status.load_balancer = None);
    }
}

pub(super) fn node_ports(spec: &ServiceSpec) -> impl Iterator<Item = i32> {
    list(&spec.ports).iter().filter_map(|port| port.node_port)
}

pub(super) fn keep_allocated(spec: &mut ServiceSpec, before: &ServiceSpec) {
    let (needs, needed) = (Needs::of(spec), Needs::of(before));
    if needs.cluster_ip && needed.cluster_ip {
        spec.cluster_ip = spec.cluster_ip.take().or_else(|| before.cluster_ip.clone());
        spec.cluster_ips = spec.cluster_ips.take().or_else(|| before.cluster_ips.clone());
    }
    if needs.node_ports && needed.node_ports {
        let claimed: HashSet<i32> = node_ports(spec).collect();
        let had: HashMap<_, _> = list(&before.ports).iter().map(|old| (&old.name, old.node_port)).collect();
        for port in spec.ports.iter_mut().flatten().filter(|port| port.node_port.is_none()) {
            port.node_port = had.get(&port.name).copied().flatten().filter(|number| !claimed.contains(number));
        }
    }
    if needs.health_check && needed.health_check {
        spec.health_check_node_port = spec.health_check_node_port.or(before.health_check_node_port);
    }
}
