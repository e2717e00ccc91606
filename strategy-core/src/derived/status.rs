//! Clears, carries and swaps a status, which may lie behind an `Option`.

use std::mem;

use super::ability::{TapeOf, Taper, Type};
use super::route::{Editing, Path, Route};
use crate::equality::{Form, Selection};

#[diagnostic::on_unimplemented(
    message = "create clears the status, but `{Self}` has no empty value",
    label = "make this field an `Option<{Self}>`, or derive `Default` for it"
)]
pub trait Clearable: Default {}

#[diagnostic::do_not_recommend]
impl<T: Default> Clearable for T {}

#[diagnostic::on_unimplemented(
    message = "update copies the stored status, but `{Self}` cannot be cloned",
    label = "derive `Clone` for this field's type"
)]
pub trait Carried: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> Carried for T {}

/// What the writes of a kind do to its status. By default there is none.
pub trait Status<O> {
    #[inline]
    fn prepare_for_create(&self, _new: &mut O) {}
    #[inline]
    fn prepare_for_update(&self, _new: &mut O, _old: &O) {}
    fn swap(&self, _a: &mut O, _b: &mut O) {}
}

impl<O> Status<O> for () {}

pub struct StatusAt<R, T> {
    route: R,
    tape: Option<TapeOf<T>>,
    empty: fn(Type<T>) -> Option<T>,
    is_cleared: bool,
    carry: Option<fn(&mut T, &T)>,
}

impl<R: Route<End = T>, T> Path<R, T> {
    #[inline]
    pub fn status(self, taper: impl FnOnce(Type<T>) -> Taper<T>, empty: fn(Type<T>) -> Option<T>) -> StatusAt<R, T> {
        StatusAt { route: self.0, tape: taper(Type::NEW).0, empty, is_cleared: false, carry: None }
    }
}

impl<R: Route<End = T>, T> StatusAt<R, T> {
    #[inline]
    #[must_use]
    pub fn cleared(self) -> Self
    where
        T: Clearable,
    {
        Self { is_cleared: true, ..self }
    }

    #[inline]
    #[must_use]
    pub fn carried(self) -> Self
    where
        T: Carried,
    {
        Self { carry: Some(T::clone_from), ..self }
    }

    /// Says whether the status has its parents.
    #[inline]
    fn change(
        &self,
        new: &mut R::Start,
        old: Option<&R::Start>,
        fills: bool,
        mut change: impl FnMut(&mut T, Option<&T>),
    ) -> bool {
        let mut is_there = false;
        self.route.edit(new, old, &Editing { fills, ..Editing::default() }, &mut |new, old| {
            change(new, old);
            is_there = true;
            None
        });
        is_there
    }

    #[inline]
    fn clear(&self, status: &mut T) {
        if let Some(empty) = (self.empty)(Type::NEW) {
            *status = empty;
        }
    }

    /// Whether a parent is worth making for the status of this object.
    fn holds_anything(&self, object: &R::Start) -> bool {
        let mut holds = false;
        super::route::for_each(&self.route, object, |status| {
            holds = self.tape.is_none_or(|tape| !tape(status, Selection::ALL, Form::comparing(false)).is_hollow(1));
        });
        holds
    }
}

impl<R: Route<Start = O, End = T>, O, T> Status<O> for StatusAt<R, T> {
    #[inline]
    fn prepare_for_create(&self, new: &mut O) {
        if self.is_cleared {
            self.change(new, None, false, |status, _| self.clear(status));
        }
    }

    #[inline]
    fn prepare_for_update(&self, new: &mut O, old: &O) {
        let Some(carry) = self.carry else { return };
        let carry = |status: &mut T, stored: Option<&T>| match stored {
            Some(stored) => carry(status, stored),
            None => self.clear(status),
        };
        if !self.change(new, Some(old), false, carry) && self.holds_anything(old) {
            self.change(new, Some(old), true, carry);
        }
    }

    fn swap(&self, a: &mut O, b: &mut O) {
        let swap = |a: &mut O, b: &mut O, fills| {
            let mut is_done = false;
            self.change(a, None, fills, |a, _| is_done = self.change(b, None, fills, |b, _| mem::swap(a, b)));
            is_done
        };
        if !swap(a, b, false) && (self.holds_anything(a) || self.holds_anything(b)) {
            swap(a, b, true);
        }
    }
}
