//! An object as a client sees it.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;

use super::{ApiError, Resource, json};
use crate::apply::ManagedObject;
use crate::storage::Entry;

/// An object in the version that was asked for. Clones are cheap.
///
/// One that needs no conversion stays in its stored form, so that it is sent without being decoded or encoded.
#[derive(Clone)]
pub(crate) struct Served(ServedContent);

#[derive(Clone)]
enum ServedContent {
    Stored { entry: Entry, json: Bytes },
    Built(Arc<Value>),
}

impl Served {
    pub(super) async fn read(resource: &Resource, entry: &Entry) -> Result<Self, ApiError> {
        if let Some(versions) = &resource.versions
            && !versions.is_served_as_stored(entry.content()?, &resource.api_version)
        {
            return Ok(Box::pin(resource.to_served(entry.object()?)).await?.into());
        }
        Ok(Self(ServedContent::Stored { json: entry.json()?, entry: entry.clone() }))
    }

    /// The object as an answer or an event shows it.
    pub(super) fn shown(self, resource: &Resource) -> Self {
        resource.quirks.shown.and_then(|shown| shown(&self)).map_or(self, Self::from)
    }

    /// For a reader with no use for `managedFields`, which may be missing. Dereferencing may have to build them.
    pub fn content(&self) -> &Value {
        match &self.0 {
            ServedContent::Stored { entry, .. } => entry.content().unwrap_or(&Value::Null),
            ServedContent::Built(object) => object,
        }
    }

    /// Lets go of what was decoded only to be read. That is many times the size of the text, too much for a long list.
    pub(super) fn shed(self) -> Self {
        match self.0 {
            ServedContent::Stored { entry, json } if entry.apart().is_none() => {
                Self(ServedContent::Stored { entry: entry.bare(), json })
            }
            form => Self(form),
        }
    }

    pub(super) fn entry(&self) -> Option<&Entry> {
        match &self.0 {
            ServedContent::Stored { entry, .. } => Some(entry),
            ServedContent::Built(_) => None,
        }
    }

    /// The object, and apart from it who owns its fields.
    pub(super) fn split(&self) -> Arc<ManagedObject> {
        match &self.0 {
            ServedContent::Stored { entry, .. } if let Some(apart) = entry.apart() => apart.clone(),
            _ => Arc::new(json::split(self)),
        }
    }

    pub fn json(&self) -> Bytes {
        match &self.0 {
            ServedContent::Stored { json, .. } => json.clone(),
            ServedContent::Built(object) => serde_json::to_vec(&**object).unwrap_or_default().into(),
        }
    }
}

impl From<Value> for Served {
    fn from(object: Value) -> Self {
        Self(ServedContent::Built(Arc::new(object)))
    }
}

impl Deref for Served {
    type Target = Value;

    fn deref(&self) -> &Value {
        match &self.0 {
            // `read` has parsed the text once already.
            ServedContent::Stored { entry, .. } => entry.object().unwrap_or(&Value::Null),
            ServedContent::Built(object) => object,
        }
    }
}

// Objects may be Secrets, so their content stays out of logs.
impl fmt::Debug for Served {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Served({} {})", self["kind"], self["metadata"]["name"])
    }
}
