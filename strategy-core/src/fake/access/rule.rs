//! The rules of a role, and the single grants that they are made of.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use k8s_openapi::api::rbac::v1::PolicyRule;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::items;

pub(super) const GROUP: &str = "rbac.authorization.k8s.io";
pub(super) const ANY: &str = "*";

/// One verb on one resource or path: the smallest part of a role's rule.
///
/// It prints as `patch deployments.apps/status`, `get secrets "token"` or `get /metrics`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Grant {
    pub(super) on: Granted,
    pub(super) verb: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Granted {
    Resource {
        group: String,
        /// With its subresource, as in `pods/status`.
        resource: String,
        /// `None` is every name. A request that names no object has the empty one.
        name: Option<String>,
    },
    Path(String),
}

impl Grant {
    pub(super) fn new(verb: &str, group: &str, resource: &str, name: Option<&str>) -> Self {
        let on = Granted::Resource { group: group.into(), resource: resource.into(), name: name.map(Into::into) };
        Self { on, verb: verb.into() }
    }

    pub(super) fn on_path(verb: &str, path: &str) -> Self {
        Self { on: Granted::Path(path.into()), verb: verb.into() }
    }

    pub(super) fn for_every_name(mut self) -> Self {
        if let Granted::Resource { name, .. } = &mut self.on {
            *name = None;
        }
        self
    }

    pub(super) fn is_covered_by(&self, rules: &[RoleRule]) -> bool {
        rules.iter().any(|rule| rule.covers(self))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.on {
            Granted::Path(path) => write!(f, "{} {path}", self.verb),
            Granted::Resource { group, resource, name } => {
                let (plural, subresource) = resource.split_at(resource.find('/').unwrap_or(resource.len()));
                let dot = if group.is_empty() { "" } else { "." };
                write!(f, "{} {plural}{dot}{group}{subresource}", self.verb)?;
                name.iter().try_for_each(|name| write!(f, " {name:?}"))
            }
        }
    }
}

/// The rule that grants this and nothing else.
impl From<Grant> for PolicyRule {
    fn from(Grant { on, verb }: Grant) -> Self {
        let rule = Self { verbs: vec![verb], ..Self::default() };
        match on {
            Granted::Path(path) => Self { non_resource_urls: Some(vec![path]), ..rule },
            Granted::Resource { group, resource, name } => Self {
                api_groups: Some(vec![group]),
                resources: Some(vec![resource]),
                resource_names: name.map(|name| vec![name]),
                ..rule
            },
        }
    }
}

/// A `PolicyRule` that can be sorted, with its fields in the order in which people write them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RoleRule {
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    api_groups: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resource_names: Vec<String>,
    verbs: Vec<String>,
}

impl RoleRule {
    /// The rules of a Role or a ClusterRole.
    pub fn all_of(role: &Value) -> Vec<Self> {
        items(&role["rules"]).iter().filter_map(|rule| Self::deserialize(rule).ok()).collect()
    }

    /// The rules of `cluster-admin`.
    pub fn everything() -> Vec<Self> {
        Self::granting([Grant::new(ANY, ANY, ANY, None), Grant::on_path(ANY, ANY)])
    }

    pub fn covers(&self, grant: &Grant) -> bool {
        let lists = |list: &[String], wanted: &str| list.iter().any(|item| item == ANY || item == wanted);
        lists(&self.verbs, &grant.verb)
            && match &grant.on {
                Granted::Path(path) => self.paths.iter().any(|listed| {
                    listed == path || (listed.ends_with('*') && path.starts_with(listed.trim_end_matches('*')))
                }),
                Granted::Resource { group, resource, name } => {
                    let of_any_kind = |(_, subresource)| {
                        self.resources.iter().any(|listed| listed.strip_prefix("*/") == Some(subresource))
                    };
                    let names = &self.resource_names;
                    lists(&self.api_groups, group)
                        && (lists(&self.resources, resource) || resource.split_once('/').is_some_and(of_any_kind))
                        && (names.is_empty() || name.as_ref().is_some_and(|name| names.contains(name)))
                }
            }
    }

    pub fn grants(&self) -> impl Iterator<Item = Grant> {
        let names = || self.resource_names.iter().map(|name| Some(&**name));
        let names = move || names().chain(self.resource_names.is_empty().then_some(None));
        let resources = self.api_groups.iter().flat_map(|group| self.resources.iter().map(move |it| (group, it)));
        let objects = resources.flat_map(move |(group, resource)| names().map(move |name| (group, resource, name)));
        let on_objects = objects.flat_map(|(group, resource, name)| {
            self.verbs.iter().map(move |verb| Grant::new(verb, group, resource, name))
        });
        on_objects.chain(self.paths.iter().flat_map(|path| self.verbs.iter().map(|verb| Grant::on_path(verb, path))))
    }

    /// Sorted rules that grant exactly these: one for each resource, so that a new need changes one rule.
    pub fn granting(grants: impl IntoIterator<Item = Grant>) -> Vec<Self> {
        let mut verbs = BTreeMap::<_, BTreeSet<_>>::new();
        for Grant { on, verb } in grants {
            verbs.entry(on).or_default().insert(verb);
        }
        let rule = |(on, verbs): (_, BTreeSet<_>)| {
            let verbs = Vec::from_iter(verbs);
            Self::from(PolicyRule { verbs, ..Grant { on, verb: String::new() }.into() })
        };
        verbs.into_iter().map(rule).collect()
    }
}

impl From<PolicyRule> for RoleRule {
    fn from(rule: PolicyRule) -> Self {
        let [paths, api_groups, resources, resource_names] =
            [rule.non_resource_urls, rule.api_groups, rule.resources, rule.resource_names]
                .map(Option::unwrap_or_default);
        Self { paths, api_groups, resources, resource_names, verbs: rule.verbs }
    }
}
