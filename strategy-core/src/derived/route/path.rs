//! Builds a route from the steps that the macro writes. It asks a [`Type`] what the value at hand can do.

use std::marker::PhantomData;

use super::erased::{Before, Compared};
use super::gated::{Defaulting, Gated};
use super::steps::MapEntry;
use super::{Each, GatedPath, Get, GetMut, Here, Inspect, Member, Operand, Peel, Route, Then};
use crate::derived::ability::{Abilities, Codec, Inspector, Taper, Type};
use crate::derived::collection::{Absent, Items, Lookup, Sequence, Wrapper};
use crate::derived::recording::Name;
use crate::rules::Content;

/// A route that so far ends at a `T`.
pub struct Path<R, T: ?Sized>(pub(in crate::derived) R, PhantomData<T>);

type Longer<R, S> = Path<Then<R, S>, <S as Route>::End>;

/// Gives `P` only once `Self` is known. After a misplaced bracket it is not, and rustc is silent on the later steps.
pub trait Inferred<P> {
    type Path;

    fn pass(path: P) -> Self::Path;
}

impl<T, P> Inferred<P> for T {
    type Path = P;

    #[inline]
    fn pass(path: P) -> P {
        path
    }
}

impl<T: ?Sized> Path<Here<T>, T> {
    pub const START: Self = Self(Here::NEW, PhantomData);
}

impl<R: Route<End = T>, T: ?Sized> Path<R, T> {
    #[inline]
    pub fn then<S: Route<Start = T>>(self, step: S) -> Longer<R, S> {
        Path(Then(self.0, step), PhantomData)
    }

    #[inline]
    pub fn value_type(&self) -> Type<T> {
        Type::NEW
    }

    #[inline]
    pub fn inspect(self, inspector: Inspector<T>) -> Longer<R, Inspect<T>> {
        Path(Then(self.0, Inspect(inspector)), PhantomData)
    }

    #[inline]
    pub fn each<Item, Next>(self) -> Next
    where
        T: Items<Item = Item>,
        Item: Inferred<Path<Then<R, Each<T>>, Item>, Path = Next>,
    {
        Item::pass(self.then(Each { tape: None }))
    }

    #[inline]
    pub fn entry<Value, Next>(self, key: &'static str) -> Next
    where
        T: Lookup<Value = Value>,
        Value: Inferred<Path<Then<R, MapEntry<T>>, Value>, Path = Next>,
    {
        Value::pass(self.then(MapEntry { key, tape: None, is_gated: false, map: PhantomData }))
    }

    #[inline]
    #[must_use]
    pub fn keyed(self) -> Self
    where
        T: Sequence,
    {
        self
    }

    #[inline]
    pub fn mark(self) -> Longer<R, Here<T, true>> {
        self.then(Here::NEW)
    }

    /// For a gate on the items of a list, whose last step has to be a member.
    #[inline]
    pub fn itself(self) -> Longer<R, Member<T, T>> {
        self.then(Member { name: Name::Transparent, get: |it| Some(it), get_mut: |it| Some(it) })
    }

    #[inline]
    pub fn end_type(&self) -> PhantomData<T> {
        PhantomData
    }

    /// A new path from the end of this one.
    #[inline]
    pub fn onward(&self) -> Path<Here<T>, T> {
        Path::START
    }

    #[inline]
    pub fn before_operand<'a>(&'a self, rest: &'a dyn Operand<T>) -> Before<'a, R, dyn Operand<T> + 'a> {
        Before(&self.0, rest)
    }

    #[inline]
    pub fn before_gated<'a>(&'a self, rest: &'a dyn GatedPath<T>) -> Before<'a, R, dyn GatedPath<T> + 'a> {
        Before(&self.0, rest)
    }

    #[inline]
    pub fn route(self) -> R {
        self.0
    }

    #[inline]
    pub fn operand(self, abilities: Abilities<T>, content: Content) -> Compared<R> {
        Compared { route: self.0, abilities, content }
    }
}

impl<R: Route<End = W>, W: Wrapper> Path<R, W> {
    #[inline]
    pub fn peel(self) -> Longer<R, Peel<W>> {
        Path(Then(self.0, Peel { tape: None, fill: None }), PhantomData)
    }
}

