//! Failures, as the `Status` objects that Kubernetes answers with.

use std::fmt::Display;

use kube::core::Status;
use kube::core::response::{StatusCause, StatusDetails, reason};

use super::Resource;
use super::resource::qualified;
use crate::lifecycle::shorten;
use crate::limits::{FIELD_ERROR_BYTES, REFUSAL_BYTES};
use crate::patch::PatchError;
use crate::{Error, FieldError, apply, storage};

/// A refused request.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", status.message)]
pub(crate) struct ApiError {
    pub status: Box<Status>,
    /// What the request earned before it failed.
    pub warnings: Vec<String>,
}

impl From<storage::Error> for ApiError {
    fn from(error: storage::Error) -> Self {
        match error {
            storage::Error::Expired { .. } => Self::expired(error),
            storage::Error::NotReached { .. } => {
                let error = Self::new(504, "Timeout", format_args!("Timeout: {error}"));
                error.with_cause("ResourceVersionTooLarge", "", "Too large resource version")
            }
            storage::Error::Unstorable(_) => Self::too_large(error),
            storage::Error::Unavailable(_) => Self::new(503, "ServiceUnavailable", error),
            storage::Error::Conflict { .. } | storage::Error::Undecodable { .. } | storage::Error::Failed(_) => {
                Self::internal(error)
            }
        }
    }
}

impl From<PatchError> for ApiError {
    fn from(error: PatchError) -> Self {
        match error {
            PatchError::Malformed(_) => Self::bad_request(error),
            PatchError::TooManyOperations(_) => Self::too_large(error),
            PatchError::Failed(_) => Self::new(422, "Invalid", error),
        }
    }
}

impl From<apply::Error> for ApiError {
    fn from(error: apply::Error) -> Self {
        match &error {
            apply::Error::Conflicts(conflicts) => {
                let (mut answer, mut bytes) = (Self::new(409, "Conflict", &error), 0);
                for conflict in conflicts.iter() {
                    let (path, cause) = (shorten(&conflict.path, FIELD_ERROR_BYTES), conflict.cause());
                    bytes += path.len() + cause.len();
                    answer = answer.with_cause("FieldManagerConflict", &path, cause);
                    if bytes > REFUSAL_BYTES {
                        break;
                    }
                }
                answer
            }
            apply::Error::BadConfiguration(_) => Self::bad_request(error),
            _ => Self::unclassified(error),
        }
    }
}

impl From<Status> for ApiError {
    fn from(status: Status) -> Self {
        Self { status: Box::new(status), warnings: Vec::new() }
    }
}

impl ApiError {
    /// `reason` is empty for the failures that Kubernetes gives none.
    pub fn new(code: u16, reason: &str, message: impl Display) -> Self {
        let message = shorten(message, REFUSAL_BYTES);
        Status { code, metadata: Some(Default::default()), ..Status::failure(&message, reason) }.into()
    }

    /// With the reason that usually goes with the code.
    pub fn with_code(code: u16, message: impl Display) -> Self {
        let reason = match code {
            400 => reason::BAD_REQUEST,
            401 => reason::UNAUTHORIZED,
            403 => reason::FORBIDDEN,
            404 => reason::NOT_FOUND,
            405 => reason::METHOD_NOT_ALLOWED,
            406 => reason::NOT_ACCEPTABLE,
            409 => reason::CONFLICT,
            410 => reason::EXPIRED,
            413 => reason::REQUEST_ENTITY_TOO_LARGE,
            415 => reason::UNSUPPORTED_MEDIA_TYPE,
            422 => reason::INVALID,
            429 => reason::TOO_MANY_REQUESTS,
            503 => reason::SERVICE_UNAVAILABLE,
            504 => reason::TIMEOUT,
            500.. => reason::INTERNAL_ERROR,
            _ => reason::UNKNOWN,
        };
        Self::new(code, reason, message)
    }

    pub fn code(&self) -> u16 {
        self.status.code
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(400, "BadRequest", message)
    }

    pub fn too_large(message: impl Display) -> Self {
        Self::new(413, "RequestEntityTooLarge", format_args!("Request entity too large: {message}"))
    }

    pub fn expired(message: impl Display) -> Self {
        Self::new(410, "Expired", message)
    }

