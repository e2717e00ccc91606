//! Where the write path treats kinds differently, as Kubernetes does: by who made them, and for a few by themselves.

use jiff::Timestamp;
use serde_json::Value;

use super::allocation::Allocator;

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "fake"), allow(dead_code))]
pub(crate) struct Quirks {
    /// An object must state its `apiVersion` and `kind`, and a wrong `kind` is left for its validation.
    pub states_type: bool,
    /// `managedFields: []` clears the entries, as `[{}]` always does.
    pub empty_entries_clear: bool,
    /// An apply can create an object that is being deleted.
    pub creates_deleted: bool,
    /// `/status` inherits the right to create on update, and a subresource checks the `uid` that is sent.
    pub subresources_inherit: bool,
    /// A missing replica count is an error of `/scale`, and not zero.
    pub scale_needs_count: bool,
    /// A defect of Kubernetes, matched because code that passed here would fail on a real cluster.
    pub scale_refuses_apply: bool,
    /// An object that was saved from a cluster has what a create gives, such as an address in that cluster's range.
    pub saved_as_created: bool,
    /// The status may have any name.
    pub status_anywhere: bool,
    /// What answers and events show of an object, if not all of it. Writes and subresources see the whole.
    pub shown: Option<fn(&Value) -> Option<Value>>,
    pub allocator: Option<Allocator>,
    /// The kind holds other objects, so the first request only starts a deletion. This marks the object, given the
    /// finalizers that the deletion's policy asks for.
    pub start_deletion: Option<StartDeletion>,
    /// Whether something besides `metadata.finalizers` holds a deleted object.
    pub is_held: fn(&Value) -> bool,
}

type StartDeletion = fn(&mut Value, Option<Vec<String>>, Timestamp);

impl Quirks {
    pub const BUILTIN: Self = Self {
        states_type: false,
        empty_entries_clear: true,
        creates_deleted: true,
        subresources_inherit: true,
        scale_needs_count: false,
        scale_refuses_apply: false,
        saved_as_created: true,
        status_anywhere: false,
        shown: None,
        allocator: None,
        start_deletion: None,
        is_held: |_| false,
    };

    pub const CUSTOM: Self = Self {
        states_type: true,
        empty_entries_clear: false,
        subresources_inherit: false,
        scale_needs_count: true,
        scale_refuses_apply: true,
        saved_as_created: false,
        ..Self::BUILTIN
    };

    pub const STRATEGY: Self = Self {
        states_type: false,
        creates_deleted: false,
        scale_refuses_apply: false,
        status_anywhere: true,
        ..Self::CUSTOM
    };
}
