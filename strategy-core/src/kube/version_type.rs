//! The Rust type of one version of a kind, with the type erased, for the upgrade check to ask.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use kube::Resource;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::rules::sample;
use super::{Fingerprint, fingerprint};
use crate::equality::WireStep;
use crate::{Tracked, derived};

/// Where and why serde cannot read an object.
pub(crate) type Unreadable = serde_path_to_error::Error<serde_json::Error>;

#[derive(Clone, Debug)]
pub(crate) struct VersionType {
    pub(crate) version: String,
    /// The object as the type writes it after reading it.
    pub(crate) rewrite: fn(&Value) -> Result<Value, Unreadable>,
    /// The fingerprint, and the fields that went into it.
    pub(crate) fingerprint: fn(&Value) -> Result<(Fingerprint, Value), Unreadable>,
    /// The lists of the schema whose items a tag pairs by position.
    pub(crate) lists_paired_by_position: fn(&Schema) -> Vec<Vec<WireStep>>,
}

impl VersionType {
    pub(crate) fn of<S>() -> Self
    where
        S: Tracked<Object: Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
    {
        Self {
            version: S::Object::version(&()).into(),
            rewrite: |object| Ok(serde_json::to_value(read::<S::Object>(object)?).unwrap_or_default()),
            fingerprint: |object| {
                let object = read(object)?;
                Ok((fingerprint::<S>(&object), derived::tracked_tape::<S>(&object).to_json()))
            },
            lists_paired_by_position: |schema| {
                let samples = sample::full::<S::Object>(schema, &Value::Null).objects;
                derived::lists_paired_by_position::<S>(&Vec::from_iter(&samples))
            },
        }
    }
}

fn read<K: DeserializeOwned>(object: &Value) -> Result<K, Unreadable> {
    serde_path_to_error::deserialize(object)
}
