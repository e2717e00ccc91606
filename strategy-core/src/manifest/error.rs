use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

/// Why a manifest cannot be read, displayed as `file:line: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub(super) file: Option<Arc<Path>>,
    pub(super) line: Option<usize>,
    pub(super) cause: String,
}

impl Error {
    pub(super) fn at(line: Option<usize>, cause: impl Display) -> Self {
        Self { file: None, line, cause: cause.to_string() }
    }

    pub(super) fn in_file(file: &Path, line: Option<usize>, cause: impl Display) -> Self {
        Self { file: Some(file.into()), ..Self::at(line, cause) }
    }

    /// The file or folder, unless the manifest was given as text.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
