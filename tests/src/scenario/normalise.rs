//! Replaces what differs between two correct servers, and keeps which values were equal.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::compare::ABSENT;

const CLOCK_FIELDS: [&str; 3] = ["creationTimestamp", "deletionTimestamp", "time"];

/// The value at a dotted path, in which a number indexes a list.
pub(super) fn lookup(value: &Value, path: &str) -> Value {
    let found = path.split('.').try_fold(value, |value, key| match value {
        Value::Array(items) => {
            let index = key.parse::<isize>().ok()?;
            items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs() })
        }
        _ => value.get(key),
    });
    found.cloned().unwrap_or_else(|| ABSENT.into())
}

/// Hides the value of each of these keys, at any depth.
pub(super) fn mask(value: &mut Value, keys: &[String]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| mask(item, keys)),
        Value::Object(fields) => {
            for (key, value) in fields {
                if keys.contains(key) { *value = "<masked>".into() } else { mask(value, keys) }
            }
        }
        _ => {}
    }
}

#[derive(Default)]
pub(super) struct Normaliser {
    uids: Vec<String>,
    resource_versions: Vec<String>,
    generated_names: Vec<String>,
}

impl Normaliser {
    pub(super) fn normalise(&mut self, value: &Value, key: &str) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| self.normalise(item, "")).collect(),
            Value::String(text) if key == "uid" && has_shape(text, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx") => {
                rank(&mut self.uids, "uid", text)
            }
            Value::String(text)
                if CLOCK_FIELDS.contains(&key) && has_shape(text, "20xx-xx-xxTxx:xx:xxZ") && text.as_str() > "2020" =>
            {
                "<time>".into()
            }
            Value::Object(_) if value["kind"] == "Status" => status(value),
            Value::Object(_) if value["type"] == "BOOKMARK" => {
                json!({"type": "BOOKMARK", "annotations": lookup(value, "object.metadata.annotations")})
            }
            Value::Object(fields) => {
                let mut fields = fields.clone();
                let is_list = fields.contains_key("items");
                match fields.get_mut("metadata") {
                    Some(Value::Object(metadata)) if is_list => list_metadata(metadata),
                    Some(Value::Object(metadata)) => self.object_metadata(metadata),
                    _ => {}
                }
                fields.sort_keys();
                fields.iter().map(|(key, value)| (key.clone(), self.normalise(value, key))).collect()
            }
            _ => value.clone(),
        }
    }

    fn object_metadata(&mut self, metadata: &mut Map<String, Value>) {
        let text = |key: &str| metadata.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (prefix, name, version) = (text("generateName"), text("name"), text("resourceVersion"));
        let suffix = name.strip_prefix(&prefix.chars().take(58).collect::<String>()).unwrap_or_default();
        if !prefix.is_empty() && suffix.len() == 5 && suffix.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9')) {
            metadata.insert("name".into(), rank(&mut self.generated_names, "generated", &name));
        }
        if !version.is_empty() {
            metadata.insert("resourceVersion".into(), rank(&mut self.resource_versions, "resourceVersion", &version));
        }
        if let Some(Value::Array(entries)) = metadata.get_mut("managedFields") {
            // The server orders these by the clock.
            entries.sort_by_key(|entry| {
                ["manager", "operation", "subresource", "apiVersion"]
                    .map(|key| entry[key].as_str().unwrap_or_default().to_owned())
            });
        }
    }
}

fn list_metadata(metadata: &mut Map<String, Value>) {
    metadata.retain(|_, value| value != "");
    for key in ["resourceVersion", "continue"] {
        if let Some(value) = metadata.get_mut(key).filter(|value| !value.is_null()) {
            *value = "<opaque>".into();
        }
    }
}

fn status(status: &Value) -> Value {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let causes = status["details"]["causes"].as_array().into_iter().flatten();
    let causes: BTreeSet<_> = causes.map(|c| format!("{} {}", text(&c["reason"]), text(&c["field"]))).collect();
    json!({"kind": "Status", "status": status["status"], "reason": status["reason"], "causes": causes})
}

/// Names a value by the order of its first appearance.
fn rank(seen: &mut Vec<String>, label: &str, value: &str) -> Value {
    let index = seen.iter().position(|known| known == value).unwrap_or_else(|| {
        seen.push(value.to_owned());
        seen.len() - 1
    });
    format!("<{label} {}>", index + 1).into()
}

/// In `shape`, `x` stands for a lower-case hexadecimal digit.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted)| if wanted == b'x' { matches!(byte, b'0'..=b'9' | b'a'..=b'f') } else { byte == wanted };
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}
