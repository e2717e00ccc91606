//! The types that `[..]`, `["key"]` and gates apply to.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    hash::{BuildHasher, Hash},
};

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
