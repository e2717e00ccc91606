//! One compiled expression.

use std::panic::{self, AssertUnwindSafe};

use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue};
use kube_cel::cel::parser::Parser;
use kube_cel::cel::{Context, ExecutionError, ResolveResult};

use super::signatures::{self, Kind};
use super::source::plain;
use super::unread::Named;
use super::{estimate, loops, meter, overloads, types};
use crate::crd::node::Node;
use crate::limits::{CEL_DEPTH, CEL_EXPRESSION_BYTES};
use crate::manifest::stack::on_large_stack;

/// The deepest tree that is evaluated on the caller's stack.
const SHALLOW: usize = 24;

/// The parser recurses for each operator in a chain before the depth is known.
pub(super) const STACK_PER_SOURCE_BYTE: usize = 4 << 10;

#[derive(Debug)]
pub(in crate::crd) struct Program {
    tree: IdedExpr,
    depth: usize,
    /// The only fields that it can read, if it pays to hide the others.
    pub(super) named: Option<Named>,
    pub(in crate::crd) uses_old_self: bool,
    /// Kubernetes estimates the cost of one run to be no less.
    pub(in crate::crd) estimate: u64,
}

impl Program {
    /// Compiles an expression over a value of `node`, which must yield a `result`.
    pub(super) fn compile(source: &str, node: &Node, old_is_optional: bool, result: Kind) -> Result<Self, String> {
        if source.len() > CEL_EXPRESSION_BYTES {
            return Err(format!("compilation failed: the expression is longer than {CEL_EXPRESSION_BYTES} bytes"));
        }
        let compile = || {
            let parsed = Parser::new().enable_optional_syntax(true).parse(&plain(source)?);
            let mut tree = parsed.map_err(|why| why.to_string())?;
            if depth(&mut tree) > CEL_DEPTH {
                return Err(format!("the expression is nested more than {CEL_DEPTH} levels deep"));
            }
            loops::lower(&mut tree)?;
            signatures::join_names(&mut tree);
            let findings = types::check(&tree, node, old_is_optional, result)?;
            let (estimate, named) = (estimate::cost(&tree, node, &findings), Named::by(&mut tree));
            overloads::apply(&mut tree, &findings.overloads);
            meter::instrument(&mut tree);
            Ok(Self { depth: depth(&mut tree), tree, named, uses_old_self: findings.uses_old_self, estimate })
        };
        let outcome = on_large_stack(source.len() * STACK_PER_SOURCE_BYTE, compile)
            .unwrap_or_else(|| Err("the expression is malformed".into()));
        outcome.map_err(|why| format!("compilation failed: {why}"))
    }

    /// The result and its cost. There is no cost if it would be more than `budget`.
    pub(super) fn run(&self, scope: &Context<'_>, budget: u64) -> (ResolveResult, Option<u64>) {
        let run = || meter::with_budget(budget, || scope.resolve(&self.tree));
        // The interpreter panics on some input, such as a time that overflows.
        let outcome = if self.depth <= SHALLOW {
            panic::catch_unwind(AssertUnwindSafe(run)).ok()
        } else {
            on_large_stack(0, run)
        };
        outcome.unwrap_or_else(|| (Err(ExecutionError::function_error("rule", "the interpreter gave up")), Some(0)))
    }
}

fn depth(tree: &mut IdedExpr) -> usize {
    1 + operands(tree).into_iter().map(depth).max().unwrap_or(0)
}

/// The expressions directly inside one.
pub(super) fn operands(tree: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut tree.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(walk) => vec![&mut walk.iter_range, &mut walk.loop_step],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => {
            let entries = map.entries.iter_mut().filter_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => Some([&mut entry.key, &mut entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        Expr::Select(select) => vec![&mut select.operand],
        _ => Vec::new(),
    }
}

pub(super) fn call(function: &str, args: Vec<IdedExpr>) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Call(CallExpr { func_name: function.to_owned(), target: None, args }) }
}

pub(super) fn literal(value: LiteralValue) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Literal(value) }
}

pub(super) fn variable(name: &str) -> IdedExpr {
    IdedExpr { id: 0, expr: Expr::Ident(name.to_owned()) }
}

pub(super) fn name_of(tree: &IdedExpr) -> Option<&str> {
    match &tree.expr {
        Expr::Ident(name) => Some(name),
        _ => None,
    }
}
