//! Keeps a refusal small, however much is wrong with the object.

use std::fmt::{self, Display, Write};

use crate::FieldError;
use crate::limits::{FIELD_ERROR_BYTES, FIELD_ERRORS, REFUSAL_BYTES};

/// One more than is named, which shows that there are more.
pub(super) const KEPT: usize = FIELD_ERRORS + 1;

/// Counts every error, and keeps the first few.
#[derive(Default)]
#[cfg(any(feature = "builtin", feature = "server"))]
pub(crate) struct FieldErrors {
    kept: Vec<FieldError>,
    count: usize,
}

#[cfg(any(feature = "builtin", feature = "server"))]
impl FieldErrors {
    pub fn push_with(&mut self, error: impl FnOnce() -> FieldError) {
        self.count += 1;
        self.kept.extend((self.kept.len() < KEPT).then(error));
    }

    pub fn push(&mut self, error: FieldError) {
        self.push_with(|| error);
    }

    pub fn extend(&mut self, errors: Vec<FieldError>) {
        errors.into_iter().for_each(|error| self.push(error));
    }

    pub fn count(&self) -> usize {
        self.count
    }
}

#[cfg(any(feature = "builtin", feature = "server"))]
impl From<FieldErrors> for Vec<FieldError> {
    fn from(errors: FieldErrors) -> Self {
        errors.kept
    }
}

/// The errors that a refusal names, with their long texts cut.
pub(super) fn named(errors: &[FieldError]) -> Vec<FieldError> {
    let (mut named, mut bytes) = (Vec::new(), 0);
    for error in errors.iter().take(FIELD_ERRORS) {
        let (path, detail) = (shorten(&error.path, FIELD_ERROR_BYTES), shorten(&error.detail, FIELD_ERROR_BYTES));
        let value = error.value.as_ref().map(|value| match shorten(value, FIELD_ERROR_BYTES) {
            text if text.len() > FIELD_ERROR_BYTES => {
                value.as_str().map_or(text, |it| shorten(it, FIELD_ERROR_BYTES)).into()
            }
            _ => value.clone(),
        });
        let error = FieldError { value, ..FieldError::new(error.kind, path, detail) };
        bytes += error.to_string().len();
        if bytes > REFUSAL_BYTES && !named.is_empty() {
            break;
        }
        named.push(error);
    }
    named
}

/// The first `bytes` of a text, and an ellipsis if there is more. The rest is never written.
pub(crate) fn shorten(text: impl Display, bytes: usize) -> String {
    struct Bounded(String, usize);

    impl Write for Bounded {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fits = text.floor_char_boundary(self.1 - self.0.len());
            self.0.push_str(&text[..fits]);
            if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut bounded = Bounded(String::new(), bytes);
    if write!(bounded, "{text}").is_err() {
        bounded.0.push_str(" ...");
    }
    bounded.0
}
