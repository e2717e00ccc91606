//! The two APIs for Events, which store the core API's form and differ only in the names of fields.

use std::error::Error;

use serde_json::Value;

use crate::apply::Converter;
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

pub(super) fn to_core(event: &mut Value) {
    rename(event, "v1", RENAMED.map(|(core, newer)| (newer, core)));
}

pub(super) fn from_core(event: &mut Value) {
    rename(event, "events.k8s.io/v1", RENAMED);
}

fn rename(event: &mut Value, api_version: &str, names: [(&str, &str); RENAMED.len()]) {
    let Some(event) = event.as_object_mut() else { return };
    event.insert("apiVersion".into(), api_version.into());
    for (from, to) in names {
        if let Some(value) = event.remove(from) {
            event.insert(to.into(), value);
        }
    }
}

/// Kubernetes cannot carry ownership between two groups, so a write through one API drops the managers of the other.
pub(super) struct Apart;

impl Converter for Apart {
    fn schema(&self, _: &str) -> Option<&Schema> {
        None
    }

    fn convert(&self, event: Value, _: &str) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(event)
    }
}
