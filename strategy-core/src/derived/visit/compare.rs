//! Compares two objects field by field, and stops at the first that is not surely the same.
//!
//! This only spares serializing them: whatever it settles, their tapes would say too.

use super::leads_to;
use crate::derived::ability::Abilities;
use crate::derived::model::{Field, Model, Part, Representation, Role, Tracking, Variant, Visitor};
use crate::derived::route::{Operand, Route, Verdict};
use crate::derived::summary::Summary;
use crate::equality::{Selection, Tape};
use crate::rules::tags::RuleTag;

struct Comparison<'a, T> {
    new: &'a T,
    old: &'a T,
    holder: Circumstances,
    verdict: Verdict,
    /// A keyed list may have its items in another order, so a difference at one index says nothing.
    is_reordered: bool,
}

#[derive(Clone, Copy)]
struct Circumstances {
    is_tracked: bool,
    is_root: bool,
    is_exact: bool,
}

#[inline]
pub(in crate::derived) fn compare_tracked<M: Model>(
    new: &M::Subject,
    old: &M::Subject,
    is_tracked: bool,
    is_exact: bool,
) -> Verdict {
    compare::<M>(new, old, Circumstances { is_tracked, is_root: true, is_exact })
}

#[inline]
fn compare<M: Model>(new: &M::Subject, old: &M::Subject, holder: Circumstances) -> Verdict {
    let mut comparison = Comparison { new, old, holder, verdict: Verdict::Same, is_reordered: false };
    M::describe(&mut comparison);
    if comparison.is_reordered && comparison.verdict == Verdict::Same { Verdict::Unknown } else { comparison.verdict }
}

#[inline]
fn unless(is_believed: bool, verdict: Verdict) -> Verdict {
    if verdict == Verdict::Differs && !is_believed { Verdict::Unknown } else { verdict }
}

impl<T> Visitor<T> for Comparison<'_, T> {
    const READS_RULES: bool = false;
    const READS_GATES: bool = false;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<R, L>(&mut self, field: Field, route: R, abilities: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        let is_tracked = match field.tracking {
            _ if self.verdict != Verdict::Same || (field.is_reserved && self.holder.is_root) => return,
            Tracking::AsHolder => self.holder.is_tracked,
            Tracking::Tracked => true,
            // A holder's path may still lead to a keyed list inside.
            Tracking::Untracked | Tracking::Ignored => false,
        };
        let (is_in_order, is_exact) = (!self.is_reordered, self.holder.is_exact);
        let is_part = const { !matches!(<L::End as Model>::ROLE, Role::Foreign) }
            && <L::End as Model>::ROLE.is_linked(field.is_adopted);
        let verdict = if is_part && (is_tracked || leads_to::<L::End, { Summary::TRACKS | Summary::KEYS }>(field)) {
            let holder = Circumstances { is_tracked, is_root: false, is_exact };
            let resized = if is_tracked { Verdict::Differs } else { Verdict::Unknown };
            let parts = |new: &L::End, old: &L::End| unless(is_in_order, compare::<L::End>(new, old, holder));
            route.compare(self.new, self.old, resized, &|new, old| link.compare(new, old, resized, &parts))
        } else if is_tracked {
            route.compare(self.new, self.old, Verdict::Unknown, &|new, old| match abilities.equal {
                Some(equal) if equal(new, old) => Verdict::Same,
                Some(_) if abilities.decides => Verdict::Differs,
                Some(_) if !is_in_order || !field.is_faithful => Verdict::Unknown,
                _ => unless(is_in_order, by_tape(&abilities, new, old, is_exact)),
            })
        } else {
            Verdict::Same
        };
        self.verdict = unless(field.is_faithful && field.tracking != Tracking::Ignored, verdict);
    }

    #[inline]
    fn enter(&mut self, variant: Variant, is_this: fn(&T) -> bool) -> bool {
        if self.verdict == Verdict::Same && is_this(self.new) != is_this(self.old) {
            let is_named = !matches!(variant.representation, Representation::Untagged { .. });
            self.verdict = unless(self.holder.is_tracked && is_named, Verdict::Differs);
        }
        self.verdict == Verdict::Same && is_this(self.new)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn key(&mut self, fields: &[&dyn Operand<T>], _: Option<&'static str>) {
        for field in fields {
            self.is_reordered |= !field.is_surely_same(self.new, self.old);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tracks(&mut self, path: &dyn Operand<T>) {
        if self.verdict == Verdict::Same && !path.is_surely_same(self.new, self.old) {
            self.verdict = Verdict::Unknown;
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn tracks_unlisted(&mut self, object: &dyn Operand<T>) {
        self.tracks(object);
    }
}

#[inline(never)]
fn by_tape<T: ?Sized>(abilities: &Abilities<T>, new: &T, old: &T, is_exact: bool) -> Verdict {
    match abilities.tape.map(|tape| Tape::differ(&|form| [new, old].map(|it| tape(it, Selection::ALL, form)), is_exact))
    {
        Some(false) => Verdict::Same,
        Some(true) => Verdict::Differs,
        None => Verdict::Unknown,
    }
}

/// Looks at the fields that rules on changes read.
struct Transition<'a, T> {
    new: &'a T,
    old: &'a T,
    is_same: bool,
}

/// Whether no rule on changes can object, because all that they read is the same.
pub(in crate::derived) fn is_surely_allowed<M: Model>(new: &M::Subject, old: &M::Subject) -> bool {
    let mut transition = Transition { new, old, is_same: true };
    M::describe(&mut transition);
    transition.is_same
}

impl<T> Transition<'_, T> {
    fn read(&mut self, operands: &[&dyn Operand<T>]) {
        self.is_same = self.is_same && operands.iter().all(|operand| operand.is_surely_same(self.new, self.old));
    }
}

impl<T> Visitor<T> for Transition<'_, T> {
    const READS_RULES: bool = true;
    const READS_GATES: bool = false;

    fn field<R, L>(&mut self, field: Field, route: R, _: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        if self.is_same && leads_to::<L::End, { Summary::RULES_ON_CHANGES | Summary::KEYS }>(field) {
            let parts =
                |new: &_, old: &_| if is_surely_allowed::<L::End>(new, old) { Verdict::Same } else { Verdict::Unknown };
            let link = |new: &_, old: &_| link.compare(new, old, Verdict::Unknown, &parts);
            self.is_same = route.compare(self.new, self.old, Verdict::Unknown, &link) == Verdict::Same;
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        self.is_same &= is_this(self.new) == is_this(self.old);
        is_this(self.new)
    }

    fn key(&mut self, fields: &[&dyn Operand<T>], _: Option<&'static str>) {
        self.read(fields);
    }

    fn rule(&mut self, tag: RuleTag, operands: &[&dyn Operand<T>], _: Option<&'static str>) {
        if tag.is_on_changes {
            self.read(operands);
        }
    }
}
