//! Follows a path through the new object to remove a gated field. Each step says whether anything was removed.

use serde::Serialize;

use super::collection::{Absent, Items, Keyed};
use crate::equality::{Form, Selection, Tape};

/// A place in the new object, and the same place in the stored one.
pub struct Spot<'a, T: ?Sized> {
    new: &'a mut T,
    old: Option<&'a T>,
}

/// A parent that held nothing but the dropped field would otherwise be a change of its own.
fn is_leftover<T: Serialize>(new: &T, old: Option<&T>) -> bool {
    old.is_none() && Tape::of(new, Selection::ALL, Form::comparing(false)).is_blank()
}

impl<'a, T: ?Sized> Spot<'a, T> {
    pub fn new(new: &'a mut T, old: Option<&'a T>) -> Self {
        Self { new, old }
    }

    pub fn field<U>(self, new: impl FnOnce(&mut T) -> &mut U, old: impl FnOnce(&T) -> &U) -> Spot<'a, U> {
        Spot { new: new(self.new), old: self.old.map(old) }
    }

    pub fn each<U>(self, then: impl Fn(Spot<U>) -> bool) -> bool
    where
        T: Items<Item = U>,
    {
        let mut removed = false;
        self.new.pair_up(self.old, |new, old| removed |= then(Spot { new, old }));
        removed
    }

    pub fn key<V: Serialize>(self, key: &str, then: impl FnOnce(Spot<V>) -> bool) -> bool
    where
        T: Keyed<Value = V>,
    {
        let Some(new) = self.new.at_mut(key) else { return false };
        let old = self.old.and_then(|old| old.at(key));
        let removed = then(Spot { new, old });
        if removed && is_leftover(new, old) {
            self.new.delete(key);
        }
        removed
    }

    pub fn remove_key(self, key: &str) -> bool
    where
        T: Keyed,
    {
        self.new.delete(key)
    }

    pub fn remove(self) -> bool
    where
        T: Absent,
    {
        self.new.make_absent()
    }
}

impl<T> Spot<'_, Option<T>> {
    pub fn peel(self, then: impl FnOnce(Spot<T>) -> bool) -> bool
    where
        T: Serialize,
    {
        let Some(new) = self.new else { return false };
        let old = self.old.and_then(Option::as_ref);
        let removed = then(Spot { new, old });
        if removed && is_leftover(new, old) {
            *self.new = None;
        }
        removed
    }
}

impl<T: ?Sized> Spot<'_, Box<T>> {
    pub fn peel(self, then: impl FnOnce(Spot<T>) -> bool) -> bool {
        then(Spot { new: &mut **self.new, old: self.old.map(|boxed| &**boxed) })
    }
}

pub trait SpotFallback: Sized {
    fn peel(self, then: impl FnOnce(Self) -> bool) -> bool {
        then(self)
    }
}

impl<T: ?Sized> SpotFallback for Spot<'_, T> {}
