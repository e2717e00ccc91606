//! Values that may be absent.

use std::sync::Arc;

use kube_cel::cel::extractors::This;
use kube_cel::cel::objects::OptionalValue;
use kube_cel::cel::{Context, ExecutionError, FunctionContext, ResolveResult, Value};

use super::values::{unwrap, wrap};

pub(super) fn add_to(library: &mut Context<'_>) {
    library.add_function("optional.unwrap", present);
    library.add_function("unwrapOpt", present);
    library.add_function(
        "or",
        |call: &FunctionContext<'_, '_>, This(first): This<Value>| {
            if content(&first)?.is_some() { Ok(first) } else { fallback(call) }
        },
    );
    library.add_function("orValue", |call: &FunctionContext<'_, '_>, This(first): This<Value>| {
        content(&first)?.cloned().map_or_else(|| fallback(call), Ok)
    });
}

pub(in crate::crd::cel) fn optional(value: Option<Value>) -> Value {
    wrap(value.map_or_else(OptionalValue::none, OptionalValue::of))
}

fn content(optional: &Value) -> Result<Option<&Value>, ExecutionError> {
    unwrap(optional).map(OptionalValue::value)
}

/// It is evaluated only if it is needed, since it may read a field that is absent.
fn fallback(call: &FunctionContext<'_, '_>) -> ResolveResult {
    call.ptx.resolve(call.args.first().ok_or(ExecutionError::NoSuchOverload)?)
}

fn present(This(optionals): This<Arc<Vec<Value>>>) -> ResolveResult {
    let values = optionals.iter().filter_map(|optional| content(optional).transpose());
    values.collect::<Result<Vec<_>, _>>().map(Value::from)
}
