//! What a derived type states about itself.

use super::ability::Abilities;
use super::recording::Name;
use super::route::{GatedPath, Operand, Route};
use super::summary::{Depth, Summarize};
use crate::Gate;
use crate::rules::tags::RuleTag;

/// The fields and tags of a root, a kube spec, a part or a `remote` marker.
pub trait Model {
    /// The type whose values are visited. For all but a marker this is `Self`.
    type Subject;
    /// `Self`, under a bound that constants can name.
    type Tags<D: Depth>: Summarize<D>;

    const ROLE: Role;
    /// The Rust name and the wire name of each field of a struct, which spares paths asking serde.
    const NAMES: &'static [(&'static str, Name)] = &[];
    /// The wire names of the fields without which a struct cannot be read.
    const REQUIRED: Option<&'static [&'static str]> = None;

    /// Shows keys first, then paths that are tracked, then fields, then all else.
    fn describe<V: Visitor<Self::Subject>>(visitor: &mut V);

    /// For `describe`: the rules of the type itself, which is body 0, or of a variant. Paths are most of the generated
    /// code, and inside `describe` they would be compiled anew for each visitor.
    fn rules(_body: usize, _show: ShowRule<'_, Self::Subject>) {}

    /// The same for gates.
    fn gates(_body: usize, _show: ShowGate<'_, Self::Subject>) {}
}

pub type ShowRule<'a, T> = &'a mut dyn FnMut(RuleTag, &[&dyn Operand<T>], Option<&'static str>);
pub type ShowGate<'a, T> = &'a mut dyn FnMut(Gate, usize, &dyn GatedPath<T>);

/// A model of its own values.
pub trait Part: Model<Subject = Self> + Sized {}

impl<T: Model<Subject = T>> Part for T {}

/// What a type is to one that holds it.
#[derive(Clone, Copy)]
pub enum Role {
    /// It does not derive `Strategy`.
    Foreign,
    Part,
    /// A root or a kube spec, whose tags hold inside another only if the field says `part`.
    Root,
}

impl Role {
    #[inline]
    #[must_use]
    pub const fn is_linked(self, is_adopted: bool) -> bool {
        matches!(self, Self::Part) || (is_adopted && matches!(self, Self::Root))
    }
}

/// What the tags of a type say about one whole field.
#[derive(Clone, Copy, PartialEq)]
pub enum Tracking {
    AsHolder,
    Tracked,
    /// The type tracks other fields. A part inside may still track its own.
    Untracked,
    Ignored,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub tracking: Tracking,
    /// Two values that differ also differ on the wire, and no path subtracts from them.
    pub is_faithful: bool,
    /// It is metadata or the status, if its holder is the root.
    pub is_reserved: bool,
    /// It is a kube spec, whose tags are those of its root.
    pub is_spec: bool,
    /// `#[strategy(part)]`
    pub is_adopted: bool,
    /// `#[strategy(opaque)]`
    pub is_opaque: bool,
}

/// How serde writes an enum.
#[derive(Clone, Copy)]
pub enum Representation {
    External,
    Internal { tag: &'static str },
    Adjacent { tag: &'static str, content: &'static str },
    Untagged { required: Option<&'static [&'static str]> },
}

#[derive(Clone, Copy)]
pub struct Variant {
    pub name: &'static str,
    pub representation: Representation,
}

/// Is shown the fields and tags of the model of `T`.
#[allow(unused_variables)]
pub trait Visitor<T> {
    /// Whether to be shown rules, whose paths take time to build.
    const READS_RULES: bool;
    /// The same for gates.
    const READS_GATES: bool;

    /// `link` leads from the field to the part that it holds, through any `Option`, `Box`, list and map.
    fn field<R, L>(&mut self, field: Field, route: R, abilities: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>;

    /// Whether to be shown the variant's fields and tags, which [`leave`](Self::leave) then follows.
    fn enter(&mut self, variant: Variant, is_this: fn(&T) -> bool) -> bool;

    #[inline]
    fn leave(&mut self) {}

    /// The route to each field is marked at the list.
    #[inline]
    fn key(&mut self, fields: &[&dyn Operand<T>], message: Option<&'static str>) {}

    /// A path that goes further than a field in sight.
    #[inline]
    fn tracks(&mut self, path: &dyn Operand<T>) {}

    /// The whole object, for a marker that tracks fields which it cannot list.
    #[inline]
    fn tracks_unlisted(&mut self, object: &dyn Operand<T>) {}

    #[inline]
    fn ignores(&mut self, path: &dyn Operand<T>) {}

    /// The status, where what is tracked would hold it.
    #[inline]
    fn status(&mut self, path: &dyn Operand<T>) {}

    /// The routes to the operands are marked where they part.
    #[inline]
    fn rule(&mut self, tag: RuleTag, operands: &[&dyn Operand<T>], message: Option<&'static str>) {}

    /// `attribute` tells apart the attributes of one type.
    #[inline]
    fn gate(&mut self, gate: Gate, attribute: usize, path: &dyn GatedPath<T>) {}
}
