//! Compiles and runs one expression.

use kube_cel::cel::parser::Parser;
use kube_cel::cel::{Context, ExecutionError, ResolveResult};

use super::signatures::{self, CelType};
use super::source::plain;
use super::tree::depth;
use super::{estimate, loops, meter, optional_old, overloads, types, unread};
use crate::crd::node::Node;
use crate::crd::rule::CelProgram;
use crate::limits::{CEL_DEPTH, CEL_EXPRESSION_BYTES};
use crate::manifest::stack::on_large_stack;

/// The deepest tree that is evaluated on the caller's stack.
const SHALLOW: usize = 24;

/// The parser recurses for each operator in a chain before the depth is known.
pub(super) const STACK_PER_SOURCE_BYTE: usize = 4 << 10;

impl CelProgram {
    /// Compiles an expression over a value of `node`, which must yield a `result`.
    pub(super) fn compile(source: &str, node: &Node, old_is_optional: bool, result: CelType) -> Result<Self, String> {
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
            let mut findings = types::check(&tree, node, old_is_optional, result)?;
            let (estimate, named) = (estimate::cost(&tree, node, &findings), unread::named_fields(&mut tree));
            if old_is_optional {
                optional_old::adapt(&mut tree, &mut findings);
            }
            overloads::apply(&mut tree, &findings.overloads);
            meter::instrument(&mut tree);
            Ok(Self { depth: depth(&mut tree), tree, named, uses_old_self: findings.uses_old_self, estimate })
        };
        let outcome = on_large_stack(source.len() * STACK_PER_SOURCE_BYTE, compile)
            .unwrap_or_else(|| Err("the parser could not run".into()));
        outcome.map_err(|why| format!("compilation failed: {why}"))
    }

    /// The result and its cost. There is no cost if it would be more than `budget`.
    pub(super) fn run(&self, scope: &Context<'_>, budget: u64) -> (ResolveResult, Option<u64>) {
        let run = || meter::with_budget(budget, || scope.resolve(&self.tree));
        if self.depth <= SHALLOW {
            return run();
        }
        let no_thread = || (Err(ExecutionError::function_error("rule", "no thread could be started for it")), Some(0));
        on_large_stack(0, run).unwrap_or_else(no_thread)
    }
}

pub(super) fn explain(error: &ExecutionError) -> String {
    match error {
        ExecutionError::NoSuchKey(key) => format!("no such key: {key}"),
        other => other.to_string(),
    }
}
