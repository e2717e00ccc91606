//! The way of a request over HTTP: interception, authorisation, and then the API.

use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::request::Parts;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::Value;
use tower::BoxError;
use tower::util::{ServiceFn, service_fn};

use super::asked::{Asked, Sender};
use super::connection::ADMIN;
use super::intercept::Exchange;
use super::{FakeCluster, Verb, watches, workloads};
use crate::json::text;
use crate::registry::ApiError;
use crate::server::response::{self, Request, Response};
use crate::server::route::ResourceRoute;
use crate::server::{Api, Created};

type GatewayResult = Result<Response, BoxError>;

pub(super) fn gateway(
    cluster: &FakeCluster,
    sender: Sender,
) -> ServiceFn<impl Fn(Request) -> BoxFuture<'static, GatewayResult> + Clone + use<>> {
    // It may have started with a deletion under way.
    cluster.wake_controllers();
    let cluster = cluster.clone();
    service_fn(move |request| answer(cluster.clone(), sender.clone(), request).boxed())
}

async fn answer(cluster: FakeCluster, sender: Sender, request: Request) -> GatewayResult {
    let (mut head, body) = request.into_parts();
    let (route, controls) = (ResourceRoute::parse(&head.method, &head.uri), &cluster.controls);
    let mut exchange =
        Exchange::new(&cluster, Asked::read(sender, &head, route.as_ref(), &cluster.registry.catalogue()));
    controls.activity.name_request(&head.method, &head.uri);
    let body = Api::read(body).await;
    if controls.faults.any_armed() {
        name_creation(&mut exchange.asked, || name_in(&body));
    }
    let answer = match exchange.before().await {
        Ok(()) => perform(&cluster, &mut exchange.asked, &mut head, route, &body).await,
        Err(fault) => Err(fault),
    };
    let user = head.extensions.remove();
    let mut response = match answer {
        Ok(response) => response,
        Err(error) => {
            name_creation(&mut exchange.asked, || name_in(&body));
            exchange.after(user, Err(&error)).await?;
            return Ok(response::failure(&error));
        }
    };
    if let Some(Created(name)) = response.extensions_mut().remove() {
        name_creation(&mut exchange.asked, || name);
    }
    let watch = (exchange.asked.verb == Verb::Watch && response.status().is_success()).then(|| exchange.asked.clone());
    exchange.after(user, Ok(response.status().as_u16())).await?;
    Ok(match watch {
        Some(asked) => response.map(|events| watches::tap(controls, asked, events)),
        None => response,
    })
}

/// What a request meets once it is past the faults. Its user is among the extensions of `head`.
async fn perform(
    cluster: &FakeCluster,
    asked: &mut Asked,
    head: &mut Parts,
    route: Option<ResourceRoute>,
    body: &Result<Bytes, ApiError>,
) -> Result<Response, ApiError> {
    let FakeCluster { registry, controls } = cluster;
    if controls.control_plane {
        controls.authorizer.authorize(registry, head, route.as_ref()).inspect_err(|refusal| {
            name_creation(asked, || name_in(body));
            controls.log.refuse(asked, refusal);
        })?;
    } else if head.extensions.get::<Arc<UserInfo>>().is_some_and(|user| Arc::ptr_eq(user, &ADMIN)) {
        // Without a control plane, a hook is told of no user for a client that was given none.
        head.extensions.remove::<Arc<UserInfo>>();
    }
    if let Some(log) = route.as_ref().and_then(|route| workloads::answer_with_log(cluster, route, &head.uri)) {
        return log;
    }
    Api::new(registry.clone()).dispatch(head, route, body.as_ref().map_err(Clone::clone)?).await
}

/// To find the name in the body takes a parse, which a request that simply succeeds is spared.
fn name_creation(asked: &mut Asked, name: impl FnOnce() -> String) {
    if let Some(target) = asked.target.as_mut().filter(|target| asked.verb == Verb::Create && target.name.is_empty()) {
        target.name = name();
    }
}

fn name_in(body: &Result<Bytes, ApiError>) -> String {
    let object: Value = body.iter().find_map(|json| serde_json::from_slice(json).ok()).unwrap_or_default();
    text(&object["metadata"]["name"]).to_owned()
}
