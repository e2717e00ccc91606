//! The `/scale` subresource: a write goes to a `Scale` made from the object, and from there back to the object.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::apply::{FieldSet, ManagedObject, Path};
use crate::labels;
use crate::registry::{ApiError, Format, Registry, Resource, ScalePaths, Served, Subresource, json};
use crate::schema::Schema;

pub(in crate::registry) const API_VERSION: &str = "autoscaling/v1";
pub(in crate::registry) const KIND: &str = "Scale";

/// Stands for a count that the object lacks, so that setting any count is a change.
const UNSET: i32 = i32::MIN;

pub(super) struct Scale;

impl Format for Scale {
    fn decode(&self, scale: &mut Value) -> Result<Vec<String>, String> {
        decode(scale)
    }

    fn schema(&self) -> &Schema {
        static SCHEMA: LazyLock<Schema> = LazyLock::new(Schema::scale);
        &SCHEMA
    }

    fn reset_fields(&self, _: Option<Subresource>) -> Option<&FieldSet> {
        None
    }

    fn strategic_merge(&self, scale: &mut Value, patch: Value) -> Result<(), ApiError> {
        crate::patch::merge(scale, patch);
        Ok(())
    }
}

fn paths(resource: &Resource) -> Result<&ScalePaths, ApiError> {
    resource.scale.as_ref().ok_or_else(|| ApiError::new(404, "NotFound", "this kind has no scale subresource"))
}

/// Where each version keeps the count, since a manager owns it under the version that it wrote.
fn replica_paths(registry: &Registry, resource: &Resource) -> Vec<(String, Option<Path>)> {
    let catalogue = registry.catalogue();
    let versions = catalogue.versions(&resource.collection).iter();
    let path = |scale: &ScalePaths| Path::of(json::steps(&scale.spec_replicas));
    versions.map(|version| (version.api_version.clone(), version.scale.as_ref().map(path))).collect()
}

/// The answer to a get, for which the count must exist.
pub(in crate::registry) fn read(resource: &Resource, object: &Value) -> Result<Served, ApiError> {
    let path = &paths(resource)?.spec_replicas;
    if resource.quirks.scale_needs_count && json::at(object, path).is_null() {
        return Err(ApiError::internal(format_args!("the spec replicas field {path:?} does not exist")));
    }
    Ok(view(resource, object)?.into())
}

pub(in crate::registry) fn view(resource: &Resource, object: &Value) -> Result<Value, ApiError> {
    let paths = paths(resource)?;
    let count = |path: &str| match json::at(object, path) {
        Value::Null => Ok(0),
        count => {
            count.as_i64().ok_or_else(|| ApiError::unclassified(format_args!("{path} is not an integer: {count}")))
        }
    };
    let mut scale =
        json!({"apiVersion": API_VERSION, "kind": KIND, "status": {"replicas": count(&paths.status_replicas)?}});
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        json::set_meta(&mut scale, field, object["metadata"].get(field));
    }
    set_replicas(&mut scale, count(&paths.spec_replicas)?);
    let selector = paths.selector.as_ref().map(|path| selector_text(json::at(object, path))).unwrap_or_default();
    json::set(&mut scale["status"], "selector", (!selector.is_empty()).then(|| selector.into()));
    Ok(scale)
}

/// A `Scale` leaves out a count of zero.
fn set_replicas(scale: &mut Value, replicas: i64) {
    json::set(json::map_at(scale, "spec"), "replicas", (replicas != 0).then(|| replicas.into()));
}

fn selector_text(selector: &Value) -> String {
    match selector {
        Value::String(text) => text.clone(),
        Value::Object(map) if map.values().all(Value::is_string) => labels::spell(selector, &Value::Null),
        _ => labels::spell(&selector["matchLabels"], &selector["matchExpressions"]),
    }
}

fn decode(scale: &mut Value) -> Result<Vec<String>, String> {
    let mut unknown = crate::go_types::clean_metadata(json::map_at(scale, "metadata"))?;
    let known: [(&str, &[&str]); 3] = [
        ("", &["apiVersion", "kind", "metadata", "spec", "status"]),
        ("spec.", &["replicas"]),
        ("status.", &["replicas", "selector"]),
    ];
    for (prefix, fields) in known {
        let part = prefix.strip_suffix('.').map_or(&*scale, |name| &scale[name]);
        if !part.is_object() && !part.is_null() {
            return Err(format!("{} must be an object", prefix.trim_end_matches('.')));
        }
        let names = part.as_object().into_iter().flat_map(|map| map.keys());
        unknown.extend(names.filter(|name| !fields.contains(&name.as_str())).map(|name| format!("{prefix}{name}")));
    }
    let count = |part: &str| match &scale[part]["replicas"] {
        Value::Null => Ok(0),
        count => (count.as_i64().filter(|count| i32::try_from(*count).is_ok()))
            .ok_or_else(|| format!("{part}.replicas must be a 32-bit integer")),
    };
    let (wanted, actual) = (count("spec")?, count("status")?);
    *scale =
        json!({"apiVersion": API_VERSION, "kind": KIND, "metadata": scale["metadata"], "status": {"replicas": actual}});
    set_replicas(scale, wanted);
    Ok(unknown)
}

/// The `Scale` that a write starts from.
pub(super) fn of(registry: &Registry, resource: &Resource, old: &ManagedObject) -> Result<ManagedObject, ApiError> {
    let mut object = view(resource, &old.object)?;
    if resource.quirks.scale_needs_count && json::at(&old.object, &paths(resource)?.spec_replicas).is_null() {
        set_replicas(&mut object, UNSET.into());
    }
    Ok(ManagedObject { object, managed: old.managed.to_scale(&replica_paths(registry, resource)) })
}

/// The object with the count, the precondition and the ownership that a write gave its `Scale`.
pub(super) fn parent(
    registry: &Registry,
    resource: &Resource,
    old: &ManagedObject,
    scale: &ManagedObject,
) -> Result<ManagedObject, ApiError> {
    let path = &paths(resource)?.spec_replicas;
    let replicas = scale.object["spec"]["replicas"].as_i64().unwrap_or(0);
    if replicas == i64::from(UNSET) {
        return Err(ApiError::bad_request(format_args!("the spec replicas field {path:?} cannot be empty")));
    }
    let mut object = old.object.clone();
    set_count(&mut object, path, replicas);
    if let Some(version) = scale.object["metadata"].get("resourceVersion") {
        json::set_meta(&mut object, "resourceVersion", Some(version));
    }
    let managed = old.managed.with_scale(&scale.managed, &resource.api_version, &replica_paths(registry, resource));
    Ok(ManagedObject { object, managed })
}

/// Gives the object the count of a `Scale` that admission has changed.
#[cfg(feature = "fake")]
pub(in crate::registry) fn take_count(
    resource: &Resource,
    mut scale: Value,
    object: &mut Value,
) -> Result<(), ApiError> {
    decode(&mut scale).map_err(ApiError::internal)?;
    set_count(object, &paths(resource)?.spec_replicas, scale["spec"]["replicas"].as_i64().unwrap_or(0));
    Ok(())
}

fn set_count(object: &mut Value, path: &str, replicas: i64) {
    let mut steps = json::steps(path);
    let field = steps.next_back().unwrap_or_default();
    json::set(steps.fold(object, json::map_at), field, Some(replicas.into()));
}
