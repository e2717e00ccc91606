//! The last step of a gate's path. It leads to its field only if that is in use, and an edit drops the field.

use std::mem;

use serde_json::Value;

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

fn keep_common_fields(object: &mut Value, other: &Value) -> Option<()> {
    object.as_object_mut()?.retain(|name, value| other.get(name) == Some(value));
    Some(())
}

impl<T: ?Sized, U> Gated<T, U> {
    fn fill(&self, parent: &T) -> Option<Filled<T, U>> {
        match &self.defaulting {
            Defaulting::None => None,
            Defaulting::Declared(default) => Some(Filled::Field(default()?)),
            Defaulting::Probed(Codec { write, read }) => {
                let mut copy = read(write(parent)?)?;
                let mut with = write(&copy)?;
                (self.make_absent)((self.field.get_mut)(&mut copy)?);
                keep_common_fields(&mut with, &write(&copy)?)?;
                Some(Filled::Parent(read(with)?))
            }
        }
    }

    /// The default in `filled`, unless that is to be absent.
    fn default<'a>(&self, filled: &'a mut Option<Filled<T, U>>) -> Option<&'a mut U> {
        let value = match filled.as_mut()? {
            Filled::Field(value) => value,
            Filled::Parent(parent) => (self.field.get_mut)(parent)?,
        };
        if (self.is_absent)(value) { None } else { Some(value) }
    }

    /// Neither an empty list or map nor the default is a use of the field.
    fn is_use(&self, value: &U, default: Option<&U>) -> bool {
        let (Some(tape), form) = (self.tape, Form::comparing(false)) else { return true };
        let written = tape(value, Selection::ALL, form);
        !written.bytes().is_empty() && !matches!(default, Some(it) if written.equals(&tape(it, Selection::ALL, form)))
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
        if !recording.is_recording() {
            let Some(value) = (self.field.get)(start) else { return };
            if (self.is_absent)(value) {
                return;
            }
            recording.met_gated_field = true;
            if !self.is_use(value, self.default(&mut self.fill(start)).as_deref()) {
                return;
            }
        }
        self.field.visit(start, recording, then);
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
        if (self.is_absent)((self.field.get)(new)?) {
            return None;
        }
        let mut filled = self.fill(new);
        let mut default = self.default(&mut filled);
        self.field.edit(new, old, cx, &mut |value, stored| {
            // With `exact`, to remove an empty list would be a change.
            if (cx.is_exact || default.is_some()) && !self.is_use(value, default.as_deref()) {
                return None;
            }
            // The stored object does not use the field, but it may hold null, the default or an empty list there.
            match (stored, self.clone, &mut default) {
                (Some(stored), Some(clone), _) => *value = clone(stored),
                (.., Some(default)) => mem::swap(value, default),
                (.., None) => (self.make_absent)(value),
            }
            Some(0)
        })
    }
}
