//! Builds HTTP responses.

use std::collections::HashSet;
use std::convert::Infallible;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::header::{CONTENT_TYPE, RETRY_AFTER, WARNING, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, StatusCode};
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::Value;

use super::Body;
use crate::json::InOrder;
use crate::limits;
use crate::registry::ApiError;

pub(crate) type Request = http::Request<Body>;
pub(crate) type Response = http::Response<Body>;

pub(super) const JSON: &str = "application/json";

/// Characters that a warning keeps when the warnings of an answer are too long together.
const SHORTENED_WARNING: usize = 256;

pub(super) fn whole(content_type: &'static str, bytes: impl Into<Bytes>) -> Response {
    typed(content_type, Body::whole(bytes.into()))
}

pub(super) fn streamed(chunks: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    typed(JSON, Body::new(StreamBody::new(chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(chunk))))))
}

fn typed(content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(super) fn json(value: &Value) -> Response {
    whole(JSON, value.to_string())
}

pub(crate) fn text(code: StatusCode, text: impl Into<Bytes>) -> Response {
    let mut response = whole("text/plain; charset=utf-8", text);
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    *response.status_mut() = code;
    response
}

/// The `Status` object of a failure.
pub(crate) fn status(error: &ApiError) -> Value {
    let mut status = serde_json::json!(error.status);
    (status["kind"], status["apiVersion"]) = ("Status".into(), "v1".into());
    if status["metadata"].is_null() {
        status["metadata"] = serde_json::json!({});
    }
    status
}

/// A `Status` as Kubernetes writes it. Clients put that text into their errors, and tests compare those.
pub(super) fn status_line(status: &Value) -> Bytes {
    let order = |field: &str| match field {
        "details" => "name group kind uid causes",
        "causes" => "reason message field",
        _ => "kind apiVersion metadata status message reason details code",
    };
    let mut line = serde_json::to_vec(&InOrder::new(status, order)).unwrap_or_default();
    line.push(b'\n');
    line.into()
}

pub(crate) fn failure(error: &ApiError) -> Response {
    let mut response = whole(JSON, status_line(&status(error)));
    *response.status_mut() = StatusCode::from_u16(error.code()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let stated = error.status.details.as_ref().map_or(0, |details| details.retry_after_seconds);
    if stated > 0 || error.code() == 429 {
        response.headers_mut().insert(RETRY_AFTER, stated.max(1).into());
    }
    warn(&mut response, &error.warnings);
    response
}

/// Adds a `Warning` header for each distinct text, as far as the limits allow.
pub(super) fn warn(response: &mut Response, warnings: &[String]) {
    if warnings.is_empty() {
        return;
    }
    let mut seen = HashSet::new();
    let distinct: Vec<_> = warnings.iter().filter(|text| !text.is_empty() && seen.insert(*text)).collect();
    let fits = distinct.iter().map(|text| text.len()).sum::<usize>() <= limits::WARNING_BYTES;
    let longest = if fits { limits::WARNING_BYTES } else { SHORTENED_WARNING };
    let mut sent = 0;
    for (index, text) in distinct.iter().enumerate() {
        if index == limits::WARNINGS || sent > limits::WARNING_BYTES {
            return append_warning(response, &format!("and {} more warnings", distinct.len() - index));
        }
        let text: String = text.chars().take(longest).collect();
        sent += text.len();
        append_warning(response, &text);
    }
}

fn append_warning(response: &mut Response, text: &str) {
    let quoted = text.replace('\\', r"\\").replace('"', "\\\"").replace(char::is_control, " ");
    if let Ok(value) = HeaderValue::from_bytes(format!("299 - \"{quoted}\"").as_bytes()) {
        response.headers_mut().append(WARNING, value);
    }
}
