//! An object together with its owners.

use serde::Serialize;
use serde_json::Value;

use super::{Error, Live, ManagedFields, error::Problem};

/// An object, with its `managedFields` parsed and held apart.
///
/// ```
/// use serde_json::json;
/// use strategy_core::apply::ManagedObject;
///
/// let entry = json!({
///     "manager": "alice", "operation": "Apply", "apiVersion": "v1",
///     "fieldsType": "FieldsV1", "fieldsV1": {"f:data": {"f:color": {}}},
/// });
/// let stored = json!({"metadata": {"name": "a", "managedFields": [entry]}, "data": {"color": "red"}});
///
/// let live = ManagedObject::new(stored.clone())?;
/// assert_eq!(live.managed[0].fields().to_string(), ".data.color");
/// assert_eq!(live.into_value(), stored);
/// # Ok::<(), strategy_core::apply::Error>(())
/// ```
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

    pub(super) fn as_live(&self) -> Live<'_> {
        Live { object: &self.object, managed: &self.managed }
    }
}
