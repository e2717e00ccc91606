//! Gives Services their addresses and node ports, in a cluster with one IPv4 range.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use k8s_openapi::api::core::v1::ServiceSpec;

use super::service::{HEADLESS, Needs, keep_allocated, kind, node_ports};
use super::validation::{At, list, report, text};
use crate::FieldError;

/// 10.0.0.0/16, whose first address belongs to the API server.
const ADDRESSES: RangeInclusive<Ipv4Addr> = Ipv4Addr::new(10, 0, 0, 2)..=Ipv4Addr::new(10, 0, 255, 254);
const NODE_PORTS: RangeInclusive<i32> = 30_000..=32_767;

/// What the other Services hold.
pub(crate) struct Allocated {
    addresses: Pool,
    ports: Pool,
}

impl Default for Allocated {
    fn default() -> Self {
        let addresses = Pool::new(ADDRESSES.start().to_bits().into()..=ADDRESSES.end().to_bits().into());
        Self { addresses, ports: Pool::new((*NODE_PORTS.start()).into()..=(*NODE_PORTS.end()).into()) }
    }
}

/// A range of numbers that finds its highest free one with no search.
struct Pool {
    range: RangeInclusive<i64>,
    /// Services that were saved from a cluster may share a number, or have one outside the range.
    holders: HashMap<i64, usize>,
    /// Each number of the range above this is held, or is among the `gaps`.
    frontier: i64,
    gaps: BTreeSet<i64>,
}

impl Pool {
    fn new(range: RangeInclusive<i64>) -> Self {
        Self { frontier: *range.end(), range, holders: HashMap::new(), gaps: BTreeSet::new() }
    }

    fn is_held(&self, number: impl Into<i64>) -> bool {
        self.holders.contains_key(&number.into())
    }

    fn hold(&mut self, number: i64) {
        *self.holders.entry(number).or_default() += 1;
        self.gaps.remove(&number);
        while self.range.contains(&self.frontier) && self.is_held(self.frontier) {
            self.frontier -= 1;
        }
    }

    fn release(&mut self, number: i64) {
        match self.holders.remove(&number) {
            Some(count @ 2..) => _ = self.holders.insert(number, count - 1),
            _ => self.gaps.extend((number > self.frontier && self.range.contains(&number)).then_some(number)),
        }
    }

    /// From the top, which leaves the low numbers to those who ask for one.
    fn free(&self) -> impl Iterator<Item = i64> {
        let below = (*self.range.start()..=self.frontier).rev().filter(|number| !self.is_held(*number));
        self.gaps.iter().rev().copied().chain(below)
    }
}

/// The node ports that one Service has got so far, and those that are left for it.
struct PortClaims<'a> {
    others: &'a Pool,
    own: HashSet<i32>,
    free: Box<dyn Iterator<Item = i64> + 'a>,
}

impl Allocated {
    pub fn add(&mut self, other: &ServiceSpec) {
        self.for_each_held(other, Pool::hold);
    }

    pub fn remove(&mut self, other: &ServiceSpec) {
        self.for_each_held(other, Pool::release);
    }

    fn for_each_held(&mut self, spec: &ServiceSpec, change: fn(&mut Pool, i64)) {
        if let Ok(address) = text(&spec.cluster_ip).parse::<Ipv4Addr>() {
            change(&mut self.addresses, address.to_bits().into());
        }
        node_ports(spec).chain(spec.health_check_node_port).for_each(|port| change(&mut self.ports, port.into()));
    }

    /// Gives a Service the address and the node ports that it lacks, and checks those that it asks for.
    pub fn allocate(&self, spec: &mut ServiceSpec, before: Option<&ServiceSpec>) -> Result<(), Vec<FieldError>> {
        before.into_iter().for_each(|before| keep_allocated(spec, before));
        if let Some(address) = &spec.cluster_ip
            && before.map_or(spec.cluster_ips.is_none(), |before| spec.cluster_ips == before.cluster_ips)
        {
            spec.cluster_ips = Some(vec![address.clone()]);
        }
        if Needs::of(spec).cluster_ip {
            choose_families(spec, before)?;
        }
        self.claim(spec, before).map_err(|error| vec![error])
    }

