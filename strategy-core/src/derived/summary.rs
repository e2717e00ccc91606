//! What is known at compile time about the tags of a type and of all the parts inside it.

use std::marker::PhantomData;

use super::holder::Holder;
use super::model::{Model, Role, Visitor};
use crate::Gate;

pub(super) const MOST_GATES: usize = 256;

#[derive(Clone, Copy)]
pub struct Summary {
    flags: u8,
    gates: [Gate; MOST_GATES],
    gate_count: usize,
    /// The error for a list without a key whose items have rules on changes.
    unpaired: Option<&'static str>,
}

/// A field that may hold a part.
pub struct Link {
    pub summary: &'static Summary,
    pub is_linked: bool,
    /// The error if its own list has no key. `None` if there is no such list.
    pub unpaired: Option<&'static str>,
    /// The holder gives a key to a list further inside. Whether that is the one which needs it shows only on the wire.
    pub has_inner_key: bool,
}

impl Summary {
    pub const TRACKS: u8 = 1;
    pub const IGNORES: u8 = 1 << 1;
    pub const KEYS: u8 = 1 << 2;
    pub const RULES_ON_CHANGES: u8 = 1 << 3;
    pub const RULES_ON_VALUES: u8 = 1 << 4;
    pub const GATES: u8 = 1 << 5;
    /// An enum whose variants share one place on the wire, so that each value has a selection of its own.
    pub const VARIES: u8 = 1 << 6;
    /// The parts nest too deep to tell, as they do when they hold themselves. They may have any tag.
    const UNKNOWN: u8 = 1 << 7;

    #[must_use]
    pub const fn new(flags: u8) -> Self {
        Self { flags, gates: [Gate::off(""); MOST_GATES], gate_count: 0, unpaired: None }
    }

    #[must_use]
    pub const fn with_gates(mut self, mut gates: &[Gate]) -> Self {
        while let [gate, rest @ ..] = gates {
            let mut known = 0;
            while known < self.gate_count && !self.gates[known].is(*gate) {
                known += 1;
            }
            assert!(known < MOST_GATES, "a strategy has at most 256 gates");
            self.gates[known] = *gate;
            self.gate_count += (known == self.gate_count) as usize;
            self.flags |= Self::GATES;
            gates = rest;
        }
        self
    }

    #[must_use]
    pub const fn holding(mut self, Link { summary, is_linked, unpaired, has_inner_key }: Link) -> Self {
        if !is_linked {
            return self;
        }
        self.flags |= summary.flags;
        if self.unpaired.is_none() && summary.flags & Self::RULES_ON_CHANGES != 0 && !has_inner_key {
            self.unpaired = if unpaired.is_some() { unpaired } else { summary.unpaired };
        }
        self.with_gates(summary.gates())
    }

    #[must_use]
    pub const fn gates(&self) -> &[Gate] {
        self.gates.split_at(self.gate_count).0
    }

    #[must_use]
    pub const fn may_have(&self, flags: u8) -> bool {
        self.flags & (flags | Self::UNKNOWN) != 0
    }

    #[must_use]
    pub const fn has_tags(&self) -> bool {
        self.flags & !(Self::VARIES | Self::UNKNOWN) != 0
    }

    /// # Panics
    ///
    /// At compile time, with the error.
    #[track_caller]
    pub const fn assert_paired(&self) {
        if let Some(error) = self.unpaired {
            panic!("{}", error);
        }
    }
}

pub trait Summarize<D> {
    const SUMMARY: &'static Summary;
}

/// How many more levels of parts are looked at. Without an end, parts that hold each other would be a cycle of constants.
pub trait Depth {
    type Next: Depth;
    type Of<M: Model>: Model;
}

pub struct Above<D>(PhantomData<D>);
pub struct Bottom;
type Four<D> = Above<Above<Above<Above<D>>>>;
type Top = Four<Four<Four<Four<Four<Four<Bottom>>>>>>;

impl<D: Depth> Depth for Above<D> {
    type Next = D;
    type Of<M: Model> = M;
}

impl Depth for Bottom {
    type Next = Self;
    type Of<M: Model> = Self;
}

/// Models that have no fields.
macro_rules! empty_models {
    ($($type:ty: $flags:expr),*) => {$(
        impl Model for $type {
            type Subject = Self;
            type Tags<D: Depth> = Self;
            const ROLE: Role = Role::Foreign;

            fn describe<V: Visitor<Self>>(_: &mut V) {}
        }

        impl<D> Summarize<D> for $type {
            const SUMMARY: &'static Summary = &Summary::new($flags);
        }
    )*};
}

empty_models!((): 0, Bottom: Summary::UNKNOWN);

#[must_use]
pub const fn summary_of<M: Model>() -> &'static Summary {
    <M::Tags<Top> as Summarize<Top>>::SUMMARY
}

/// The part that a field of type `T` holds. Where it holds none, the constants are those of [`HeldFallback`].
pub struct Held<T: ?Sized, D = Top>(PhantomData<D>, PhantomData<T>);

impl<T: Holder + ?Sized, D: Depth> Held<T, D> {
    pub const SUMMARY: &'static Summary = <<D::Of<T::Part> as Model>::Tags<D::Next> as Summarize<D::Next>>::SUMMARY;
    pub const ROLE: Role = <T::Part as Model>::ROLE;
    pub const REQUIRED: Option<&'static [&'static str]> = <T::Part as Model>::REQUIRED;
    pub const IS_IN_LIST: bool = T::HAS_LIST;
}

pub trait HeldFallback {
    const SUMMARY: &'static Summary = <() as Summarize<Top>>::SUMMARY;
    const ROLE: Role = Role::Foreign;
    const REQUIRED: Option<&'static [&'static str]> = None;
    const IS_IN_LIST: bool = false;
}

impl<T: ?Sized, D> HeldFallback for Held<T, D> {}
