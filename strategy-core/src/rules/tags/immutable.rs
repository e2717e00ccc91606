//! `immutable`: an update neither changes, sets nor clears it.

use std::marker::PhantomData;

use super::{Reads, RuleTag};
use crate::rules::{Demand, Predicate};

#[inline]
#[must_use]
pub fn immutable<T: ?Sized>(_: PhantomData<T>) -> RuleTag {
    RuleTag::on_changes("immutable", Reads::EachField, |_, _| Demand {
        holds: Predicate::IsUnchanged(0),
        stays: None,
        message: "field is immutable".into(),
    })
}
