//! `one_of`, `at_most_one_of` and `at_least_one_of`: that many of the fields are set.

use super::{Reads, RuleTag};
use crate::rules::{Demand, Predicate, RuleField, Side};

#[inline]
#[must_use]
pub fn one_of() -> RuleTag {
    RuleTag::on_values("one_of", Reads::Choice, |operands, _| {
        choice(operands, "exactly", |set| Predicate::All(vec![Predicate::Any(set.clone()), Predicate::AtMostOne(set)]))
    })
}

#[inline]
#[must_use]
pub fn at_most_one_of() -> RuleTag {
    RuleTag::on_values("at_most_one_of", Reads::Choice, |operands, _| choice(operands, "at most", Predicate::AtMostOne))
}

#[inline]
#[must_use]
pub fn at_least_one_of() -> RuleTag {
    RuleTag::on_values("at_least_one_of", Reads::Choice, |operands, _| choice(operands, "at least", Predicate::Any))
}

fn choice(operands: &[RuleField], words: &str, count: fn(Vec<Predicate>) -> Predicate) -> Demand {
    let names: Vec<_> = operands.iter().map(|operand| operand.name.as_str()).collect();
    Demand {
        holds: count((0..operands.len()).map(|operand| Predicate::IsSet(Side::New, operand)).collect()),
        stays: Some(Predicate::same_are_set(operands.len())),
        message: format!("must have {words} one of {}", names.join(", ")),
    }
}
