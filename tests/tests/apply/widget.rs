//! A kind with every sort of field, in three versions that rename them all: `field_v1` is `field_v2` in v2.
//!
//! Tests are written with the names of v1, whatever version a manager uses.

use std::error::Error as StdError;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};
use strategy_core::apply::{Converter, Error, FieldManager, ManagedObject};
use strategy_core::schema::Schema;

pub const VERSIONS: [&str; 3] = ["example.com/v1", "example.com/v2", "example.com/v3"];
pub const V1: &str = VERSIONS[0];
pub const V2: &str = VERSIONS[1];
pub const V3: &str = VERSIONS[2];

pub static RENAMER: LazyLock<Renamer> =
    LazyLock::new(|| Renamer(VERSIONS.map(|version| Schema::from_openapi(&rename(&openapi(), version)).unwrap())));

pub fn openapi() -> Value {
    let (text, number, node) = (json!({"type": "string"}), json!({"type": "integer"}), json!({"$ref": "#/$defs/node"}));
    let keyed = |items: &Value, keys: &[&str]| json!({"type": "array", "items": items, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys});
    let protocol = json!({"type": "string", "default": "TCP"});
    let port = json!({"type": "object", "properties": {"port": number, "protocol": protocol, "field_v1": text}});
    let properties = json!({
        "name": text,
        "other": text,
        "field_v1": text,
        "struct_v1": {"type": "object", "properties": {"a_v1": text, "b": text}},
        "sized_v1": {"type": "object", "required": ["size_v1"], "properties": {"size_v1": number, "note": text}},
        "tuned_v1": {"type": "object", "properties": {"level_v1": {"type": "integer", "default": 1}, "note": text}},
        "map_v1": {"type": "object", "additionalProperties": text},
        "selector_v1": {"type": "object", "additionalProperties": text, "x-kubernetes-map-type": "atomic"},
        "args_v1": {"type": "array", "items": text},
        "set_v1": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
        "ports_v1": keyed(&port, &["port", "protocol"]),
        "free_v1": {"x-kubernetes-preserve-unknown-fields": true},
        "child_v1": node,
        "items_v1": keyed(&node, &["name"]),
        "nodes_v1": {"type": "object", "additionalProperties": node},
    });
    json!({
        "type": "object",
        "properties": {"spec": node, "status": node},
        "$defs": {"node": {"type": "object", "properties": properties}},
    })
}

/// `value` with the field names of `version`.
pub fn rename(value: &Value, version: &str) -> Value {
    let key = |key: &str| match key.rsplit_once("_v") {
        Some((stem, _)) => format!("{stem}_{}", &version["example.com/".len()..]),
        None => key.to_owned(),
    };
    match value {
        Value::Object(entries) => {
            entries.iter().map(|(name, value)| (key(name), rename(value, version))).collect::<Map<_, _>>().into()
        }
        Value::Array(items) => items.iter().map(|item| rename(item, version)).collect(),
        _ => value.clone(),
    }
}

pub struct Renamer([Schema; 3]);

impl Converter for Renamer {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        Some(&self.0[VERSIONS.iter().position(|version| *version == api_version)?])
    }

    fn convert(&self, object: Value, api_version: &str) -> Result<Value, Box<dyn StdError + Send + Sync>> {
        Ok(rename(&object, api_version))
    }
}

pub fn manager<'a>(name: &'a str, version: &'a str) -> FieldManager<'a> {
    FieldManager::new(name, RENAMER.schema(version).unwrap(), version).converter(&*RENAMER)
}

pub fn widget(version: &str, spec: &Value) -> Value {
    json!({"apiVersion": version, "kind": "Widget", "metadata": {"name": "w"}, "spec": rename(spec, version)})
}

/// One stored Widget. Each write comes a second after the last.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub live: Option<ManagedObject>,
    clock: Timestamp,
}

impl Stored {
    pub fn write<'a>(
        &mut self,
        manager: FieldManager<'a>,
        write: impl FnOnce(FieldManager<'a>, Option<&ManagedObject>) -> Result<ManagedObject, Error>,
    ) -> Result<&mut Self, Error> {
        self.clock += SignedDuration::from_secs(1);
        self.live = Some(write(manager.at(self.clock), self.live.as_ref())?);
        Ok(self)
    }

    pub fn try_apply(&mut self, name: &str, version: &str, spec: &Value, force: bool) -> Result<&mut Self, Error> {
        self.write(manager(name, version).force(force), |manager, live| manager.apply(live, widget(version, spec)))
    }

    #[track_caller]
    pub fn apply(&mut self, name: &str, version: &str, spec: &Value) -> &mut Self {
        self.try_apply(name, version, spec, false).unwrap()
    }

    #[track_caller]
    pub fn update(&mut self, name: &str, version: &str, spec: &Value) -> &mut Self {
        self.write(manager(name, version), |manager, live| manager.update(live, widget(version, spec))).unwrap()
    }

    /// Each conflict of an apply, as `manager path`.
    #[track_caller]
    pub fn conflicts(&self, name: &str, version: &str, spec: &Value) -> Vec<String> {
        match self.clone().try_apply(name, version, spec, false) {
            Ok(_) => Vec::new(),
            Err(Error::Conflicts(all)) => {
                all.iter().map(|one| format!("{} {}", one.owner.manager(), one.path)).collect()
            }
            Err(other) => panic!("{other}"),
        }
    }

    pub fn get(&self) -> &ManagedObject {
        self.live.as_ref().unwrap()
    }

    pub fn spec(&self) -> Value {
        rename(&self.get().object["spec"], V1)
    }

    /// What the entries of one manager hold.
    pub fn owned_by(&self, name: &str) -> String {
        let entries = self.get().managed.iter().filter(|entry| entry.manager() == name);
        entries.map(|entry| entry.fields().to_string()).collect::<Vec<_>>().join("; ")
    }
}
