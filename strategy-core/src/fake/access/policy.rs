//! What the roles and bindings in the store let a user do.

use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;

use super::identity::{self, is_in, username};
use super::rule::{GROUP, Grant, RoleRule};
use crate::fake::stored::Stored;
use crate::json::{items, text};
use crate::registry::Registry;

pub(super) const ROLES: &str = "roles.rbac.authorization.k8s.io";
pub(super) const CLUSTER_ROLES: &str = "clusterroles.rbac.authorization.k8s.io";
const ROLE_BINDINGS: &str = "rolebindings.rbac.authorization.k8s.io";
pub(super) const CLUSTER_ROLE_BINDINGS: &str = "clusterrolebindings.rbac.authorization.k8s.io";

pub(super) struct Decision {
    pub allowed: bool,
    /// The binding that allows it, or the missing roles that might have. Often empty.
    pub reason: String,
}

/// The rules that hold for a user in a namespace.
#[derive(Default)]
pub(super) struct HeldRules {
    pub rules: Vec<RoleRule>,
    missing_roles: Vec<String>,
}

impl HeldRules {
    /// An empty `namespace` is the cluster scope.
    pub fn of(registry: &Registry, user: &UserInfo, namespace: &str) -> Self {
        let mut held = Self::default();
        for (binding, _) in bindings(registry, user, namespace) {
            held.add(registry, &binding);
        }
        held
    }

    /// Returns the rules that are new.
    fn add(&mut self, registry: &Registry, binding: &Stored) -> &[RoleRule] {
        let (known, reference) = (self.rules.len(), &binding["roleRef"]);
        if let Some(role) = bound_role(registry, reference, binding.namespace()) {
            self.rules.extend(RoleRule::all_of(&role));
        } else {
            let error = format!("{}.{GROUP} {} not found", text(&reference["kind"]).to_lowercase(), reference["name"]);
            if !self.missing_roles.contains(&error) {
                self.missing_roles.push(error);
            }
        }
        &self.rules[known..]
    }

    /// Names the roles that are bound and not there.
    pub fn error(&self) -> Option<String> {
        match self.missing_roles.as_slice() {
            [] => None,
            [only] => Some(only.clone()),
            several => Some(format!("[{}]", several.join(", "))),
        }
    }
}

/// An empty `namespace` is the cluster scope.
pub(super) fn decide(registry: &Registry, user: &UserInfo, namespace: &str, grant: &Grant) -> Decision {
    if is_in(user, identity::MASTERS) {
        return Decision { allowed: true, reason: String::new() };
    }
    let mut held = HeldRules::default();
    for (binding, subject) in bindings(registry, user, namespace) {
        if grant.is_covered_by(held.add(registry, &binding)) {
            return Decision { allowed: true, reason: allowed_by(&binding, &binding["subjects"][subject]) };
        }
    }
    Decision { allowed: false, reason: held.error().map(|error| format!("RBAC: {error}")).unwrap_or_default() }
}

/// The role that the `roleRef` of a binding in `namespace` names.
pub(super) fn bound_role(registry: &Registry, reference: &Value, namespace: &str) -> Option<Stored> {
    let (collection, namespace) = if reference["kind"] == "Role" { (ROLES, namespace) } else { (CLUSTER_ROLES, "") };
    Stored::get(registry, collection, namespace, text(&reference["name"]))
}

/// The bindings that name the user, the cluster's first, each with the index of the subject that does.
fn bindings(registry: &Registry, user: &UserInfo, namespace: &str) -> impl Iterator<Item = (Stored, usize)> {
    let local = (!namespace.is_empty()).then(|| Stored::list(registry, ROLE_BINDINGS, namespace));
    let all = Stored::list(registry, CLUSTER_ROLE_BINDINGS, "").into_iter().chain(local.into_iter().flatten());
    let account = identity::service_account_of(username(user));
    all.filter_map(move |binding| {
        let is_user = |subject: &Value| match (text(&subject["kind"]), text(&subject["name"])) {
            ("User", name) => name == username(user),
            ("Group", name) => is_in(user, name),
            (_, name) => account == Some((account_namespace(&binding, subject), name)),
        };
        let subject = items(&binding["subjects"]).iter().position(is_user)?;
        Some((binding, subject))
    })
}

fn account_namespace<'a>(binding: &'a Stored, subject: &'a Value) -> &'a str {
    subject["namespace"].as_str().unwrap_or(binding.namespace())
}

fn allowed_by(binding: &Stored, subject: &Value) -> String {
    let describe = |kind: &Value, name: &str, namespace: &str| {
        format!("{} {:?}", text(kind), if namespace.is_empty() { name.into() } else { [name, namespace].join("/") })
    };
    let role = &binding["roleRef"];
    let home = if subject["kind"] == "ServiceAccount" { account_namespace(binding, subject) } else { "" };
    format!(
        "RBAC: allowed by {} of {} to {}",
        describe(&binding["kind"], binding.name(), binding.namespace()),
        describe(&role["kind"], text(&role["name"]), ""),
        describe(&subject["kind"], text(&subject["name"]), home),
    )
}
