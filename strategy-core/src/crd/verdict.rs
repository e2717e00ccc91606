use crate::{FieldError, FieldPath};

/// What validation found.
#[derive(Debug, Default)]
pub(crate) struct Validation {
    pub(crate) errors: Vec<FieldError>,
    /// Broken CEL rules that are excused because the value is unchanged.
    pub(crate) warnings: Vec<String>,
}

/// Kubernetes reports an error about the whole object under the field `<nil>`.
pub(super) fn or_nil(path: FieldPath) -> FieldPath {
    if path.as_str().is_empty() { "<nil>".into() } else { path }
}
