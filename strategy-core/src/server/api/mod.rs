//! The Kubernetes HTTP API over a registry. It asks nobody who they are.

mod accept;
mod body;
mod discovery;
mod json;
mod objects;
mod openapi;
mod options;
mod protobuf;
mod table;
mod view;

use bytes::Bytes;
use http::request::Parts;
use http::{Method, StatusCode};

#[cfg(feature = "fake")]
pub(crate) use self::objects::Created;
use super::Body;
use super::response::{self, Request, Response};
use super::route::{ResourceRoute, decoded_path};
use crate::registry::{ApiError, Catalogue, Origin, Registry};

#[derive(Clone)]
pub(crate) struct Api {
    registry: Registry,
}

impl Api {
    pub fn new(registry: Registry) -> Self {
        Self { registry }
    }

    pub async fn answer(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let route = ResourceRoute::parse(&head.method, &head.uri);
        let answer = async { self.dispatch(&head, route, &Self::read(body).await?).await };
        answer.await.unwrap_or_else(|error| response::failure(&error))
    }

    pub async fn read(body: Body) -> Result<Bytes, ApiError> {
        body::read(body).await
    }

    pub async fn dispatch(
        &self,
        head: &Parts,
        route: Option<ResourceRoute>,
        body: &[u8],
    ) -> Result<Response, ApiError> {
        if let Some(route) = route {
            return objects::answer(&self.registry, route, head, body).await;
        }
        let catalogue = self.registry.catalogue();
        let path = decoded_path(&head.uri);
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let found = match segments.as_slice() {
            ["livez"] => Some(response::text(StatusCode::OK, "ok")),
            ["readyz" | "healthz"] => Some(self.readiness().await),
            ["version"] => Some(response::json(&discovery::version())),
            ["api"] => Some(discovery::core(&catalogue, &head.headers)),
            ["apis"] => Some(discovery::groups(&catalogue, &head.headers)),
            ["apis", group] => discovery::group(&catalogue, group),
            ["api", version] => discovery::resources(&catalogue, "", version),
            ["apis", group, version] if !group.is_empty() => discovery::resources(&catalogue, group, version),
            ["openapi", "v2"] => Some(openapi::version_2(&head.headers)),
            ["openapi", "v3"] => Some(openapi::index(&catalogue)),
            ["openapi", "v3", "api", version] => openapi::document(&catalogue, "", version),
            ["openapi", "v3", "apis", group, version] => openapi::document(&catalogue, group, version),
            _ => None,
        };
        match (found, segments.as_slice()) {
            (Some(response), _) if matches!(head.method, Method::GET | Method::HEAD) => Ok(response),
            (Some(_), _) => Err(method_not_allowed()),
            (None, ["api", _]) => Ok(no_such_path(&catalogue, "")),
            (None, ["apis", group, _]) => Ok(no_such_path(&catalogue, group)),
            (None, _) => Ok(page_not_found()),
        }
    }

    /// Anyone may ask, so the cause of a failure goes to the log alone.
    async fn readiness(&self) -> Response {
        match self.registry.store().revision().await {
            Ok(_) => response::text(StatusCode::OK, "ok"),
            Err(error) => {
                tracing::warn!(%error, "not ready");
                response::text(StatusCode::INTERNAL_SERVER_ERROR, "[-]store failed: unavailable\nreadyz check failed\n")
            }
        }
    }
}

/// Kubernetes answers with a `Status` inside its own groups, and with plain text elsewhere.
fn no_such_path(catalogue: &Catalogue, group: &str) -> Response {
    if catalogue.resources().iter().any(|resource| resource.group == group && resource.origin == Origin::Builtin) {
        response::failure(&ApiError::new(404, "NotFound", "the server could not find the requested resource"))
    } else {
        page_not_found()
    }
}

fn page_not_found() -> Response {
    response::text(StatusCode::NOT_FOUND, "404 page not found\n")
}

fn method_not_allowed() -> ApiError {
    ApiError::new(405, "MethodNotAllowed", "the server does not allow this method on the requested resource")
}
