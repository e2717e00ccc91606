//! What a client's requests needed, and the least role that allows them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::rbac::v1::PolicyRule;
use serde::{Deserialize, Serialize};

use super::rule::{GROUP, Grant, Granted, RoleRule};
use crate::order::InsertAll;

/// One question to the authoriser.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Need {
    /// Empty at the cluster scope.
    pub namespace: String,
    pub grant: Grant,
    /// With `escalate` and `bind`: the rules that are handed out. Whoever holds them all can do without the grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub or_holding: Option<Vec<RoleRule>>,
}

impl Need {
    pub fn new(namespace: &str, grant: Grant) -> Self {
        Self { namespace: namespace.to_owned(), grant, or_holding: None }
    }

    fn handed_out(&self) -> impl Iterator<Item = Grant> {
        self.or_holding.iter().flatten().flat_map(RoleRule::grants)
    }

    /// Whether holding the rules of a role is the smaller way to write it than `escalate`, which allows any rule.
    fn is_met_by_rules(&self) -> bool {
        self.or_holding.as_ref().is_some_and(|rules| *rules != RoleRule::everything())
    }
}

/// What the requests of a client needed from RBAC, whether or not they had it. It comes from
/// [`FakeCluster::permissions_used`](crate::fake::FakeCluster::permissions_used).
///
/// Collect or [`extend`](Extend) the recordings of several tests into one. With serde they can cross processes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions(pub(super) BTreeSet<Need>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PrintedRole<'a> {
    api_version: String,
    kind: &'a str,
    metadata: BTreeMap<&'a str, &'a str>,
    rules: Vec<RoleRule>,
}

impl Permissions {
    /// The smallest ClusterRole that allows the requests, as YAML. The same needs always give the same text.
    ///
    /// It names no objects, since those of a test are not those of a cluster. Only `bind` and `impersonate` keep
    /// their names, without which they would grant everything.
    #[must_use]
    pub fn cluster_role(&self, name: &str) -> String {
        print(name, "", self.least(|_| "").remove("").unwrap_or_default())
    }

    /// As [`cluster_role`](Self::cluster_role), for a client that keeps to its namespaces: a Role for each, after a
    /// ClusterRole if some request needs one.
    #[must_use]
    pub fn roles(&self, name: &str) -> String {
        let roles = self.least(|need| &need.namespace).into_iter();
        roles.map(|(namespace, grants)| print(name, namespace, grants)).collect::<Vec<_>>().join("---\n")
    }

    /// The grants among `rules` that no request used, sorted. A wildcard counts as one grant.
    #[must_use]
    pub fn unused(&self, rules: &[PolicyRule]) -> Vec<Grant> {
        let rules = Vec::from_iter(rules.iter().cloned().map(RoleRule::from));
        let mut used = BTreeSet::new();
        for need in &self.0 {
            if need.or_holding.is_none() || need.grant.is_covered_by(&rules) {
                used.insert(need.grant.clone());
            } else {
                used.extend(need.handed_out());
            }
        }
        let is_unused = |grant: &Grant| {
            let alone = RoleRule::from(PolicyRule::from(grant.clone()));
            !used.iter().any(|used| alone.covers(used))
        };
        let given: BTreeSet<_> = rules.iter().flat_map(RoleRule::grants).insert_all();
        given.into_iter().filter(is_unused).collect()
    }

    /// The grants for each namespace that `place` names. Those of the empty one hold in all.
    fn least<'a>(&'a self, place: impl Fn(&'a Need) -> &'a str) -> BTreeMap<&'a str, BTreeSet<Grant>> {
        let mut least = BTreeMap::<_, BTreeSet<_>>::new();
        let (bindings, others): (Vec<_>, Vec<_>) = self.0.iter().partition(|need| need.grant.verb == "bind");
        for need in others {
            let grants = least.entry(place(need)).or_default();
            if need.is_met_by_rules() {
                grants.extend(need.handed_out().map(generalise));
            } else {
                grants.insert(generalise(need.grant.clone()));
            }
        }
        let rules_at = |least: &BTreeMap<_, BTreeSet<Grant>>, places: &[&'a str]| {
            RoleRule::granting(places.iter().filter_map(|place| least.get(place)).flatten().cloned())
        };
        for need in bindings {
            let held = rules_at(&least, &["", place(need)]);
            if need.or_holding.is_none() || !need.handed_out().all(|grant| grant.is_covered_by(&held)) {
                least.entry(place(need)).or_default().insert(need.grant.clone());
            }
        }
        let everywhere = rules_at(&least, &[""]);
        least.retain(|namespace, grants| {
            grants.retain(|grant| namespace.is_empty() || !grant.is_covered_by(&everywhere));
            drop_covered(grants);
            !grants.is_empty()
        });
        least
    }
}

fn generalise(grant: Grant) -> Grant {
    let keeps_name = matches!(&grant.on, Granted::Resource { name: Some(name), .. } if !name.is_empty());
    if keeps_name && ["bind", "impersonate"].contains(&&*grant.verb) { grant } else { grant.for_every_name() }
}

/// A role that the client wrote may bring wildcards, which make other grants needless.
fn drop_covered(grants: &mut BTreeSet<Grant>) {
    let alone =
        Vec::from_iter(grants.iter().map(|grant| (grant.clone(), RoleRule::from(PolicyRule::from(grant.clone())))));
    grants.retain(|grant| !alone.iter().any(|(other, rule)| other != grant && rule.covers(grant)));
}

fn print(name: &str, namespace: &str, grants: BTreeSet<Grant>) -> String {
    let role = PrintedRole {
        api_version: format!("{GROUP}/v1"),
        kind: if namespace.is_empty() { "ClusterRole" } else { "Role" },
        metadata: [("name", name), ("namespace", namespace)].into_iter().filter(|(_, it)| !it.is_empty()).insert_all(),
        rules: RoleRule::granting(grants),
    };
    // Strings, lists and maps always serialize.
    serde_saphyr::to_string(&role).unwrap_or_default()
}

impl Extend<Self> for Permissions {
    fn extend<I: IntoIterator<Item = Self>>(&mut self, recordings: I) {
        self.0.extend(recordings.into_iter().flat_map(|recording| recording.0));
    }
}

impl FromIterator<Self> for Permissions {
    fn from_iter<I: IntoIterator<Item = Self>>(recordings: I) -> Self {
        let mut merged = Self::default();
        merged.extend(recordings);
        merged
    }
}
