//! One entry of the log.

use std::fmt;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use serde_json::Value;

use super::diff::{self, Difference};
use crate::fake::Verb;
use crate::registry::{self, ApiError, RequestTarget, Resource};
use crate::{Change, Context, FieldPath};

/// Changed fields that are tried for one explanation, since each costs as much as a write.
const PROBES: usize = 256;

pub(in crate::fake) const HIDDEN: &str = "(hidden)";

/// How a write ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// The object was stored or removed, and watchers hear of it.
    Written,
    /// It succeeded and changed nothing, so no event was sent.
    NoOp,
    /// The cluster or a fault refused it.
    Refused,
    /// It would have succeeded.
    DryRun,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Written => "written",
            Self::NoOp => "no-op",
            Self::Refused => "refused",
            Self::DryRun => "dry run",
        })
    }
}

/// One request to change one object.
#[derive(Clone)]
pub struct Write {
    pub(super) record: Arc<Record>,
    pub(super) number: u64,
    /// Whether `settle` and `assert_idempotent` take notice of it.
    pub(super) counts: bool,
}

pub(super) struct Record {
    pub verb: Verb,
    pub target: RequestTarget,
    pub manager: String,
    pub outcome: registry::WriteOutcome,
    pub old: Option<Bytes>,
    pub new: Option<Bytes>,
    pub context: Context,
}

impl Record {
    pub fn outcome(&self) -> Outcome {
        match self.outcome {
            registry::WriteOutcome::Written | registry::WriteOutcome::Removed => Outcome::Written,
            registry::WriteOutcome::NoOp => Outcome::NoOp,
            registry::WriteOutcome::DryRun => Outcome::DryRun,
            registry::WriteOutcome::Refused(_) => Outcome::Refused,
        }
    }

    /// Of the parts that a client can make long.
    pub fn bytes(&self) -> usize {
        let refusal = match &self.outcome {
            // The causes repeat the message.
            registry::WriteOutcome::Refused(error) => 2 * error.status.message.len(),
            _ => 0,
        };
        let objects: usize = self.old.iter().chain(&self.new).map(Bytes::len).sum();
        objects + refusal + self.manager.len() + self.target.name.len()
    }
}

impl Write {
    /// What was asked. Deleting a collection is one delete for each object.
    #[must_use]
    pub fn verb(&self) -> Verb {
        self.record.verb
    }

    /// The object's API group, which is empty for the core group.
    #[must_use]
    pub fn group(&self) -> &str {
        &self.target().resource.group
    }

    /// The object's kind.
    #[must_use]
    pub fn kind(&self) -> &str {
        &self.target().resource.kind
    }

    /// The object's namespace, if its kind has one.
    #[must_use]
    pub fn namespace(&self) -> Option<&str> {
        Some(&*self.target().namespace).filter(|namespace| !namespace.is_empty())
    }

