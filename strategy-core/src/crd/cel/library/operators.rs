//! The functions that `overloads` calls in place of the interpreter's own.

use std::sync::Arc;

use chrono::TimeDelta;
use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

use super::time;
use crate::crd::cel::meter;

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("@equal", |a: Value, b: Value| a == b);
    library.add_function("@unequal", |a: Value, b: Value| a != b);
    library.add_function("@among", |item: Value, items: Arc<Vec<Value>>| items.contains(&item));
    library.add_function(meter::ADD, add);
    library.add_function("@subtract", |a: Value, b: Value| in_range((a - b)?));
    library.add_function("@negate", negate);
    // The stock `sum` adds no durations, does not report an overflow, and makes an int of any empty list.
    for (name, zero) in [
        ("sum", Value::Int(0)),
        ("@sumDoubles", Value::Float(0.0)),
        ("@sumDurations", Value::Duration(TimeDelta::zero())),
    ] {
        library.add_function(name, move |This(items): This<Arc<Vec<Value>>>| {
            let mut items = items.iter().cloned();
            let first = items.next().unwrap_or_else(|| zero.clone());
            items.try_fold(first, add)
        });
    }
}

fn add(a: Value, b: Value) -> ResolveResult {
    match (a, b) {
        (Value::Bytes(a), Value::Bytes(b)) => Ok(Value::Bytes([&a[..], &b[..]].concat().into())),
        (a, b) => in_range((a + b)?),
    }
}

fn negate(value: Value) -> ResolveResult {
    match value {
        Value::Int(_) => Value::Int(0) - value,
        Value::Float(number) => Ok(Value::Float(-number)),
        _ => Err(ExecutionError::NoSuchOverload),
    }
}

/// chrono's times and durations reach much further than CEL's.
fn in_range(value: Value) -> ResolveResult {
    let fits = match &value {
        Value::Duration(span) => span.num_nanoseconds().is_some(),
        Value::Timestamp(instant) => time::is_in_range(instant),
        _ => true,
    };
    if fits { Ok(value) } else { Err(ExecutionError::function_error("time", "overflow")) }
}
