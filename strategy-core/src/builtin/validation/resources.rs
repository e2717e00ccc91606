//! The names and amounts of resources, and what containers and pods ask of them.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceClaim, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::report::NameForm;
use super::{At, list, text};
use crate::builtin::quantities::{Claimed, HUGE_PAGES, UNIT, is_pod_level, nanos, totals};
use crate::strategy::names;

pub(super) type Quantities = Option<BTreeMap<String, Quantity>>;

/// The objects that a quota counts under a plain name.
const COUNTED: [&str; 9] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

pub(super) fn amount<'a>(quantities: &'a Quantities, name: &str) -> Option<&'a str> {
    Some(&quantities.as_ref()?.get(name)?.0)
}

fn is_computing(name: &str) -> bool {
    matches!(name, "cpu" | "memory" | "ephemeral-storage")
}

pub(super) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.")
}

/// Devices and huge pages cannot be overcommitted.
pub(super) fn is_exact(name: &str) -> bool {
    !is_native(name) || name.starts_with(HUGE_PAGES)
}

pub(super) fn is_standard_in_quota(name: &str) -> bool {
    let requested = name.strip_prefix("requests.").unwrap_or(name);
    is_computing(name.strip_prefix("limits.").unwrap_or(requested))
        || requested.starts_with(HUGE_PAGES)
        || name == "requests.storage"
        || COUNTED.contains(&name)
}

fn standard_or_qualified(name: &str, is_standard: bool) -> Result<(), String> {
    names::qualified_name(name)?;
    if is_standard || name.contains('/') {
        Ok(())
    } else {
        Err("must be a standard resource type or fully qualified".into())
    }
}

pub(super) fn any_name(name: &str) -> Result<(), String> {
    standard_or_qualified(name, name == "storage" || is_standard_in_quota(name))
}

pub(super) fn name_in_quota(name: &str) -> Result<(), String> {
    standard_or_qualified(name, is_standard_in_quota(name))
}

pub(super) fn name_in_container(name: &str) -> Result<(), String> {
    standard_or_qualified(name, is_computing(name) || name.starts_with(HUGE_PAGES))?;
    if is_native(name) || is_extended(name) { Ok(()) } else { Err("is no name of an extended resource".into()) }
}

/// Checks each name and each amount of the map `field`.
pub(super) fn entries(at: At<'_>, field: &str, quantities: &Quantities, form: NameForm) {
    for (name, Quantity(quantity)) in quantities.iter().flatten() {
        let (at, size) = (at.entry(field, name), nanos(quantity));
        at.form(name, form);
        at.ensure(size >= 0, quantity, "must be greater than or equal to 0");
        let is_counted = is_extended(name) || COUNTED.contains(&name.as_str());
        at.ensure(!is_counted || size % UNIT == 0 || size == i128::MAX, quantity, "must be an integer");
    }
}

/// `claims` are the names of the pod's resource claims.
pub(super) fn of_container(at: At<'_>, resources: Option<&ResourceRequirements>, claims: &HashSet<&str>) {
    if let Some(resources) = resources {
        requirements(at, &resources.limits, &resources.requests, name_in_container);
        used_claims(at, list(&resources.claims), claims);
    }
}

fn requirements(at: At<'_>, limits: &Quantities, requests: &Quantities, form: NameForm) {
    let (mut has_huge_pages, mut has_base) = (false, false);
    for (field, quantities) in [("limits", limits), ("requests", requests)] {
        entries(at, field, quantities, form);
        for (name, Quantity(quantity)) in quantities.iter().flatten() {
            has_base |= name == "cpu" || name == "memory";
            if let Some(page) = name.strip_prefix(HUGE_PAGES).map(nanos) {
                has_huge_pages = true;
                let whole = page > 0 && page % UNIT == 0 && nanos(quantity) % page == 0;
                at.entry(field, name).ensure(whole, quantity, &format!("is no whole multiple of {name}"));
            }
        }
    }
    at.forbid(has_huge_pages && !has_base, "HugePages require cpu or memory");
    for (name, Quantity(request)) in requests.iter().flatten() {
        let exact = is_exact(name);
        let Some(limit) = amount(limits, name) else {
            at.field("limits").require(!exact, "Limit must be set for non overcommitable resources");
            continue;
        };
        if nanos(request) > nanos(limit) || (exact && nanos(request) != nanos(limit)) {
            let relation = if exact { "equal to" } else { "less than or equal to" };
            at.field("requests").invalid(request, &format!("must be {relation} {name} limit of {limit}"));
        }
    }
}