impl<R, W: Wrapper<Inner = T>, T: ?Sized> Path<Then<R, Peel<W>>, T> {
    /// On the way to a gated field.
    #[inline]
    #[must_use]
    pub fn taped(mut self, Taper(tape): Taper<T>) -> Self {
        self.0.1.tape = tape;
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "a write to the status makes the `{Self}` around it if that is absent, but `{Self}` has no default",
    label = "derive `Default` for this field's type"
)]
pub trait Fillable: Default {}

#[diagnostic::do_not_recommend]
impl<T: Default> Fillable for T {}

impl<R: Route<End = Option<T>>, T> Path<R, Option<T>> {
    /// On the way to the status.
    #[inline]
    pub fn fill(self) -> Longer<R, Peel<Option<T>>>
    where
        T: Fillable,
    {
        self.then(Peel { tape: None, fill: Some(|parent: &mut Option<T>| _ = parent.get_or_insert_default()) })
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has items, and no fields",
    label = "write `[..]` before this name, for that field of every item"
)]
pub trait HasFields {}

impl<R: Route<End = C>, C: Items + ?Sized> Path<R, C> {
    /// Takes the getter of an item's field, so that the error is this one alone.
    pub fn field<U>(self, _: Name, _: Get<C::Item, U>, _: GetMut<C::Item, U>) -> Longer<R, Member<C, U>>
    where
        C: HasFields,
    {
        self.then(Member { name: Name::Skipped, get: |_| None, get_mut: |_| None })
    }
}

/// The steps for a type that has no inherent one of the same name.
pub trait PathFallback: Sized {
    type Route: Route<End = Self::End>;
    type End: ?Sized;

    fn field<U>(
        self,
        name: Name,
        get: Get<Self::End, U>,
        get_mut: GetMut<Self::End, U>,
    ) -> Longer<Self::Route, Member<Self::End, U>>;

    #[inline]
    fn peel(self) -> Self {
        self
    }

    #[inline]
    fn taped(self, _: Taper<Self::End>) -> Self {
        self
    }

    #[inline]
    fn fill(self) -> Self {
        self
    }
}

impl<R: Route<End = T>, T: ?Sized> PathFallback for Path<R, T> {
    type Route = R;
    type End = T;

    #[inline]
    fn field<U>(self, name: Name, get: Get<T, U>, get_mut: GetMut<T, U>) -> Longer<R, Member<T, U>> {
        Path(Then(self.0, Member { name, get, get_mut }), PhantomData)
    }
}

impl<R, C: Items<Item = T> + ?Sized, T> Path<Then<R, Each<C>>, T> {
    /// On the way to a gated field.
    #[inline]
    #[must_use]
    pub fn taped(mut self, Taper(tape): Taper<T>) -> Self {
        self.0.1.tape = tape;
        self
    }
}

impl<R, M: Lookup<Value = T> + ?Sized, T> Path<Then<R, MapEntry<M>>, T> {
    /// On the way to a gated field.
    #[inline]
    #[must_use]
    pub fn taped(mut self, Taper(tape): Taper<T>) -> Self {
        self.0.1.tape = tape;
        self
    }

    #[inline]
    #[must_use]
    pub fn gated_entry(mut self) -> Self {
        self.0.1.is_gated = true;
        self
    }
}

impl<R, T: ?Sized, U> Path<Then<R, Member<T, U>>, U> {
    #[inline]
    pub fn gated(self, Taper(tape): Taper<U>, clone: Option<fn(&U) -> U>) -> Path<Then<R, Gated<T, U>>, U>
    where
        U: Absent,
    {
        let Then(parent, field) = self.0;
        let (is_absent, make_absent, defaulting) = (U::is_absent, U::make_absent, Defaulting::None);
        Path(Then(parent, Gated { field, tape, clone, is_absent, make_absent, defaulting }), PhantomData)
    }
}

impl<R, T: ?Sized, U> Path<Then<R, Gated<T, U>>, U> {
    #[inline]
    #[must_use]
    pub fn with_default(mut self, default: fn() -> Option<U>) -> Self {
        self.0.1.defaulting = Defaulting::Declared(default);
        self
    }

    #[inline]
    pub fn parent_type(&self) -> Type<T> {
        Type::NEW
    }

    #[inline]
    #[must_use]
    pub fn with_probed_default(mut self, codec: Option<Codec<T>>) -> Self {
        if let Some(codec) = codec {
            self.0.1.defaulting = Defaulting::Probed(codec);
        }
        self
    }
}
