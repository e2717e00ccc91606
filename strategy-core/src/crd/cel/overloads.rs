//! Calls that the interpreter gets wrong or slow for some types. The type check finds them, and they are rewritten here.

use std::collections::HashMap;
use std::mem;

use kube_cel::cel::common::ast::{Expr, IdedExpr, LiteralValue, operators as op};

use super::meter;
use super::signatures::CelType;
use super::tree::{call, literal, operands};

/// The function to call instead, by the id of an expression.
pub(super) type Overloads = HashMap<u64, &'static str>;

/// For `has` on a field of an optional value, which the interpreter always denies.
pub(super) const HAS: &str = "hasValue";

/// `item` is the kind of what the first operand holds.
pub(super) fn choose(name: &str, operands: &[CelType], item: CelType) -> Option<&'static str> {
    use CelType::*;
    match (name, operands, item) {
        // The interpreter finds no two optional values equal, nor 1 and 1.0.
        (
            op::EQUALS | op::NOT_EQUALS,
            [Optional, _] | [_, Optional] | [Dyn, Dyn | Double | Int | Uint] | [Double | Int | Uint, Dyn],
            _,
        ) => across_types(name),
        ("size", [List | Map], _) => Some(meter::COUNT),
        (op::IN, [Str, Map], _) => Some(meter::HAS_KEY),
        ("sum", _, Double) => Some("@sumDoubles"),
        ("sum", _, Duration) => Some("@sumDurations"),
        _ => None,
    }
}

/// The form of an equality that compares numbers by their value.
pub(super) fn across_types(name: &str) -> Option<&'static str> {
    match name {
        op::EQUALS => Some("@equal"),
        op::NOT_EQUALS => Some("@unequal"),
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
        // These are replaced for every type: the interpreter panics on an overflow, and `dyn` can hide a type.
        (Expr::Call(call), None) if call.func_name == op::ADD => call.func_name = meter::ADD.into(),
        (Expr::Call(call), None) if call.func_name == op::SUBSTRACT => call.func_name = "@subtract".into(),
        (Expr::Call(call), None) if call.func_name == op::NEGATE => call.func_name = "@negate".into(),
        (Expr::Select(select), Some(name)) => {
            let field = literal(LiteralValue::String(select.field.as_str().into()));
            *tree = call(name, vec![call(op::OPT_INDEX, vec![mem::take(&mut select.operand), field])]);
        }
        _ => {}
    }
    operands(tree).into_iter().for_each(|operand| apply(operand, chosen));
}