    fn claim(&self, spec: &mut ServiceSpec, before: Option<&ServiceSpec>) -> Result<(), FieldError> {
        let needs = Needs::of(spec);
        if needs.cluster_ip && before.is_none_or(|before| before.cluster_ip.is_none()) {
            self.allocate_address(spec)?;
        }
        let mut ports = PortClaims { others: &self.ports, own: HashSet::new(), free: Box::new(self.ports.free()) };
        if needs.node_ports {
            ports.allocate_node_ports(spec, &before.into_iter().flat_map(node_ports).collect())?;
        }
        // Validation refuses a change of the port.
        if needs.health_check && before.is_none_or(|before| before.health_check_node_port.is_none()) {
            let port = ports.claim_port(spec.health_check_node_port);
            let refusal = |why| FieldError::invalid("spec.healthCheckNodePort", spec.health_check_node_port, why);
            spec.health_check_node_port = Some(port.map_err(refusal)?);
        }
        Ok(())
    }

    fn allocate_address(&self, spec: &mut ServiceSpec) -> Result<(), FieldError> {
        let refuse = |why: &str| Err(FieldError::invalid("spec.clusterIPs", &spec.cluster_ips, why));
        match text(&spec.cluster_ip) {
            "" => {}
            HEADLESS => return Ok(()),
            asked => {
                return match asked.parse::<Ipv4Addr>() {
                    Ok(address) if self.addresses.is_held(address.to_bits()) => {
                        refuse("provided IP is already allocated")
                    }
                    Ok(address) if ADDRESSES.contains(&address) => Ok(()),
                    _ => refuse("the provided IP is not in the valid range. The range of valid IPs is 10.0.0.0/16"),
                };
            }
        }
        let Some(free) = self.addresses.free().find_map(|bits| u32::try_from(bits).ok().map(Ipv4Addr::from_bits))
        else {
            return refuse("failed to allocate a serviceIP: range is full");
        };
        (spec.cluster_ip, spec.cluster_ips) = (Some(free.to_string()), Some(vec![free.to_string()]));
        Ok(())
    }
}

impl PortClaims<'_> {
    fn allocate_node_ports(&mut self, spec: &mut ServiceSpec, held: &HashSet<i32>) -> Result<(), FieldError> {
        let automatic = spec.allocate_load_balancer_node_ports != Some(false) || kind(spec) == "NodePort";
        let refusal =
            |index: usize, asked, why| FieldError::invalid(format!("spec.ports[{index}].nodePort"), asked, why);
        // One port number that is served over two protocols has one node port.
        let mut given = HashMap::new();
        let (asking, others): (Vec<_>, Vec<_>) =
            spec.ports.iter_mut().flatten().enumerate().partition(|(_, port)| port.node_port.is_some());
        for (index, port) in asking.into_iter().chain(others.into_iter().filter(|_| automatic)) {
            let number = match (given.get(&port.port), port.node_port) {
                (Some(&shared), asked) if asked.is_none_or(|asked| asked == shared) => shared,
                (_, Some(asked)) if held.contains(&asked) => {
                    self.own.insert(asked);
                    asked
                }
                _ => self.claim_port(port.node_port).map_err(|why| refusal(index, port.node_port, why))?,
            };
            given.insert(port.port, number);
            port.node_port = Some(number);
        }
        Ok(())
    }

    fn claim_port(&mut self, asked: Option<i32>) -> Result<i32, &'static str> {
        let free = || self.free.by_ref().flat_map(i32::try_from).find(|port| !self.own.contains(port));
        match asked.or_else(free).ok_or("failed to allocate a nodePort: range is full")? {
            port if !NODE_PORTS.contains(&port) => Err("provided port is not in the valid range 30000-32767"),
            port if self.others.is_held(port) || !self.own.insert(port) => Err("provided port is already allocated"),
            port => Ok(port),
        }
    }
}

