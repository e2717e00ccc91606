//! `x-kubernetes-validations`.
//!
//! The parser, the interpreter and part of the function library are kube-cel's. Its own walk over a schema pairs list
//! items by position, does not ratchet and has no budget, so the walk is ours. `tests` shows each fault of theirs
//! that is worked around here, and fails once an upgrade has mended it.

mod bind;
#[cfg(feature = "fake")]
pub(super) mod condition;
mod estimate;
mod library;
mod literals;
mod loops;
mod meter;
mod optional_old;
mod overloads;
#[cfg(feature = "kube")]
pub(super) mod presence;
mod program;
mod signatures;
mod sizes;
mod source;
#[cfg(test)]
mod tests;
mod tree;
mod types;
mod unread;

use std::sync::OnceLock;

use kube_cel::cel::Value as Cel;
use serde_json::Value;

use self::program::explain;
use self::signatures::CelType;
use super::correlate::{OldItems, unchanged};
use super::node::Node;
use super::rule::{CelProgram, ValidationRule};
use super::verdict::{Validation, or_nil};
use crate::json::{items, text};
use crate::limits::{CEL_CALL_COST, CEL_MESSAGE_BYTES, CEL_OBJECT_COST, SCHEMA_ERRORS};
use crate::place::Place;
use crate::{FieldError, FieldErrorKind, FieldPath};

impl ValidationRule {
    /// The compiled `rule`. `node` is the schema that the rule is part of.
    pub(super) fn condition(&self, node: &Node) -> &Result<CelProgram, String> {
        self.condition
            .get_or_init(|| CelProgram::compile(self.get("rule"), node, self.is_old_optional(), CelType::Bool))
    }

    /// The compiled `messageExpression`, if there is one.
    pub(super) fn message(&self, node: &Node) -> Option<&Result<CelProgram, String>> {
        let source = Some(self.get("messageExpression")).filter(|source| !source.is_empty());
        let compile = |source| CelProgram::compile(source, node, self.is_old_optional(), CelType::Str);
        self.message.get_or_init(|| source.map(compile)).as_ref()
    }

    fn get(&self, key: &str) -> &str {
        text(&self.source[key]).trim()
    }

    fn is_old_optional(&self) -> bool {
        self.source["optionalOldSelf"] == true
    }

    fn description(&self) -> &str {
        Some(self.get("message")).filter(|message| !message.is_empty()).unwrap_or(self.get("rule"))
    }

    fn refusal(&self, node: &Node, place: Place<'_>, computed: Option<String>) -> FieldError {
        let path = follow(node, self.get("fieldPath"), place.path()).map_or_else(|_| place.path(), |(path, _)| path);
        let prefix = if self.get("message").is_empty() { "failed rule: " } else { "" };
        let detail = computed.unwrap_or_else(|| format!("{prefix}{}", self.description()));
        match self.get("reason") {
            "FieldValueForbidden" => FieldError::new(FieldErrorKind::Forbidden, or_nil(path), detail),
            "FieldValueRequired" => FieldError::new(FieldErrorKind::Required, or_nil(path), detail),
            "FieldValueDuplicate" => FieldError::duplicate(or_nil(path), node.ty.name()),
            _ => FieldError::invalid(or_nil(path), node.ty.name(), detail),
        }
    }
}

/// Follows a path such as `.labels['a.b']` from `node`, which lies at `path`.
pub(super) fn follow<'a>(
    mut node: &'a Node,
    steps: &str,
    mut path: FieldPath,
) -> Result<(FieldPath, &'a Node), String> {
    let mut rest = steps;
    while !rest.is_empty() {
        let name;
        if let Some(dotted) = rest.strip_prefix('.') {
            let (step, after) = dotted.split_at(dotted.find(['.', '[', ']']).unwrap_or(dotted.len()));
            (name, rest) = (step.to_owned(), after);
        } else if let Some((step, after)) = rest.strip_prefix("['").and_then(|quoted| quoted.split_once("']")) {
            (name, rest) = (step.replace(r"\'", "'").replace(r"\\", r"\"), after);
        } else {
            return Err(format!("expected .name or ['name'] but got: {rest}"));
        }
        path = node.place_of(&name, &Place::At(&path)).path();
        node = node.child(&name).ok_or("does not refer to a valid field")?;
    }
    Ok((path, node))
}

pub(super) fn validate(node: &Node, new: &Value, old: Option<&Value>, place: Place<'_>) -> Validation {
    let mut walk = Walk { verdict: Validation::default(), budget: CEL_OBJECT_COST };
    if let Err(OutOfBudget(error)) = walk.visit(Correlated { node, new, old }, None, place) {
        walk.verdict.errors.push(*error);
    }
    walk.verdict
}

/// A value, its schema and its predecessor.
#[derive(Clone, Copy)]
struct Correlated<'a> {
    node: &'a Node,
    new: &'a Value,
    old: Option<&'a Value>,
}

/// The nearest value that has a predecessor, which decides whether a broken rule is excused.
struct Anchor<'a> {
    pair: Correlated<'a>,
    unchanged: OnceLock<bool>,
}

