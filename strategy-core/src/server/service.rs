//! What every request passes before the API: authentication, bounds, authorisation, metrics and tracing.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use http::StatusCode;
use http_body_util::{BodyStream, StreamBody};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tower::{BoxError, Service, ServiceExt};
use tracing::instrument::WithSubscriber;
use tracing::{Instrument, Span, field};

use super::lanes::Lanes;
use super::metrics::Metrics;
use super::response::{self, Request, Response};
use super::route::{RequestVerb, ResourceRoute};
use super::{Access, Body, Bounds};
use crate::registry::{ApiError, Registry};

/// A kubelet's probes carry no credentials.
const HEALTH_PATHS: [&str; 3] = ["/livez", "/readyz", "/healthz"];
pub(super) const METRICS_PATH: &str = "/metrics";

type ResponseFuture = BoxFuture<'static, Result<Response, BoxError>>;

/// The Kubernetes HTTP API as a tower service. Clones share everything.
///
/// Make one with [`Server::builder`], and put it on a port with [`listen`](Self::listen). The [module](super) has an
/// example. As a service it is always ready, and it needs a tokio runtime with timers.
#[derive(Clone)]
pub struct Server {
    pub(super) access: Arc<Access>,
    shared: Arc<ServerState>,
}

struct ServerState {
    api: Box<dyn Fn(Request) -> ResponseFuture + Send + Sync>,
    registry: Registry,
    bounds: Bounds,
    requests: Seats,
    watches: Seats,
    lanes: Lanes,
    metrics: Metrics,
}

/// A request extension that turns true when the listener stops.
#[derive(Clone)]
pub(super) struct Stopping(pub watch::Receiver<bool>);

impl Stopping {
    pub async fn wait(mut self) {
        // An error means that the listener is gone, which is as good.
        let _ = self.0.wait_for(|stopping| *stopping).await;
    }
}

pub(super) struct Seats {
    pub free: Arc<Semaphore>,
    total: usize,
}

impl Seats {
    pub fn new(total: usize) -> Self {
        let total = total.min(Semaphore::MAX_PERMITS);
        Self { free: Arc::new(Semaphore::new(total)), total }
    }

    fn taken(&self) -> usize {
        self.total - self.free.available_permits()
    }

    fn take(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        self.free
            .clone()
            .try_acquire_owned()
            .map_err(|_| ApiError::new(429, "TooManyRequests", "Too many requests, please try again later."))
    }
}

impl Server {
    /// `api` answers for `registry`. If it fails, the client's connection or stream is broken off.
    pub(crate) fn new<S>(api: S, registry: Registry, access: Access, bounds: Bounds) -> Self
    where
        S: Service<Request, Response = Response, Error = BoxError, Future: Send> + Clone + Send + Sync + 'static,
    {
        let (requests, watches) = (Seats::new(bounds.requests), Seats::new(bounds.watches));
        let api = Box::new(move |request| api.clone().oneshot(request).boxed());
        let shared =
            ServerState { api, registry, bounds, requests, watches, lanes: Lanes::new(), metrics: Metrics::default() };
        Self { access: Arc::new(access), shared: Arc::new(shared) }
    }

    pub(super) fn bounds(&self) -> &Bounds {
        &self.shared.bounds
    }

    pub(super) async fn answer(self, request: Request) -> Result<Response, BoxError> {
        let started = Instant::now();
        let route = ResourceRoute::parse(request.method(), request.uri());
        let (method, path) = (request.method(), request.uri().path());
        let span = tracing::info_span!("request", %method, ?path, user = field::Empty);
        let guarded = AssertUnwindSafe(self.guard(request, route.as_ref())).catch_unwind();
        let response = match tokio::time::timeout(self.bounds().request_time, guarded).instrument(span.clone()).await {
            Ok(Ok(response)) => response?,
            Ok(Err(_)) => response::failure(&ApiError::internal("the request's handler panicked")),
            Err(_) => {
                response::failure(&ApiError::new(504, "Timeout", "the request did not finish in the time allowed"))
            }
        };
        let (code, elapsed) = (response.status().as_u16(), started.elapsed());
        if response.status().is_server_error() {
            tracing::warn!(parent: &span, code, ?elapsed, "failed");
        } else {
            tracing::debug!(parent: &span, code, ?elapsed, "answered");
        }
        self.shared.metrics.record(&self.shared.registry.catalogue(), route.as_ref(), code, elapsed);
        Ok(response)
    }

    async fn guard(&self, request: Request, route: Option<&ResourceRoute>) -> Result<Response, BoxError> {
        let ServerState { api, requests, watches, lanes, metrics, .. } = &*self.shared;
        if HEALTH_PATHS.contains(&request.uri().path()) {
            // A stranger's body is not read.
            return api(request.map(|_| Body::default())).await;
        }
        let is_watch = route.is_some_and(|route| route.verb == RequestVerb::Watch);
        let (mut head, body) = request.into_parts();
        let admitted = async {
            let user = self.access.authenticate(&head).await?;
            Span::current().record("user", field::debug(user.username.as_deref().unwrap_or_default()));
            // A cluster checks on its aggregated servers in this group, and cuts off one that answers 429.
            let is_master = user.groups.iter().flatten().any(|group| group == "system:masters");
            let seat = match if is_watch { watches.take() } else { requests.take() } {
                Err(_) if is_master && !is_watch => None,
                seat => Some(seat?),
            };
            head.extensions.insert(user.clone());
            self.access.authorize(&user, &mut head, route).await?;
            Ok::<_, ApiError>(seat)
        };
        let seat = match admitted.await {
            Ok(admitted) => admitted,
            Err(error) => return Ok(response::failure(&error)),
        };
        if head.uri.path() == METRICS_PATH {
            return Ok(response::text(StatusCode::OK, metrics.render(requests.taken(), watches.taken())));
        }
        let stopping = head.extensions.remove::<Stopping>().filter(|_| is_watch);
        let body_bytes = http_body::Body::size_hint(&body).upper();
        let work = api(Request::from_parts(head, body)).in_current_span().with_current_subscriber();
        let response = lanes.run(body_bytes, work.boxed()).await?;
        Ok(response.map(|body| match stopping {
            Some(stopping) => {
                Body::new(StreamBody::new(BodyStream::new(body).take_until(stopping.wait()))).holding(seat)
            }
            None => body.holding(seat),
        }))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("access", &self.access).field("bounds", self.bounds()).finish_non_exhaustive()
    }
}

impl<B> Service<http::Request<B>> for Server
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = BoxError;
    type Future = ResponseFuture;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        Box::pin(self.clone().answer(request.map(Body::new)))
    }
}
