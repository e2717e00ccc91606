//! Why a write is refused.

use std::{error::Error as StdError, fmt};

use serde_json::Value;

use super::{Entry, Operation, Path};
use crate::limits::NESTING_DEPTH;

/// Why a write is refused. The messages follow Kubernetes'.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An apply without force would change fields that others own. Kubernetes answers 409.
    #[error(transparent)]
    Conflicts(Conflicts),
    /// The configuration is of another kind or version, or holds `managedFields`. Kubernetes answers 400.
    #[error("{0}")]
    BadConfiguration(String),
    /// An object does not fit its schema. Kubernetes answers 500.
    #[error("failed to create typed {role} object ({object}): {}", list(problems))]
    #[non_exhaustive]
    Mismatch {
        /// Which object: `patch`, `live`, `new` or `converted`.
        role: &'static str,
        /// Its namespace, name, version and kind.
        object: String,
        /// What does not fit.
        problems: Vec<Problem>,
    },
    /// `managedFields` are malformed.
    #[error("failed to decode managed fields: {0}")]
    ManagedFields(Problem),
    /// The [`Converter`](super::Converter) failed.
    #[error("failed to convert the object to {api_version}: {cause}")]
    #[non_exhaustive]
    Conversion {
        /// The version that was asked for.
        api_version: String,
        /// The converter's error.
        cause: Box<dyn StdError + Send + Sync>,
    },
}

impl Error {
    pub(super) fn mismatch(role: &'static str, object: &Value, problems: Vec<Problem>) -> Self {
        let [namespace, name] = ["namespace", "name"].map(|key| object["metadata"][key].as_str().unwrap_or_default());
        Self::Mismatch { role, object: format!("{namespace}/{name}; {}", describe_type(object)), problems }
    }
}

/// Such as `apps/v1, Kind=Deployment`.
pub(super) fn describe_type(object: &Value) -> String {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
    format!("{}{api_version}, Kind={kind}", if api_version.contains('/') { "" } else { "/" })
}

fn list(problems: &[Problem]) -> String {
    match problems {
        [only] => only.to_string(),
        _ => problems.iter().fold("errors:".to_owned(), |text, problem| format!("{text}\n  {problem}")),
    }
}

/// One fault in a document.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Where it is. Empty for the document as a whole.
    pub path: String,
    /// What is wrong.
    pub message: String,
}

impl Problem {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { path: String::new(), message: message.into() }
    }

    pub(super) fn too_deep() -> Self {
        Self::new(format!("is nested more than {NESTING_DEPTH} levels deep"))
    }

    pub(super) fn under(mut self, parent: impl fmt::Display) -> Self {
        self.path = format!("{parent}{}", self.path);
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.path, if self.path.is_empty() { "" } else { ": " }, self.message)
    }
}

/// A field that an apply would change, and a manager that owns it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conflict {
    /// The field, in the version that its owner used.
    pub path: Path,
    /// The owner's entry before the apply.
    pub owner: Entry,
}

impl Conflict {
    /// The message of this conflict's cause in a `Status`.
    pub fn cause(&self) -> String {
        format!("conflict with {}", ManagerDisplay(&self.owner))
    }
}

/// The conflicts of one apply, grouped by owner.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conflicts(pub(super) Vec<Conflict>);

impl std::ops::Deref for Conflicts {
    type Target = [Conflict];

    fn deref(&self) -> &[Conflict] {
        &self.0
    }
}

impl StdError for Conflicts {}

impl fmt::Display for Conflicts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self[..] {
            [] => return f.write_str("no conflicts"),
            [only] => return write!(f, "Apply failed with 1 conflict: {}: {}", only.cause(), only.path),
            all => write!(f, "Apply failed with {} conflicts: ", all.len())?,
        }
        for (index, group) in self.chunk_by(|a, b| a.owner.identity() == b.owner.identity()).enumerate() {
            write!(f, "{}conflicts with {}:", if index == 0 { "" } else { "\n" }, ManagerDisplay(&group[0].owner))?;
            group.iter().try_for_each(|conflict| write!(f, "\n- {}", conflict.path))?;
        }
        Ok(())
    }
}

struct ManagerDisplay<'a>(&'a Entry);

impl fmt::Display for ManagerDisplay<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0.manager())?;
        if !self.0.subresource().is_empty() {
            write!(f, " with subresource {:?}", self.0.subresource())?;
        }
        if self.0.operation() == Operation::Update {
            write!(f, " using {}", self.0.api_version())?;
        }
        Ok(())
    }
}