fn used_claims(at: At<'_>, used: &[ResourceClaim], claims: &HashSet<&str>) {
    let (mut requests, mut claimed) = (HashSet::new(), HashSet::new());
    for (at, claim) in at.items("claims", used) {
        let (name, request) = (claim.name.as_str(), text(&claim.request));
        if !at.non_empty(name) {
            continue;
        }
        // A claim without a request stands for all of its requests.
        let is_first = claimed.insert(name);
        let overlaps = !is_first && (request.is_empty() || requests.contains(&(name, "")));
        if !requests.insert((name, request)) || overlaps {
            at.duplicate(name);
        }
        at.field("request").optional_form(request, names::dns_label);
        at.found(claims.contains(name), name, "must be one of the names in pod.spec.resourceClaims");
    }
}

/// Checks the pod's resource claims, and returns their names.
pub(super) fn declared_claims<'a>(at: At<'_>, spec: &'a PodSpec) -> HashSet<&'a str> {
    let mut seen = HashSet::new();
    for (at, claim) in at.items("resourceClaims", list(&spec.resource_claims)) {
        if at.field("name").non_empty(&claim.name) {
            at.field("name").unique_form(&claim.name, names::dns_label, &mut seen);
        }
        let one = claim.resource_claim_name.is_some() != claim.resource_claim_template_name.is_some();
        at.ensure(one, &claim.name, "must specify exactly one of `resourceClaimName` and `resourceClaimTemplateName`");
        at.field("resourceClaimName").given_form(&claim.resource_claim_name, names::dns_subdomain);
        at.field("resourceClaimTemplateName").given_form(&claim.resource_claim_template_name, names::dns_subdomain);
    }
    list(&spec.resource_claims).iter().map(|claim| claim.name.as_str()).collect()
}

/// The overhead, and what the pod as a whole is given.
pub(super) fn of_pod(spec_at: At<'_>, spec: &PodSpec, claims: &HashSet<&str>) {
    requirements(spec_at.field("overhead"), &spec.overhead, &None, name_in_container);
    let (Some(pod), at) = (&spec.resources, spec_at.field("resources")) else { return };
    if spec.os.as_ref().is_some_and(|os| os.name == "windows") {
        return at.forbid(true, "may not be set for a windows pod");
    }
    at.field("claims").forbid(!list(&pod.claims).is_empty(), "claims may not be set for Resources at pod-level");
    used_claims(at, list(&pod.claims), claims);
    requirements(at, &pod.limits, &pod.requests, any_name);
    for (field, quantities) in [("limits", &pod.limits), ("requests", &pod.requests)] {
        let names = quantities.iter().flat_map(BTreeMap::keys);
        for name in names.filter(|name| !is_pod_level(name) && any_name(name).is_ok()) {
            at.entry(field, name).one_of(Some(name), &["cpu", HUGE_PAGES, "memory"]);
        }
    }
    let covers = |field: &str, pick: fn(&ResourceRequirements) -> &Quantities, counts: fn(&str) -> bool| {
        for (name, total) in totals(claimed(spec, pick)).into_iter().filter(|(name, _)| counts(name)) {
            let given = amount(pick(pod), name);
            let enough = given.is_none_or(|given| nanos(given) >= total.nanos);
            at.entry(field, name).ensure(enough, given, "must be at least what the containers need together");
        }
    };
    covers("requests", |resources| &resources.requests, |_| true);
    covers("limits", |resources| &resources.limits, |name| name.starts_with(HUGE_PAGES));
    for (at, container) in at.items("containers", &spec.containers) {
        for (name, Quantity(limit)) in container.resources.iter().flat_map(|own| own.limits.iter().flatten()) {
            let fits = amount(&pod.limits, name).is_none_or(|most| nanos(limit) <= nanos(most));
            at.entry("", name).field("limits").ensure(fits, limit, "must be less than or equal to the pod's limit");
        }
    }
}

fn claimed(spec: &PodSpec, pick: fn(&ResourceRequirements) -> &Quantities) -> impl Iterator<Item = Claimed<'_>> {
    let init = list(&spec.init_containers).iter().map(|one| (one, text(&one.restart_policy) != "Always"));
    init.chain(spec.containers.iter().map(|one| (one, false))).flat_map(move |(container, ends_early)| {
        let quantities = container.resources.iter().flat_map(move |resources| pick(resources).iter().flatten());
        quantities.map(move |(name, Quantity(quantity))| Claimed { name, quantity, ends_early })
    })
}

pub(super) fn resize_policy(container_at: At<'_>, container: &Container, pod_restart_policy: &str) {
    let (at, mut seen) = (container_at.field("resizePolicy"), HashSet::new());
    for (item_at, policy) in container_at.items("resizePolicy", list(&container.resize_policy)) {
        item_at.unique(&policy.resource_name, &mut seen);
        at.required_one_of(&policy.resource_name, &["cpu", "memory"]);
        at.required_one_of(&policy.restart_policy, &["NotRequired", "RestartContainer"]);
        let fits = pod_restart_policy != "Never" || policy.restart_policy == "NotRequired";
        at.ensure(fits, &policy.restart_policy, "must be 'NotRequired' when `restartPolicy` is 'Never'");
    }
}
