//! What a request does.

use std::fmt;

use crate::registry;

/// What a request does, for choosing [faults](super::Fault::verb) and [writes](super::WriteLog::verb).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verb {
    /// Reads one object, or discovery.
    Get,
    /// Reads one page of a list.
    List,
    /// Follows changes.
    Watch,
    /// Creates an object.
    Create,
    /// Replaces an object, as kube's `Api::replace` does.
    Update,
    /// Patches an object. As a choice it takes in [`Apply`](Self::Apply), which kube also sends with `Api::patch`.
    Patch,
    /// Server-side apply.
    Apply,
    /// Deletes an object or a collection.
    Delete,
}

impl Verb {
    pub(super) fn covers(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Patch, Self::Apply)
    }

    pub(super) fn is_write(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Watch)
    }

    pub(super) fn of_write(verb: registry::WriteVerb) -> Self {
        match verb {
            registry::WriteVerb::Create => Self::Create,
            registry::WriteVerb::Update => Self::Update,
            registry::WriteVerb::Patch => Self::Patch,
            registry::WriteVerb::Apply => Self::Apply,
            registry::WriteVerb::Delete => Self::Delete,
        }
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
