//! Says where two answers differ.

use std::collections::BTreeSet;

use serde_json::Value;

pub(super) const ABSENT: &str = "<absent>";

/// One line for each place where `got` is not `want`. `1` equals `1.0`.
pub fn differences(want: &Value, got: &Value) -> Vec<String> {
    let mut found = Vec::new();
    compare(want, got, "", &mut found);
    found
}

fn compare(want: &Value, got: &Value, path: &str, found: &mut Vec<String>) {
    match (want, got) {
        (Value::Object(want), Value::Object(got)) => {
            let absent = Value::from(ABSENT);
            for key in want.keys().chain(got.keys()).collect::<BTreeSet<_>>() {
                let (want, got) = (want.get(key).unwrap_or(&absent), got.get(key).unwrap_or(&absent));
                compare(want, got, &format!("{path}.{key}"), found);
            }
        }
        (Value::Array(want), Value::Array(got)) if want.len() == got.len() => {
            for (index, (want, got)) in want.iter().zip(got).enumerate() {
                compare(want, got, &format!("{path}[{index}]"), found);
            }
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64() => {}
        _ if want == got => {}
        _ => found.push(format!("{path}: want {:.300}, got {:.300}", want.to_string(), got.to_string())),
    }
}
