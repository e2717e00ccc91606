//! A path as a value that knows its types. The macro builds one for each path, and every visitor follows that.

mod erased;
mod gated;
mod newtype;
mod path;
mod steps;

use std::marker::PhantomData;

pub(super) use erased::record;
pub use erased::{GatedPath, Operand};
pub use path::{Path, PathFallback};
pub use steps::{Each, Get, GetMut, Inspect, Member, Peel, read_only};

use super::probe::Identity;
use super::recording::Recording;
use crate::equality::Selection;

/// What is known about two values without serializing the objects that hold them.
#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Same,
    Differs,
    Unknown,
}

/// If anything was removed, the number of structs that lie around the gap, from this value down.
pub type Removed = Option<usize>;

/// The circumstances of changing the new object.
#[derive(Default)]
pub struct Editing<'a> {
    /// The keyed lists of the stored object, with their keys.
    pub(super) keys: &'a [(Identity, Selection)],
    pub(super) is_exact: bool,
    /// An absent parent is made.
    pub(super) fills: bool,
}

impl<'a> Editing<'a> {
    fn key_of(&self, list: Identity) -> Option<&'a Selection> {
        self.keys.iter().find(|(keyed, _)| *keyed == list).map(|(_, key)| key)
    }
}

pub type Visit<'v, 'a, T> = &'v mut dyn FnMut(&'a T, &mut Recording);

/// Leads from one value to any number of others.
pub trait Route {
    type Start: ?Sized;
    type End: ?Sized;

    fn add_steps(&self, recording: &mut Recording);

    fn visit<'a>(&self, start: &'a Self::Start, recording: &mut Recording, then: Visit<'_, 'a, Self::End>)
    where
        Self: 'a;

    /// The first verdict on a pair of ends that is not `Same`. For two lists of different lengths that is `resized`.
    fn compare(
        &self,
        new: &Self::Start,
        old: &Self::Start,
        resized: Verdict,
        then: &impl Fn(&Self::End, &Self::End) -> Verdict,
    ) -> Verdict;

    /// Visits each end in `new` with its counterpart in `old`. A parent that is left empty goes too.
    fn edit(
        &self,
        new: &mut Self::Start,
        old: Option<&Self::Start>,
        cx: &Editing,
        then: &mut impl FnMut(&mut Self::End, Option<&Self::End>) -> Removed,
    ) -> Removed;
}

/// The ends that `starts` lead to, and what was seen on the way.
pub(super) fn trace<'a, R: Route + 'a>(route: &R, starts: &[&'a R::Start]) -> (Recording, Vec<&'a R::End>) {
    let (mut recording, mut ends) = (Recording::default(), Vec::new());
    route.add_steps(&mut recording);
    recording.start_recording();
    for &start in starts {
        recording.enter(start, 0);
        route.visit(start, &mut recording, &mut |end, _| ends.push(end));
        recording.leave();
    }
    (recording, ends)
}

/// Visits the ends, and allocates nothing.
#[inline]
pub(super) fn for_each<'a, R: Route + 'a>(route: &R, start: &'a R::Start, mut then: impl FnMut(&'a R::End)) {
    route.visit(start, &mut Recording::default(), &mut |end, _| then(end));
}

/// Leads to its start, and may mark the recording there.
pub struct Here<T: ?Sized, const MARKS: bool = false>(PhantomData<T>);

impl<T: ?Sized, const MARKS: bool> Here<T, MARKS> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T: ?Sized, const MARKS: bool> Route for Here<T, MARKS> {
    type Start = T;
    type End = T;

    fn add_steps(&self, recording: &mut Recording) {
        if MARKS {
            recording.mark = recording.steps.len();
        }
    }

    #[inline]
    fn visit<'a>(&self, start: &'a T, recording: &mut Recording, then: Visit<'_, 'a, T>)
    where
        Self: 'a,
    {
        then(start, recording);
    }

    #[inline]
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

/// Has no ends.
pub struct Nowhere<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Nowhere<T> {
    pub(super) const NEW: Self = Self(PhantomData);
}

impl<T: ?Sized> Route for Nowhere<T> {
    type Start = T;
    type End = ();

    fn add_steps(&self, _: &mut Recording) {}

    fn visit<'a>(&self, _: &'a T, _: &mut Recording, _: Visit<'_, 'a, ()>)
    where
        Self: 'a,
    {
    }

    fn compare(&self, _: &T, _: &T, _: Verdict, _: &impl Fn(&(), &()) -> Verdict) -> Verdict {
        Verdict::Same
    }

    fn edit(
        &self,
        _: &mut T,
        _: Option<&T>,
        _: &Editing,
        _: &mut impl FnMut(&mut (), Option<&()>) -> Removed,
    ) -> Removed {
        None
    }
}

/// One route, and then another.
pub struct Then<A, B>(pub(super) A, pub(super) B);

impl<A: Route, B: Route<Start = A::End>> Route for Then<A, B> {
    type Start = A::Start;
    type End = B::End;

    fn add_steps(&self, recording: &mut Recording) {
        self.0.add_steps(recording);
        self.1.add_steps(recording);
    }

    #[inline]
    fn visit<'a>(&self, start: &'a A::Start, recording: &mut Recording, then: Visit<'_, 'a, B::End>)
    where
        Self: 'a,
    {
        self.0.visit(start, recording, &mut |middle, recording| self.1.visit(middle, recording, then));
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn compare(
        &self,
        new: &A::Start,
        old: &A::Start,
        resized: Verdict,
        then: &impl Fn(&B::End, &B::End) -> Verdict,
    ) -> Verdict {
        self.0.compare(new, old, resized, &|new, old| self.1.compare(new, old, resized, then))
    }

    #[inline]
    fn edit(
        &self,
        new: &mut A::Start,
        old: Option<&A::Start>,
        cx: &Editing,
        then: &mut impl FnMut(&mut B::End, Option<&B::End>) -> Removed,
    ) -> Removed {
        self.0.edit(new, old, cx, &mut |new, old| self.1.edit(new, old, cx, then))
    }
}
