//! Questions about one part of a schema, with no object around the value.

use serde_json::Value;

pub(crate) use super::cel::presence::holds_without;
use super::format::StringFormat;
use super::pattern::Pattern;
use super::{CustomVersion, cel, invariants, shape, values};
use crate::equality::WireStep;
use crate::limits::DEFAULTED_BYTES;
use crate::place::Place;
use crate::{FieldError, FieldPath};

impl CustomVersion {
    /// What the schema at `path` finds wrong with a value there, once it has its defaults.
    pub(crate) fn errors_at(&self, path: &[WireStep], value: &Value) -> Vec<FieldError> {
        let node = path.iter().try_fold(&self.root, |node, step| match step {
            WireStep::Field(name) | WireStep::Key(name) => node.child(name),
            WireStep::Each => node.items.as_deref().or(node.entries()),
        });
        let Some(node) = node else { return Vec::new() };
        let mut value = value.clone();
        shape::fill_defaults(node, &mut value, &mut { DEFAULTED_BYTES });
        let mut errors = values::validate(node, &value, None, &FieldPath::default());
        errors.extend(invariants::duplicates(node, &value));
        errors.extend(invariants::embedded_resources(node, &value, Place::Root));
        if errors.is_empty() { cel::validate(node, &value, None, Place::Root).errors } else { errors }
    }
}

/// Whether Kubernetes refuses any string for this format.
pub(crate) fn is_enforced_format(name: &str) -> bool {
    name != "password" && StringFormat::named(name).is_some()
}

/// A pattern of Go in the syntax of the `regex` crate, if it is well formed and within the limits.
pub(crate) fn translated_pattern(source: &str) -> Option<String> {
    Pattern::new(source).regex().ok().map(|regex| regex.as_str().to_owned())
}
