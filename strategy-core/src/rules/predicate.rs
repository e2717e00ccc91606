//! What a rule can say. Operands go by their index.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    New,
    Old,
}

/// A number or a quantity.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    Field(Side, usize),
    Constant(&'static str),
}

#[derive(Clone)]
pub(crate) enum Predicate {
    /// It is there, and is neither null nor an empty list or map.
    IsSet(Side, usize),
    /// It is a number or a well-formed quantity.
    IsMeasurable(Side, usize),
    /// The new value is no quantity whose text is too long, unless that very text is stored.
    IsShort(usize),
    /// Both sides are equal as the strategy compares, or both are absent.
    IsUnchanged(usize),
    /// The new collection has all that the old one has, which is set.
    KeepsItems(usize),
    /// Both terms are measurable, and the first is not the greater.
    IsAtMost(Term, Term),
    Not(Box<Predicate>),
    /// Both hold, or neither.
    Agree(Box<[Predicate; 2]>),
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    /// No two hold.
    AtMostOne(Vec<Predicate>),
}

impl Predicate {
    pub(super) fn is_unset(side: Side, operand: usize) -> Self {
        Self::Not(Box::new(Self::IsSet(side, operand)))
    }

    /// Each of the first `count` operands is set on both sides, or on neither.
    pub(super) fn same_are_set(count: usize) -> Self {
        let on_both = |operand| Self::Agree(Box::new([Side::New, Side::Old].map(|side| Self::IsSet(side, operand))));
        Self::All((0..count).map(on_both).collect())
    }
}
