//! Where a Rust type and its schema see an object differently.

use serde_json::{Value, json};

use crate::registry::json::items;

/// To a Rust type a null field is an absent one. Nulls in maps, lists and free-form values are data, and stay.
pub(super) fn drop_null_fields(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, value| {
            let declared = schema["properties"].get(name);
            if let Some(schema) = declared.or(schema.get("additionalProperties")) {
                drop_null_fields(value, schema);
            }
            declared.is_none() || !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_null_fields(item, &schema["items"])),
        _ => {}
    }
}

/// Gives each missing required field its zero value, as a decoder in Go would.
pub(super) fn fill_required_fields(value: &mut Value, schema: &Value) {
    match value {
        Value::Object(fields) => {
            for name in items(&schema["required"]).iter().filter_map(Value::as_str) {
                fields.entry(name).or_insert_with(|| zero(&schema["properties"][name]));
            }
            for (name, value) in fields {
                if let Some(schema) = schema["properties"].get(name).or(schema.get("additionalProperties")) {
                    fill_required_fields(value, schema);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill_required_fields(item, &schema["items"])),
        _ => {}
    }
}

fn zero(schema: &Value) -> Value {
    schema["enum"].get(0).cloned().unwrap_or_else(|| match schema["type"].as_str() {
        Some("object") => json!({}),
        Some("array") => json!([]),
        Some("boolean") => json!(false),
        Some("integer" | "number") => json!(0),
        _ if schema["format"] == "date-time" => json!("1970-01-01T00:00:00Z"),
        _ => json!(""),
    })
}
