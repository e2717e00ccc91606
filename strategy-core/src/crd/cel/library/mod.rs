//! The functions and constants that a rule can name: kube-cel's, and ours where it lacks one or answers otherwise than
//! Kubernetes does.

mod conversions;
mod named_format;
mod network;
mod optional;
mod order;
mod quantity;
mod semver;
mod strings;
pub(super) mod template;
pub(super) mod time;
mod url;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{Expr, IdedExpr};
use kube_cel::cel::objects::Opaque;
use kube_cel::cel::{Context, ExecutionError, ResolveResult, Value};

pub(super) use self::optional::optional;
use super::program::{call, variable};
use super::{loops, meter, overloads};

type Text = Arc<String>;

const TYPE_NAMES: [&str; 11] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"];

static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| {
    let mut library = Context::default().with_all();
    conversions::add_to(&mut library);
    named_format::add_to(&mut library);
    network::add_to(&mut library);
    optional::add_to(&mut library);
    order::add_to(&mut library);
    overloads::add_to(&mut library);
    quantity::add_to(&mut library);
    semver::add_to(&mut library);
    strings::add_to(&mut library);
    template::add_to(&mut library);
    time::add_to(&mut library);
    url::add_to(&mut library);
    for (name, _) in loops::MACROS {
        library.add_function(&format!("@{name}"), loops::run);
    }
    meter::add_to(&mut library);
    for name in TYPE_NAMES {
        library.add_variable_from_value(name, type_value(name));
    }
    // A map stands in for the package in a name such as `net.IP`.
    let package = |package, names: [&str; 2]| {
        HashMap::from(names.map(|it| (it.to_owned(), type_value(&format!("{package}.{it}")))))
    };
    library.add_variable_from_value("net", package("net", ["CIDR", "IP"]));
    let protobuf = package("google.protobuf", ["Duration", "Timestamp"]);
    library.add_variable_from_value("google", HashMap::from([("protobuf", protobuf)]));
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

pub(super) fn has_constant(name: &str) -> bool {
    LIBRARY.get_variable(name).is_some()
}

/// The value of an expression that reads no variable.
pub(super) fn evaluate(tree: &IdedExpr) -> ResolveResult {
    LIBRARY.resolve(tree)
}

/// Calls the version of a function that ours has replaced, as a method of `receiver` if there is one.
fn stock(function: &str, receiver: Option<Value>, argument: Value) -> ResolveResult {
    static STOCK: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());
    let mut scope = STOCK.new_inner_scope();
    let mut tree = call(function, vec![variable("argument")]);
    scope.add_variable_from_value("argument", argument);
    if let (Expr::Call(call), Some(receiver)) = (&mut tree.expr, receiver) {
        call.target = Some(variable("receiver").into());
        scope.add_variable_from_value("receiver", receiver);
    }
    scope.resolve(&tree)
}

fn wrap(value: impl Opaque) -> Value {
    Value::Opaque(Arc::new(value))
}

fn unwrap<T: Opaque>(value: &Value) -> Result<&T, ExecutionError> {
    let Value::Opaque(opaque) = value else { return Err(ExecutionError::NoSuchOverload) };
    opaque.downcast_ref().ok_or(ExecutionError::NoSuchOverload)
}

/// The interpreter has no values for types. Strings that no rule would write stand in for them.
fn type_value(name: &str) -> Value {
    format!("\0{name}").into()
}

fn type_name(value: &str) -> Option<&str> {
    value.strip_prefix('\0')
}
