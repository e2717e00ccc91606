//! Small readers and writers of objects as JSON. None of them minds a value of the wrong shape.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::apply::{ManagedFields, ManagedObject};
pub(super) use crate::json::{items, text};
use crate::order::InsertAll;

/// A string of the object's metadata, empty if it is missing.
pub(super) fn meta_str<'a>(object: &'a Value, field: &str) -> &'a str {
    text(&object["metadata"][field])
}

/// The map at `key` of `parent`. Whatever is no map on the way is replaced by one.
pub(super) fn map_at<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    let map = &mut parent[key];
    if !map.is_object() {
        *map = Map::new().into();
    }
    map
}

/// Sets a field of a map, or removes it for `None`.
pub(super) fn set(map: &mut Value, field: &str, value: Option<Value>) {
    let Some(map) = map.as_object_mut() else { return };
    match (map.get_mut(field), value) {
        (Some(slot), Some(value)) => *slot = value,
        (None, Some(value)) => drop(map.insert(field.to_owned(), value)),
        (_, None) => drop(map.remove(field)),
    }
}

pub(super) fn set_meta(object: &mut Value, field: &str, value: Option<impl Serialize>) {
    set(map_at(object, "metadata"), field, value.and_then(|value| serde_json::to_value(value).ok()));
}

pub(super) fn remove_meta(object: &mut Value, field: &str) -> Option<Value> {
    object.get_mut("metadata")?.as_object_mut()?.remove(field)
}

/// The value at a path such as `.spec.replicas`, or null.
pub(super) fn at<'a>(object: &'a Value, path: &str) -> &'a Value {
    steps(path).fold(object, |value, step| &value[step])
}

pub(super) fn steps(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.strip_prefix('.').unwrap_or(path).split('.')
}

/// A copy that leaves out `metadata.managedFields`, often the larger half of an object.
pub(super) fn without_managed_fields(object: &Value) -> Value {
    fn copy(map: &Value, field: impl Fn(&str, &Value) -> Option<Value>) -> Value {
        let fields = map.as_object().into_iter().flatten();
        fields.filter_map(|(key, value)| Some((key.clone(), field(key, value)?))).insert_all::<Map<_, _>>().into()
    }
    let metadata = |metadata: &Value| copy(metadata, |key, value| (key != "managedFields").then(|| value.clone()));
    copy(object, |key, value| Some(if key == "metadata" { metadata(value) } else { value.clone() }))
}

/// A copy with its `managedFields` apart. Entries that cannot be read count as none, as in Kubernetes.
pub(super) fn split(object: &Value) -> ManagedObject {
    let managed = ManagedFields::from_value(&object["metadata"]["managedFields"]).unwrap_or_default();
    ManagedObject { object: without_managed_fields(object), managed }
}

/// The object's metadata as a type.
pub(super) fn object_meta(object: &Value) -> Result<ObjectMeta, String> {
    let Some(metadata) = object.get("metadata").filter(|metadata| !metadata.is_null()) else {
        return Ok(ObjectMeta::default());
    };
    ObjectMeta::deserialize(metadata).or_else(|_| {
        // The result of an apply is not cleaned, and may hold nulls that only Kubernetes' decoder accepts.
        let mut cleaned = metadata.clone();
        crate::go_types::clean_metadata(&mut cleaned)?;
        ObjectMeta::deserialize(&cleaned).map_err(|error| format!("metadata: {error}"))
    })
}

/// Writes back the fields that the steps before a write may set.
pub(super) fn set_system_fields(object: &mut Value, meta: &ObjectMeta) {
    let metadata = map_at(object, "metadata");
    for (field, text) in
        [("name", &meta.name), ("namespace", &meta.namespace), ("uid", &meta.uid), ("selfLink", &meta.self_link)]
    {
        set(metadata, field, text.as_deref().map(Value::from));
    }
    for (field, time) in
        [("creationTimestamp", &meta.creation_timestamp), ("deletionTimestamp", &meta.deletion_timestamp)]
    {
        set(metadata, field, time.as_ref().map(|time| format!("{:.0}", time.0).into()));
    }
    set(metadata, "generation", meta.generation.map(Value::from));
    set(metadata, "deletionGracePeriodSeconds", meta.deletion_grace_period_seconds.map(Value::from));
}
