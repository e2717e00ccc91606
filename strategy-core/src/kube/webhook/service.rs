//! The webhook over HTTP.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::Display;
use std::task::{self, Poll};

use futures::future::BoxFuture;
use http::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use http::{Method, Request, Response, StatusCode};
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::Resource;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview, META_KIND};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Webhook;
use crate::Strategy;
use crate::limits::ADMISSION_REVIEW_BYTES;

pub(super) const MUTATE: &str = "/mutate";
pub(super) const VALIDATE: &str = "/validate";
pub(super) const CONVERT: &str = "/convert";
pub(super) const HEALTH: &str = "/healthz";

/// Answers a `POST` of an `AdmissionReview` to any path that ends in `/mutate` or `/validate`.
///
/// An API server calls only HTTPS, so put the service behind TLS, as [`Webhooks::listen`](super::Webhooks::listen) does.
impl<S, K, B> tower::Service<Request<B>> for Webhook<S>
where
    S: Strategy<Object = K> + 'static,
    K: Resource<DynamicType = ()> + Clone + Serialize + DeserializeOwned,
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    type Response = Response<String>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let webhook = self.clone();
        Box::pin(async move { Ok(admit(request, |step, request| webhook.decide(step, request)).await) })
    }
}

#[derive(Clone, Copy)]
pub(super) enum AdmissionStep {
    Mutate,
    Validate,
}

pub(super) async fn admit(
    request: Request<impl Body<Error: Into<Box<dyn Error + Send + Sync>>>>,
    decide: impl FnOnce(AdmissionStep, &AdmissionRequest<DynamicObject>) -> AdmissionResponse,
) -> Response<String> {
    let step = match request.uri().path() {
        path if path.ends_with(MUTATE) => AdmissionStep::Mutate,
        path if path.ends_with(VALIDATE) => AdmissionStep::Validate,
        _ => return refuse(StatusCode::NOT_FOUND, format_args!("the path must end in {MUTATE} or {VALIDATE}")),
    };
    let body = match read_body(request, ADMISSION_REVIEW_BYTES).await {
        Ok(body) => body,
        Err((code, reason)) => return refuse(code, reason),
    };
    let request = match serde_json::from_slice::<AdmissionReview<DynamicObject>>(&body) {
        Ok(review) if review.types.kind != META_KIND => Err(format!("its kind is {:?}", review.types.kind)),
        Ok(review) => review.try_into().map_err(|_| "it has no request".to_owned()),
        Err(error) => Err(error.to_string()),
    };
    match request {
        Ok(request) => respond(StatusCode::OK, &decide(step, &request).into_review()),
        Err(why) => refuse(StatusCode::BAD_REQUEST, format_args!("the body is not an {META_KIND}: {why}")),
    }
}

pub(super) async fn read_body(
    request: Request<impl Body<Error: Into<Box<dyn Error + Send + Sync>>>>,
    limit: usize,
) -> Result<Vec<u8>, (StatusCode, String)> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the review is larger than {limit} bytes"));
    if request.method() != Method::POST {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "a review is sent with POST".into()));
    }
    if request.body().size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match Limited::new(request.into_body(), limit).collect().await {
        Ok(body) => Ok(body.to_bytes().into()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err((StatusCode::BAD_REQUEST, error.to_string())),
    }
}

fn refuse(code: StatusCode, reason: impl Display) -> Response<String> {
    let mut refusal = AdmissionResponse::invalid(reason);
    refusal.result.code = code.as_u16();
    respond(code, &refusal.into_review())
}

pub(super) fn respond(code: StatusCode, review: &impl Serialize) -> Response<String> {
    let mut response = Response::new(json!(review).to_string());
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if code == StatusCode::METHOD_NOT_ALLOWED {
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
    }
    response
}
