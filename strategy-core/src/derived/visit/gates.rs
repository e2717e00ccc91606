//! Drops the fields whose gate is off.

use super::declarations::{Declarations, Purpose};
use super::{leads_to, report_unlinked};
use crate::derived::ability::Abilities;
use crate::derived::idle::report;
use crate::derived::model::{Field, Model, Part, Variant, Visitor};
use crate::derived::route::{Editing, Removed, Route, Then, for_each};
use crate::derived::summary::{Summary, summary_of};
use crate::derived::tracked::{Declared, Wire};
use crate::equality::{Selection, Tape};
use crate::rules::{Reading, differing};
use crate::{Context, Dropped, Gate};

#[inline]
pub fn drop_gated<S: Declared>(new: &mut S::Object, old: Option<&S::Object>, cx: &Context) -> Vec<Dropped> {
    report_unlinked::<S::Tagged>(new);
    if const { !summary_of::<S::Tagged>().may_have(Summary::GATES) } {
        return Vec::new();
    }
    let mut used = Vec::new();
    for &gate in const { summary_of::<S::Tagged>().gates() } {
        if cx.is_enabled(gate) || old.is_some_and(|old| uses::<S::Tagged>(old, &|other| other.name() == gate.name())) {
            continue;
        }
        if uses::<S::Tagged>(new, &|other| other == gate) {
            used.push(gate);
        } else if !S::EXACT {
            // At most an empty list is there.
            remove::<S::Tagged>(new, old, &[gate], &Editing::default());
        }
    }
    if used.is_empty() { Vec::new() } else { drop_used::<S>(new, old, &used) }
}

/// What was dropped is what differs afterwards.
#[cold]
fn drop_used<S: Declared>(new: &mut S::Object, old: Option<&S::Object>, gates: &[Gate]) -> Vec<Dropped> {
    let declarations = Declarations::of::<S>(Purpose::Gates, &[new]);
    report(&declarations.idle);
    let fields: Vec<_> = declarations.gated.iter().filter(|field| gates.contains(&field.gate)).collect();
    let mut selection = Selection::default();
    fields.iter().flat_map(|field| &field.paths).for_each(|path| selection.reveal_lists(path));
    let read = |object: &S::Object| Reading::new(&|form| Tape::of(&Wire::<S>(object), &selection, form), false);

    let before = read(new);
    let keys = old.map(|old| Declarations::of::<S>(Purpose::Gates, &[old]).keyed_samples).unwrap_or_default();
    remove::<S::Tagged>(new, old, gates, &Editing { keys: &keys, is_exact: S::EXACT, fills: false });
    let after = read(new);
    let mut dropped = Vec::new();
    for field in fields {
        let found = differing(&field.paths, &before, &after).into_iter().map(|path| Dropped::new(path, field.gate));
        dropped.extend(found);
    }
    // Two variants, or a path and a part, may gate one field.
    let mut seen = std::collections::BTreeSet::new();
    dropped.retain(|it| seen.insert(it.path.clone()));
    dropped
}

struct Use<'a, T> {
    object: &'a T,
    is_wanted: &'a dyn Fn(Gate) -> bool,
    is_found: bool,
}

fn uses<M: Model>(object: &M::Subject, is_wanted: &dyn Fn(Gate) -> bool) -> bool {
    let mut search = Use { object, is_wanted, is_found: false };
    M::describe(&mut search);
    search.is_found
}

impl<T> Visitor<T> for Use<'_, T> {
    #[inline]
    fn field<R, L>(&mut self, field: Field, route: R, _: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        if leads_to::<L::End, { Summary::GATES }>(field) {
            for_each(&Then(route, link), self.object, |part| {
                self.is_found = self.is_found || uses::<L::End>(part, self.is_wanted);
            });
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        is_this(self.object)
    }

    #[inline]
    fn gate(&mut self, gate: Gate, _: usize, route: impl Route<Start = T>) {
        if !self.is_found && (self.is_wanted)(gate) {
            for_each(&route, self.object, |_| self.is_found = true);
        }
    }
}

struct Removal<'a, T> {
    new: &'a mut T,
    old: Option<&'a T>,
    gates: &'a [Gate],
    cx: &'a Editing<'a>,
    removed: Removed,
    is_variant: bool,
}

fn remove<M: Model>(new: &mut M::Subject, old: Option<&M::Subject>, gates: &[Gate], cx: &Editing) -> Removed {
    let mut removal = Removal { new, old, gates, cx, removed: None, is_variant: false };
    M::describe(&mut removal);
    // The choice of a variant is something that the writer said, so it is never left empty.
    removal.removed.map(|structs| if removal.is_variant { 0 } else { structs })
}

impl<T> Visitor<T> for Removal<'_, T> {
    #[inline]
    fn field<R, L>(&mut self, field: Field, route: R, _: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        if leads_to::<L::End, { Summary::GATES }>(field) {
            let (gates, cx) = (self.gates, self.cx);
            let removed =
                Then(route, link).edit(self.new, self.old, cx, &mut |new, old| remove::<L::End>(new, old, gates, cx));
            self.removed = self.removed.max(removed);
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        self.is_variant = true;
        is_this(self.new)
    }

    #[inline]
    fn gate(&mut self, gate: Gate, _: usize, route: impl Route<Start = T>) {
        if self.gates.contains(&gate) {
            self.removed = self.removed.max(route.edit(self.new, self.old, self.cx, &mut |_, _| None));
        }
    }
}
