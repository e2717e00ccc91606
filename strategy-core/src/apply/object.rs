//! An object together with its owners.

use serde::Serialize;
use serde_json::Value;

use super::{Entry, Error, Live, ManagedFields, Path, error::Problem, fields::ownable};
use crate::schema::Schema;

/// An object, with its `managedFields` parsed and held apart.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ManagedObject {
    /// The object, without `metadata.managedFields`.
    pub object: Value,
    /// Who owns its fields.
    pub managed: ManagedFields,
}

impl ManagedObject {
    /// Splits an object as a server returned it.
    pub fn new(mut object: Value) -> Result<Self, Error> {
        let managed = ManagedFields::take_from(&mut object)?;
        Ok(Self { object, managed })
    }

    /// Splits a typed object as a server returned it.
    pub fn from_resource(resource: &impl Serialize) -> Result<Self, Error> {
        let unwritable =
            |error: serde_json::Error| Error::mismatch("live", &Value::Null, vec![Problem::new(error.to_string())]);
        Self::new(serde_json::to_value(resource).map_err(unwritable)?)
    }

    /// The object with its `managedFields`.
    pub fn into_value(mut self) -> Value {
        self.managed.insert_into(&mut self.object);
        self.object
    }

    /// The entries that own `path`, something inside it, or an atomic value that contains it.
    ///
    /// The path is looked up as it stands in each entry, whatever version that entry is in.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::{apply::{FieldManager, Path}, schema::Schema};
    ///
    /// let schema = Schema::deduced();
    /// let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"color": "red"}});
    /// let live = FieldManager::new("alice", &schema, "example.com/v1").apply(None, widget)?;
    ///
    /// let owners = live.owners(&schema, &Path::of(["spec", "color"]));
    /// assert_eq!(owners[0].manager(), "alice");
    /// # Ok::<(), strategy_core::apply::Error>(())
    /// ```
    pub fn owners(&self, schema: &Schema, path: &Path) -> Vec<&Entry> {
        let steps = ownable(schema, path);
        self.managed.iter().filter(|entry| entry.fields.find(steps).is_some()).collect()
    }

    pub(super) fn as_live(&self) -> Live<'_> {
        Live { object: &self.object, managed: &self.managed }
    }
}
