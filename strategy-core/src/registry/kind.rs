//! What the write path asks of a kind.

use serde_json::Value;

use super::{ApiError, Served, Subresource};
use crate::apply::{Converter, FieldSet};
use crate::schema::Schema;
use crate::{Context, Error};

/// The rules of one served version of a kind. Objects are in that version, unless a method says otherwise.
///
/// Making one must cost next to nothing: the first cluster makes all of them when it starts.
pub(crate) trait Kind: Send + Sync {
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

    /// The fields that a write through `subresource` cannot change, and so never owns.
    fn reset_fields(&self, subresource: Option<Subresource>) -> Option<&FieldSet>;

    /// Leads to the other versions that serve the same objects, if there are any.
    fn converter(&self) -> Option<&dyn Converter> {
        None
    }

    /// The whole object in another version of the kind, for a hook.
    fn to_version(&self, _object: &Value, api_version: &str) -> Result<Value, String> {
        Err(format!("a hook is for {api_version}, which is not served"))
    }

    /// The object that a create starts from when ownership is recorded. `None` is one with no fields.
    fn empty(&self) -> Option<&Value> {
        None
    }

    /// The whole step before a create. Returns warnings. No object here or below has `metadata.managedFields`.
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

    /// Whether the object is stored as another version.
    fn is_converted_to_store(&self, _object: &Value) -> bool {
        false
    }

    /// Turns an object into what is stored. If that is a conversion, here it has its `managedFields`.
    ///
    /// `decoded` says that all of it has been through `decode`, which the result of an apply has not.
    fn to_stored(&self, _object: &mut Value, _decoded: bool) -> Result<(), String> {
        Ok(())
    }

    /// Whether `to_served` has nothing to do. Needs `Resource::read_conversion` to be asked on reads.
    fn is_served_as_stored(&self, _stored: &Value) -> bool {
        true
    }

    /// Turns what is stored, with its `managedFields`, into this version.
    fn to_served(&self, stored: &Value) -> Result<Value, String> {
        Ok(stored.clone())
    }

    /// What answers and events show of an object, if not all of it. Writes and subresources see the whole.
    fn to_shown(&self, _object: &Served) -> Option<Value> {
        None
    }

    /// Applies a strategic merge patch. Needs `Resource::strategic_merge`.
    fn strategic_merge(&self, _object: &mut Value, _patch: Value) -> Result<(), ApiError> {
        Err(ApiError::new(415, "UnsupportedMediaType", "this kind takes no strategic merge patch"))
    }

    /// The value of a field selector's label other than `metadata.name` and `metadata.namespace`, empty if the object
    /// has none. `None` if the kind cannot be selected by that label, whatever the object.
    fn field(&self, _object: &Value, _label: &str) -> Option<String> {
        None
    }

    /// Seconds that a deletion waits, for a kind that is deleted gracefully.
    fn grace_period(&self, _object: &Value, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// Whether this write takes something that the kind's objects compete for, such as an address.
    fn needs_peers(&self, _new: &Value, _old: Option<&Value>) -> bool {
        false
    }

    /// Runs just before `before_create` or `before_update`. If `needs_peers`, `peers` holds every other object of
    /// the kind, those that are about to be stored included.
    fn allocate(&self, _new: &mut Value, _old: Option<&Value>, _peers: &[Served]) -> Result<(), Error> {
        Ok(())
    }

    /// Whether preparing an update from `old` to `new`, valid or not, raises the generation. Asked only to explain one.
    #[cfg_attr(not(feature = "fake"), allow(dead_code))]
    fn raises_generation(&self, new: Value, old: &Value, cx: &Context) -> bool;
}
