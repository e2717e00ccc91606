//! The macros that bind a variable.
//!
//! Each becomes a call `@name(range, key, value, filter, body)`, which `library` runs. The interpreter lacks the forms
//! with two variables, cannot be stopped in the others, and copies the result of `map` at every step.

use std::mem;

use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, Expr, IdedExpr, LiteralValue, operators};

use super::tree::{call, literal, name_of, operands, variable};

/// The macros that the parser leaves as calls, with the number of variables that each binds.
pub(super) const MACROS: [(&str, usize); 8] = [
    ("all", 2),
    ("exists", 2),
    ("existsOne", 2),
    ("transformList", 2),
    ("transformMap", 2),
    ("transformMapEntry", 2),
    ("optMap", 1),
    ("optFlatMap", 1),
];

/// Stands for the key in a loop with one variable, which visits a list's items but a map's keys.
pub(super) const NO_KEY: &str = "@none";

pub(super) fn is_loop(call: &CallExpr) -> bool {
    call.func_name.strip_prefix('@').is_some_and(|name| MACROS.iter().any(|(known, _)| *known == name))
}

pub(super) fn lower(tree: &mut IdedExpr) -> Result<(), String> {
    let lowered = match &mut tree.expr {
        Expr::Comprehension(walk) => Some(from_comprehension(walk).ok_or("the macro is not supported")?),
        Expr::Call(method) => from_method(method),
        _ => None,
    };
    if let Some(lowered) = lowered {
        *tree = lowered;
    }
    operands(tree).into_iter().try_for_each(lower)
}

fn always() -> IdedExpr {
    literal(LiteralValue::Boolean(true.into()))
}

/// Takes apart what the parser made of `all`, `exists`, `exists_one`, `map` or `filter`.
fn from_comprehension(walk: &mut ComprehensionExpr) -> Option<IdedExpr> {
    fn argument(tree: &mut IdedExpr, index: usize) -> Option<IdedExpr> {
        operands(tree).into_iter().nth(index).map(mem::take)
    }
    let step = &mut walk.loop_step;
    let Expr::Call(CallExpr { func_name, .. }) = &step.expr else { return None };
    let (name, filter, body) = match (func_name.as_str(), &walk.accu_init.expr) {
        (operators::LOGICAL_AND, _) => ("@all", always(), argument(step, 1)?),
        (operators::LOGICAL_OR, _) => ("@exists", always(), argument(step, 1)?),
        (operators::ADD, _) => ("@transformList", always(), argument(&mut argument(step, 1)?, 0)?),
        (_, Expr::List(_)) => {
            ("@transformList", argument(step, 0)?, argument(&mut argument(&mut argument(step, 1)?, 1)?, 0)?)
        }
        _ => ("@existsOne", always(), argument(step, 0)?),
    };
    Some(call(name, vec![mem::take(&mut walk.iter_range), variable(NO_KEY), variable(&walk.iter_var), filter, body]))
}

fn from_method(method: &mut CallExpr) -> Option<IdedExpr> {
    let name = method.func_name.replace("exists_one", "existsOne");
    let (_, variables) = MACROS.into_iter().find(|(known, _)| *known == name)?;
    let has_filter = name.starts_with("transform") && method.args.len() == variables + 2;
    if method.args.len() != variables + 1 + usize::from(has_filter)
        || method.args[..variables].iter().any(|argument| name_of(argument).is_none())
    {
        return None;
    }
    let mut args = vec![*method.target.take()?];
    args.extend((variables == 1).then(|| variable(NO_KEY)));
    args.append(&mut method.args);
    if !has_filter {
        args.insert(3, always());
    }
    Some(call(&format!("@{name}"), args))
}
