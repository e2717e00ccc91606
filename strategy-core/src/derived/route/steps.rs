//! The single steps of a route.

use std::collections::HashMap;
use std::marker::PhantomData;

use super::{Editing, Removed, Route, Verdict, Visit};
use crate::derived::ability::{Inspector, TapeOf};
use crate::derived::collection::{Items, Lookup, Wrapper, is_plain_key};
use crate::derived::probe::Identity;
use crate::derived::recording::{Name, RecordedStep, Recording};
use crate::equality::{Form, Selection};
use crate::rules::Content;

/// `None` for a field of another variant.
pub type Get<T, U> = fn(&T) -> Option<&U>;
pub type GetMut<T, U> = fn(&mut T) -> Option<&mut U>;

/// For a path that nothing is changed through, and that may so pass an `Arc` or a reference.
pub fn read_only<T: ?Sized, U: ?Sized>(_: &mut T) -> Option<&mut U> {
    None
}

#[inline]
fn compare_present<T: ?Sized>(new: Option<&T>, old: Option<&T>, then: &impl Fn(&T, &T) -> Verdict) -> Verdict {
    match (new, old) {
        (Some(new), Some(old)) => then(new, old),
        (None, None) => Verdict::Same,
        // The one that is there may be empty.
        _ => Verdict::Unknown,
    }
}

/// A parent that held nothing but the dropped field would otherwise be a change of its own.
fn is_leftover<T: ?Sized>(tape: Option<TapeOf<T>>, new: &T, old: Option<&T>, structs: usize) -> bool {
    matches!((tape, old), (Some(tape), None) if tape(new, Selection::ALL, Form::comparing(false)).is_hollow(structs))
}

/// To a field.
pub struct Member<T: ?Sized, U: ?Sized> {
    pub(super) name: Name,
    pub(super) get: Get<T, U>,
    pub(super) get_mut: GetMut<T, U>,
}

impl<T: ?Sized, U: ?Sized> Route for Member<T, U> {
    type Start = T;
    type End = U;

    fn add_steps(&self, recording: &mut Recording) {
        recording.add_step(RecordedStep::Field(self.name));
    }

    #[inline]
    fn visit<'a>(&self, start: &'a T, recording: &mut Recording, then: Visit<'_, 'a, U>)
    where
        Self: 'a,
    {
        if let Some(field) = (self.get)(start) {
            recording.visit(field, 0, then);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare(&self, new: &T, old: &T, _: Verdict, then: &impl Fn(&U, &U) -> Verdict) -> Verdict {
        compare_present((self.get)(new), (self.get)(old), then)
    }

    #[inline]
    fn edit(
        &self,
        new: &mut T,
        old: Option<&T>,
        _: &Editing,
        then: &mut impl FnMut(&mut U, Option<&U>) -> Removed,
    ) -> Removed {
        let is_struct = matches!(self.name, Name::Known(_) | Name::Ask(_));
        Some(then((self.get_mut)(new)?, old.and_then(self.get))? + usize::from(is_struct))
    }
}

/// Into an `Option` or a `Box`.
pub struct Peel<W: Wrapper> {
    pub(in crate::derived) tape: Option<TapeOf<W::Inner>>,
    pub(in crate::derived) fill: Option<fn(&mut W)>,
}

impl<W: Wrapper> Route for Peel<W> {
    type Start = W;
    type End = W::Inner;

    fn add_steps(&self, recording: &mut Recording) {
        recording.passes_option |= W::IS_OPTIONAL;
    }

    #[inline]
    fn visit<'a>(&self, start: &'a W, recording: &mut Recording, then: Visit<'_, 'a, W::Inner>)
    where
        Self: 'a,
    {
        let Some(inner) = start.inner() else { return };
        if let Some(sample) = recording.current() {
            sample.identities.push(Identity::of(inner));
        }
        then(inner, recording);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare(&self, new: &W, old: &W, _: Verdict, then: &impl Fn(&W::Inner, &W::Inner) -> Verdict) -> Verdict {
        compare_present(new.inner(), old.inner(), then)
    }

    fn edit(
        &self,
        new: &mut W,
        old: Option<&W>,
        cx: &Editing,
        then: &mut impl FnMut(&mut W::Inner, Option<&W::Inner>) -> Removed,
    ) -> Removed {
        if let (Some(fill), true) = (self.fill, cx.fills) {
            fill(new);
        }
        let (inner, old) = (new.inner_mut()?, old.and_then(W::inner));
        let structs = then(inner, old)?;
        if is_leftover(self.tape, inner, old, structs) {
            new.clear_if_optional();
        }
        Some(if new.inner().is_some() { structs } else { 0 })
    }
}

/// Stays, and notes what the value looks like on the wire.
pub struct Inspect<T: ?Sized>(pub(in crate::derived) Inspector<T>);

impl<T: ?Sized> Route for Inspect<T> {
    type Start = T;
    type End = T;

    fn add_steps(&self, recording: &mut Recording) {
        recording.name_of = self.0.name_of;
    }

    #[inline]
    fn visit<'a>(&self, start: &'a T, recording: &mut Recording, then: Visit<'_, 'a, T>)
    where
        Self: 'a,
    {
        if let Some(sample) = recording.current() {
            sample.shape = (self.0.shape)(start);
        }
        then(start, recording);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare(&self, new: &T, old: &T, _: Verdict, then: &impl Fn(&T, &T) -> Verdict) -> Verdict {
        then(new, old)
    }

    #[inline]
    fn edit(
        &self,
        new: &mut T,
        old: Option<&T>,
        _: &Editing,
        then: &mut impl FnMut(&mut T, Option<&T>) -> Removed,
    ) -> Removed {
        then(new, old)
    }
}

/// To every item of a list or set, or every value of a map.
pub struct Each<C: Items + ?Sized> {
    pub(in crate::derived) tape: Option<TapeOf<C::Item>>,
}

/// The items of a stored list that has a key.
struct ItemsByKey<'a, T> {
    items: Vec<&'a T>,
    indexes: HashMap<Vec<u8>, usize>,
    key: &'a Selection,
    tape: TapeOf<T>,
}

