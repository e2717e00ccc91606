//! The step from a newtype to the collection in it: by `Deref` if it has that, and else by its field.

use std::ops::{Deref, DerefMut};

use k8s_openapi::DeepMerge;

use super::{Get, GetMut, Here, Inspect, Member, Then, read_only};
use crate::derived::ability::{Inspector, Scalar, Type};
use crate::derived::collection::Items;
use crate::derived::recording::Name;

/// What the macro's `.0` is applied to where it is not needed, and has to compile all the same.
type Unused = ((),);

type Dereference<T> = Then<Inspect<T>, Member<T, <T as Deref>::Target>>;

/// Collections need no step. Scalars and Kubernetes' types take none, to get the error of the next one.
macro_rules! no_newtypes {
    ($($rank:literal $bound:path),*) => {$(
        impl<T: $bound + ?Sized> Type<T, $rank> {
            #[inline]
            pub fn open(&self, _: Inspector<T>, _: Get<Unused, ()>) -> Here<T> {
                Here::NEW
            }

            #[inline]
            pub fn open_mut(&self, _: Inspector<T>, _: Get<Unused, ()>, _: GetMut<Unused, ()>) -> Here<T> {
                Here::NEW
            }
        }
    )*};
}

no_newtypes!(0 Items, 1 Scalar, 3 DeepMerge);

impl<T: Deref + ?Sized> Type<T, 2> {
    #[inline]
    pub fn open(&self, inspector: Inspector<T>, _: Get<Unused, ()>) -> Dereference<T> {
        Then(Inspect(inspector), Member { name: Name::Target, get: |it| Some(&**it), get_mut: read_only })
    }
}

impl<T: DerefMut + ?Sized> Type<T, 2> {
    #[inline]
    pub fn open_mut(&self, inspector: Inspector<T>, _: Get<Unused, ()>, _: GetMut<Unused, ()>) -> Dereference<T> {
        Then(Inspect(inspector), Member { name: Name::Target, get: |it| Some(&**it), get_mut: |it| Some(&mut **it) })
    }
}

impl<T> Type<T, 4> {
    #[inline]
    pub fn open<U>(&self, inspector: Inspector<T>, get: Get<T, U>) -> Member<T, U> {
        self.open_mut(inspector, get, read_only)
    }

    #[inline]
    pub fn open_mut<U>(&self, _: Inspector<T>, get: Get<T, U>, get_mut: GetMut<T, U>) -> Member<T, U> {
        let is_only_field = size_of::<T>() == size_of::<U>();
        Member { name: if is_only_field { Name::Transparent } else { Name::Position(0) }, get, get_mut }
    }
}
