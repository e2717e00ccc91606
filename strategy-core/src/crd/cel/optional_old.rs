//! What changes in a rule with `optionalOldSelf`, where Kubernetes reads the stored value as plain JSON.
//!
//! `bind` gives that value its escaped names all the same, since it could not equal `self` without them. So here the
//! rule's selections are made to miss them.

use kube_cel::cel::common::ast::{Expr, IdedExpr, LiteralValue, operators as op};

use super::loops::is_loop;
use super::overloads;
use super::signatures::CelType;
use super::tree::{name_of, operands};
use super::types::Findings;

/// Ends a name that no object has, and explains the "no such key" that it may lead to.
const UNESCAPED: &str = " (an optional oldSelf has no escaped names)";

/// The calls whose result is their first operand, or lies in it.
const READS: [&str; 6] = ["value", "or", "orValue", op::INDEX, op::OPT_INDEX, op::OPT_SELECT];

pub(super) fn adapt(tree: &mut IdedExpr, findings: &mut Findings) {
    visit(tree, findings, &mut vec![("oldSelf".to_owned(), true)]);
}

/// Returns whether the expression is a part of the stored value. `variables` says the same of those in scope.
fn visit(tree: &mut IdedExpr, findings: &mut Findings, variables: &mut Vec<(String, bool)>) -> bool {
    let is_struct = |findings: &Findings, tree: &IdedExpr| {
        matches!(findings.kinds_of(tree), (CelType::Object, _) | (CelType::Optional, CelType::Object))
    };
    match &mut tree.expr {
        Expr::Ident(name) => variables.iter().rfind(|(known, _)| known == name).is_some_and(|(_, stored)| *stored),
        Expr::Select(select) => {
            let is_stored = visit(&mut select.operand, findings, variables);
            if is_stored && is_struct(findings, &select.operand) && select.field.contains("__") {
                select.field.push_str(UNESCAPED);
            }
            is_stored
        }
        Expr::Call(call) if is_loop(call) => {
            let [range, _, item, filter, body] = call.args.as_mut_slice() else { return false };
            let is_stored = visit(range, findings, variables);
            variables.push((name_of(item).unwrap_or_default().to_owned(), is_stored));
            visit(filter, findings, variables);
            let yields_stored = visit(body, findings, variables);
            variables.pop();
            yields_stored
        }
        _ => {
            let stored = Vec::from_iter(operands(tree).into_iter().map(|operand| visit(operand, findings, variables)));
            let Expr::Call(call) = &mut tree.expr else { return false };
            let name = call.func_name.as_str();
            // A double that is stored as `1` is an int there, which the interpreter does not find equal to `1.0`.
            if stored.contains(&true) {
                let is_on_list = call.args.last().is_some_and(|last| findings.kinds_of(last).0 == CelType::List);
                let function =
                    if name == op::IN && is_on_list { Some("@among") } else { overloads::across_types(name) };
                findings.overloads.extend(function.map(|function| (tree.id, function)));
            }
            let is_stored = READS.contains(&name) && stored.first() == Some(&true);
            if let (op::OPT_SELECT, [object, field]) = (name, call.args.as_mut_slice())
                && let Expr::Literal(LiteralValue::String(text)) = &mut field.expr
                && is_stored
                && is_struct(findings, object)
                && text.inner().contains("__")
            {
                *text = format!("{}{UNESCAPED}", text.inner()).into();
            }
            is_stored
        }
    }
}
