//! Drops the fields whose gate is off.

use super::{Declared, Part, declared::Wire};
use crate::{
    Context, Dropped, Gate,
    equality::{Depth, Form, Tape, diff},
};

/// One `#[strategy(gate(..))]`. Several may name the same gate.
pub struct GateRule<O> {
    pub gate: Gate,
    pub fields: Part<O>,
    pub remove: fn(&mut O, Option<&O>),
}

pub fn drop_gated<S: Declared>(
    rules: &[GateRule<S::Object>],
    new: &mut S::Object,
    old: Option<&S::Object>,
    cx: &Context,
) -> Vec<Dropped> {
    let uses = |object: &S::Object, rule: &GateRule<S::Object>| {
        !Tape::of(&Wire::<S>(object), &rule.fields.select(&[object]), Form::comparing(false)).bytes().is_empty()
    };
    let is_in_use =
        |gate: Gate| old.is_some_and(|old| rules.iter().any(|rule| rule.gate.name() == gate.name() && uses(old, rule)));
    let mut dropped = Vec::new();
    for rule in rules.iter().filter(|rule| !cx.is_enabled(rule.gate) && !is_in_use(rule.gate)) {
        let present = diff(&Wire::<S>(new), None, &rule.fields.select(&[new]), false, Depth::Declared);
        dropped.extend(present.into_iter().map(|field| Dropped::new(field.path, rule.gate)));
        (rule.remove)(new, old);
    }
    dropped
}
