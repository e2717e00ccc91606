//! One file for each rule. Its function has the tag's name, and takes the types of the operands, so that rustc refuses a
//! rule on a field that it does not fit.

mod append_only;
mod bounds;
mod choice;
mod grows;
mod immutable;
mod magnitude;
mod requires;
mod set_once;

pub use append_only::{Collection, append_only};
pub use bounds::{max, min};
pub use choice::{at_least_one_of, at_most_one_of, one_of};
pub use grows::grows;
pub use immutable::immutable;
pub(crate) use magnitude::SHORT_QUANTITY;
pub use magnitude::{Magnitude, NumberLiteral, QuantityLiteral};
pub use requires::requires;
pub use set_once::set_once;

use super::{Demand, RuleField};

/// A tag before its operands are found on the wire.
#[derive(Clone, Copy)]
pub struct RuleTag {
    pub(crate) name: &'static str,
    pub(crate) demand: fn(&[RuleField], &'static str) -> Demand,
    /// The bound, where that is no field.
    pub(crate) constant: &'static str,
    pub(crate) reads: Reads,
    /// Whether it compares with the stored object. If not, it is a rule on values, and ratchets.
    pub(crate) is_on_changes: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reads {
    /// Each field at its path, on its own.
    EachField,
    /// The values of its operands, which as quantities must be short.
    Values,
    /// Whether its first operand and the others are set.
    Presence,
    /// How many of its operands are set. An error names none of them.
    Choice,
}

impl RuleTag {
    #[inline]
    const fn on_values(name: &'static str, reads: Reads, demand: fn(&[RuleField], &'static str) -> Demand) -> Self {
        Self { name, demand, constant: "", reads, is_on_changes: false }
    }

    #[inline]
    const fn on_changes(name: &'static str, reads: Reads, demand: fn(&[RuleField], &'static str) -> Demand) -> Self {
        Self { is_on_changes: true, ..Self::on_values(name, reads, demand) }
    }
}
