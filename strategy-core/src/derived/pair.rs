//! Follows a path through two objects, to try `==` before anything is serialized.

use super::collection::{Key, Wrapper};

/// The same place in the new object and in the stored one.
pub struct Pair<'a, T: ?Sized>(Option<&'a T>, Option<&'a T>);

impl<'a, T: ?Sized> Pair<'a, T> {
    #[inline]
    pub fn new(new: &'a T, old: &'a T) -> Self {
        Self(Some(new), Some(old))
    }

    #[inline]
    fn follow<U: ?Sized>(self, step: impl Fn(&'a T) -> Option<&'a U>) -> Pair<'a, U> {
        Pair(self.0.and_then(&step), self.1.and_then(&step))
    }

    #[inline]
    pub fn field<U>(self, field: impl Fn(&T) -> &U) -> Pair<'a, U> {
        self.follow(|parent| Some(field(parent)))
    }

    #[inline]
    pub fn key<V>(self, key: Key<T, V>) -> Pair<'a, V> {
        self.follow(|map| (key.at)(map, key.name))
    }
}

impl<'a, T: Wrapper> Pair<'a, T> {
    #[inline]
    pub fn peel(self) -> Pair<'a, T::Inner> {
        self.follow(T::inner)
    }
}

impl<T: PartialEq + ?Sized> Pair<'_, T> {
    /// `false` settles nothing: `1Gi` is not `==` to `1024Mi`.
    #[inline]
    pub fn surely_same(self) -> bool {
        self.0 == self.1
    }
}

pub trait PairFallback: Sized {
    #[inline]
    fn peel(self) -> Self {
        self
    }

    fn surely_same(self) -> bool;
}

impl<T: ?Sized> PairFallback for Pair<'_, T> {
    #[inline]
    fn surely_same(self) -> bool {
        self.0.is_none() && self.1.is_none()
    }
}
