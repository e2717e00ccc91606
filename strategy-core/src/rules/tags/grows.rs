//! `grows`: once set, a number or quantity is neither lowered nor cleared.

use std::marker::PhantomData;

use super::{Magnitude, Reads, RuleTag};
use crate::rules::{Demand, Predicate, Side, Term};

#[inline]
#[must_use]
pub fn grows<T: Magnitude + ?Sized>(_: PhantomData<T>) -> RuleTag {
    RuleTag::on_changes("grows", Reads::Values, |_, _| Demand {
        holds: Predicate::Any(vec![
            // A malformed quantity must remain mendable.
            Predicate::Not(Box::new(Predicate::IsMeasurable(Side::Old, 0))),
            Predicate::IsAtMost(Term::Field(Side::Old, 0), Term::Field(Side::New, 0)),
        ]),
        stays: None,
        message: "may only grow: it must be at least the stored value".into(),
    })
}
