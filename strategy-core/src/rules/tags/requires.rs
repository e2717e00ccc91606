//! `requires`: if the field is set, its sibling is too.

use super::{Reads, RuleTag};
use crate::rules::{Demand, Predicate, Side};

#[inline]
#[must_use]
pub fn requires() -> RuleTag {
    RuleTag::on_values("requires", Reads::Presence, |operands, _| Demand {
        holds: Predicate::Any(vec![Predicate::is_unset(Side::New, 0), Predicate::IsSet(Side::New, 1)]),
        stays: Some(Predicate::same_are_set(2)),
        message: format!("may be set only together with {}", operands.get(1).map_or("", |sibling| &sibling.name)),
    })
}