    /// The object's name. It is empty if a create was refused before it had one.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.target().name
    }

    /// The subresource that was written to, such as `status`.
    #[must_use]
    pub fn subresource(&self) -> Option<&str> {
        self.target().subresource.map(|subresource| subresource.name())
    }

    /// The field manager: the one that the request named, else its client's name, else `unknown`.
    #[must_use]
    pub fn manager(&self) -> &str {
        &self.record.manager
    }

    /// How it ended.
    #[must_use]
    pub fn outcome(&self) -> Outcome {
        self.record.outcome()
    }

    /// Whether it made the object, by whichever verb.
    #[must_use]
    pub fn created(&self) -> bool {
        self.outcome() == Outcome::Written && self.record.old.is_none()
    }

    /// Whether the object is gone by it: a delete that nothing held, or the removal of the last finalizer.
    #[must_use]
    pub fn removed(&self) -> bool {
        matches!(self.record.outcome, registry::WriteOutcome::Removed)
    }

    /// Why it was refused, as `409 Conflict: message`. For a Secret the message, which may quote a value, gives way to
    /// the names of the fields.
    #[must_use]
    pub fn refusal(&self) -> Option<String> {
        let registry::WriteOutcome::Refused(error) = &self.record.outcome else { return None };
        Some(explain(error, self.is_secret()))
    }

    /// The generation that the write found, if the object was there and has one.
    #[must_use]
    pub fn generation_before(&self) -> Option<i64> {
        parse(self.record.old.as_ref())?["metadata"]["generation"].as_i64()
    }

    /// The generation that the write left, if the object is there and has one.
    #[must_use]
    pub fn generation_after(&self) -> Option<i64> {
        let left = self.record.new.as_ref().or(self.record.old.as_ref()).filter(|_| !self.removed());
        parse(left)?["metadata"]["generation"].as_i64()
    }

    /// The fields that it changed in an object that was there. `metadata.managedFields` is among them only if nothing
    /// else changed. Each value of a Secret reads `(hidden)`.
    #[must_use]
    pub fn changes(&self) -> Vec<Change> {
        let Some((old, new)) = self.objects() else { return Vec::new() };
        let show = |value: Option<&Value>| value.map(|it| if self.is_secret() { HIDDEN.into() } else { it.clone() });
        let change = |found: &Difference<'_>| Change { path: found.path(), old: show(found.old), new: show(found.new) };
        let changes: Vec<_> = diff::differences(&old, &new).iter().map(change).collect();
        if changes.is_empty() { Vec::from_iter(diff::of_ownership(&old, &new)) } else { changes }
    }

    /// Those of the [`changes`](Self::changes) that raised the generation.
    #[must_use]
    pub fn generation_causes(&self) -> Vec<FieldPath> {
        let Some((mut old, new)) = self.objects() else { return Vec::new() };
        if old["metadata"]["generation"] == new["metadata"]["generation"] {
            return Vec::new();
        }
        old["metadata"].as_object_mut().and_then(|metadata| metadata.remove("managedFields"));
        // Each is tried alone, which explains any strategy.
        let raises = |found: &&Difference<'_>| {
            found.path() == "metadata.deletionTimestamp"
                || self.target().resource.rules.raises_generation(found.applied_to(&old), &old, &self.record.context)
        };
        diff::differences(&old, &new).iter().take(PROBES).filter(raises).map(Difference::path).collect()
    }

    pub(in crate::fake) fn target(&self) -> &RequestTarget {
        &self.record.target
    }

    pub(in crate::fake) fn counts(&self) -> bool {
        self.counts
    }

    pub(in crate::fake) fn only_reorders(&self) -> bool {
        let Some((mut old, mut new)) = self.objects() else { return false };
        if self.is_secret() {
            [&mut old, &mut new].into_iter().for_each(decode_secret);
        }
        let differences = diff::differences(&old, &new);
        !differences.is_empty() && differences.iter().all(Difference::is_reordering)
    }

    fn objects(&self) -> Option<(Value, Value)> {
        parse(self.record.old.as_ref()).zip(parse(self.record.new.as_ref()))
    }

    fn is_secret(&self) -> bool {
        is_secret(self.target())
    }
}

/// Leases and Events, which a controller at rest goes on writing.
pub(in crate::fake) fn is_background(resource: &Resource) -> bool {
    matches!((&*resource.group, &*resource.kind), ("coordination.k8s.io", "Lease") | ("" | "events.k8s.io", "Event"))
}

/// Leaves a value that is no text as it is.
pub(in crate::fake) fn decode_secret(secret: &mut Value) {
    for value in secret.get_mut("data").and_then(Value::as_object_mut).into_iter().flat_map(|data| data.values_mut()) {
        let bytes = value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        if let Some(text) = bytes.and_then(|bytes| String::from_utf8(bytes).ok()) {
            *value = text.into();
        }
    }
}

pub(in crate::fake) fn is_secret(target: &RequestTarget) -> bool {
    target.resource.group.is_empty() && target.resource.kind == "Secret"
}

/// `409 Conflict: message`. A message that must stay `hidden` gives way to the names of the fields.
pub(super) fn explain(ApiError { status, .. }: &ApiError, hidden: bool) -> String {
    let mut detail = status.message.clone();
    if hidden {
        let causes = status.details.iter().flat_map(|details| &details.causes);
        let fields = causes.map(|cause| &*cause.field).filter(|field| !field.is_empty());
        detail = fields.chain([HIDDEN]).collect::<Vec<_>>().join(" ");
    }
    format!("{}: {detail}", format!("{} {}", status.code, status.reason).trim_end())
}

fn parse(json: Option<&Bytes>) -> Option<Value> {
    serde_json::from_slice(json?).ok()
}
