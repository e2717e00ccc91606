//! The types that a path steps through, and that `[..]`, `["key"]` and gates apply to.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    hash::{BuildHasher, Hash},
};

/// What a path steps through silently. One trait for both, since rustc would follow a typo in a path with an error
/// about two candidate methods.
pub trait Wrapper {
    type Inner: ?Sized;

    fn inner(&self) -> Option<&Self::Inner>;
    fn inner_mut(&mut self) -> Option<&mut Self::Inner>;
    fn clear_if_optional(&mut self) {}
}

impl<T> Wrapper for Option<T> {
    type Inner = T;

    #[inline]
    fn inner(&self) -> Option<&T> {
        self.as_ref()
    }

    fn inner_mut(&mut self) -> Option<&mut T> {
        self.as_mut()
    }

    fn clear_if_optional(&mut self) {
        *self = None;
    }
}

impl<T: ?Sized> Wrapper for Box<T> {
    type Inner = T;

    #[inline]
    fn inner(&self) -> Option<&T> {
        Some(self)
    }

    fn inner_mut(&mut self) -> Option<&mut T> {
        Some(self)
    }
}

type Visit<'a, U> = &'a mut dyn FnMut(&mut U, Option<&U>);

/// How to take a `[..]` step. Every walk of a path gets it from [`each`], so that rustc reports a wrong step once.
pub struct Each<T: ?Sized, U> {
    pub(super) any: for<'a> fn(&'a T, &mut dyn FnMut(&'a U) -> bool) -> bool,
    pub(super) pair_up: fn(&mut T, Option<&T>, Visit<U>),
}

pub fn each<T: Items + ?Sized>() -> Each<T, T::Item> {
    Each { any: |all, matches| all.items().any(matches), pair_up: |new, old, visit| new.pair_up(old, visit) }
}

/// The same for a `["key"]` step.
pub struct Key<T: ?Sized, V> {
    pub(super) name: &'static str,
    pub(super) at: for<'a> fn(&'a T, &str) -> Option<&'a V>,
    pub(super) at_mut: for<'a> fn(&'a mut T, &str) -> Option<&'a mut V>,
    pub(super) delete: fn(&mut T, &str) -> bool,
}

#[inline]
pub fn key<T: Keyed + ?Sized>(name: &'static str) -> Key<T, T::Value> {
    Key { name, at: T::at, at_mut: T::at_mut, delete: T::delete }
}

#[diagnostic::on_unimplemented(
    message = "`[..]` needs a list or a map, but this is `{Self}`",
    label = "remove `[..]`, or name a field that is a `Vec` or a map"
)]
pub trait Items {
    type Item;

    fn items(&self) -> impl Iterator<Item = &Self::Item>;

    /// Visits each item with its counterpart in `old`: the one at the same index or key.
    fn pair_up(&mut self, old: Option<&Self>, visit: impl FnMut(&mut Self::Item, Option<&Self::Item>));
}

#[diagnostic::on_unimplemented(
    message = "`[\"key\"]` needs a map with string keys, but this is `{Self}`",
    label = "write `.field` for a struct's field, or `[..]` for a list's items"
)]
pub trait Keyed {
    type Value;

    fn at(&self, key: &str) -> Option<&Self::Value>;
    fn at_mut(&mut self, key: &str) -> Option<&mut Self::Value>;
    fn delete(&mut self, key: &str) -> bool;
}

#[diagnostic::on_unimplemented(
    message = "a gated field must be able to be absent, but `{Self}` cannot",
    label = "make this field an `Option<{Self}>`"
)]
pub trait Absent {
    /// Says whether there was anything to remove.
    fn make_absent(&mut self) -> bool;
}

macro_rules! lists {
    ($([$($parameter:tt)*] $list:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Items for $list {
            type Item = T;

            fn items(&self) -> impl Iterator<Item = &T> {
                self.iter()
            }

            fn pair_up(&mut self, old: Option<&Self>, mut visit: impl FnMut(&mut T, Option<&T>)) {
                for (index, item) in self.iter_mut().enumerate() {
                    visit(item, old.and_then(|old| old.get(index)));
                }
            }
        }
    )*};
}

lists!([T] Vec<T>, [T] VecDeque<T>, [T] [T], [T, const N: usize] [T; N]);

macro_rules! maps {
    ($([$($parameter:tt)*] $map:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Items for $map {
            type Item = V;

            fn items(&self) -> impl Iterator<Item = &V> {
                self.values()
            }

            fn pair_up(&mut self, old: Option<&Self>, mut visit: impl FnMut(&mut V, Option<&V>)) {
                for (key, value) in self {
                    visit(value, old.and_then(|old| old.get(key)));
                }
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Keyed for $map where K: Borrow<str> {
            type Value = V;

            fn at(&self, key: &str) -> Option<&V> {
                self.get(key)
            }

            fn at_mut(&mut self, key: &str) -> Option<&mut V> {
                self.get_mut(key)
            }

            fn delete(&mut self, key: &str) -> bool {
                self.remove(key).is_some()
            }
        }
    )*};
}

maps!([K: Ord, V] BTreeMap<K, V>, [K: Eq + Hash, V, H: BuildHasher] HashMap<K, V, H>);

macro_rules! absent_when_empty {
    ($($collection:ident<$($parameter:ident),*>),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter),*> Absent for $collection<$($parameter),*> {
            fn make_absent(&mut self) -> bool {
                let had_items = !self.is_empty();
                self.clear();
                had_items
            }
        }
    )*};
}

absent_when_empty!(Vec<T>, VecDeque<T>, BTreeSet<T>, HashSet<T, H>, BTreeMap<K, V>, HashMap<K, V, H>);

#[diagnostic::do_not_recommend]
impl<T> Absent for Option<T> {
    fn make_absent(&mut self) -> bool {
        self.take().is_some()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Absent> Absent for Box<T> {
    fn make_absent(&mut self) -> bool {
        T::make_absent(self)
    }
}
