//! The `matchConditions` of an admission webhook.

use kube_cel::cel::Value as Cel;
use serde_json::Value;

use super::program::explain;
use super::signatures::CelType;
use super::{bind, library};
use crate::crd::node::Node;
use crate::crd::rule::CelProgram;
use crate::limits::CEL_CALL_COST;

/// An expression over `object`, `oldObject` and `request`, which have no schema.
pub(crate) struct Condition(CelProgram);

impl Condition {
    pub fn compile(source: &str) -> Result<Self, String> {
        // A program has the one variable `self`, and a loop over one item gives a name to a part of it.
        let named = |inner: String, name: &str| format!("[self.{name}].all({name},\n{inner}\n)");
        let source = ["object", "oldObject", "request"].into_iter().fold(source.to_owned(), named);
        CelProgram::compile(&source, &Node::default(), false, CelType::Bool).map(Self)
    }

    /// Why Kubernetes would not store the expression. What this cannot be sure of passes.
    pub fn fault(source: &str) -> Option<String> {
        let is_name = |step: &str| step.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let mut steps = source.trim().split('.');
        if matches!(steps.next(), Some("object" | "oldObject")) && steps.all(is_name) {
            return Some("must evaluate to bool, and a field of the object may have any type".into());
        }
        let is_beyond_us = ["authorizer", "namespaceObject"].iter().any(|variable| source.contains(variable));
        if is_beyond_us { None } else { Self::compile(source).err() }
    }

    /// `variables` is a map of the three.
    pub fn holds(&self, variables: &Value) -> Result<bool, String> {
        let scope = library::scope(bind::value(&Node::default(), variables, None), None);
        match self.0.run(&scope, CEL_CALL_COST) {
            (_, None) => Err("it ran out of its cost budget".into()),
            (Ok(result), _) => Ok(result == Cel::Bool(true)),
            (Err(error), _) => Err(explain(&error)),
        }
    }
}
