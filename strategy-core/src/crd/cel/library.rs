//! The functions and constants that a rule can name: kube-cel's, and the few of standard CEL that it lacks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, ExecutionError, FunctionContext, ResolveResult, Value, functions};

use super::program::{call, variable};
use super::{loops, meter};
use crate::crd::pattern::Pattern;

/// What precedes the dot in the name of a function such as `sets.contains`.
pub(super) const NAMESPACES: [&str; 8] =
    ["base64", "format", "jsonpatch", "lists", "math", "optional", "sets", "strings"];

pub(super) const TYPE_NAMES: [&str; 10] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

/// Compiled patterns that a thread keeps for `matches`.
const KEPT_PATTERNS: usize = 32;

static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| {
    let mut library = Context::default().with_all();
    for (name, _) in loops::MACROS {
        library.add_function(&format!("@{name}"), loops::run);
    }
    for name in TYPE_NAMES {
        library.add_variable_from_value(name, type_value(name));
    }
    library.add_function(meter::WEIGH, meter::weigh);
    library.add_function(meter::PREPAY, meter::prepay);
    library.add_function("bool", to_bool);
    library.add_function("dyn", |value: Value| -> ResolveResult { Ok(value) });
    library.add_function("int", to_int);
    library.add_function("matches", matches);
    library.add_function("size", size);
    library.add_function("type", type_of);
    library
});

pub(super) fn scope(new: Value, old: Option<Value>) -> Context<'static> {
    let mut scope = LIBRARY.new_inner_scope();
    scope.add_variable_from_value("self", new);
    if let Some(old) = old {
        scope.add_variable_from_value("oldSelf", old);
    }
    scope
}

/// The interpreter does not list its functions, but it complains of an unknown one before it looks at the arguments.
pub(super) fn has_function(name: &str) -> bool {
    let outcome = LIBRARY.resolve(&call(name, vec![variable("@"); 4]));
    !matches!(outcome, Err(ExecutionError::UndeclaredReference(unknown)) if *unknown == name)
}

/// The interpreter has no values for types. Strings that no rule would write stand in for them.
fn type_value(name: &str) -> Value {
    format!("\0{name}").into()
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
        Value::String(name) if name.starts_with('\0') => "type",
        Value::String(_) | Value::Function(..) => "string",
        Value::Timestamp(_) => "google.protobuf.Timestamp",
        Value::UInt(_) => "uint",
    }))
}

fn to_bool(value: Value) -> ResolveResult {
    match &value {
        Value::Bool(_) => Ok(value),
        Value::String(text) if ["1", "t", "true", "TRUE", "True"].contains(&text.as_str()) => Ok(true.into()),
        Value::String(text) if ["0", "f", "false", "FALSE", "False"].contains(&text.as_str()) => Ok(false.into()),
        _ => Err(ExecutionError::function_error("bool", "the value is not a boolean")),
    }
}

fn to_int(call: &FunctionContext, This(value): This<Value>) -> ResolveResult {
    match value {
        Value::Timestamp(time) => Ok(Value::Int(time.timestamp())),
        other => functions::int(call, This(other)),
    }
}

/// The size of a string is in code points, not bytes.
fn size(This(value): This<Value>) -> ResolveResult {
    let size = match &value {
        Value::String(text) => text.chars().count(),
        Value::Bytes(data) => data.len(),
        Value::List(items) => items.len(),
        Value::Map(map) => map.map.len(),
        _ => return Err(ExecutionError::NoSuchOverload),
    };
    Ok(Value::Int(size as i64))
}

/// Matches in Go's dialect, and does not compile the pattern again for each item of a list.
fn matches(This(text): This<Arc<String>>, source: Arc<String>) -> ResolveResult {
    thread_local! {
        static PATTERNS: RefCell<HashMap<Arc<String>, Pattern>> = RefCell::default();
    }
    PATTERNS.with_borrow_mut(|patterns| {
        if !patterns.contains_key(&source) {
            meter::charge(100 + source.len())?;
            if patterns.len() == KEPT_PATTERNS {
                patterns.clear();
            }
        }
        let pattern = patterns.entry(source).or_insert_with_key(|source| Pattern::new(source));
        let regex = pattern.regex().map_err(|why| ExecutionError::function_error("matches", why))?;
        Ok(regex.is_match(&text).into())
    })
}
