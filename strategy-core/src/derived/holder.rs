//! The types through which a field holds a part.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::ability::{Inspector, tape_of};
use super::collection::Items;
use super::model::Part;
use super::route::{Each, Inspect, Nowhere, Peel, Route, Then};
use crate::rules::{Content, tags::Collection};

/// A part, or an `Option`, `Box`, list, set or map of parts.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no part, and holds none in an `Option`, a `Box`, a list, a set or a map",
    label = "derive `Strategy` and `Serialize` for this field's type, or remove `part`"
)]
pub trait Holder: Serialize {
    type Part: Part;
    /// Whether a list or a set lies on the way.
    const HAS_LIST: bool;

    fn link() -> impl Route<Start = Self, End = Self::Part>;
}

/// The link of a field that holds no part.
#[inline]
#[must_use]
pub fn no_part<T: ?Sized>() -> Nowhere<T> {
    Nowhere::NEW
}

/// The link from a part to itself.
#[inline]
#[must_use]
pub fn itself<T: Serialize>() -> Inspect<T> {
    Inspect(Inspector::serializing())
}

macro_rules! wrappers {
    ($([$($parameter:tt)*] $wrapper:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Holder for $wrapper {
            type Part = T::Part;
            const HAS_LIST: bool = T::HAS_LIST;

            #[inline]
            fn link() -> impl Route<Start = Self, End = T::Part> {
                Then(Peel::<Self> { tape: Some(tape_of::<T>), fill: None }, T::link())
            }
        }
    )*};
}

wrappers!([T: Holder] Option<T>, [T: Holder + ?Sized] Box<T>);

macro_rules! collections {
    ($([$($parameter:tt)*] $collection:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Holder, $($parameter)*> Holder for $collection
        where
            Self: Serialize + Items<Item = T>,
        {
            type Part = T::Part;
            const HAS_LIST: bool = T::HAS_LIST || !matches!(<Self as Collection>::CONTENT, Content::Map);

            #[inline]
            fn link() -> impl Route<Start = Self, End = T::Part> {
                Then(Then(Inspect(Inspector::<Self>::serializing()), Each::<Self> { tape: Some(tape_of::<T>) }), T::link())
            }
        }
    )*};
}

collections! {
    [] Vec<T>, [] VecDeque<T>, [] [T], [const N: usize] [T; N],
    [] BTreeSet<T>, [H] HashSet<T, H>, [H] IndexSet<T, H>,
    [K] BTreeMap<K, T>, [K, H] HashMap<K, T, H>, [K, H] IndexMap<K, T, H>
}
