//! Turns a request's parameters into the registry's options.

use std::sync::Arc;
use std::time::Duration;

use http::header::USER_AGENT;
use http::request::Parts;
use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;

use super::body::Syntax;
use crate::FieldError;
use crate::registry::{ApiError, Caller, DeleteOptions, FieldValidation, ListOptions, WriteOptions};
use crate::server::route::Query;

pub(super) fn list(query: &Query<'_>) -> Result<ListOptions, ApiError> {
    let seconds = integer(query, "timeoutSeconds")?.filter(|seconds| *seconds != 0);
    Ok(ListOptions {
        label_selector: query.text("labelSelector"),
        field_selector: query.text("fieldSelector"),
        resource_version: query.text("resourceVersion"),
        resource_version_match: query.text("resourceVersionMatch"),
        limit: integer(query, "limit")?.and_then(|limit| limit.try_into().ok()).unwrap_or(0),
        continue_token: query.text("continue"),
        allow_watch_bookmarks: query.flag("allowWatchBookmarks").unwrap_or(false),
        send_initial_events: query.flag("sendInitialEvents"),
        // The clamp keeps the deadline within what a clock can hold.
        timeout: seconds.map(|seconds| Duration::from_secs(seconds.clamp(0, i32::MAX.into()).unsigned_abs())),
    })
}

/// `kind` is what Kubernetes calls this verb's options.
pub(super) fn write(head: &Parts, query: &Query<'_>, kind: &str) -> Result<WriteOptions, ApiError> {
    let mut errors = Vec::new();
    let dry_run: Vec<_> = query.all("dryRun").collect();
    if dry_run.iter().any(|value| *value != "All") {
        errors.push(FieldError::not_supported("dryRun", &dry_run, &["All"]));
    }
    let field_validation = match query.get("fieldValidation").unwrap_or_default() {
        "" | "Warn" => FieldValidation::Warn,
        "Ignore" => FieldValidation::Ignore,
        "Strict" => FieldValidation::Strict,
        other => {
            errors.push(FieldError::not_supported("fieldValidation", other, &["", "Ignore", "Strict", "Warn"]));
            FieldValidation::Warn
        }
    };
    if !errors.is_empty() {
        return Err(ApiError::invalid_options(kind, errors));
    }
    let (field_manager, force) = (query.text("fieldManager"), query.flag("force"));
    Ok(WriteOptions { caller: caller(head), dry_run: !dry_run.is_empty(), field_manager, field_validation, force })
}

/// A body, if there is one, takes the place of the query.
pub(super) fn delete(head: &Parts, query: &Query<'_>, body: &[u8]) -> Result<DeleteOptions, ApiError> {
    let options = if body.is_empty() { delete_from_query(query)? } else { delete_from_body(head, body)? };
    Ok(DeleteOptions { caller: caller(head), options })
}

fn delete_from_query(query: &Query<'_>) -> Result<meta::DeleteOptions, ApiError> {
    let text = |name| query.get(name).map(str::to_owned);
    let preconditions = meta::Preconditions { uid: text("uid"), resource_version: text("resourceVersion") };
    Ok(meta::DeleteOptions {
        dry_run: query.get("dryRun").map(|_| query.all("dryRun").map(str::to_owned).collect()),
        grace_period_seconds: integer(query, "gracePeriodSeconds")?,
        orphan_dependents: query.flag("orphanDependents"),
        preconditions: Some(preconditions).filter(|given| *given != meta::Preconditions::default()),
        propagation_policy: text("propagationPolicy"),
        ..Default::default()
    })
}

fn delete_from_body(head: &Parts, body: &[u8]) -> Result<meta::DeleteOptions, ApiError> {
    let body = Syntax::of_builtin(&head.headers, "meta.k8s.io/v1", "DeleteOptions")?.parse(
        body,
        "DeleteOptions",
        FieldValidation::Ignore,
    )?;
    let options = serde_json::from_value::<Option<meta::DeleteOptions>>(body.value)
        .map_err(|error| ApiError::bad_request(format_args!("error decoding DeleteOptions: {error}")))?
        .unwrap_or_default();
    match options.kind.as_deref() {
        None | Some("" | "DeleteOptions") => Ok(options),
        Some(other) => Err(ApiError::bad_request(format_args!("a deletion takes DeleteOptions, not {other:?}"))),
    }
}

fn integer(query: &Query<'_>, name: &str) -> Result<Option<i64>, ApiError> {
    let parse =
        |text: &str| text.parse().map_err(|_| ApiError::bad_request(format!("{name} is not an integer: {text:?}")));
    query.get(name).map(parse).transpose()
}

fn caller(head: &Parts) -> Caller {
    let user_agent = head.headers.get(USER_AGENT).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let user = head.extensions.get::<Arc<UserInfo>>().cloned();
    Caller { user_agent: user_agent.unwrap_or_default(), user, within_server: false }
}
