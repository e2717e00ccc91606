//! Finds out by method resolution what a type can do, which the macro cannot see.
//!
//! A [`Type`] dereferences to the same type of the next rank. So a call finds the method of the first rank whose bounds
//! hold, and the last rank has none.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Deref;

use k8s_openapi::DeepMerge;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::collection::{Items, Wrapper};
use super::holder::Holder;
use super::model::Part;
use super::names;
use super::probe::Shape;
use super::recording::NameOf;
use super::route::{Nowhere, Route};
use crate::equality::{Form, Selection, Tape};
use crate::rules::Content;
use crate::rules::tags::{Collection, Magnitude};

pub struct Type<T: ?Sized, const RANK: u8 = 0>(PhantomData<T>);

impl<T: ?Sized> Type<T> {
    pub const NEW: Self = Self(PhantomData);

    /// Where the search for a believable `==` starts.
    #[inline]
    pub fn within(&self) -> Type<Within<T, T>> {
        Type::NEW
    }

    /// `#[strategy(part)]`
    #[inline]
    pub fn adopted(&self) -> impl Route<Start = T, End = T::Part> + use<T>
    where
        T: Holder,
    {
        T::link()
    }
}

macro_rules! ranks {
    ($($rank:literal => $next:literal),*) => {$(
        impl<T: ?Sized> Deref for Type<T, $rank> {
            type Target = Type<T, $next>;

            #[inline]
            fn deref(&self) -> &Self::Target {
                &Type(PhantomData)
            }
        }
    )*};
}

ranks!(0 => 1, 1 => 2, 2 => 3, 3 => 4);

/// One method, with its body for each rank and the bounds under which that is found.
macro_rules! ranked {
    ($method:ident -> $result:ty { $($rank:literal [$($bound:tt)*] => $body:expr,)* }) => {$(
        impl<T: $($bound)*> Type<T, $rank> {
            #[inline]
            pub fn $method(&self) -> $result {
                $body
            }
        }
    )*};
}

/// Writes a value as canonical bytes.
pub struct Taper<T: ?Sized>(pub(super) Option<TapeOf<T>>);
pub(super) type TapeOf<T> = fn(&T, &Selection, Form) -> Tape;

pub(super) fn tape_of<T: Serialize + ?Sized>(value: &T, selection: &Selection, form: Form) -> Tape {
    Tape::of(value, selection, form)
}

ranked!(taper -> Taper<T> {
    0 [Serialize + ?Sized] => Taper(Some(tape_of::<T>)),
    1 [?Sized] => Taper(None),
});

/// Tells the wire names of a value's fields.
pub struct Inspector<T: ?Sized> {
    pub(super) shape: fn(&T) -> Shape,
    pub(super) name_of: Option<NameOf>,
}

impl<T: Serialize + ?Sized> Inspector<T> {
    #[inline]
    pub(super) fn serializing() -> Self {
        Self { shape: Shape::of, name_of: None }
    }
}

ranked!(inspector -> Inspector<T> {
    0 [Part + Serialize] => Inspector { shape: Shape::of, name_of: Some(names::in_part::<T>) },
    1 [DeepMerge + Serialize + DeserializeOwned] => {
        Inspector { shape: Shape::of, name_of: Some(names::in_kubernetes::<T>) }
    },
    2 [Serialize + ?Sized] => Inspector::serializing(),
    3 [?Sized] => Inspector { shape: no_shape, name_of: None },
});

impl<T: DeserializeOwned> Type<T> {
    /// For the built-in kinds, in place of an inspector: it compiles no serializer.
    #[inline]
    pub fn field_names(&self) -> Inspector<T> {
        Inspector { shape: no_shape, name_of: Some(names::in_built_in::<T>) }
    }
}

fn no_shape<T: ?Sized>(_: &T) -> Shape {
    Shape::Other
}

ranked!(content -> Content {
    0 [Magnitude + ?Sized] => <T as Magnitude>::CONTENT,
    1 [Collection + ?Sized] => <T as Collection>::CONTENT,
    2 [?Sized] => Content::Other,
});

ranked!(cloner -> Option<fn(&T) -> T> {
    0 [Clone] => Some(T::clone),
    1 [Sized] => None,
});

ranked!(default_value -> Option<T> {
    0 [Default] => Some(T::default()),
    1 [Sized] => None,
});

