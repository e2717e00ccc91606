//! Carries objects between the versions that managers used.

use std::{borrow::Cow, error::Error as StdError};

use serde_json::Value;

use super::{
    Error, FieldSet,
    check::{Duplicates, check},
    diff::Diff,
};
use crate::schema::Schema;

/// The versions of a kind, and how to move an object between them.
///
/// Ownership is recorded in the version that each manager used, so every write is also examined in those versions.
///
/// ```
/// use std::error::Error;
///
/// use serde_json::{Value, json};
/// use strategy_core::{apply::{Converter, FieldManager}, schema::Schema};
///
/// /// `spec.colour` of v1 is `spec.color` in v2.
/// struct Spelling(Schema);
///
/// impl Converter for Spelling {
///     fn schema(&self, api_version: &str) -> Option<&Schema> {
///         matches!(api_version, "example.com/v1" | "example.com/v2").then_some(&self.0)
///     }
///
///     fn convert(&self, mut object: Value, api_version: &str) -> Result<Value, Box<dyn Error + Send + Sync>> {
///         let (from, to) = if api_version == "example.com/v2" { ("colour", "color") } else { ("color", "colour") };
///         if let Some(Value::Object(spec)) = object.get_mut("spec")
///             && let Some(value) = spec.remove(from)
///         {
///             spec.insert(to.into(), value);
///         }
///         Ok(object)
///     }
/// }
///
/// let versions = Spelling(Schema::deduced());
/// let alice = FieldManager::new("alice", &versions.0, "example.com/v1").converter(&versions);
/// let bob = FieldManager::new("bob", &versions.0, "example.com/v2").converter(&versions);
/// let live = alice.apply(None, json!({"apiVersion": "example.com/v1", "spec": {"colour": "red"}}))?;
///
/// let refused = bob.apply(Some(&live), json!({"apiVersion": "example.com/v2", "spec": {"color": "blue"}}));
/// assert!(refused.unwrap_err().to_string().ends_with(r#"conflict with "alice": .spec.colour"#));
/// # Ok::<(), strategy_core::apply::Error>(())
/// ```
pub trait Converter {
    /// The schema of `api_version`, such as `example.com/v2`. `None` means that the version is gone: its entries are
    /// dropped at the next write.
    fn schema(&self, api_version: &str) -> Option<&Schema>;

    /// Moves `object`, whose `apiVersion` says what it is now, to `api_version`. The caller sets the new `apiVersion`.
    ///
    /// **Do not fill defaults.** To find what an applier gave up, an object is converted with fields taken out. A
    /// default put in their place hides the removal, and the old value stays. Defaults belong after the merge.
    ///
    /// For the same reason any field may be missing or null, required ones and `metadata` included.
    fn convert(&self, object: Value, api_version: &str) -> Result<Value, Box<dyn StdError + Send + Sync>>;

    /// What [`FieldManager::resetting`](super::FieldManager::resetting) names, as paths of another version.
    ///
    /// The default is what Kubernetes does for a CRD: a reset field still conflicts with an owner in another version.
    fn reset_fields(&self, _api_version: &str) -> Option<&FieldSet> {
        None
    }
}

/// The version of one write, and the way to the others. Without a converter they differ in name only.
#[derive(Clone, Copy)]
pub(super) struct WriteVersions<'a> {
    pub(super) api_version: &'a str,
    pub(super) schema: &'a Schema,
    pub(super) reset: Option<&'a FieldSet>,
    pub(super) converter: Option<&'a dyn Converter>,
    pub(super) trusts_objects: bool,
}

/// An object with the version that it is in.
pub(super) struct VersionedObject<'a> {
    pub(super) object: Cow<'a, Value>,
    pub(super) api_version: &'a str,
    pub(super) schema: &'a Schema,
}

impl VersionedObject<'_> {
    pub(super) fn borrowed(&self) -> VersionedObject<'_> {
        VersionedObject { object: Cow::Borrowed(&self.object), ..*self }
    }
}

impl<'a> WriteVersions<'a> {
    pub(super) fn schema_of(self, api_version: &str) -> Option<&'a Schema> {
        match self.converter {
            Some(converter) if api_version != self.api_version => converter.schema(api_version),
            _ => Some(self.schema),
        }
    }

    pub(super) fn reset_in(self, api_version: &str) -> Option<&'a FieldSet> {
        if api_version == self.api_version { self.reset } else { self.converter?.reset_fields(api_version) }
    }

    /// An object that is in the version of the write.
    pub(super) fn current(self, object: Cow<'a, Value>) -> VersionedObject<'a> {
        VersionedObject { object, api_version: self.api_version, schema: self.schema }
    }

    /// A stored object in the version of the write.
    pub(super) fn carry(self, live: &'a Value) -> Result<Cow<'a, Value>, Error> {
        match live["apiVersion"].as_str() {
            Some(stored) if stored != self.api_version => self.run(live.clone(), self.api_version).map(Cow::Owned),
            _ => Ok(Cow::Borrowed(live)),
        }
    }

    /// The same, checked against its schema.
    pub(super) fn load(self, live: &'a Value) -> Result<Cow<'a, Value>, Error> {
        let live = self.carry(live)?;
        self.check_object(&live, "live")?;
        Ok(live)
    }

    pub(super) fn check_object(self, object: &Value, role: &'static str) -> Result<(), Error> {
        if self.trusts_objects { Ok(()) } else { check(self.schema, object, Duplicates::Allowed, role) }
    }

    pub(super) fn convert(self, from: VersionedObject<'a>, api_version: &'a str) -> Result<VersionedObject<'a>, Error> {
        if from.api_version == api_version || self.converter.is_none() {
            return Ok(VersionedObject { api_version, ..from });
        }
        let gone = || Error::Conversion { api_version: api_version.to_owned(), cause: "no such version".into() };
        let schema = self.schema_of(api_version).ok_or_else(gone)?;
        let object = self.run(from.object.into_owned(), api_version)?;
        check(schema, &object, Duplicates::Refused, "converted")?;
        Ok(VersionedObject { object: Cow::Owned(object), api_version, schema })
    }

    /// How two objects in the version of the write differ in another.
    pub(super) fn diff_in(self, api_version: &'a str, old: &'a Value, new: &'a Value) -> Result<Diff, Error> {
        let convert = |object| self.convert(self.current(Cow::Borrowed(object)), api_version);
        let (old, new) = (convert(old)?, convert(new)?);
        Ok(Diff::between(old.schema, &old.object, &new.object))
    }

    fn run(self, mut object: Value, api_version: &str) -> Result<Value, Error> {
        if let Some(converter) = self.converter {
            let failed = |cause| Error::Conversion { api_version: api_version.to_owned(), cause };
            object = converter.convert(object, api_version).map_err(failed)?;
        }
        if let Value::Object(object) = &mut object {
            object.insert("apiVersion".to_owned(), api_version.into());
        }
        Ok(object)
    }
}
