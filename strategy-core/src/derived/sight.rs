//! Follows a path through one object, to see whether it uses a gated field.

use serde::Serialize;

use super::collection::{Each, Key, Wrapper};
use crate::equality::{Form, Selection, Tape};

pub struct Sight<'a, T: ?Sized>(pub &'a T);

impl<T: ?Sized> Sight<'_, T> {
    pub fn field<U>(self, field: impl FnOnce(&T) -> &U, then: impl FnOnce(Sight<U>) -> bool) -> bool {
        then(Sight(field(self.0)))
    }

    pub fn each<U>(self, each: Each<T, U>, then: impl Fn(Sight<U>) -> bool) -> bool {
        (each.any)(self.0, &mut |item| then(Sight(item)))
    }

    pub fn key<V>(self, key: Key<T, V>, then: impl FnOnce(Sight<V>) -> bool) -> bool {
        (key.at)(self.0, key.name).is_some_and(|value| then(Sight(value)))
    }
}

impl<T: Wrapper> Sight<'_, T> {
    pub fn peel(self, then: impl FnOnce(Sight<T::Inner>) -> bool) -> bool {
        self.0.inner().is_some_and(|inner| then(Sight(inner)))
    }
}

impl<T: Serialize + ?Sized> Sight<'_, T> {
    /// An empty list or map is no use of a field.
    pub fn holds_anything(self) -> bool {
        !Tape::of(self.0, Selection::ALL, Form::comparing(false)).bytes().is_empty()
    }
}

pub trait SightFallback: Sized {
    fn peel(self, then: impl FnOnce(Self) -> bool) -> bool {
        then(self)
    }

    fn holds_anything(self) -> bool {
        true
    }
}

impl<T: ?Sized> SightFallback for Sight<'_, T> {}
