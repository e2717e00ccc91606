//! Drops the fields whose gate is off.

use super::{Declared, Part, declared::Wire};
use crate::{
    Context, Dropped, Gate,
    equality::{Depth, diff},
};

/// One `#[strategy(gate(..))]`. Several may name the same gate.
pub struct GateRule<O> {
    pub gate: Gate,
    pub fields: Part<O>,
    pub is_used: fn(&O) -> bool,
    pub remove: fn(&mut O, Option<&O>),
}

pub fn drop_gated<S: Declared>(
    rules: &[GateRule<S::Object>],
    new: &mut S::Object,
    old: Option<&S::Object>,
    cx: &Context,
) -> Vec<Dropped> {
    let is_in_use = |gate: Gate| {
        old.is_some_and(|old| rules.iter().any(|rule| rule.gate.name() == gate.name() && (rule.is_used)(old)))
    };
    let mut dropped = Vec::new();
    for rule in rules.iter().filter(|rule| !cx.is_enabled(rule.gate) && !is_in_use(rule.gate)) {
        if (rule.is_used)(new) {
            let present = diff(&Wire::<S>(new), None, &rule.fields.select(&[new]), false, Depth::Declared);
            dropped.extend(present.into_iter().map(|field| Dropped::new(field.path, rule.gate)));
        } else if S::EXACT {
            // At most an empty list is there, and to remove it would be a change.
            continue;
        }
        (rule.remove)(new, old);
    }
    dropped
}
