//! Answers the access, rules, identity and token reviews, and requests for a token.

use std::sync::Arc;

use futures::FutureExt;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde::Deserialize;
use serde_json::{Value, json};

use super::authorizer::{Authorizer, with_subresource};
use super::policy::{self, Decision, HeldRules};
use super::rule::{Grant, RoleRule};

use crate::json::{items, text};
use crate::registry::{Admitted, ApiError, Attributes, Plugin, Registry};
use crate::{FieldError, FieldErrorKind};

/// The last link of the admission chain: it turns the question into the answer.
pub(super) struct Reviews(pub Arc<Authorizer>);

impl Plugin for Reviews {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        request.target.resource.is_review
    }

    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, review: &'a mut Value) -> Admitted<'a, bool> {
        async { self.answer(request, review).map(|()| false) }.boxed()
    }
}

impl Reviews {
    fn answer(&self, request: &Attributes<'_>, review: &mut Value) -> Result<(), ApiError> {
        let (registry, spec) = (request.registry, &review["spec"]);
        let caller = request.caller.user.clone().unwrap_or_default();
        review["status"] = match &*request.target.resource.kind {
            "TokenRequest" => return self.0.tokens.issue(registry, request.target, review),
            "TokenReview" if spec["token"].is_null() => return Err(ApiError::bad_request("spec.token is required")),
            "TokenReview" => match self.0.tokens.verify(registry, text(&spec["token"]), &spec["audiences"]) {
                Ok((user, audiences)) => json!({"authenticated": true, "user": user, "audiences": audiences}),
                Err(error) => json!({"user": {}, "error": error}),
            },
            "SelfSubjectReview" => {
                review["metadata"] = json!({"creationTimestamp": format!("{:.0}", registry.now())});
                json!({"userInfo": *caller})
            }
            "SelfSubjectRulesReview" => {
                let status = rules(registry, &caller, text(&spec["namespace"]))?;
                (review["metadata"], review["spec"]) = (json!({}), json!({}));
                status
            }
            "SelfSubjectAccessReview" => access(request, Some(&caller), review)?,
            _ => access(request, None, review)?,
        };
        Ok(())
    }
}

fn rules(registry: &Registry, user: &UserInfo, namespace: &str) -> Result<Value, ApiError> {
    if namespace.is_empty() {
        return Err(ApiError::bad_request("no namespace on request"));
    }
    let held = HeldRules::of(registry, user, namespace);
    let (on_paths, on_resources): (Vec<&RoleRule>, Vec<_>) = held.rules.iter().partition(|it| it.resources.is_empty());
    let mut status = json!({"resourceRules": on_resources, "nonResourceRules": on_paths, "incomplete": false});
    if let Some(error) = held.error() {
        status["evaluationError"] = error.into();
    }
    Ok(status)
}

/// Without a `caller`, the review is about the user and exactly the groups that it names.
fn access(request: &Attributes<'_>, caller: Option<&UserInfo>, review: &Value) -> Result<Value, ApiError> {
    let (spec, home) = (&review["spec"], &request.target.namespace);
    let (on_resource, on_path) = (&spec["resourceAttributes"], &spec["nonResourceAttributes"]);
    let [verb, group, plural, subresource, namespace, name] =
        ["verb", "group", "resource", "subresource", "namespace", "name"].map(|field| text(&on_resource[field]));
    let is_local = !home.is_empty();
    let mut metadata = review["metadata"].as_object().into_iter().flatten();
    let faults = [
        (
            on_resource.is_null() && on_path.is_null(),
            "spec.resourceAttributes",
            "it or nonResourceAttributes is needed",
        ),
        (!on_resource.is_null() && !on_path.is_null(), "spec.nonResourceAttributes", "excludes resourceAttributes"),
        (
            caller.is_none() && spec["user"].is_null() && items(&spec["groups"]).is_empty(),
            "spec.user",
            "it or a group is needed",
        ),
        (metadata.any(|(field, _)| field != "namespace"), "metadata", "must be empty"),
        (
            is_local && !on_resource.is_null() && namespace != home,
            "spec.resourceAttributes.namespace",
            "must match metadata.namespace",
        ),
        (is_local && !on_path.is_null(), "spec.nonResourceAttributes", "disallowed on this kind of request"),
    ];
    let faults = faults.into_iter().filter(|(found, ..)| *found);
    let errors = Vec::from_iter(faults.map(|(_, path, detail)| FieldError::new(FieldErrorKind::Invalid, path, detail)));
    if !errors.is_empty() {
        return Err(ApiError::invalid(&request.target.resource.group, &request.target.resource.kind, "", errors));
    }

    let grant = if on_path.is_null() {
        Grant::new(verb, group, &with_subresource(plural, subresource), Some(name))
    } else {
        Grant::on_path(text(&on_path["verb"]), text(&on_path["path"]))
    };
    let named = UserInfo::deserialize(json!({"username": spec["user"], "groups": spec["groups"]})).unwrap_or_default();
    let Decision { allowed, reason } = policy::decide(request.registry, caller.unwrap_or(&named), namespace, &grant);
    Ok(if reason.is_empty() { json!({"allowed": allowed}) } else { json!({"allowed": allowed, "reason": reason}) })
}
