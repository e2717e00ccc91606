//! Allows or refuses each request, and records what it needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use http::header::USER_AGENT;
use http::request::Parts;
use k8s_openapi::api::authentication::v1::UserInfo;

use super::identity::{self, username};
use super::permissions::{Need, Permissions};
use super::policy::{self, Decision};
use super::rule::{Grant, Granted};
use super::tokens::AccountTokens;
use crate::registry::{ApiError, Attributes, Registry, Subresource, manager_of};
use crate::server::route::{Query, ResourceRoute, decoded_path};
use crate::storage::lock;

#[derive(Default)]
pub(in crate::fake) struct Authorizer {
    /// By the name of the client, and then by each user that it has logged in as. What it asks in the name of another
    /// user is no need of its own, and finds no entry.
    recordings: Mutex<HashMap<String, HashMap<String, Permissions>>>,
    pub(super) tokens: AccountTokens,
}

impl Authorizer {
    /// Judges a request by its head alone. If it impersonates, its user is replaced.
    pub fn authorize(
        &self,
        registry: &Registry,
        head: &mut Parts,
        route: Option<&ResourceRoute>,
    ) -> Result<(), ApiError> {
        let Some(mut user) = head.extensions.get::<Arc<UserInfo>>().cloned() else {
            // A check of health passes the port with no look at its credentials.
            return self.require(registry, "", &identity::anonymous(), need_of(head, route));
        };
        let agent = head.headers.get(USER_AGENT).map(|it| String::from_utf8_lossy(it.as_bytes())).unwrap_or_default();
        if !agent.is_empty() {
            lock(&self.recordings).entry(manager_of(&agent)).or_default().entry(username(&user).into()).or_default();
        }
        if let Some((other, needs)) = identity::impersonated(&head.headers)? {
            needs.into_iter().try_for_each(|need| self.require(registry, &agent, &user, need))?;
            user = Arc::new(other);
            head.extensions.insert(user.clone());
        }
        self.require(registry, &agent, &user, need_of(head, route))
    }

    /// As `authorize`, for what a write turns out to need once its object is known.
    pub(super) fn require_for(&self, request: &Attributes<'_>, need: Need) -> Result<(), ApiError> {
        let Some(user) = &request.caller.user else { return Ok(()) };
        self.require(request.registry, &request.caller.user_agent, user, need)
    }

    fn require(&self, registry: &Registry, agent: &str, user: &UserInfo, need: Need) -> Result<(), ApiError> {
        let Decision { allowed, reason } = policy::decide(registry, user, &need.namespace, &need.grant);
        let verdict = if allowed { Ok(()) } else { Err(refusal(user, &need, &reason)) };
        let mut recordings = lock(&self.recordings);
        if let Some(recording) = recordings.get_mut(&manager_of(agent)).and_then(|it| it.get_mut(username(user))) {
            recording.0.insert(need);
        }
        verdict
    }

    pub(super) fn recording(&self, client: &str) -> Option<Permissions> {
        lock(&self.recordings).get(&manager_of(client)).map(|by_user| by_user.values().cloned().collect())
    }
}

fn need_of(head: &Parts, route: Option<&ResourceRoute>) -> Need {
    let Some(route) = route else {
        return Need::new("", Grant::on_path(&head.method.as_str().to_ascii_lowercase(), &decoded_path(&head.uri)));
    };
    let query = Query::of(&head.uri);
    let selected = route.selected_name(&query);
    let resource = with_subresource(&route.plural, route.subresource.split('/').next().unwrap_or_default());
    // A Namespace lies in itself.
    let namespace =
        if route.plural == "namespaces" && route.namespace.is_empty() { &route.name } else { &route.namespace };
    let name = selected.unwrap_or(&route.name);
    Need::new(namespace, Grant::new(route.verb.name(), &route.group, &resource, Some(name)))
}

/// Another verb on what a write is about.
pub(super) fn need_on_target(request: &Attributes<'_>, verb: &str) -> Need {
    let target = request.target;
    let resource = with_subresource(&target.resource.plural, target.subresource.map_or("", Subresource::name));
    Need::new(&target.namespace, Grant::new(verb, &target.resource.group, &resource, Some(&target.name)))
}

pub(super) fn with_subresource(plural: &str, subresource: &str) -> String {
    if subresource.is_empty() { plural.to_owned() } else { [plural, subresource].join("/") }
}

fn refusal(user: &UserInfo, Need { namespace, grant: Grant { on, verb }, .. }: &Need, reason: &str) -> ApiError {
    let (user, colon) = (username(user), if reason.is_empty() { "" } else { ": " });
    match on {
        Granted::Path(path) => ApiError::new(
            403,
            "Forbidden",
            format_args!("forbidden: User {user:?} cannot {verb} path {path:?}{colon}{reason}"),
        ),
        Granted::Resource { group, resource, name } => {
            let scope = if namespace.is_empty() {
                "at the cluster scope".into()
            } else {
                format!("in the namespace {namespace:?}")
            };
            ApiError::forbidden_in(
                group,
                resource.split('/').next().unwrap_or_default(),
                name.as_deref().unwrap_or_default(),
                format_args!(
                    "User {user:?} cannot {verb} resource {resource:?} in API group {group:?} {scope}{colon}{reason}"
                ),
            )
        }
    }
}
