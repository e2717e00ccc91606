//! Tells clients what is served, in the plain and the aggregated form.

use std::cmp::Reverse;
use std::sync::Arc;

use http::HeaderMap;
use kube::core::Version;
use serde_json::{Value, json};

use super::accept::accepted;
use crate::order::Order;
use crate::registry::{Catalogue, Origin, Resource, Subresource};
use crate::server::response::{self, Response};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The release of Kubernetes whose answers these are.
pub(super) const KUBERNETES_VERSION: &str = concat!("v1.34.3+strategy-core-", env!("CARGO_PKG_VERSION"));

/// The resources of one group, or of one version of it. It is never empty.
type Resources<'a> = &'a [Arc<Resource>];

pub(super) fn version() -> Value {
    json!({
        "major": "1", "minor": "34", "gitVersion": KUBERNETES_VERSION, "gitCommit": "", "gitTreeState": "",
        "buildDate": "", "goVersion": "", "compiler": "rustc",
        "platform": format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
    })
}

/// `/api`
pub(super) fn core(catalogue: &Catalogue, headers: &HeaderMap) -> Response {
    let core = by_group(catalogue).filter(|group| group[0].group.is_empty());
    if wants_aggregated(headers) {
        return aggregated(core);
    }
    let versions: Vec<_> = core.flat_map(by_priority).map(|version| &version[0].version).collect();
    response::json(&json!({"kind": "APIVersions", "versions": versions, "serverAddressByClientCIDRs": []}))
}

/// `/apis`
pub(super) fn groups(catalogue: &Catalogue, headers: &HeaderMap) -> Response {
    let mut named: Vec<_> = by_group(catalogue).filter(|group| !group[0].group.is_empty()).collect();
    // Of two resources with one name, kubectl takes the earlier.
    named.order_by_key(|group| group[0].origin != Origin::Builtin);
    if wants_aggregated(headers) {
        return aggregated(named.into_iter());
    }
    let groups: Vec<_> = named.into_iter().map(describe_group).collect();
    response::json(&json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups}))
}

/// `/apis/GROUP`
pub(super) fn group(catalogue: &Catalogue, name: &str) -> Option<Response> {
    let mut group = describe_group(by_group(catalogue).find(|group| group[0].group == name)?);
    (group["apiVersion"], group["kind"]) = ("v1".into(), "APIGroup".into());
    Some(response::json(&group))
}

/// `/api/VERSION` and `/apis/GROUP/VERSION`
pub(super) fn resources(catalogue: &Catalogue, group: &str, version: &str) -> Option<Response> {
    let resources = find_version(catalogue, group, version)?;
    let entries: Vec<_> = resources.iter().flat_map(|resource| plain_entries(resource)).collect();
    let mut list = json!({"kind": "APIResourceList", "groupVersion": resources[0].api_version, "resources": entries});
    if !group.is_empty() {
        list["apiVersion"] = "v1".into();
    }
    Some(response::json(&list))
}

pub(super) fn by_version(resources: Resources<'_>) -> impl Iterator<Item = Resources<'_>> {
    resources.chunk_by(|a, b| a.api_version == b.api_version)
}

pub(super) fn find_version<'a>(catalogue: &'a Catalogue, group: &str, version: &str) -> Option<Resources<'a>> {
    by_version(catalogue.resources()).find(|found| found[0].group == group && found[0].version == version)
}

fn by_group(catalogue: &Catalogue) -> impl Iterator<Item = Resources<'_>> {
    catalogue.resources().chunk_by(|a, b| a.group == b.group)
}

