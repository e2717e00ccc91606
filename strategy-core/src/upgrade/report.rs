//! What the check found.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde_json::Value;

use crate::FieldPath;

/// One way in which an upgrade breaks stored objects or their users.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What [`accept`](super::UpgradeCheck::accept) takes: the check, the kind, the version and the field, as in
    /// `required:Database:v1:spec.zone`.
    pub name: String,
    /// The field, with `[..]` for any item or entry. It is empty for a whole object, version or kind.
    pub field: FieldPath,
    /// What breaks.
    pub reason: String,
    /// What to do about it.
    pub remedy: String,
    /// An object that shows it, if one was found.
    pub object: Option<Value>,
    /// The stored object, if it takes an update from this one to `object` to show it.
    pub stored: Option<Value>,
}

impl Finding {
    /// `subject` is the kind, followed by the version if there is one.
    pub(super) fn new(check: &str, subject: &str, field: FieldPath, reason: String, remedy: &str) -> Self {
        let name = if field == "" { format!("{check}:{subject}") } else { format!("{check}:{subject}:{field}") };
        Self { name, field, reason, remedy: remedy.to_owned(), object: None, stored: None }
    }

    pub(super) fn shown_by(self, object: Value) -> Self {
        Self { object: Some(object), ..self }
    }

    fn is_named(&self, name: &str) -> bool {
        name.strip_suffix('*').map_or(self.name == name, |start| self.name.starts_with(start))
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  reason: {}\n  remedy: {}", OneLine(&self.name), OneLine(&self.reason), self.remedy)?;
        for (label, object) in [("stored", &self.stored), ("object", &self.object)] {
            object.iter().try_for_each(|object| write!(f, "\n  {label}: {object}"))?;
        }
        Ok(())
    }
}

/// Text from a CRD, which must not pass for another line of the report.
struct OneLine<'a>(&'a str);

impl Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| if c.is_control() { c.escape_debug().fmt(f) } else { c.fmt(f) })
    }
}

/// The findings of an [`UpgradeCheck`](super::UpgradeCheck). It displays them all, for the message of an assertion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    findings: Vec<Finding>,
    accepted: Vec<Finding>,
}

impl Report {
    pub(super) fn new(all: Vec<Finding>, accepted_names: &BTreeSet<String>) -> Self {
        let is_accepted = |finding: &Finding| accepted_names.iter().any(|name| finding.is_named(name));
        let (accepted, mut findings): (Vec<_>, Vec<_>) = all.into_iter().partition(is_accepted);
        let unused = accepted_names.iter().filter(|name| !accepted.iter().any(|finding| finding.is_named(name)));
        findings.extend(unused.map(|name| {
            let reason = "it is accepted, but nothing of that name was found".to_owned();
            let remedy = "correct the name, or take it out so that it hides no later change";
            Finding::new("unused-accept", name, FieldPath::default(), reason, remedy)
        }));
        Self { findings, accepted }
    }

    /// What breaks, and was not accepted.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// What breaks, and was accepted.
    #[must_use]
    pub fn accepted(&self) -> &[Finding] {
        &self.accepted
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| write!(f, "{finding}\n\n"))?;
        match self.findings.len() {
            0 => f.write_str("no findings")?,
            1 => f.write_str("1 finding")?,
            count => write!(f, "{count} findings")?,
        }
        if self.accepted.is_empty() { Ok(()) } else { write!(f, ", and {} accepted", self.accepted.len()) }
    }
}
