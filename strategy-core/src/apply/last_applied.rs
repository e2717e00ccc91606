//! What Kubernetes does for the manager `kubectl`, so that its users can move between client-side and server-side apply.

use serde_json::Value;

use super::{
    Conflicts,
    check::{Duplicates, check},
    diff::Diff,
    fields::Claim,
    json,
};
use crate::{limits::ANNOTATION_BYTES, schema::Schema};

pub(super) const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn annotation(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][ANNOTATION].as_str().filter(|text| !text.is_empty())
}

/// Drops the conflicts over fields that still have the value of the last client-side apply.
pub(super) fn excuse(conflicts: &mut Conflicts, schema: &Schema, live: &Value) {
    let Some(last) = annotation(live).and_then(|text| serde_json::from_str::<Value>(text).ok()) else { return };
    let fits = |object| check(schema, object, Duplicates::Refused, "last applied").is_ok();
    if last["apiVersion"] == live["apiVersion"] && fits(&last) && fits(live) {
        let since = Diff::between(schema, &last, live);
        let untouched = Claim::of(schema, &last).fields.difference(&since.changed).difference(&since.removed);
        let untouched: std::collections::HashSet<_> = untouched.paths().collect();
        conflicts.0.retain(|conflict| !untouched.contains(&conflict.path));
    }
}

/// Keeps the annotation current in an object that has it.
pub(super) fn refresh(object: &mut Value, mut configuration: Value) {
    if annotation(object).is_none() {
        return;
    }
    if let Some(Value::Object(annotations)) = configuration.pointer_mut("/metadata/annotations") {
        annotations.remove(ANNOTATION);
    }
    let mut text = String::new();
    json::write_canonical(&mut text, &configuration);
    text.push('\n');

    let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") else { return };
    annotations.insert(ANNOTATION.to_owned(), text.into());
    let bytes: usize = annotations.iter().map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    if bytes > ANNOTATION_BYTES {
        annotations.remove(ANNOTATION);
    }
}
