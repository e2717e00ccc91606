//! The functions of `cel` and kube-cel as they come.

use std::sync::LazyLock;

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::Expr;
use kube_cel::cel::{Context, ResolveResult, Value};

use crate::crd::cel::tree::{call, variable};

/// Calls the version of a function that ours has replaced, as a method of `receiver` if there is one.
pub(super) fn stock(function: &str, receiver: Option<Value>, argument: Value) -> ResolveResult {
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
