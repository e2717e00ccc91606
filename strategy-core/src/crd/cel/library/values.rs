//! Values of the types that the interpreter does not know.

use std::sync::Arc;

use kube_cel::cel::objects::Opaque;
use kube_cel::cel::{ExecutionError, Value};

pub(super) type CelString = Arc<String>;

pub(super) fn wrap(value: impl Opaque) -> Value {
    Value::Opaque(Arc::new(value))
}

pub(super) fn unwrap<T: Opaque>(value: &Value) -> Result<&T, ExecutionError> {
    let Value::Opaque(opaque) = value else { return Err(ExecutionError::NoSuchOverload) };
    opaque.downcast_ref().ok_or(ExecutionError::NoSuchOverload)
}

/// The interpreter has no values for types. Strings that no rule would write stand in for them.
pub(super) fn type_value(name: &str) -> Value {
    format!("\0{name}").into()
}

pub(super) fn type_name(value: &str) -> Option<&str> {
    value.strip_prefix('\0')
}
