//! The paths that tags name, as trait objects that tell only where they start.

use super::{Editing, Removed, Route, Verdict};
use crate::derived::ability::Abilities;
use crate::derived::recording::Recording;
use crate::equality::{Form, Selection};
use crate::rules::Content;

pub trait TaggedPath<T: ?Sized> {
    fn add_steps(&self, recording: &mut Recording);
    /// Says whether it reached an end.
    fn follow(&self, start: &T, recording: &mut Recording) -> bool;
}

/// A path whose values are compared.
pub trait Operand<T: ?Sized>: TaggedPath<T> {
    /// `false` settles nothing.
    fn is_surely_same(&self, new: &T, old: &T) -> bool;
    fn content(&self) -> Content;
}

/// A path that a gate names. It has an end only where the field is in use.
pub trait GatedPath<T: ?Sized>: TaggedPath<T> {
    fn remove(&self, new: &mut T, old: Option<&T>, cx: &Editing) -> Removed;
}

/// What a path sees of `samples`. Unless they are wanted, they are visited only if wire names depend on them.
pub(in crate::derived) fn record<T>(path: &dyn TaggedPath<T>, samples: &[&T], wants_samples: bool) -> Recording {
    let mut recording = Recording::default();
    path.add_steps(&mut recording);
    if wants_samples || recording.needs_samples() {
        recording.start_recording();
        for &sample in samples {
            recording.enter(sample, 0);
            path.follow(sample, &mut recording);
            recording.leave();
        }
    }
    recording
}

impl<R: Route> TaggedPath<R::Start> for R {
    fn add_steps(&self, recording: &mut Recording) {
        Route::add_steps(self, recording);
    }

    fn follow(&self, start: &R::Start, recording: &mut Recording) -> bool {
        let mut is_reached = false;
        self.visit(start, recording, &mut |_, _| is_reached = true);
        is_reached
    }
}

impl<R: Route> GatedPath<R::Start> for R {
    fn remove(&self, new: &mut R::Start, old: Option<&R::Start>, cx: &Editing) -> Removed {
        self.edit(new, old, cx, &mut |_, _| None)
    }
}

/// A route with what it takes to compare its ends.
pub struct Compared<R: Route> {
    pub(super) route: R,
    pub(super) abilities: Abilities<R::End>,
    pub(super) content: Content,
}

impl<R: Route> TaggedPath<R::Start> for Compared<R> {
    fn add_steps(&self, recording: &mut Recording) {
        Route::add_steps(&self.route, recording);
    }

    fn follow(&self, start: &R::Start, recording: &mut Recording) -> bool {
        self.route.follow(start, recording)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn same_if(is_same: bool) -> Verdict {
    if is_same { Verdict::Same } else { Verdict::Unknown }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn are_surely_same<T: ?Sized>(abilities: &Abilities<T>, new: &T, old: &T) -> bool {
    let form = Form::comparing(true);
    match (abilities.equal, abilities.tape) {
        (Some(equal), _) => equal(new, old),
        (None, Some(tape)) => tape(new, Selection::ALL, form).equals(&tape(old, Selection::ALL, form)),
        (None, None) => false,
    }
}

impl<R: Route> Operand<R::Start> for Compared<R> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn is_surely_same(&self, new: &R::Start, old: &R::Start) -> bool {
        let verdict = |new: &R::End, old: &R::End| same_if(are_surely_same(&self.abilities, new, old));
        self.route.compare(new, old, Verdict::Unknown, &verdict) == Verdict::Same
    }

    fn content(&self) -> Content {
        self.content
    }
}

/// One step, and the rest of a path. It is compiled once for all paths that take the step.
pub struct Before<'a, R, Rest: ?Sized>(pub(super) &'a R, pub(super) &'a Rest);

impl<R: Route, Rest: TaggedPath<R::End> + ?Sized> TaggedPath<R::Start> for Before<'_, R, Rest> {
    fn add_steps(&self, recording: &mut Recording) {
        Route::add_steps(self.0, recording);
        self.1.add_steps(recording);
    }

    fn follow(&self, start: &R::Start, recording: &mut Recording) -> bool {
        let mut is_reached = false;
        self.0.visit(start, recording, &mut |next, recording| is_reached |= self.1.follow(next, recording));
        is_reached
    }
}

impl<R: Route, Rest: Operand<R::End> + ?Sized> Operand<R::Start> for Before<'_, R, Rest> {
    fn is_surely_same(&self, new: &R::Start, old: &R::Start) -> bool {
        let verdict = |new: &R::End, old: &R::End| same_if(self.1.is_surely_same(new, old));
        self.0.compare(new, old, Verdict::Unknown, &verdict) == Verdict::Same
    }

    fn content(&self) -> Content {
        self.1.content()
    }
}

impl<R: Route, Rest: GatedPath<R::End> + ?Sized> GatedPath<R::Start> for Before<'_, R, Rest> {
    fn remove(&self, new: &mut R::Start, old: Option<&R::Start>, cx: &Editing) -> Removed {
        self.0.edit(new, old, cx, &mut |new, old| self.1.remove(new, old, cx))
    }
}
