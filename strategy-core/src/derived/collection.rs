//! The types that a path steps through, and that `[..]`, `["key"]` and gates apply to.

use std::{
    any::type_name,
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque},
    hash::{BuildHasher, Hash},
};

use indexmap::{IndexMap, IndexSet};

use crate::rules::{Content, tags::Collection};

/// What a path steps through silently. One trait for both, since rustc would follow a typo in a path with an error
/// about two candidate methods.
pub trait Wrapper {
    type Inner: ?Sized;
    const IS_OPTIONAL: bool;

    fn inner(&self) -> Option<&Self::Inner>;
    fn inner_mut(&mut self) -> Option<&mut Self::Inner>;
    fn clear_if_optional(&mut self) {}
}

impl<T> Wrapper for Option<T> {
    type Inner = T;
    const IS_OPTIONAL: bool = true;

    #[inline]
    fn inner(&self) -> Option<&T> {
        self.as_ref()
    }

    #[inline]
    fn inner_mut(&mut self) -> Option<&mut T> {
        self.as_mut()
    }

    fn clear_if_optional(&mut self) {
        *self = None;
    }
}

impl<T: ?Sized> Wrapper for Box<T> {
    type Inner = T;
    const IS_OPTIONAL: bool = false;

    #[inline]
    fn inner(&self) -> Option<&T> {
        Some(self)
    }

    #[inline]
    fn inner_mut(&mut self) -> Option<&mut T> {
        Some(self)
    }
}

#[diagnostic::on_unimplemented(
    message = "`[..]` needs a list, a set or a map, but this is `{Self}`",
    label = "remove `[..]`, or name a field that is a `Vec`, a set or a map"
)]
pub trait Items: Collection {
    type Item;
    /// The type of a map's keys.
    type Key;

    fn items(&self) -> impl ExactSizeIterator<Item = &Self::Item>;

    /// Each item with the one at the same index or key of `old`.
    #[inline]
    fn pairs<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a Self::Item, Option<&'a Self::Item>)> {
        self.items().zip(old.items().map(Some))
    }

    /// Visits each item with the one at the same index or key of `old`.
    fn edit_each(&mut self, old: Option<&Self>, edit: impl FnMut(&mut Self::Item, Option<&Self::Item>));
}

#[diagnostic::on_unimplemented(
    message = "`key` needs a list or a set, but this is `{Self}`",
    label = "remove `key`: the values of a map pair up by the map's own keys"
)]
pub trait Sequence {}

/// Whether `==` on this type of key overlooks nothing.
#[inline]
pub(super) fn is_plain_key<K>() -> bool {
    size_of::<K>() == 0 || type_name::<K>() == type_name::<String>() || !type_name::<K>().contains("::")
}

#[diagnostic::on_unimplemented(
    message = "`[\"key\"]` needs a map with string keys, but this is `{Self}`",
    label = "write `.field` for a struct's field, or `[..]` for a list's items"
)]
pub trait Lookup {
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
    fn is_absent(&self) -> bool;
    fn make_absent(&mut self);
}

macro_rules! sequences {
    ($content:ident: $([$($parameter:tt)*] $list:ty),* => |$all:ident, $edit:ident| $edit_all:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Collection for $list {
            const CONTENT: Content = Content::$content;
        }

        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Sequence for $list {}

        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Items for $list {
            type Item = T;
            type Key = ();

            #[inline]
            fn items(&self) -> impl ExactSizeIterator<Item = &T> {
                self.iter()
            }

            fn edit_each(&mut self, old: Option<&Self>, mut edit: impl FnMut(&mut T, Option<&T>)) {
                let mut old = old.map(IntoIterator::into_iter);
                let ($all, mut $edit) = (self, |item: &mut T| edit(item, old.as_mut().and_then(Iterator::next)));
                $edit_all
            }
        }
    )*};
}

/// A set lends no member for changing, so all are taken out and put back.
fn edit_members<T>(set: &mut impl Extend<T>, mut members: Vec<T>, edit: impl FnMut(&mut T)) {
    members.iter_mut().for_each(edit);
    set.extend(members);
}

sequences!(List: [T] Vec<T>, [T] VecDeque<T>, [T] [T], [T, const N: usize] [T; N] => |list, edit| {
    for item in list {
        edit(item);
    }
});
sequences!(Set: [T: Ord] BTreeSet<T> => |set, edit| {
    let members = Vec::from_iter(std::mem::take(set));
    edit_members(set, members, &mut edit);
});
sequences!(Set: [T: Eq + Hash, H: BuildHasher] HashSet<T, H> => |set, edit| {
    let members = set.drain().collect();
    edit_members(set, members, &mut edit);
});
// Its order is kept on the wire, and so counts.
sequences!(List: [T: Eq + Hash, H: BuildHasher] IndexSet<T, H> => |set, edit| {
    let members = set.drain(..).collect();
    edit_members(set, members, &mut edit);
});

macro_rules! maps {
    ($([$($parameter:tt)*] $map:ty: $remove:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Collection for $map {
            const CONTENT: Content = Content::Map;
        }

        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Items for $map {
            type Item = V;
            type Key = K;

            #[inline]
            fn items(&self) -> impl ExactSizeIterator<Item = &V> {
                self.values()
            }

            fn pairs<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = (&'a V, Option<&'a V>)> {
                self.iter().map(|(key, value)| (value, old.get(key)))
            }

            fn edit_each(&mut self, old: Option<&Self>, mut edit: impl FnMut(&mut V, Option<&V>)) {
                for (key, value) in self {
                    edit(value, old.and_then(|old| old.get(key)));
                }
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($parameter)*> Lookup for $map where K: Borrow<str> {
            type Value = V;

            #[inline]
            fn at(&self, key: &str) -> Option<&V> {
                self.get(key)
            }

            fn at_mut(&mut self, key: &str) -> Option<&mut V> {
                self.get_mut(key)
            }

            fn delete(&mut self, key: &str) -> bool {
                self.$remove(key).is_some()
            }
        }
    )*};
}

maps! {
    [K: Ord, V] BTreeMap<K, V>: remove,
    [K: Eq + Hash, V, H: BuildHasher] HashMap<K, V, H>: remove,
    [K: Eq + Hash, V, H: BuildHasher] IndexMap<K, V, H>: shift_remove
}

macro_rules! absent_when_empty {
    ($($collection:ident<$($parameter:ident),*>),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($parameter),*> Absent for $collection<$($parameter),*> {
            fn is_absent(&self) -> bool {
                self.is_empty()
            }

            fn make_absent(&mut self) {
                self.clear();
            }
        }
    )*};
}

absent_when_empty!(Vec<T>, VecDeque<T>, BTreeSet<T>, HashSet<T, H>, IndexSet<T, H>);
absent_when_empty!(BTreeMap<K, V>, HashMap<K, V, H>, IndexMap<K, V, H>);

#[diagnostic::do_not_recommend]
impl<T> Absent for Option<T> {
    #[inline]
    fn is_absent(&self) -> bool {
        self.is_none()
    }

    fn make_absent(&mut self) {
        *self = None;
    }
}

#[diagnostic::do_not_recommend]
impl<T: Absent> Absent for Box<T> {
    fn is_absent(&self) -> bool {
        T::is_absent(self)
    }

    fn make_absent(&mut self) {
        T::make_absent(self);
    }
}
