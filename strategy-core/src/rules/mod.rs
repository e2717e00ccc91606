//! The rules that tags declare. Each says once, as a [`Predicate`], when it holds. Rust evaluates that here, and
//! `kube::crd` writes it as CEL, so the two give one verdict.

mod evaluate;
mod node;
mod number;
mod predicate;
#[doc(hidden)]
pub mod tags;

pub(crate) use evaluate::{broken_by_change, broken_by_value, differing};
pub(crate) use node::Reading;
pub(crate) use number::QUANTITY_LENGTH;
pub(crate) use predicate::{Predicate, Side, Term};

use crate::equality::WireStep;

/// What a tag demands of its operands, wherever they are.
pub(crate) struct Demand {
    pub(crate) holds: Predicate,
    /// For a rule on values: when a stored violation may stay. A rule on changes has none, and runs only on update.
    pub(crate) stays: Option<Predicate>,
    pub(crate) message: String,
}

/// What a field holds, as far as rules tell types apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Number,
    Quantity,
    List,
    Set,
    Map,
    Other,
}

/// A field that a rule reads.
#[derive(Clone)]
pub(crate) struct RuleField {
    /// From the rule's scope. A flattened field has one for each of its keys, and a field that no sample has may have
    /// none.
    pub(crate) paths: Vec<Vec<WireStep>>,
    /// For messages.
    pub(crate) name: String,
    pub(crate) content: Content,
}

/// How the wire tells one variant from the others, where it is not by a key of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum VariantTest {
    Tagged { tag: &'static str, variant: &'static str },
    HasAll(&'static [&'static str]),
    LacksOne(&'static [&'static str]),
}

/// The values that a rule is checked on.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) path: Vec<WireStep>,
    /// Each test after the number of steps that lead to the value which it is about.
    pub(crate) variants: Vec<(usize, VariantTest)>,
}

/// A tag at its place on the wire.
pub(crate) struct Rule {
    pub(crate) tag: &'static str,
    pub(crate) scope: Scope,
    /// From the scope to the values that the operands start at. Unlike in the scope, an absent value counts, and the
    /// items of a plain list pair up by position.
    pub(crate) through: Vec<WireStep>,
    pub(crate) operands: Vec<RuleField>,
    /// Whether an error names the first operand, and not the value that holds them all.
    pub(crate) blames_operand: bool,
    pub(crate) demand: Demand,
}

impl Rule {
    /// From the scope to the field that an error names.
    pub(crate) fn blamed(&self) -> &[WireStep] {
        match self.operands.first().map(|operand| &operand.paths[..]) {
            Some([only]) if self.blames_operand => only,
            _ => &[],
        }
    }

    /// The same from the root.
    pub(crate) fn field(&self) -> Vec<WireStep> {
        [&self.scope.path, &self.through, self.blamed()].concat()
    }
}

/// A list whose items have a key.
#[derive(Clone)]
pub(crate) struct KeyedList {
    pub(crate) scope: Scope,
    /// From an item to each field of its key.
    pub(crate) key: Vec<Vec<WireStep>>,
    pub(crate) message: Option<&'static str>,
}
