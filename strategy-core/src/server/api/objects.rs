//! Hands each verb to the registry.

use std::sync::Arc;

use http::StatusCode;
use http::request::Parts;

use super::body::{self, Syntax};
use super::discovery::subresource_verbs;
use super::view::View;
use super::{method_not_allowed, no_such_path, options};
use crate::json::text;
use crate::registry::{ApiError, Origin, Registry, RequestTarget, Resource, WriteResponse};
use crate::server::response::{self, Response};
use crate::server::route::{Query, RequestVerb, ResourceRoute};

/// An extension of the answer to a POST: the name of the object, which the URL lacks.
#[derive(Clone)]
pub(crate) struct Created(#[cfg_attr(not(feature = "fake"), allow(dead_code))] pub String);

pub(super) async fn answer(
    registry: &Registry,
    route: ResourceRoute,
    head: &Parts,
    body: &[u8],
) -> Result<Response, ApiError> {
    // The catalogue is not held during a write, or that of a CRD would have to copy it.
    let resource = registry.catalogue().find(&route.group, &route.version, &route.plural).cloned();
    let Some(resource) = resource.as_ref().filter(|resource| has_path(resource, &route)) else {
        return Ok(no_such_path(&registry.catalogue(), &route.group));
    };
    let answer = async { perform(registry, route.verb, &target(resource, &route)?, head, body).await }.await;
    let mut response = answer.map_err(|mut error| {
        error.warnings.extend(resource.deprecation.clone());
        error
    })?;
    response::warn(&mut response, resource.deprecation.as_slice());
    Ok(response)
}

/// Kubernetes routes its own kinds by path alone, and custom ones by path and verb.
fn has_path(resource: &Resource, route: &ResourceRoute) -> bool {
    let builtin = resource.origin == Origin::Builtin;
    let in_scope = match (resource.namespaced, route.namespace.is_empty()) {
        _ if resource.is_review && !route.name.is_empty() => false,
        (true, true) => {
            route.name.is_empty() && (builtin || matches!(route.verb, RequestVerb::List | RequestVerb::Watch))
        }
        (namespaced, everywhere) => namespaced != everywhere,
    };
    in_scope && (!builtin || route.subresource.is_empty() || resource.subresource(&route.subresource).is_some())
}

fn target(resource: &Arc<Resource>, route: &ResourceRoute) -> Result<RequestTarget, ApiError> {
    let mut target = RequestTarget::object(resource, &route.namespace, &route.name);
    if !route.subresource.is_empty() {
        let subresource = resource.subresource(&route.subresource).filter(|_| !route.name.is_empty());
        target = target.subresource(subresource.ok_or_else(|| ApiError::not_found(resource, &route.name))?);
    }
    let everywhere = resource.namespaced && route.namespace.is_empty();
    let allowed = match route.verb {
        verb if let Some(subresource) = target.subresource => subresource_verbs(subresource).contains(&verb.name()),
        verb if resource.is_review => verb == RequestVerb::Create && !everywhere,
        RequestVerb::Get | RequestVerb::List | RequestVerb::Watch | RequestVerb::Delete => true,
        RequestVerb::Create => route.name.is_empty() && !everywhere,
        RequestVerb::Update | RequestVerb::Patch => !route.name.is_empty(),
        RequestVerb::DeleteCollection => resource.delete_collection && !everywhere,
        RequestVerb::Other => false,
    };
    if allowed { Ok(target) } else { Err(method_not_allowed()) }
}

async fn perform(
    registry: &Registry,
    verb: RequestVerb,
    target: &RequestTarget,
    head: &Parts,
    body: &[u8],
) -> Result<Response, ApiError> {
    let query = Query::of(&head.uri);
    // A client that cannot take the answer is refused before anything is written.
    let view = View::negotiate(registry, target, verb, &head.headers, &query)?;
    let kind = &target.resource.kind;
    let WriteResponse { object, code, warnings } = match verb {
        RequestVerb::Get => return view.object(&registry.get(target, &query.text("resourceVersion")).await?),
        RequestVerb::List => return view.list(registry.list(target, &options::list(&query)?).await?),
        RequestVerb::Watch => return Ok(view.events(registry.watch(target, &options::list(&query)?).await?)),
        RequestVerb::DeleteCollection => {
            let (delete, list) = (options::delete(head, &query, body)?, options::list(&query)?);
            let (page, warnings) = registry.delete_collection(target, &delete, &list).await?;
            let mut response = view.list(page)?;
            response::warn(&mut response, &warnings);
            return Ok(response);
        }
        #[cfg(feature = "fake")]
        RequestVerb::Create if let Some(target) = crate::registry::review::asked_at(target) => {
            let syntax = Syntax::of_object(&head.headers, &target)?;
            let options = options::write(head, &query, "CreateOptions")?;
            let review = syntax.parse(body, &target.resource.kind, options.field_validation)?;
            Box::pin(registry.review(&target, review, &options)).await?
        }
        #[cfg(feature = "builtin")]
        RequestVerb::Create if let Some(action) = target.subresource => {
            let (syntax, options) =
                (Syntax::of_object(&head.headers, target)?, options::write(head, &query, "CreateOptions")?);
            let body = syntax.parse(body, action.name(), options.field_validation)?;
            match action.name() {
                "binding" => Box::pin(registry.bind(target, body, &options)).await?,
                _ => Box::pin(registry.evict(target, body, &options)).await?,
            }
        }
        RequestVerb::Create => {
            let (syntax, options) =
                (Syntax::of_object(&head.headers, target)?, options::write(head, &query, "CreateOptions")?);
            registry.create(target, syntax.parse(body, kind, options.field_validation)?, &options).await?
        }
        RequestVerb::Update => {
            let (syntax, options) =
                (Syntax::of_object(&head.headers, target)?, options::write(head, &query, "UpdateOptions")?);
            let body = syntax.parse_update(body, kind, options.field_validation, registry.guess(target))?;
            registry.update(target, body, &options).await?
        }
        RequestVerb::Patch => {
            let patch_type = body::patch_type(&head.headers, &target.resource)?;
            let options = options::write(head, &query, "PatchOptions")?;
            let patch = Syntax::of_patch(patch_type).parse(body, "patch", options.field_validation)?;
            registry.patch(target, patch_type, patch, &options).await?
        }
        RequestVerb::Delete => registry.delete(target, &options::delete(head, &query, body)?).await?,
        RequestVerb::Other => return Err(method_not_allowed()),
    };
    let mut response = view.object(&object)?;
    *response.status_mut() = StatusCode::from_u16(code).map_err(ApiError::internal)?;
    if verb == RequestVerb::Create {
        response.extensions_mut().insert(Created(text(&object.content()["metadata"]["name"]).to_owned()));
    }
    response::warn(&mut response, &warnings);
    Ok(response)
}
