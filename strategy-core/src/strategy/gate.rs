//! Feature gates.

use std::fmt::{self, Display};

use crate::FieldPath;
use crate::order::Order;

/// A named switch for fields that are not yet open to everyone. Gates of one name are switched together.
///
/// ```
/// use strategy_core::{Context, Gate};
///
/// const BACKUPS: Gate = Gate::off("Backups");
///
/// assert!(!Context::default().is_enabled(BACKUPS));
/// assert!(Context::default().with_gate(BACKUPS, true).is_enabled(BACKUPS));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Gate {
    name: &'static str,
    on_by_default: bool,
}

impl Gate {
    /// A gate that is enabled unless it is switched off.
    #[must_use]
    pub const fn on(name: &'static str) -> Self {
        Self { name, on_by_default: true }
    }

    /// A gate that is disabled unless it is switched on.
    #[must_use]
    pub const fn off(name: &'static str) -> Self {
        Self { name, on_by_default: false }
    }

    /// The name that settings and warnings use.
    #[must_use]
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// Whether the gate is enabled where nothing sets it.
    #[must_use]
    pub const fn is_on_by_default(self) -> bool {
        self.on_by_default
    }

    /// `==`, for constants.
    pub(crate) const fn is(self, other: Self) -> bool {
        let (mut a, mut b) = (self.name.as_bytes(), other.name.as_bytes());
        while let ([x, rest_a @ ..], [y, rest_b @ ..]) = (a, b)
            && *x == *y
        {
            (a, b) = (rest_a, rest_b);
        }
        a.is_empty() && b.is_empty() && self.on_by_default == other.on_by_default
    }

    /// Reads one `Name=true`.
    pub(super) fn parse_setting(setting: &str, known: &[Self]) -> Result<(Self, bool), GateError> {
        let malformed = || GateError::Malformed { setting: setting.to_owned() };
        let (name, value) = setting.split_once('=').ok_or_else(malformed)?;
        let name = name.trim();
        let Some(gate) = known.iter().find(|gate| gate.name == name) else {
            let mut known: Vec<_> = known.iter().map(|gate| gate.name).collect();
            known.order();
            known.dedup();
            return Err(GateError::Unknown { name: name.to_owned(), known });
        };
        Ok((*gate, value.trim().to_ascii_lowercase().parse().map_err(|_| malformed())?))
    }
}

/// Why [`Context::with_gates`](crate::Context::with_gates) refused its text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    /// No gate has this name.
    #[error("unknown feature gate {name:?}; known gates: {}", if known.is_empty() { "none".into() } else { known.join(", ") })]
    #[non_exhaustive]
    Unknown {
        /// The name as it was written.
        name: String,
        /// The names that would be accepted.
        known: Vec<&'static str>,
    },
    /// The text between two commas is not a name and a boolean.
    #[error("feature gate setting {setting:?} must read `Name=true` or `Name=false`")]
    #[non_exhaustive]
    Malformed {
        /// The setting as it was written.
        setting: String,
    },
}

/// A field that was removed from a write because its gate is off. It displays as the warning that the writer gets.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// Where the field was.
    pub path: FieldPath,
    /// The gate that would have let it in.
    pub gate: Gate,
}

impl Dropped {
    /// For a hand-written strategy to report a field that it dropped.
    pub fn new(path: impl Into<FieldPath>, gate: Gate) -> Self {
        Self { path: path.into(), gate }
    }
}

impl Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: dropped, because the feature gate {} is off", self.path, self.gate.name)
    }
}
