//! From a value to one of another type, or to its type.

use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use super::stock::stock;
use super::time;
use super::values::{CelString, type_name, type_value};

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("bool", to_bool);
    library.add_function("bytes", to_bytes);
    library.add_function("dyn", |value: Value| -> ResolveResult { Ok(value) });
    library.add_function("int", to_int);
    library.add_function("string", |value: Value| to_string(&value));
    library.add_function("type", type_of);
}

fn to_bool(value: Value) -> ResolveResult {
    match &value {
        Value::Bool(_) => Ok(value),
        Value::String(text) if ["1", "t", "T", "true", "TRUE", "True"].contains(&text.as_str()) => Ok(true.into()),
        Value::String(text) if ["0", "f", "F", "false", "FALSE", "False"].contains(&text.as_str()) => Ok(false.into()),
        _ => Err(ExecutionError::function_error("bool", "the value is not a boolean")),
    }
}

fn to_bytes(value: Value) -> ResolveResult {
    if matches!(value, Value::Bytes(_)) { Ok(value) } else { stock("bytes", None, value) }
}

fn to_int(value: Value) -> ResolveResult {
    let overflow = || ExecutionError::function_error("int", "integer overflow");
    match value {
        Value::Duration(span) => span.num_nanoseconds().map(Value::Int).ok_or_else(overflow),
        Value::Float(number) if number.is_nan() || number.abs() >= i64::MAX as f64 => Err(overflow()),
        Value::Timestamp(time) => Ok(Value::Int(time.timestamp())),
        other => stock("int", None, other),
    }
}

pub(super) fn to_string(value: &Value) -> Result<CelString, ExecutionError> {
    let text = match value {
        Value::Bool(flag) => flag.to_string(),
        Value::Bytes(data) => {
            String::from_utf8(data.to_vec()).map_err(|why| ExecutionError::function_error("string", why))?
        }
        Value::Duration(span) => format!("{}s", span.as_seconds_f64()),
        Value::Float(number) => double_text(*number),
        Value::Timestamp(instant) => time::text(instant),
        other => match stock("string", None, other.clone())? {
            Value::String(text) => return Ok(text),
            _ => return Err(ExecutionError::NoSuchOverload),
        },
    };
    Ok(text.into())
}

/// The fewest digits, with an exponent from a million up and below 0.0001.
fn double_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power @ (..-4 | 6..))) => format!("{digits}e{power:+03}"),
        None if number.is_infinite() => format!("{number:+}").replace('i', "I"),
        _ => number.to_string(),
    }
}

fn type_of(value: Value) -> ResolveResult {
    Ok(type_value(match &value {
        Value::Bool(_) => "bool",
        Value::Bytes(_) => "bytes",
        Value::Duration(_) => "google.protobuf.Duration",
        Value::Float(_) => "double",
        Value::Int(_) => "int",
        Value::List(_) => "list",
        Value::Map(_) => "map",
        Value::Null => "null_type",
        Value::Opaque(opaque) => opaque.runtime_type_name(),
        Value::String(name) if type_name(name).is_some() => "type",
        Value::String(_) | Value::Function(..) => "string",
        Value::Timestamp(_) => "google.protobuf.Timestamp",
        Value::UInt(_) => "uint",
    }))
}
