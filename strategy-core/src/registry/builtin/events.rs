//! The two APIs for Events, which store the core API's form and differ only in the names of fields.

use std::error::Error;

use serde_json::Value;

use crate::apply::Converter;
use crate::builtin::{BuiltinKind, Empties};
use crate::registry::ServedVersions;
use crate::schema::Schema;

pub(super) const GROUP: &str = "events.k8s.io";

/// The core API's name, then the newer one.
const RENAMED: [(&str, &str); 7] = [
    ("count", "deprecatedCount"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("involvedObject", "regarding"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("message", "note"),
    ("reportingComponent", "reportingController"),
    ("source", "deprecatedSource"),
];

pub(super) struct Events;

impl ServedVersions for Events {
    fn stored_version(&self) -> &str {
        "v1"
    }

    fn convert_whole(&self, mut event: Value, to: &str) -> Result<Value, String> {
        let Some(fields) = event.as_object_mut() else { return Ok(event) };
        fields.insert("apiVersion".into(), to.into());
        for (core, newer) in RENAMED {
            let (old_name, name) = if to == "v1" { (newer, core) } else { (core, newer) };
            if let Some(value) = fields.remove(old_name) {
                fields.insert(name.into(), value);
            }
        }
        Ok(event)
    }

    fn before_store(&self, event: &mut Value, written: &str, _: bool) -> Result<(), String> {
        let core = BuiltinKind::find("v1", "Event").filter(|_| written != "v1");
        core.map_or(Ok(()), |core| core.normalize(event).map(drop).map_err(|error| error.to_string()))
    }

    fn after_conversion(&self, event: &mut Value) -> Result<(), String> {
        let newer = BuiltinKind::find("events.k8s.io/v1", "Event");
        newer.map_or(Ok(()), |newer| {
            newer.read(event, Empties::Written, &[]).map(drop).map_err(|error| error.to_string())
        })
    }
}

/// Kubernetes cannot carry ownership between two groups, so a write through one API drops the managers of the other.
impl Converter for Events {
    fn schema(&self, _: &str) -> Option<&Schema> {
        None
    }

    fn convert(&self, event: Value, _: &str) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(event)
    }
}
