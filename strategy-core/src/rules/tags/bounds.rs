//! `min` and `max`: a number or quantity lies within a constant or a sibling field.

use std::marker::PhantomData;

use super::magnitude::Bound;
use super::{Magnitude, Reads, RuleTag};
use crate::rules::{Content, Demand, Predicate, RuleField, Side, Term};

#[inline]
#[must_use]
pub fn min<T: Magnitude + ?Sized>(_: PhantomData<T>, bound: impl Bound<T::Scale>) -> RuleTag {
    let demand =
        |operands: &[RuleField], constant| within(operands, constant, "at least", |value, bound| [bound, value]);
    RuleTag { constant: bound.constant(), ..RuleTag::on_values("min", Reads::Values, demand) }
}

#[inline]
#[must_use]
pub fn max<T: Magnitude + ?Sized>(_: PhantomData<T>, bound: impl Bound<T::Scale>) -> RuleTag {
    let demand =
        |operands: &[RuleField], constant| within(operands, constant, "at most", |value, bound| [value, bound]);
    RuleTag { constant: bound.constant(), ..RuleTag::on_values("max", Reads::Values, demand) }
}

fn within(
    operands: &[RuleField],
    constant: &'static str,
    words: &str,
    in_order: fn(Term, Term) -> [Term; 2],
) -> Demand {
    let (bound, name) = match operands.get(1) {
        Some(sibling) => (Term::Field(Side::New, 1), sibling.name.as_str()),
        None => (Term::Constant(constant), constant),
    };
    let [low, high] = in_order(Term::Field(Side::New, 0), bound);
    let is_absent = (0..operands.len()).map(|operand| Predicate::is_unset(Side::New, operand));
    let is_quantity = operands.first().is_some_and(|operand| operand.content == Content::Quantity);
    Demand {
        holds: Predicate::Any(is_absent.chain([Predicate::IsAtMost(low, high)]).collect()),
        stays: Some(Predicate::All((0..operands.len()).map(Predicate::IsUnchanged).collect())),
        message: format!("must be {}{words} {name}", if is_quantity { "a quantity of " } else { "" }),
    }
}
