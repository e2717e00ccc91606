//! Follows a path through the new object to remove a gated field. Each step says whether anything was removed.

use serde::Serialize;

use super::collection::{Absent, Each, Key, Wrapper};
use crate::equality::{Form, Selection, Tape};

/// A place in the new object, and the same place in the stored one.
pub struct Spot<'a, T: ?Sized> {
    new: &'a mut T,
    old: Option<&'a T>,
}

/// A parent that held nothing but the dropped field would otherwise be a change of its own.
fn is_leftover<T: Serialize + ?Sized>(new: &T, old: Option<&T>) -> bool {
    old.is_none() && Tape::of(new, Selection::ALL, Form::comparing(false)).is_blank()
}

impl<'a, T: ?Sized> Spot<'a, T> {
    pub fn new(new: &'a mut T, old: Option<&'a T>) -> Self {
        Self { new, old }
    }

    pub fn field<U>(self, new: impl FnOnce(&mut T) -> &mut U, old: impl FnOnce(&T) -> &U) -> Spot<'a, U> {
        Spot { new: new(self.new), old: self.old.map(old) }
    }

    pub fn each<U>(self, each: Each<T, U>, then: impl Fn(Spot<U>) -> bool) -> bool {
        let mut removed = false;
        (each.pair_up)(self.new, self.old, &mut |new, old| removed |= then(Spot { new, old }));
        removed
    }

    pub fn key<V: Serialize>(self, key: Key<T, V>, then: impl FnOnce(Spot<V>) -> bool) -> bool {
        let Some(new) = (key.at_mut)(self.new, key.name) else { return false };
        let old = self.old.and_then(|old| (key.at)(old, key.name));
        let removed = then(Spot { new, old });
        if removed && is_leftover(new, old) {
            self.remove_key(key);
        }
        removed
    }

    pub fn remove_key<V>(self, key: Key<T, V>) -> bool {
        (key.delete)(self.new, key.name)
    }

    pub fn remove(self) -> bool
    where
        T: Absent,
    {
        self.new.make_absent()
    }
}

impl<T: Wrapper> Spot<'_, T> {
    pub fn peel(self, then: impl FnOnce(Spot<T::Inner>) -> bool) -> bool
    where
        T::Inner: Serialize,
    {
        let Some(new) = self.new.inner_mut() else { return false };
        let old = self.old.and_then(T::inner);
        let removed = then(Spot { new, old });
        if removed && is_leftover(new, old) {
            self.new.clear_if_optional();
        }
        removed
    }
}

pub trait SpotFallback: Sized {
    fn peel(self, then: impl FnOnce(Self) -> bool) -> bool {
        then(self)
    }
}

impl<T: ?Sized> SpotFallback for Spot<'_, T> {}
