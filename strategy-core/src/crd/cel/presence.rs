//! What a rule comes to when some fields are known to be absent.

use kube_cel::cel::common::ast::{Expr, IdedExpr, LiteralValue, operators};
use kube_cel::cel::parser::Parser;

use super::program::STACK_PER_SOURCE_BYTE;
use super::source::plain;
use super::tree::name_of;
use crate::limits::CEL_EXPRESSION_BYTES;
use crate::manifest::stack::on_large_stack;

/// Whether the rule holds for any `self` and `oldSelf` that lack these fields, by its `has()` tests alone.
pub(crate) fn holds_without(rule: &str, absent: &[&str]) -> bool {
    let decide = || {
        let tree = Parser::new().enable_optional_syntax(true).parse(&plain(rule).ok()?).ok()?;
        outcome(&tree, absent)
    };
    rule.len() <= CEL_EXPRESSION_BYTES
        && absent.iter().any(|name| rule.contains(name))
        && on_large_stack(rule.len() * STACK_PER_SOURCE_BYTE, decide) == Some(Some(true))
}

/// `None` if it depends on more. `||` and `&&` are decided by either side, even if the other one fails.
fn outcome(tree: &IdedExpr, absent: &[&str]) -> Option<bool> {
    let call = match &tree.expr {
        Expr::Literal(LiteralValue::Boolean(value)) => return Some(*value == true.into()),
        Expr::Select(select) if select.test && is_subject(&select.operand) => {
            return absent.contains(&select.field.as_str()).then_some(false);
        }
        Expr::Call(call) => call,
        _ => return None,
    };
    let operands: Vec<_> = call.args.iter().map(|operand| outcome(operand, absent)).collect();
    match (call.func_name.as_str(), operands.as_slice()) {
        (operators::LOGICAL_NOT, &[operand]) => Some(!operand?),
        (operators::LOGICAL_OR, _) if operands.contains(&Some(true)) => Some(true),
        (operators::LOGICAL_AND, _) if operands.contains(&Some(false)) => Some(false),
        (operators::LOGICAL_OR | operators::LOGICAL_AND, &[a, b]) => a.and(b),
        (operators::EQUALS, &[a, b]) => Some(a? == b?),
        (operators::NOT_EQUALS, &[a, b]) => Some(a? != b?),
        (operators::CONDITIONAL, &[condition, a, b]) => {
            if condition? {
                a
            } else {
                b
            }
        }
        _ => None,
    }
}

/// `self`, `oldSelf`, or `oldSelf.value()` where that is optional.
fn is_subject(tree: &IdedExpr) -> bool {
    match &tree.expr {
        Expr::Call(call) if call.func_name == "value" => call.target.as_deref().and_then(name_of) == Some("oldSelf"),
        _ => matches!(name_of(tree), Some("self" | "oldSelf")),
    }
}
