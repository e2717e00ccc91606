//! The functions that `overloads` calls in place of the interpreter's own.

use std::sync::Arc;

use chrono::TimeDelta;
use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, Value};

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("@equal", |a: Value, b: Value| a == b);
    library.add_function("@unequal", |a: Value, b: Value| a != b);
    library.add_function("@add", |a: Value, b: Value| a + b);
    // The stock `sum` adds no durations, does not report an overflow, and makes an int of any empty list.
    for (name, zero) in [
        ("sum", Value::Int(0)),
        ("@sumDoubles", Value::Float(0.0)),
        ("@sumDurations", Value::Duration(TimeDelta::zero())),
    ] {
        library.add_function(name, move |This(items): This<Arc<Vec<Value>>>| {
            let mut items = items.iter().cloned();
            let first = items.next().unwrap_or_else(|| zero.clone());
            items.try_fold(first, |sum, item| sum + item)
        });
    }
}
