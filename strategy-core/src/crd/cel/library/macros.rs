//! Runs the calls that `loops` makes of the macros.

use std::collections::HashMap;
use std::sync::Arc;

use kube_cel::cel::objects::{Key, Map, OptionalValue};
use kube_cel::cel::{Context, ExecutionError, FunctionContext, ResolveResult, Value};

use super::optional::optional;
use crate::crd::cel::loops::{MACROS, NO_KEY};
use crate::crd::cel::meter;
use crate::crd::cel::tree::name_of;
use crate::order::Order;

pub(super) fn add_to(library: &mut Context<'_>) {
    for (name, _) in MACROS {
        library.add_function(&format!("@{name}"), run);
    }
}

/// What the body gave for one element.
struct Iteration {
    key: Value,
    result: Value,
}

fn run(call: &FunctionContext<'_, '_>) -> ResolveResult {
    let [range, key_name, value_name, filter, body] = call.args else { return Err(ExecutionError::NoSuchOverload) };
    let (key_name, value_name) = (name_of(key_name).unwrap_or(NO_KEY), name_of(value_name).unwrap_or(NO_KEY));
    let mut scope = call.ptx.new_inner_scope();
    let evaluate = |(key, element): (Value, Value)| {
        meter::charge(1)?;
        scope.add_variable_from_value(key_name, key.clone());
        scope.add_variable_from_value(value_name, element);
        let wanted = truth(scope.resolve(filter)?)?;
        wanted.then(|| scope.resolve(body).map(|result| Iteration { key, result })).transpose()
    };
    let elements = elements(call.ptx.resolve(range)?, key_name != NO_KEY)?;
    let mut steps = elements.into_iter().map(evaluate).filter_map(Result::transpose);
    match call.name {
        "@all" => search(steps, false),
        "@exists" => search(steps, true),
        "@existsOne" => {
            let count = steps.try_fold(0, |count, step| truth(step?.result).map(|hit| count + usize::from(hit)))?;
            Ok(Value::Bool(count == 1))
        }
        "@optMap" => Ok(optional(steps.next().transpose()?.map(|step| step.result))),
        "@optFlatMap" => Ok(steps.next().transpose()?.map_or_else(|| optional(None), |step| step.result)),
        name => collect(name, steps.collect::<Result<_, _>>()?),
    }
}

fn elements(range: Value, with_keys: bool) -> Result<Vec<(Value, Value)>, ExecutionError> {
    Ok(match &range {
        Value::List(items) => (0..).map(Value::Int).zip(items.iter().cloned()).collect(),
        Value::Map(map) => {
            let mut entries: Vec<_> = map.map.iter().collect();
            entries.order_by_key(|(key, _)| *key);
            entries
                .into_iter()
                .map(|(key, value)| (key.into(), if with_keys { value.clone() } else { key.into() }))
                .collect()
        }
        Value::Opaque(opaque) => {
            let optional = opaque.downcast_ref::<OptionalValue>().ok_or(ExecutionError::NoSuchOverload)?;
            optional.value().map(|value| (Value::Null, value.clone())).into_iter().collect()
        }
        _ => return Err(ExecutionError::NoSuchOverload),
    })
}

/// Looks for an element that gives `decisive`, which outweighs errors from the others.
fn search(steps: impl Iterator<Item = Result<Iteration, ExecutionError>>, decisive: bool) -> ResolveResult {
    let mut otherwise = Ok(Value::Bool(!decisive));
    for step in steps {
        match step.and_then(|step| truth(step.result)) {
            Ok(found) if found == decisive => return Ok(Value::Bool(decisive)),
            Ok(_) => {}
            Err(error) => otherwise = meter::charge(0).map(|()| otherwise.and(Err(error)))?,
        }
    }
    otherwise
}

fn collect(name: &str, steps: Vec<Iteration>) -> ResolveResult {
    let mut entries = HashMap::new();
    match name {
        "@transformList" => return Ok(Value::List(Arc::new(steps.into_iter().map(|step| step.result).collect()))),
        "@transformMap" => {
            for step in steps {
                entries.insert(
                    TryInto::<Key>::try_into(step.key).map_err(ExecutionError::UnsupportedKeyType)?,
                    step.result,
                );
            }
        }
        _ => {
            for step in steps {
                let Value::Map(part) = step.result else { return Err(ExecutionError::NoSuchOverload) };
                if part.map.iter().any(|(key, value)| entries.insert(key.clone(), value.clone()).is_some()) {
                    return Err(ExecutionError::function_error("transformMapEntry", "a key is produced twice"));
                }
            }
        }
    }
    Ok(Value::Map(Map { map: Arc::new(entries) }))
}

fn truth(value: Value) -> Result<bool, ExecutionError> {
    match value {
        Value::Bool(flag) => Ok(flag),
        _ => Err(ExecutionError::NoSuchOverload),
    }
}
