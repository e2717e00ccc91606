//! Calls that the interpreter gets wrong or slow for some types. The type check finds them, and they are rewritten here.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use chrono::TimeDelta;
use kube_cel::cel::common::ast::{Expr, IdedExpr, LiteralValue, operators as op};
use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, Value};

use super::meter;
use super::program::{call, literal, operands};
use super::signatures::Kind;

/// The function to call instead, by the id of an expression.
pub(super) type Overloads = HashMap<u64, &'static str>;

/// For `has` on a field of an optional value, which the interpreter always denies.
pub(super) const HAS: &str = "hasValue";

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

/// `item` is the kind of what the first operand holds.
pub(super) fn choose(name: &str, operands: &[Kind], item: Kind) -> Option<&'static str> {
    use Kind::*;
    match (name, operands, item) {
        // The interpreter finds no two optional values equal, nor 1 and 1.0.
        (
            op::EQUALS | op::NOT_EQUALS,
            [Optional, _] | [_, Optional] | [Dyn, Dyn | Double | Int | Uint] | [Double | Int | Uint, Dyn],
            _,
        ) => Some(if name == op::EQUALS { "@equal" } else { "@unequal" }),
        (op::ADD, [Duration, Timestamp], _) => Some("@add"),
        ("size", [List | Map], _) => Some(meter::COUNT),
        (op::IN, [Str, Map], _) => Some(meter::HAS_KEY),
        ("sum", _, Double) => Some("@sumDoubles"),
        ("sum", _, Duration) => Some("@sumDurations"),
        _ => None,
    }
}

pub(super) fn apply(tree: &mut IdedExpr, chosen: &Overloads) {
    match (&mut tree.expr, chosen.get(&tree.id)) {
        (Expr::Call(call), Some(name)) => {
            call.func_name = (*name).into();
            if *name == meter::COUNT {
                call.args.extend(call.target.take().map(|receiver| *receiver));
            }
        }
        (Expr::Select(select), Some(name)) => {
            let field = literal(LiteralValue::String(select.field.as_str().into()));
            *tree = call(name, vec![call(op::OPT_INDEX, vec![mem::take(&mut select.operand), field])]);
        }
        _ => {}
    }
    operands(tree).into_iter().for_each(|operand| apply(operand, chosen));
}