fn choose_families(spec: &mut ServiceSpec, before: Option<&ServiceSpec>) -> Result<(), Vec<FieldError>> {
    const ONE_FAMILY: &str = "this cluster is configured for IPv4 alone";
    let refuse_any = |errors: Vec<FieldError>| if errors.is_empty() { Ok(()) } else { Err(errors) };
    // A headless Service with no selector needs nothing of the cluster, so it may have any family.
    let free = text(&spec.cluster_ip) == HEADLESS && spec.selector.is_none();
    let usual = if free { "RequireDualStack" } else { "SingleStack" };
    let inherited = before.and_then(|before| before.ip_family_policy.as_deref());
    spec.ip_family_policy.get_or_insert_with(|| inherited.unwrap_or(usual).to_owned());
    refuse_any(report(|root| families(root.field("spec"), spec)))?;

    let (policy, had) = (text(&spec.ip_family_policy), before.map(|before| list(&before.ip_families)));
    let families = spec.ip_families.get_or_insert_default();
    if policy == "SingleStack" && had == Some(families) {
        families.truncate(1);
    }
    refuse_any(report(|root| {
        let (at, single) = (root.field("spec.ipFamilyPolicy"), policy == "SingleStack");
        at.ensure(!single || families.len() < 2, policy, "must not be 'SingleStack' with several IP families");
        let releases = families.len() == 1 && had.is_some_and(|had| had.len() > 1);
        at.ensure(single || !releases, policy, "must be 'SingleStack' to release the secondary IP family");
    }))?;
    if families.is_empty() {
        families.push("IPv4".to_owned());
    }
    if let (true, [only]) = (free && policy != "SingleStack", families.as_slice()) {
        families.push(if only == "IPv4" { "IPv6" } else { "IPv4" }.to_owned());
    }
    refuse_any(report(|root| {
        root.field("spec.ipFamilyPolicy").ensure(free || policy != "RequireDualStack", policy, ONE_FAMILY);
        for (at, family) in root.items("spec.ipFamilies", families) {
            at.ensure(free || family == "IPv4", family, ONE_FAMILY);
        }
    }))
}

/// The families and the policy are known ones, and each address is of its family.
fn families(spec_at: At<'_>, spec: &ServiceSpec) {
    let policies = ["PreferDualStack", "RequireDualStack", "SingleStack"];
    spec_at.field("ipFamilyPolicy").one_of(spec.ip_family_policy.as_deref(), &policies);
    let (families, mut seen) = (list(&spec.ip_families), HashSet::new());
    for (at, family) in spec_at.items("ipFamilies", families) {
        at.one_of(Some(family), &["IPv4", "IPv6"]);
        at.unique(family, &mut seen);
    }
    let (at, addresses) = (spec_at.field("clusterIPs"), list(&spec.cluster_ips));
    at.ensure(addresses.first() == spec.cluster_ip.as_ref(), addresses, "first value must match `clusterIP`");
    let is_headless = addresses.first().is_some_and(|first| first == HEADLESS);
    at.ensure(!is_headless || addresses.len() == 1, addresses, "'None' must be the first and only value");
    let versions =
        at.items("", addresses).skip(is_headless.into()).map(|(at, text)| at.ip(text).map(|ip| ip.is_ipv6()));
    let versions: Vec<_> = versions.collect();
    let repeats = matches!(versions[..], [Some(first), Some(second)] if first == second);
    at.ensure(!repeats && addresses.len() <= 2, addresses, "may specify no more than one IP for each IP family");
    if is_headless || versions.contains(&None) {
        return;
    }
    for (index, is_v6) in versions.into_iter().flatten().enumerate() {
        let family = families.get(index).map_or("IPv4", String::as_str);
        let fits = family != if is_v6 { "IPv4" } else { "IPv6" };
        at.item("", index).ensure(fits, &addresses[index], &format!("must be an {family} address"));
    }
}
