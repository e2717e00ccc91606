//! Reads request bodies: their size, their content type and their syntax.

use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::json::{self, WholeFloat};
use super::protobuf;
use crate::go_types::table::GoStruct;
use crate::registry::{ApiError, FieldValidation, Origin, ParsedBody, PatchType, RequestTarget, Resource, Subresource};
use crate::server::response::JSON;
use crate::storage::Entry;
use crate::{limits, manifest, server};

pub(super) const YAML: &str = "application/yaml";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

const PATCH_TYPES: [(&str, PatchType); 4] = [
    ("application/json-patch+json", PatchType::Json),
    ("application/merge-patch+json", PatchType::Merge),
    ("application/strategic-merge-patch+json", PatchType::Strategic),
    ("application/apply-patch+yaml", PatchType::Apply),
];

/// How long the rest of an oversized body is awaited.
const DISCARD_TIME: Duration = Duration::from_secs(10);

pub(super) async fn read(mut body: server::Body) -> Result<Bytes, ApiError> {
    match Limited::new(&mut body, limits::REQUEST_BODY_BYTES).collect().boxed().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            tokio::spawn(tokio::time::timeout(DISCARD_TIME, discard(body)));
            Err(ApiError::too_large(format_args!("limit is {}", limits::REQUEST_BODY_BYTES)))
        }
        Err(error) => Err(ApiError::bad_request(format_args!("the body of the request broke off: {error}"))),
    }
}

/// Closing a socket with unread data resets it, and a client that is still sending would lose the answer.
async fn discard(body: server::Body) {
    let mut rest = Limited::new(body, limits::DISCARDED_BODY_BYTES);
    while let Some(Ok(_)) = rest.frame().await {}
}

/// Without parameters such as `charset`.
fn content_type(headers: &HeaderMap) -> String {
    let header = String::from_utf8_lossy(headers.get(CONTENT_TYPE).map_or(&[], |value| value.as_bytes()));
    header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

fn unsupported(content_type: &str, accepted: &[&str]) -> ApiError {
    let cause = match content_type {
        PROTOBUF => "a custom resource or a patch cannot be sent as protobuf",
        _ => "the body of the request was in an unknown format",
    };
    ApiError::new(
        415,
        "UnsupportedMediaType",
        format!("{cause} - accepted media types include: {}", accepted.join(", ")),
    )
}

#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Json,
    Yaml,
    Protobuf(&'static GoStruct),
}

impl Syntax {
    /// The syntax of the whole object that is written to a target.
    pub fn of_object(headers: &HeaderMap, target: &RequestTarget) -> Result<Self, ApiError> {
        let resource = &target.resource;
        match target.subresource.map(Subresource::name) {
            Some("scale") => Self::of_builtin(headers, "autoscaling/v1", "Scale"),
            Some("eviction") => Self::of_builtin(headers, "policy/v1", "Eviction"),
            Some("binding") => Self::of_builtin(headers, "v1", "Binding"),
            _ if resource.origin == Origin::Builtin => Self::of_builtin(headers, &resource.api_version, &resource.kind),
            _ => Self::of_text(&content_type(headers), &[JSON, YAML]),
        }
    }

    /// The syntax of a body of one of Kubernetes' own types.
    pub fn of_builtin(headers: &HeaderMap, api_version: &str, kind: &str) -> Result<Self, ApiError> {
        match content_type(headers).as_str() {
            PROTOBUF if let Some(of) = GoStruct::of_kind(api_version, kind) => Ok(Self::Protobuf(of)),
            other => Self::of_text(other, &[JSON, YAML, PROTOBUF]),
        }
    }

    fn of_text(content_type: &str, accepted: &[&str]) -> Result<Self, ApiError> {
        match content_type {
            "" | JSON => Ok(Self::Json),
            YAML => Ok(Self::Yaml),
            other => Err(unsupported(other, accepted)),
        }
    }

    pub fn of_patch(patch_type: PatchType) -> Self {
        if patch_type == PatchType::Apply { Self::Yaml } else { Self::Json }
    }

    /// As `parse`. Most clients send back the `managedFields` that they read, which then need no parsing.
    pub fn parse_update(
        self,
        bytes: &[u8],
        subject: &str,
        validation: FieldValidation,
        stored: Option<Entry>,
    ) -> Result<ParsedBody, ApiError> {
        if let (Self::Json, Some(entries)) = (self, stored.as_ref().and_then(Entry::managed_fields))
            && let Some(body) = json::parse_echo(bytes, entries)
        {
            return Ok(body);
        }
        self.parse(bytes, subject, validation)
    }

    /// `subject` says in an error what the body should have been.
    pub fn parse(self, bytes: &[u8], subject: &str, validation: FieldValidation) -> Result<ParsedBody, ApiError> {
        let malformed =
            |cause: &dyn std::fmt::Display| ApiError::bad_request(format!("error decoding {subject}: {cause}"));
        match self {
            Self::Json => json::parse(bytes, WholeFloat::Float).map_err(|error| malformed(&error)),
            Self::Protobuf(of) => protobuf::parse(bytes, of).map(ParsedBody::from).map_err(|cause| malformed(&cause)),
            // kube and client-go send JSON under the YAML content type.
            Self::Yaml if let Ok(body) = json::parse(bytes, WholeFloat::Integer) => Ok(body),
            Self::Yaml => {
                let body = manifest::request_body(bytes).map_err(|error| malformed(&error))?;
                let value = json::reread(body.value, WholeFloat::Integer).map_err(|error| malformed(&error))?;
                match body.duplicate_key {
                    Some(cause) if validation == FieldValidation::Strict => Err(malformed(&cause)),
                    duplicate => Ok(ParsedBody { duplicate_fields: duplicate.into_iter().collect(), ..value.into() }),
                }
            }
        }
    }
}

/// The content types of the patches that a resource takes.
pub(super) fn patch_types(resource: &Resource) -> impl Iterator<Item = (&'static str, PatchType)> {
    PATCH_TYPES.into_iter().filter(|(_, patch_type)| *patch_type != PatchType::Strategic || resource.strategic_merge)
}

pub(super) fn patch_type(headers: &HeaderMap, resource: &Resource) -> Result<PatchType, ApiError> {
    let sent = content_type(headers);
    let found = patch_types(resource).find(|(name, _)| *name == sent).map(|(_, patch_type)| patch_type);
    found.ok_or_else(|| unsupported(&sent, &patch_types(resource).map(|(name, _)| name).collect::<Vec<_>>()))
}