/// Writes a struct as JSON and reads it, which shows what serde fills in for an absent field.
pub struct Codec<T: ?Sized> {
    pub(super) write: fn(&T) -> Option<Value>,
    pub(super) read: fn(Value) -> Option<Box<T>>,
}

ranked!(codec -> Option<Codec<T>> {
    // Kubernetes' types fill in nothing, and are slow to compile.
    0 [DeepMerge + ?Sized] => None,
    1 [Serialize + DeserializeOwned] => Some(Codec {
        write: |value| serde_json::to_value(value).ok(),
        read: |json| serde_json::from_value(json).ok(),
    }),
    2 [?Sized] => None,
});

impl<T: Holder + ?Sized> Type<T, 0> {
    #[inline]
    pub fn link(&self) -> impl Route<Start = T, End = T::Part> + use<T> {
        T::link()
    }
}

impl<T: ?Sized> Type<T, 1> {
    #[inline]
    pub fn link(&self) -> Nowhere<T> {
        Nowhere::NEW
    }
}

/// How two values are compared before the whole objects are serialized.
pub struct Abilities<T: ?Sized> {
    /// An `==` that overlooks nothing. If it says no, the values may yet be equal, as `1Gi` and `1024Mi` are.
    pub(super) equal: Option<fn(&T, &T) -> bool>,
    /// Its no is believed too.
    pub(super) decides: bool,
    pub(super) tape: Option<TapeOf<T>>,
}

impl<T: ?Sized> Abilities<T> {
    #[inline]
    fn new(equal: Option<fn(&T, &T) -> bool>, decides: bool) -> Self {
        Self { equal, decides, tape: None }
    }

    #[inline]
    #[must_use]
    pub fn or_by(self, Taper(tape): Taper<T>) -> Self {
        Self { tape, ..self }
    }
}

/// A type of std's whose `==` sees all that it serializes.
pub trait Scalar {}

/// One whose `==` also sees nothing more.
pub trait Decisive: PartialEq {}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Scalar for $type {}
        impl Decisive for $type {}
        impl Decisive for Option<$type> {}
    )*};
}

scalars!(bool, char, String, &str, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);
impl Scalar for str {}
impl Scalar for f32 {}
impl Scalar for f64 {}
impl Scalar for Value {}

/// `Whole` is made of std's collections around `Inner`.
pub struct Within<Whole: ?Sized, Inner: ?Sized>(PhantomData<Whole>, PhantomData<Inner>);

impl<W: ?Sized, I: Wrapper> Type<Within<W, I>, 0> {
    #[inline]
    pub fn inner(&self) -> Type<Within<W, I::Inner>> {
        Type::NEW
    }
}

impl<W: ?Sized, I: Items<Key: BelievedKey> + ?Sized> Type<Within<W, I>, 1> {
    #[inline]
    pub fn inner(&self) -> Type<Within<W, I::Item>> {
        Type::NEW
    }
}

impl<W: ?Sized, I: ?Sized> Type<Within<W, I>, 2> {
    #[inline]
    pub fn inner(&self) -> Type<Within<W, I>> {
        Type::NEW
    }
}

pub trait BelievedKey {}
impl BelievedKey for () {}
impl<T: Scalar> BelievedKey for T {}

impl<W: Decisive + ?Sized, I: ?Sized> Type<Within<W, I>, 0> {
    #[inline]
    pub fn equality(&self) -> Abilities<W> {
        Abilities::new(Some(W::eq), true)
    }
}

impl<W: PartialEq + ?Sized, I: Scalar + ?Sized> Type<Within<W, I>, 1> {
    #[inline]
    pub fn equality(&self) -> Abilities<W> {
        Abilities::new(Some(W::eq), false)
    }
}

impl<W: PartialEq + ?Sized, I: DeepMerge> Type<Within<W, I>, 2> {
    /// Any crate can implement `DeepMerge`, beside an `==` of its own.
    #[inline]
    pub fn equality(&self) -> Abilities<W> {
        Abilities::new(type_name::<I>().starts_with("k8s_openapi::").then_some(W::eq), false)
    }
}

impl<W: ?Sized, I: ?Sized> Type<Within<W, I>, 3> {
    #[inline]
    pub fn equality(&self) -> Abilities<W> {
        Abilities::new(None, false)
    }
}
