//! Why a write is refused.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Status, StatusCause, StatusDetails};

use super::field_errors::{named, shorten};
use crate::FieldError;
use crate::limits::FIELD_ERROR_BYTES;

/// Why a write is refused. It converts to the `Status` that an API server would answer with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Fields break rules: 422.
    #[error("{:?} is invalid: {}", shorten(name, FIELD_ERROR_BYTES), list(errors))]
    #[non_exhaustive]
    Invalid {
        /// The name of the object.
        name: String,
        /// The errors that were found. The message and the `Status` name the first [`FIELD_ERRORS`](crate::limits::FIELD_ERRORS).
        errors: Vec<FieldError>,
    },
    /// The request contradicts itself: 400.
    #[error("{0}")]
    BadRequest(String),
    /// A precondition does not hold: 409.
    #[error("{0}")]
    Conflict(String),
}

fn list(errors: &[FieldError]) -> String {
    let named = named(errors);
    let rest = (named.len() < errors.len()).then(|| "and more".to_owned());
    let joined = named.iter().map(FieldError::to_string).chain(rest).collect::<Vec<_>>().join(", ");
    if errors.len() > 1 { format!("[{joined}]") } else { joined }
}

impl Error {
    /// The object `name` is invalid, for these reasons.
    pub fn invalid(name: impl Into<String>, errors: impl IntoIterator<Item = FieldError>) -> Self {
        Self::Invalid { name: name.into(), errors: errors.into_iter().collect() }
    }

    /// The field errors, which only [`Invalid`](Self::Invalid) has.
    #[must_use]
    pub fn field_errors(&self) -> &[FieldError] {
        match self {
            Self::Invalid { errors, .. } => errors,
            Self::BadRequest(_) | Self::Conflict(_) => &[],
        }
    }

    /// The `Status`, with the kind and group in its message and details. `Status::from` leaves those two out.
    #[must_use]
    pub fn to_status(&self, group: &str, kind: &str) -> Status {
        let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let (code, reason, message, details) = match self {
            Self::BadRequest(message) => (400, "BadRequest", message.clone(), None),
            Self::Conflict(message) => (409, "Conflict", message.clone(), None),
            Self::Invalid { name, errors } => {
                let details = StatusDetails {
                    causes: Some(named(errors).iter().map(StatusCause::from).collect()),
                    group: given(group),
                    kind: given(kind),
                    name: given(name),
                    ..StatusDetails::default()
                };
                let message = match (kind, group) {
                    ("", _) => self.to_string(),
                    (_, "") => format!("{kind} {self}"),
                    _ => format!("{kind}.{group} {self}"),
                };
                (422, "Invalid", message, Some(details))
            }
        };
        Status {
            code: Some(code),
            details,
            message: Some(message),
            reason: given(reason),
            status: given("Failure"),
            ..Status::default()
        }
    }

    pub(super) fn unless_valid(name: Option<&str>, errors: Vec<FieldError>) -> Result<(), Self> {
        if errors.is_empty() { Ok(()) } else { Err(Self::invalid(name.unwrap_or_default(), errors)) }
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        error.to_status("", "")
    }
}
