//! One reason why an object is invalid.

use std::fmt::{self, Display};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::StatusCause;
use serde::Serialize;
use serde_json::Value;

use crate::FieldPath;

/// Kubernetes' classes of invalid fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldErrorKind {
    /// The value breaks a rule.
    Invalid,
    /// The field is missing.
    Required,
    /// The value is well formed, but not allowed here or now.
    Forbidden,
    /// The value stands twice where it must be unique.
    Duplicate,
    /// The value is not one of a fixed set.
    NotSupported,
    /// The value refers to something that does not exist.
    NotFound,
    /// The value is too long.
    TooLong,
    /// The collection has too many items.
    TooMany,
    /// The value has the wrong type.
    TypeInvalid,
}

impl FieldErrorKind {
    /// The `reason` of a cause in a `Status`, such as `FieldValueInvalid`.
    #[must_use]
    pub fn reason(self) -> &'static str {
        self.reason_and_phrase().0
    }

    fn reason_and_phrase(self) -> (&'static str, &'static str) {
        match self {
            Self::Invalid => ("FieldValueInvalid", "Invalid value"),
            Self::Required => ("FieldValueRequired", "Required value"),
            Self::Forbidden => ("FieldValueForbidden", "Forbidden"),
            Self::Duplicate => ("FieldValueDuplicate", "Duplicate value"),
            Self::NotSupported => ("FieldValueNotSupported", "Unsupported value"),
            Self::NotFound => ("FieldValueNotFound", "Not found"),
            Self::TooLong => ("FieldValueTooLong", "Too long"),
            Self::TooMany => ("FieldValueTooMany", "Too many"),
            Self::TypeInvalid => ("FieldValueTypeInvalid", "Invalid value"),
        }
    }
}

/// What is wrong with one field. It displays as Kubernetes words it.
///
/// ```
/// use strategy_core::FieldError;
///
/// let error = FieldError::invalid("spec.replicas", -1, "must not be negative");
/// assert_eq!(error.to_string(), "spec.replicas: Invalid value: -1: must not be negative");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FieldError {
    /// The class of the error.
    pub kind: FieldErrorKind,
    /// The field.
    pub path: FieldPath,
    /// The offending value, if the message shows it.
    pub value: Option<Value>,
    /// The rule that was broken. May be empty.
    pub detail: String,
}

impl FieldError {
    /// An error of any class, which shows no value.
    pub fn new(kind: FieldErrorKind, path: impl Into<FieldPath>, detail: impl Into<String>) -> Self {
        Self { kind, path: path.into(), value: None, detail: detail.into() }
    }

    /// Shows the offending value in the message.
    #[must_use]
    pub fn with_value(mut self, value: impl Serialize) -> Self {
        self.value = serde_json::to_value(value).ok();
        self
    }

    /// The value breaks a rule.
    pub fn invalid(path: impl Into<FieldPath>, value: impl Serialize, detail: impl Into<String>) -> Self {
        Self::new(FieldErrorKind::Invalid, path, detail).with_value(value)
    }

    /// The field is missing.
    pub fn required(path: impl Into<FieldPath>, detail: impl Into<String>) -> Self {
        Self::new(FieldErrorKind::Required, path, detail)
    }

    /// The value is not allowed here or now.
    pub fn forbidden(path: impl Into<FieldPath>, detail: impl Into<String>) -> Self {
        Self::new(FieldErrorKind::Forbidden, path, detail)
    }

    /// The value stands twice where it must be unique.
    pub fn duplicate(path: impl Into<FieldPath>, value: impl Serialize) -> Self {
        Self::new(FieldErrorKind::Duplicate, path, "").with_value(value)
    }

    /// The value is not among `supported`.
    pub fn not_supported(path: impl Into<FieldPath>, value: impl Serialize, supported: &[impl AsRef<str>]) -> Self {
        let supported: Vec<_> = supported.iter().map(|choice| format!("{:?}", choice.as_ref())).collect();
        let detail = format!("supported values: {}", supported.join(", "));
        Self::new(FieldErrorKind::NotSupported, path, detail).with_value(value)
    }

    /// An update tried to change the field to `value`.
    pub fn immutable(path: impl Into<FieldPath>, value: impl Serialize) -> Self {
        Self::invalid(path, value, "field is immutable")
    }

    fn message(&self) -> String {
        let phrase = Some(self.kind.reason_and_phrase().1.to_owned());
        let detail = Some(self.detail.clone()).filter(|detail| !detail.is_empty());
        [phrase, self.value.as_ref().map(Value::to_string), detail].into_iter().flatten().collect::<Vec<_>>().join(": ")
    }
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.as_str().is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message())
    }
}

impl std::error::Error for FieldError {}

impl From<&FieldError> for StatusCause {
    fn from(error: &FieldError) -> Self {
        Self {
            field: Some(error.path.to_string()).filter(|path| !path.is_empty()),
            message: Some(error.message()),
            reason: Some(error.kind.reason().to_owned()),
        }
    }
}
