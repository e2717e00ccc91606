//! What the write path asks of a kind.

use serde_json::Value;

use super::{ApiError, Subresource};
use crate::apply::FieldSet;
use crate::schema::Schema;
use crate::{Context, Error};

/// How an object that a client sends is read and merged: one of a kind, or its `Scale`.
pub(crate) trait Format: Send + Sync {
    /// Reads a request's object as Kubernetes' decoder does: drops unknown fields, makes spellings canonical and
    /// fills in defaults, in `metadata` too. Returns the paths of what it dropped, or why a value has the wrong type.
    fn decode(&self, object: &mut Value) -> Result<Vec<String>, String>;

    /// Finishes the result of an apply.
    fn decode_merged(&self, object: &mut Value) -> Result<(), String> {
        self.decode(object).map(drop)
    }

    /// What ownership of an update is recorded from, where that is not the decoded object itself.
    fn for_ownership(&self, _object: &Value) -> Option<Value> {
        None
    }

    /// How the kind's fields merge.
    fn schema(&self) -> &Schema;

    /// Whether each object that was decoded or stored fits the schema. That of a CRD may change under its objects.
    fn decodes_to_schema(&self) -> bool {
        false
    }

    /// The fields that a write through `subresource` cannot change, and so never owns.
    fn reset_fields(&self, subresource: Option<Subresource>) -> Option<&FieldSet>;

    /// The object that a create starts from when ownership is recorded. `None` is one with no fields.
    fn empty(&self) -> Option<&Value> {
        None
    }

    /// Applies a strategic merge patch. Needs `Resource::strategic_merge`.
    fn strategic_merge(&self, _object: &mut Value, _patch: Value) -> Result<(), ApiError> {
        Err(ApiError::new(415, "UnsupportedMediaType", "this kind takes no strategic merge patch"))
    }
}

/// The rules of one served version of a kind. Objects are in that version.
///
/// Making one must cost next to nothing: the first cluster makes all of them when it starts.
pub(crate) trait KindRules: Format {
    /// The whole step before a create. Returns warnings. Each object here and below is decoded, and has no
    /// `metadata.managedFields`.
    fn before_create(&self, object: &mut Value, cx: &Context) -> Result<Vec<String>, Error>;

    /// The whole step before an update, as `before_create`. A write to `/scale` comes with no subresource.
    ///
    /// If `new` means the same as `old` it must come out equal to it.
    fn before_update(
        &self,
        new: &mut Value,
        old: &Value,
        subresource: Option<Subresource>,
        cx: &Context,
    ) -> Result<Vec<String>, Error>;

    /// The value of a field selector's label other than `metadata.name` and `metadata.namespace`, empty if the object
    /// has none. `None` if the kind cannot be selected by that label, whatever the object.
    fn field(&self, _object: &Value, _label: &str) -> Option<String> {
        None
    }

    /// Seconds that a deletion waits, for a kind that is deleted gracefully.
    fn grace_period(&self, _object: &Value, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// Whether preparing an update from `old` to `new`, valid or not, raises the generation. Asked only to explain one.
    #[cfg_attr(not(feature = "fake"), allow(dead_code))]
    fn raises_generation(&self, new: Value, old: &Value, cx: &Context) -> bool;
}
