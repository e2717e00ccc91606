//! What is wrong with a definition.

use serde_json::Value;

use crate::json::text;
use crate::lifecycle::FieldErrors;
use crate::{FieldError, FieldPath};

#[derive(Default)]
pub(super) struct Errors(pub(super) FieldErrors);

impl Errors {
    pub(super) fn required(&mut self, path: impl Into<FieldPath>, detail: &str) {
        self.0.push(FieldError::required(path, detail));
    }

    pub(super) fn forbidden(&mut self, path: impl Into<FieldPath>, detail: &str) {
        self.0.push(FieldError::forbidden(path, detail));
    }

    pub(super) fn invalid(&mut self, path: impl Into<FieldPath>, value: &Value, detail: &str) {
        self.0.push(FieldError::invalid(path, value, detail));
    }

    /// Reports a value as missing or as wrong, whichever it is.
    pub(super) fn expected(&mut self, path: impl Into<FieldPath>, value: &Value, detail: &str) {
        if text(value).is_empty() { self.required(path, detail) } else { self.invalid(path, value, detail) }
    }

    pub(super) fn unless_well_formed(
        &mut self,
        path: impl Into<FieldPath>,
        value: &Value,
        check: fn(&str) -> Result<(), String>,
    ) {
        if let Err(why) = check(text(value)) {
            self.invalid(path, value, &why);
        }
    }

    /// An absent value passes.
    pub(super) fn unless_one_of(&mut self, path: impl Into<FieldPath>, value: &Value, choices: &[&str]) {
        if value.as_str().is_some_and(|value| !choices.contains(&value)) {
            self.0.push(FieldError::not_supported(path, value, choices));
        }
    }
}
