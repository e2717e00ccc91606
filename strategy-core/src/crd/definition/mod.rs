//! The `CustomResourceDefinition` object itself: its defaults, validation and status.

mod approval;
mod cost;
mod edit;
mod errors;
mod keywords;
mod names;
mod schema;
mod site;
mod spec;
mod structural;

use serde_json::{Value, json};

pub(crate) use self::approval::is_protected;
pub(crate) use self::edit::report_condition;
use self::edit::set;
use self::errors::Errors;
pub(crate) use self::names::establish;
use crate::FieldError;
use crate::go_types;
use crate::json::{items, text};

/// Removes unknown fields, whose paths it returns, and empty ones.
pub(crate) fn prune(crd: &mut Value) -> Result<Vec<String>, String> {
    go_types::clean(crd, "apiextensions.v1.CustomResourceDefinition", String::new)
}

pub(crate) fn default(crd: &mut Value) {
    let Some(spec) = crd.get_mut("spec").and_then(Value::as_object_mut) else { return };
    spec.entry("conversion").or_insert_with(|| json!({"strategy": "None"}));
    if let Some(Value::Object(service)) = spec["conversion"].pointer_mut("/webhook/clientConfig/service") {
        service.entry("port").or_insert(443.into());
    }
    if let Some(Value::Object(names)) = spec.get_mut("names") {
        let kind = names.get("kind").map(text).unwrap_or_default().to_owned();
        if !kind.is_empty() {
            names.entry("singular").or_insert_with(|| kind.to_lowercase().into());
            names.entry("listKind").or_insert_with(|| format!("{kind}List").into());
        }
    }
    if items(&crd["status"]["storedVersions"]).is_empty() {
        record_storage_version(crd);
    }
}

pub(crate) fn prepare_for_create(crd: &mut Value) {
    set(
        crd,
        "/status",
        json!({"acceptedNames": {"plural": "", "kind": ""}, "conditions": null, "storedVersions": null}),
    );
    set(crd, "/metadata/generation", 1.into());
    record_storage_version(crd);
}

pub(crate) fn prepare_for_update(new: &mut Value, old: &Value) {
    set(new, "/status", old["status"].clone());
    if new["spec"] != old["spec"] {
        let generation = old["metadata"]["generation"].as_i64().unwrap_or_default();
        set(new, "/metadata/generation", generation.saturating_add(1).into());
    }
    record_storage_version(new);
}

/// Checks a create, or an update of `old`.
pub(crate) fn validate(new: &Value, old: Option<&Value>) -> Vec<FieldError> {
    let mut errors = Errors::default();
    spec::check(new, old, &mut errors);
    errors.0.extend(validate_status(new));
    errors.0.into()
}

/// Checks the schema of one item of `spec.versions`, and nothing else.
pub(crate) fn validate_schema(version: &Value) -> Vec<FieldError> {
    let mut errors = Errors::default();
    schema::check(&version["schema"]["openAPIV3Schema"], &"openAPIV3Schema".into(), false, &mut errors);
    errors.0.into()
}

/// Checks a write to the status subresource.
pub(crate) fn validate_status(new: &Value) -> Vec<FieldError> {
    let mut errors = Errors::default();
    names::check(&new["status"]["acceptedNames"], &"status.acceptedNames".into(), &mut errors);
    errors.0.into()
}

fn storage_version(crd: &Value) -> Option<&Value> {
    items(&crd["spec"]["versions"]).iter().find(|version| version["storage"] == true).map(|version| &version["name"])
}

fn record_storage_version(crd: &mut Value) {
    let stored = items(&crd["status"]["storedVersions"]);
    if let Some(name) = storage_version(crd).filter(|name| !stored.contains(name)) {
        let stored = stored.iter().chain([name]).cloned().collect();
        set(crd, "/status/storedVersions", stored);
    }
}