impl Anchor<'_> {
    fn is_unchanged(&self) -> bool {
        let Correlated { node, new, old } = self.pair;
        *self.unchanged.get_or_init(|| old.is_some_and(|old| unchanged(node, new, old)))
    }
}

struct OutOfBudget(Box<FieldError>);

struct Walk {
    verdict: Validation,
    budget: u64,
}

impl Walk {
    fn visit(&mut self, pair: Correlated<'_>, above: Option<&Anchor<'_>>, place: Place<'_>) -> Result<(), OutOfBudget> {
        let Correlated { node, new, old } = pair;
        if !node.has_rules || new.is_null() || self.verdict.errors.len() >= SCHEMA_ERRORS {
            return Ok(());
        }
        let own = Anchor { pair, unchanged: OnceLock::new() };
        let anchor = above.filter(|_| old.is_none()).unwrap_or(&own);
        if !node.rules.is_empty() {
            self.run_rules(pair, anchor, place)?;
        }
        for (key, new) in new.as_object().into_iter().flatten() {
            if let Some(child) = node.child(key) {
                let pair = Correlated { node: child, new, old: old.and_then(|old| old.get(key)) };
                self.visit(pair, Some(anchor), node.place_of(key, &place))?;
            }
        }
        if let Some(item_node) = node.items.as_deref().filter(|items| items.has_rules) {
            let old_items = OldItems::new(node, old);
            for (index, new) in items(new).iter().enumerate() {
                let pair = Correlated { node: item_node, new, old: old_items.predecessor(new) };
                self.visit(pair, Some(anchor), Place::Index(&place, index))?;
            }
        }
        Ok(())
    }

    fn run_rules(&mut self, pair: Correlated<'_>, anchor: &Anchor<'_>, place: Place<'_>) -> Result<(), OutOfBudget> {
        let Correlated { node, new, old } = pair;
        let failure = |detail: String| FieldError::invalid(or_nil(place.path()), node.ty.name(), detail);
        let is_transition =
            |rule: &ValidationRule| rule.condition(node).as_ref().is_ok_and(|program| program.uses_old_self);
        let old_for = |is_optional| {
            let is_read = node.rules.iter().any(|rule| rule.is_old_optional() == is_optional && is_transition(rule));
            old.filter(|old| is_read && !old.is_null())
        };
        let optional_old = old_for(true).map(|old| bind::optional_content(node, old, new));
        let old = old_for(false).map(|old| bind::value(node, old, Some(new)));
        let new = bind::value(node, new, None);
        let plain = library::scope(new.clone(), old.clone());
        for rule in &node.rules {
            let old = if rule.is_old_optional() { &optional_old } else { &old };
            let program = match rule.condition(node) {
                Ok(program) if program.uses_old_self && old.is_none() && !rule.is_old_optional() => continue,
                Ok(program) => program,
                Err(why) => {
                    self.verdict.errors.push(failure(format!("rule compile error: {why}")));
                    continue;
                }
            };
            let mut run = |program: &CelProgram| {
                let (mut scope, mut old, mut visited) = (plain.new_inner_scope(), old.clone(), 0);
                if let Some(named) = &program.named {
                    scope.add_variable_from_value("self", unread::hide_others(named, node, &new, &mut visited));
                    old = old
                        .filter(|_| program.uses_old_self)
                        .map(|old| unread::hide_others(named, node, &old, &mut visited));
                    self.budget = self.budget.saturating_sub(visited / meter::VALUES_PER_UNIT);
                }
                if rule.is_old_optional() {
                    scope.add_variable_from_value("oldSelf", library::optional(old));
                } else if let Some(old) = old.filter(|_| program.named.is_some()) {
                    scope.add_variable_from_value("oldSelf", old);
                }
                let (outcome, cost) = program.run(&scope, self.budget.min(CEL_CALL_COST));
                self.budget -= cost.ok_or_else(|| {
                    let detail = "validation failed due to running out of cost budget, no further validation rules \
                                  will be run; at rule";
                    OutOfBudget(failure(format!("{detail}: {}", rule.description())).into())
                })?;
                Ok(outcome)
            };
            match run(program)? {
                Ok(Cel::Bool(true)) => {}
                Ok(_) => {
                    let computed = rule.message(node).and_then(|message| message.as_ref().ok()).map(run).transpose()?;
                    let error = rule.refusal(node, place, computed.and_then(Result::ok).and_then(usable_message));
                    if !program.uses_old_self && anchor.is_unchanged() {
                        self.verdict.warnings.push(error.to_string());
                        self.verdict.warnings.truncate(SCHEMA_ERRORS);
                    } else {
                        self.verdict.errors.push(error);
                    }
                }
                Err(why) => {
                    self.verdict.errors.push(failure(format!(
                        "{} evaluating rule: {}",
                        explain(&why),
                        rule.description()
                    )));
                }
            }
        }
        Ok(())
    }
}

fn usable_message(result: Cel) -> Option<String> {
    let Cel::String(message) = result else { return None };
    let message = message.trim();
    ((1..=CEL_MESSAGE_BYTES).contains(&message.len()) && !message.contains('\n')).then(|| message.to_owned())
}
