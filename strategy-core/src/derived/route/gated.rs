//! The last step of a gate's path. It leads to its field only if that is in use, and an edit drops the field.

use std::mem;

use super::{Editing, Member, Removed, Route, Verdict, Visit};
use crate::derived::ability::{Codec, TapeOf};
use crate::derived::recording::Recording;
use crate::equality::{Form, Selection};

/// How to find what serde fills in when the field is not sent.
pub(super) enum Defaulting<T: ?Sized, U> {
    None,
    Declared(fn() -> Option<U>),
    Probed(Codec<T>),
}

pub struct Gated<T: ?Sized, U> {
    pub(super) field: Member<T, U>,
    pub(super) tape: Option<TapeOf<U>>,
    pub(super) clone: Option<fn(&U) -> U>,
    /// Functions and no bound, so that a field which cannot be absent gets one compile error.
    pub(super) is_absent: fn(&U) -> bool,
    pub(super) make_absent: fn(&mut U),
    pub(super) defaulting: Defaulting<T, U>,
}

/// A default, which may lie in a parent that was read without the field.
enum Filled<T: ?Sized, U> {
    Field(U),
    Parent(Box<T>),
}

impl<T: ?Sized, U> Gated<T, U> {
    fn fill(&self, parent: &T) -> Option<Filled<T, U>> {
        match &self.defaulting {
            Defaulting::None => None,
            Defaulting::Declared(default) => default().map(Filled::Field),
            Defaulting::Probed(Codec { write, read }) => {
                let mut copy = read(write(parent)?)?;
                let mut with = write(&copy)?;
                (self.make_absent)((self.field.get_mut)(&mut copy)?);
                let without = write(&copy)?;
                with.as_object_mut()?.retain(|name, value| without.get(name) == Some(value));
                read(with).map(Filled::Parent)
            }
        }
    }

    /// The default in `filled`, unless that is to be absent.
    fn default<'a>(&self, filled: &'a mut Option<Filled<T, U>>) -> Option<&'a mut U> {
        let value = match filled.as_mut()? {
            Filled::Field(value) => value,
            Filled::Parent(parent) => (self.field.get_mut)(parent)?,
        };
        Some(value).filter(|value| !(self.is_absent)(value))
    }

    /// Neither an empty list or map nor the default is a use of the field.
    fn is_use(&self, value: &U, default: Option<&U>) -> bool {
        self.tape.is_none_or(|tape| {
            let tape = |value| tape(value, Selection::ALL, Form::comparing(false));
            let written = tape(value);
            !written.bytes().is_empty() && default.is_none_or(|default| !written.equals(&tape(default)))
        })
    }
}

impl<T: ?Sized, U> Route for Gated<T, U> {
    type Start = T;
    type End = U;

    fn add_steps(&self, recording: &mut Recording) {
        self.field.add_steps(recording);
    }

    fn visit<'a>(&self, start: &'a T, recording: &mut Recording, then: Visit<'_, 'a, U>)
    where
        Self: 'a,
    {
        let is_used =
            |value: &U| !(self.is_absent)(value) && self.is_use(value, self.default(&mut self.fill(start)).as_deref());
        if recording.is_recording() || (self.field.get)(start).is_some_and(is_used) {
            self.field.visit(start, recording, then);
        }
    }

    fn compare(&self, new: &T, old: &T, resized: Verdict, then: &impl Fn(&U, &U) -> Verdict) -> Verdict {
        self.field.compare(new, old, resized, then)
    }

    fn edit(
        &self,
        new: &mut T,
        old: Option<&T>,
        cx: &Editing,
        _: &mut impl FnMut(&mut U, Option<&U>) -> Removed,
    ) -> Removed {
        (self.field.get)(new).filter(|value| !(self.is_absent)(value))?;
        let mut filled = self.fill(new);
        let mut default = self.default(&mut filled);
        self.field.edit(new, old, cx, &mut |value, stored| {
            // With `exact`, to remove an empty list would be a change.
            if (cx.is_exact || default.is_some()) && !self.is_use(value, default.as_deref()) {
                return None;
            }
            // The stored object does not use the field, but it may hold null, the default or an empty list there.
            match (stored.zip(self.clone), &mut default) {
                (Some((stored, clone)), _) => *value = clone(stored),
                (None, Some(default)) => mem::swap(value, default),
                (None, None) => (self.make_absent)(value),
            }
            Some(0)
        })
    }
}
