//! What a write needs besides its own verb, which only its object can tell.

use std::collections::HashSet;
use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Value, json};

use super::authorizer::{Authorizer, need_on_target};
use super::identity::username;
use super::permissions::Need;
use super::policy::{self, HeldRules};
use super::rule::{ANY, GROUP, Grant, RoleRule};
use crate::json::{items, text};
use crate::registry::{Admitted, ApiError, Attributes, Operation, Plugin, WriteVerb};

/// Missing grants that a refusal names.
const NAMED_GRANTS: usize = 50;

/// An apply or an update that creates its object needs `create` too.
pub(super) struct Creation(pub Arc<Authorizer>);

impl Plugin for Creation {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        request.operation == Operation::Create && request.verb != WriteVerb::Create
    }

    fn validate<'a>(&'a self, request: &'a Attributes<'a>, _: &'a Value) -> Admitted<'a, ()> {
        async { self.0.require_for(request, need_on_target(request, "create")) }.boxed()
    }
}

/// Nobody hands out a rule that they lack, unless they may `escalate` or `bind`.
pub(super) struct Escalation(pub Arc<Authorizer>);

impl Plugin for Escalation {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        request.target.resource.group == GROUP && request.operation != Operation::Delete
    }

    // It changes nothing, but Kubernetes asks before the object is validated.
    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a mut Value) -> Admitted<'a, bool> {
        async { self.check(request, object).map(|()| false) }.boxed()
    }
}

impl Escalation {
    fn check(&self, request: &Attributes<'_>, object: &Value) -> Result<(), ApiError> {
        let (Some(user), target) = (&request.caller.user, request.target) else { return Ok(()) };
        if request.old.is_some_and(|old| without_collector_fields(old) == without_collector_fields(object)) {
            return Ok(());
        }
        let reference = &object["roleRef"];
        let need = if target.resource.kind.ends_with("Binding") {
            let roles = if reference["kind"] == "Role" { "roles" } else { "clusterroles" };
            let bind = Grant::new("bind", GROUP, roles, Some(text(&reference["name"])));
            let role = policy::bound_role(request.registry, reference, &target.namespace);
            Need { or_holding: role.map(|role| RoleRule::all_of(&role)), ..Need::new(&target.namespace, bind) }
        } else {
            let aggregates = |role: &Value| !items(&role["aggregationRule"]["clusterRoleSelectors"]).is_empty();
            // Its selectors could bring in any rule at all.
            let unbounded = aggregates(object) || request.old.is_some_and(aggregates);
            let rules = if unbounded { RoleRule::everything() } else { RoleRule::all_of(object) };
            Need { or_holding: Some(rules), ..need_on_target(request, "escalate") }
        };
        if self.0.require_for(request, need.clone()).is_ok() {
            return Ok(());
        }
        let handed_out =
            need.or_holding.ok_or_else(|| ApiError::not_found(&target.resource, text(&reference["name"])))?;
        let held = HeldRules::of(request.registry, user, &target.namespace);
        let missing = handed_out.iter().flat_map(RoleRule::grants).filter(|grant| !grant.is_covered_by(&held.rules));
        let missing = Vec::from_iter(missing.take(NAMED_GRANTS).map(|grant| grant.to_string()));
        if missing.is_empty() {
            return Ok(());
        }
        let cause = format_args!(
            "user {:?} (groups={}) is attempting to grant RBAC permissions not currently held: {}",
            username(user),
            json!(user.groups),
            missing.join(", "),
        );
        Err(ApiError::forbidden(&target.resource, request.name, cause))
    }
}

/// The garbage collector must be able to edit these on any role.
fn without_collector_fields(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|field, _| field != "ownerReferences" && field != "finalizers");
    }
    object
}

/// The plugin `OwnerReferencesPermissionEnforcement`: an owner decides when an object goes, and a dependent may hold
/// up its owner.
pub(super) struct OwnerReferences(pub Arc<Authorizer>);

impl Plugin for OwnerReferences {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        let is_pod_status = request.target.resource.collection == "pods"
            && request.target.subresource.is_some_and(|subresource| subresource.name() == "status");
        request.operation != Operation::Delete && !is_pod_status
    }

    fn validate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a Value) -> Admitted<'a, ()> {
        async { self.check(request, object) }.boxed()
    }
}

impl OwnerReferences {
    fn check(&self, request: &Attributes<'_>, object: &Value) -> Result<(), ApiError> {
        let [new, old] =
            [object, request.old.unwrap_or(&Value::Null)].map(|object| items(&object["metadata"]["ownerReferences"]));
        if new == old {
            return Ok(());
        }
        let refuse = |cause: &str, error: &dyn std::fmt::Display| {
            ApiError::forbidden(&request.target.resource, request.name, format_args!("{cause}: {error}"))
        };
        if request.old.is_some() {
            let verdict = self.0.require_for(request, need_on_target(request, "delete"));
            verdict.map_err(|error| refuse("cannot set an ownerRef on a resource you can't delete", &error))?;
        }
        let blocks = |reference: &&Value| reference["blockOwnerDeletion"] == true;
        let blocked_before: HashSet<_> = old.iter().filter(blocks).map(|reference| text(&reference["uid"])).collect();
        let catalogue = request.registry.catalogue();
        for reference in new.iter().filter(blocks).filter(|it| !blocked_before.contains(text(&it["uid"]))) {
            let (api_version, kind) = (text(&reference["apiVersion"]), text(&reference["kind"]));
            let owner = catalogue.find_kind(api_version, kind);
            // Of a kind that is not served, only a user who may finalize anything can block an owner.
            let (group, plural) = owner.map_or((ANY, ANY), |owner| (&owner.group, &owner.plural));
            let namespace = if owner.is_some_and(|owner| owner.namespaced) { &*request.target.namespace } else { "" };
            let grant = Grant::new("update", group, &format!("{plural}/finalizers"), Some(text(&reference["name"])));
            self.0.require_for(request, Need::new(namespace, grant)).map_err(|error| match owner {
                Some(_) => refuse(
                    "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on",
                    &error,
                ),
                None => refuse("cannot set blockOwnerDeletion", &format_args!("{api_version} serves no kind {kind}")),
            })?;
        }
        Ok(())
    }
}
