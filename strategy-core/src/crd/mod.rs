//! Custom resources: what a definition's schema does to its objects, and the rules for the definition itself.

mod cel;
mod correlate;
// Without the built-in kinds no definition is written, and only its schema is checked.
#[cfg_attr(not(feature = "builtin"), allow(dead_code))]
pub(crate) mod definition;
mod format;
mod invariants;
mod node;
mod pattern;
mod rule;
mod shape;
#[cfg(feature = "kube")]
pub(crate) mod subschema;
mod url;
mod values;
mod verdict;

use serde_json::Value;

#[cfg(feature = "fake")]
pub(crate) use self::cel::condition::Condition;
use self::node::Node;
pub(crate) use self::verdict::Validation;
use self::verdict::or_nil;
pub(crate) use crate::go_types::drop_fractions;
use crate::limits::DEFAULTED_BYTES;
use crate::place::Place;
use crate::{FieldError, FieldErrorKind, FieldPath};

/// One version of a custom resource definition, ready to apply to objects.
///
/// Making one is cheap: patterns and CEL rules are compiled when they are first needed.
#[derive(Debug)]
pub(crate) struct CustomVersion {
    root: Node,
    scale: Value,
}

impl CustomVersion {
    /// Reads an item of a definition's `spec.versions`.
    pub(crate) fn new(version: &Value) -> Self {
        Self {
            root: Node::root(&version["schema"]["openAPIV3Schema"]),
            scale: version["subresources"]["scale"].clone(),
        }
    }

    /// Removes unknown fields, whose paths it returns, and the nulls that are neither allowed nor defaulted.
    ///
    /// The object's own `apiVersion`, `kind` and `metadata` are left alone.
    pub(crate) fn prune(&self, object: &mut Value) -> Result<Vec<String>, FieldError> {
        shape::prune(&self.root, object)
    }

    pub(crate) fn default(&self, object: &mut Value) -> Result<(), String> {
        let filled = shape::fill_defaults(&self.root, object, &mut { DEFAULTED_BYTES });
        filled.ok_or_else(|| format!("the defaults of its schema would add more than {DEFAULTED_BYTES} bytes"))
    }

    /// Whether pruning may still change what [`Self::default`] leaves, as it does an embedded resource's metadata.
    pub(crate) fn has_unpruned_defaults(&self) -> bool {
        self.root.has_embedded && self.root.has_defaults
    }

    /// Whether [`Self::default`] would change the object.
    pub(crate) fn lacks_defaults(&self, object: &Value) -> bool {
        shape::lacks_defaults(&self.root, object)
    }

    /// Checks a create, or an update of `old`. An update is not blamed for values that it leaves as they were.
    pub(crate) fn validate(&self, new: &Value, old: Option<&Value>) -> Validation {
        let mut errors = values::validate(&self.root, new, old, &FieldPath::default());
        errors.extend(self.scale_errors(new, &["specReplicasPath", "statusReplicasPath", "labelSelectorPath"]));
        errors.extend(invariants::embedded_resources(&self.root, new, Place::Root));
        self.finish(errors, new, old)
    }

    /// Checks a write to the status subresource.
    pub(crate) fn validate_status(&self, new: &Value, old: &Value) -> Validation {
        let mut errors = match (self.root.properties.get("status"), new.get("status")) {
            // To Kubernetes an absent status is an old null, so a new null is excused as unchanged.
            (Some(node), Some(status)) => values::validate(node, status, Some(&old["status"]), &"status".into()),
            _ => Vec::new(),
        };
        errors.extend(self.scale_errors(new, &["statusReplicasPath", "labelSelectorPath"]));
        self.finish(errors, new, Some(old))
    }

    fn finish(&self, mut errors: Vec<FieldError>, new: &Value, old: Option<&Value>) -> Validation {
        let duplicates = invariants::duplicates(&self.root, new);
        if !duplicates.is_empty() && old.is_none_or(|old| invariants::duplicates(&self.root, old).is_empty()) {
            errors.extend(duplicates);
        }
        if !self.root.has_rules {
            return Validation { errors, warnings: Vec::new() };
        }
        if errors.iter().any(undermines_rules) {
            let detail = "some validation rules were not checked because the object was invalid; \
                          correct the existing errors to complete validation";
            errors.push(FieldError::invalid(or_nil(FieldPath::default()), (), detail));
            return Validation { errors, warnings: Vec::new() };
        }
        let mut verdict = cel::validate(&self.root, new, old, Place::Root);
        verdict.errors.splice(..0, errors);
        verdict
    }

    /// Checks the fields that the scale subresource reads, given the keys that name them.
    fn scale_errors(&self, object: &Value, keys: &[&str]) -> Vec<FieldError> {
        let check = |key: &&str| {
            let path = self.scale[key].as_str().filter(|path| !path.is_empty())?;
            let mut value = object;
            for name in path.split('.').skip(1) {
                value = match value {
                    Value::Object(entries) => entries.get(name)?,
                    Value::Null => return None,
                    _ => return Some(FieldError::invalid(path, value, "lies below a value that is not an object")),
                };
            }
            let detail = match (*key, value.as_i64()) {
                ("labelSelectorPath", _) if value.is_string() => return None,
                ("labelSelectorPath", _) => "should be a string".to_owned(),
                (_, None | Some(..0)) => "should be a non-negative integer".to_owned(),
                (_, Some(count)) if count > i32::MAX.into() => format!("should be less than or equal to {}", i32::MAX),
                _ => return None,
            };
            Some(FieldError::invalid(path, value, detail))
        };
        keys.iter().filter_map(check).collect()
    }
}

/// Whether an error breaks what CEL rules take for granted: types, presence and sizes.
fn undermines_rules(error: &FieldError) -> bool {
    use FieldErrorKind::{NotSupported, Required, TooLong, TooMany, TypeInvalid};
    matches!(error.kind, NotSupported | Required | TooLong | TooMany | TypeInvalid)
}
