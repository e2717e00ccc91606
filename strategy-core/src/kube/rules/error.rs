//! What a CRD cannot enforce, and where it differs from the strategy.

use std::fmt::{self, Display};

use crate::FieldPath;

/// Why a CRD cannot enforce a strategy's tags.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CrdError {
    /// CEL cannot say what the strategy says about a field, or not at a cost that an API server accepts.
    #[error(
        "the CRD cannot {}: {cause}; the admission webhook (strategy_core::kube::Webhook) can do it instead, and \
         CrdBuilder::leave_to_webhook({:?}) leaves the field to it",
        if *tag == "immutable" { format!("keep {field} immutable") } else { format!("enforce `{tag}` on {field}") },
        field.as_str()
    )]
    #[non_exhaustive]
    Inexpressible {
        /// The tagged field.
        field: FieldPath,
        /// The tag, such as `immutable`.
        tag: &'static str,
        /// What stands in the way.
        cause: String,
    },
    /// The schema was not enough to make up an object, from which the wire names of its fields are learnt.
    #[error("{cause}; pass CrdBuilder::example or add_immutability_rules an object in which the tagged fields are set")]
    #[non_exhaustive]
    NeedsExample {
        /// What could not be made up.
        cause: String,
    },
    /// The definition has no schema for the version of the Rust type.
    #[error("the CRD has no schema for version {version}")]
    #[non_exhaustive]
    NoSchema {
        /// The version, such as `v1`.
        version: String,
    },
    /// A tag does nothing, in the CRD or anywhere else.
    #[error("a tag at {field} does nothing: {cause}")]
    #[non_exhaustive]
    IdleTag {
        /// The tagged field, or one that holds it.
        field: FieldPath,
        /// Why, and what to do.
        cause: String,
    },
    /// A [`CrdBuilder`](super::CrdBuilder) was given a field that it has no use for.
    #[error("{field} {cause}")]
    #[non_exhaustive]
    UnknownField {
        /// The field as it was given.
        field: String,
        /// What it would have to be.
        cause: &'static str,
    },
}

/// A place where the CRD does not give the strategy's verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caveat {
    /// How the two differ.
    pub kind: CaveatKind,
    /// The field.
    pub field: FieldPath,
    /// The cause.
    pub detail: String,
}

/// The ways in which a CRD may differ from the strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CaveatKind {
    /// The field is compared with CEL's `==`, which also refuses another spelling of the same value.
    PlainComparison,
    /// Kubernetes cannot take the list's key, so it lets duplicates in.
    UncheckedKey,
    /// The field was [left to the webhook](super::CrdBuilder::leave_to_webhook).
    LeftToWebhook,
    /// A `tracks`, `ignores` or `gate` does nothing.
    IdleTag,
}

impl Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let consequence = match self.kind {
            CaveatKind::PlainComparison => {
                "compared as it is written, so 1Gi differs from 1024Mi, 1 from \"1\", and [] from absent"
            }
            CaveatKind::UncheckedKey => "the CRD does not check that its keys are unique",
            CaveatKind::LeftToWebhook => "only the webhook guards it",
            CaveatKind::IdleTag => "a tag does nothing",
        };
        write!(f, "{}: {consequence} ({})", self.field, self.detail)
    }
}