impl<'a, T> ItemsByKey<'a, T> {
    fn counterpart(&self, item: &T) -> Option<&'a T> {
        Some(self.items[*self.indexes.get((self.tape)(item, self.key, Form::comparing(true)).bytes())?])
    }
}

impl<C: Items + ?Sized> Each<C> {
    fn stored_by_key<'a>(&self, old: Option<&'a C>, cx: &Editing<'a>) -> Option<ItemsByKey<'a, C::Item>> {
        let (old, tape) = (old?, self.tape?);
        let (key, mut items, mut indexes) = (cx.key_of(Identity::of(old))?, Vec::new(), HashMap::new());
        for item in old.items() {
            indexes.insert(tape(item, key, Form::comparing(true)).bytes().to_vec(), items.len());
            items.push(item);
        }
        Some(ItemsByKey { items, indexes, key, tape })
    }
}

impl<C: Items + ?Sized> Route for Each<C> {
    type Start = C;
    type End = C::Item;

    fn add_steps(&self, recording: &mut Recording) {
        recording.add_step(RecordedStep::Each(C::CONTENT));
    }

    fn visit<'a>(&self, start: &'a C, recording: &mut Recording, then: Visit<'_, 'a, C::Item>)
    where
        Self: 'a,
    {
        for (position, item) in start.items().enumerate() {
            recording.visit(item, position, then);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare(&self, new: &C, old: &C, resized: Verdict, then: &impl Fn(&C::Item, &C::Item) -> Verdict) -> Verdict {
        if new.items().len() != old.items().len() {
            return resized;
        }
        if !is_plain_key::<C::Key>() {
            return Verdict::Unknown;
        }
        for (new, old) in new.pairs(old) {
            match compare_present(Some(new), old, then) {
                Verdict::Same => {}
                // Its counterpart may be elsewhere in the set.
                Verdict::Differs if C::CONTENT == Content::Set => return Verdict::Unknown,
                other => return other,
            }
        }
        Verdict::Same
    }

    fn edit(
        &self,
        new: &mut C,
        old: Option<&C>,
        cx: &Editing,
        then: &mut impl FnMut(&mut C::Item, Option<&C::Item>) -> Removed,
    ) -> Removed {
        let by_key = self.stored_by_key(old, cx);
        let mut removed = false;
        new.edit_each(old, |new, old| {
            let old = if let Some(stored) = &by_key { stored.counterpart(new) } else { old };
            removed |= then(new, old).is_some();
        });
        removed.then_some(0)
    }
}

/// To one entry of a map.
pub struct MapEntry<M: Lookup + ?Sized> {
    pub(super) key: &'static str,
    pub(super) tape: Option<TapeOf<M::Value>>,
    /// An edit removes the entry.
    pub(super) is_gated: bool,
    pub(super) map: PhantomData<M>,
}

impl<M: Lookup + ?Sized> Route for MapEntry<M> {
    type Start = M;
    type End = M::Value;

    fn add_steps(&self, recording: &mut Recording) {
        recording.add_step(RecordedStep::Key(self.key));
    }

    fn visit<'a>(&self, start: &'a M, recording: &mut Recording, then: Visit<'_, 'a, M::Value>)
    where
        Self: 'a,
    {
        if let Some(value) = start.at(self.key) {
            recording.visit(value, 0, then);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare(&self, new: &M, old: &M, _: Verdict, then: &impl Fn(&M::Value, &M::Value) -> Verdict) -> Verdict {
        compare_present(new.at(self.key), old.at(self.key), then)
    }

    fn edit(
        &self,
        new: &mut M,
        old: Option<&M>,
        _: &Editing,
        then: &mut impl FnMut(&mut M::Value, Option<&M::Value>) -> Removed,
    ) -> Removed {
        let (value, old) = (new.at_mut(self.key)?, old.and_then(|old| old.at(self.key)));
        if self.is_gated || then(value, old).map(|structs| is_leftover(self.tape, value, old, structs))? {
            new.delete(self.key);
        }
        Some(0)
    }
}