/// The versions of a group, the preferred one first.
fn by_priority(group: Resources<'_>) -> Vec<Resources<'_>> {
    let mut versions: Vec<_> = by_version(group).collect();
    versions.order_by_key(|version| Reverse(Version::parse(&version[0].version).priority()));
    versions
}

fn describe_group(group: Resources<'_>) -> Value {
    let describe =
        |version: Resources<'_>| json!({"groupVersion": version[0].api_version, "version": version[0].version});
    let versions: Vec<_> = by_priority(group).into_iter().map(describe).collect();
    json!({"name": group[0].group, "preferredVersion": versions.first(), "versions": versions})
}

fn plain_entries(resource: &Resource) -> Vec<Value> {
    let entry = |name: &str, singular: &str, verbs: &[&str]| {
        let (kind, namespaced) = (&resource.kind, resource.namespaced);
        json!({"name": name, "singularName": singular, "namespaced": namespaced, "kind": kind, "verbs": verbs})
    };
    let mut entries = vec![with_aliases(entry(&resource.plural, &resource.singular, &verbs(resource)), resource)];
    for subresource in &resource.subresources {
        let mut entry =
            entry(&format!("{}/{}", resource.plural, subresource.name()), "", subresource_verbs(*subresource));
        if let Some([group, version, kind]) = foreign_kind(*subresource) {
            (entry["group"], entry["version"], entry["kind"]) = (group.into(), version.into(), kind.into());
        }
        entries.push(entry);
    }
    entries
}

fn wants_aggregated(headers: &HeaderMap) -> bool {
    let known = |kind: &str, version| kind.is_empty() || (kind == "APIGroupDiscoveryList" && version == "v2");
    let choice = accepted(headers).into_iter().find(|offer| offer.takes_json() && known(offer.kind, offer.version));
    choice.is_some_and(|offer| !offer.kind.is_empty())
}

fn aggregated<'a>(groups: impl Iterator<Item = Resources<'a>>) -> Response {
    let version = |version: Resources<'_>| {
        let resources: Vec<_> = version.iter().map(|resource| aggregated_entry(resource)).collect();
        json!({"version": version[0].version, "resources": resources, "freshness": "Current"})
    };
    let group = |group: Resources<'_>| {
        let versions: Vec<_> = by_priority(group).into_iter().map(version).collect();
        json!({"metadata": {"name": group[0].group}, "versions": versions})
    };
    let items: Vec<_> = groups.map(group).collect();
    let list = json!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "metadata": {}, "items": items});
    response::whole(AGGREGATED, list.to_string())
}

fn aggregated_entry(resource: &Resource) -> Value {
    let subresource = |subresource: &Subresource| {
        let kind = response_kind(resource, Some(*subresource));
        json!({"subresource": subresource.name(), "responseKind": kind, "verbs": subresource_verbs(*subresource)})
    };
    let entry = json!({
        "resource": resource.plural,
        "singularResource": resource.singular,
        "responseKind": response_kind(resource, None),
        "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
        "verbs": verbs(resource),
        "subresources": resource.subresources.iter().map(subresource).collect::<Vec<_>>(),
    });
    with_aliases(entry, resource)
}

/// The group, version and kind of what a path answers with.
pub(super) fn response_kind(resource: &Resource, subresource: Option<Subresource>) -> Value {
    let own = [&*resource.group, &*resource.version, &*resource.kind];
    let [group, version, kind] = subresource.and_then(foreign_kind).unwrap_or(own);
    json!({"group": group, "version": version, "kind": kind})
}

/// The group, version and kind of a subresource that does not take the whole object.
pub(super) fn foreign_kind(subresource: Subresource) -> Option<[&'static str; 3]> {
    match subresource.name() {
        "scale" => Some(["autoscaling", "v1", "Scale"]),
        "binding" => Some(["", "v1", "Binding"]),
        "eviction" => Some(["policy", "v1", "Eviction"]),
        "token" => Some(["authentication.k8s.io", "v1", "TokenRequest"]),
        _ => None,
    }
}

fn with_aliases(mut entry: Value, resource: &Resource) -> Value {
    for (key, names) in [("shortNames", &resource.short_names), ("categories", &resource.categories)] {
        if !names.is_empty() {
            entry[key] = json!(names);
        }
    }
    entry
}

pub(super) fn subresource_verbs(subresource: Subresource) -> &'static [&'static str] {
    match subresource.name() {
        "binding" | "eviction" | "token" => &["create"],
        "finalize" => &["update"],
        _ => &["get", "patch", "update"],
    }
}

/// Kubernetes sorts the verbs of its own kinds only.
fn verbs(resource: &Resource) -> Vec<&'static str> {
    let mut verbs = vec!["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];
    verbs.retain(|verb| *verb == "create" || !resource.is_review);
    verbs.retain(|verb| *verb != "deletecollection" || resource.delete_collection);
    if resource.origin == Origin::Builtin {
        verbs.order();
    }
    verbs
}