    pub fn internal(cause: impl Display) -> Self {
        let error = Self::new(500, "InternalError", format_args!("Internal error occurred: {cause}"));
        error.with_cause("", "", cause)
    }

    /// A 500 with no reason, which is how Kubernetes reports an error that nobody classified.
    pub fn unclassified(message: impl Display) -> Self {
        Self::new(500, "", message)
    }

    pub fn not_found(resource: &Resource, name: &str) -> Self {
        let message = format!("{} {name:?} not found", qualified(&resource.plural, &resource.group));
        Self::new(404, "NotFound", message).about(&resource.group, &resource.plural, name)
    }

    pub fn already_exists(resource: &Resource, name: &str) -> Self {
        let message = format!("{} {name:?} already exists", qualified(&resource.plural, &resource.group));
        Self::new(409, "AlreadyExists", message).about(&resource.group, &resource.plural, name)
    }

    pub fn conflict(resource: &Resource, name: &str, cause: impl Display) -> Self {
        let plural = qualified(&resource.plural, &resource.group);
        let message = format!("Operation cannot be fulfilled on {plural} {name:?}: {cause}");
        Self::new(409, "Conflict", message).about(&resource.group, &resource.plural, name)
    }

    pub fn forbidden(resource: &Resource, name: &str, cause: impl Display) -> Self {
        Self::forbidden_in(&resource.group, &resource.plural, name, cause)
    }

    /// As `forbidden`, for a resource that need not be served.
    pub fn forbidden_in(group: &str, plural: &str, name: &str, cause: impl Display) -> Self {
        let resource = qualified(plural, group);
        let subject = if name.is_empty() { resource } else { format!("{resource} {name:?}") };
        Self::new(403, "Forbidden", format_args!("{subject} is forbidden: {cause}")).about(group, plural, name)
    }

    pub fn invalid(group: &str, kind: &str, name: &str, errors: Vec<FieldError>) -> Self {
        let status = Error::Invalid { name: name.to_owned(), errors }.to_status(group, kind);
        let error = Self::new(422, "Invalid", status.message.unwrap_or_default()).about(group, kind, name);
        status.details.and_then(|details| details.causes).into_iter().flatten().fold(error, |error, cause| {
            let [reason, field, message] = [cause.reason, cause.field, cause.message].map(Option::unwrap_or_default);
            error.with_cause(&reason, &field, message)
        })
    }

    /// `kind` is that of the options, such as `PatchOptions`.
    pub fn invalid_options(kind: &str, errors: Vec<FieldError>) -> Self {
        Self::invalid("meta.k8s.io", kind, "", errors)
    }

    /// A patch whose result is not an object of the kind.
    pub fn invalid_patch(cause: impl Display) -> Self {
        let error = FieldError::new(crate::FieldErrorKind::Invalid, "patch", cause.to_string());
        Self::invalid("", "", "", vec![error])
    }

    /// What the kind's rules said about the object called `name`.
    pub fn refused(resource: &Resource, name: &str, error: Error) -> Self {
        match error {
            Error::Invalid { name, errors } => Self::invalid(&resource.group, &resource.kind, &name, errors),
            Error::BadRequest(message) => Self::bad_request(message),
            Error::Conflict(message) => Self::conflict(resource, name, message),
        }
    }

    /// Adds a cause to `details`.
    pub fn with_cause(mut self, reason: &str, field: &str, message: impl Display) -> Self {
        let cause = StatusCause {
            reason: reason.to_owned(),
            message: shorten(message, REFUSAL_BYTES),
            field: field.to_owned(),
        };
        self.details().causes.push(cause);
        self
    }

    fn about(mut self, group: &str, kind: &str, name: &str) -> Self {
        let details = self.details();
        (details.group, details.kind, details.name) =
            (group.to_owned(), kind.to_owned(), shorten(name, FIELD_ERROR_BYTES));
        self
    }

    fn details(&mut self) -> &mut StatusDetails {
        self.status.details.get_or_insert_with(|| StatusDetails {
            name: String::new(),
            group: String::new(),
            kind: String::new(),
            uid: String::new(),
            causes: Vec::new(),
            retry_after_seconds: 0,
        })
    }
}
