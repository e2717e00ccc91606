//! A CEL rule as its schema keeps it. `cel` compiles and runs it.

use std::collections::HashSet;
use std::sync::OnceLock;

use kube_cel::cel::common::ast::IdedExpr;
use serde_json::Value;

/// One rule, compiled on first use.
#[derive(Debug)]
pub(super) struct ValidationRule {
    pub(super) source: Value,
    pub(super) condition: OnceLock<Result<CelProgram, String>>,
    pub(super) message: OnceLock<Option<Result<CelProgram, String>>>,
}

impl ValidationRule {
    pub(super) fn new(source: &Value) -> Self {
        Self { source: source.clone(), condition: OnceLock::new(), message: OnceLock::new() }
    }
}

/// One compiled expression.
#[derive(Debug)]
pub(super) struct CelProgram {
    pub(super) tree: IdedExpr,
    pub(super) depth: usize,
    /// The only fields that it can read, if it pays to hide the others.
    pub(super) named: Option<HashSet<String>>,
    pub(super) uses_old_self: bool,
    /// Kubernetes estimates the cost of one run to be no less.
    pub(super) estimate: u64,
}
