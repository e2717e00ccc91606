//! `set_once`: once set, it is neither changed nor cleared.

use std::marker::PhantomData;

use super::{Reads, RuleTag};
use crate::rules::{Demand, Predicate, Side};

#[inline]
#[must_use]
pub fn set_once<T: ?Sized>(_: PhantomData<T>) -> RuleTag {
    RuleTag::on_changes("set_once", Reads::Values, |_, _| Demand {
        holds: Predicate::Any(vec![Predicate::is_unset(Side::Old, 0), Predicate::IsUnchanged(0)]),
        stays: None,
        message: "may be set once, and then neither changed nor cleared".into(),
    })
}
