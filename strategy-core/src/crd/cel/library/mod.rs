//! The functions and constants that a rule can name: kube-cel's, and ours where it lacks one or answers otherwise than
//! Kubernetes does.

mod conversions;
mod macros;
mod named_format;
mod network;
mod operators;
mod optional;
mod order;
mod quantity;
mod semver;
mod stock;
mod strings;
pub(super) mod template;
pub(super) mod time;
mod url;
mod values;

use std::collections::HashMap;
use std::sync::LazyLock;

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::IdedExpr;
use kube_cel::cel::{Context, ResolveResult, Value};

pub(super) use self::optional::optional;
use self::values::type_value;
use super::meter;

const TYPE_NAMES: [&str; 11] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"];

static LIBRARY: LazyLock<Context<'static>> = LazyLock::new(|| {
    let mut library = Context::default().with_all();
    conversions::add_to(&mut library);
    macros::add_to(&mut library);
    named_format::add_to(&mut library);
    network::add_to(&mut library);
    operators::add_to(&mut library);
    optional::add_to(&mut library);
    order::add_to(&mut library);
    quantity::add_to(&mut library);
    semver::add_to(&mut library);
    strings::add_to(&mut library);
    template::add_to(&mut library);
    time::add_to(&mut library);
    url::add_to(&mut library);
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
