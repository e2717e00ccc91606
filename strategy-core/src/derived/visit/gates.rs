//! Drops the fields whose gate is off.

use std::collections::HashSet;

use super::declarations::{Declarations, GatedField, Purpose};
use super::{leads_to, report_unlinked};
use crate::derived::ability::Abilities;
use crate::derived::idle::report;
use crate::derived::model::{Field, Model, Part, Variant, Visitor};
use crate::derived::recording::Recording;
use crate::derived::route::{Editing, GatedPath, Removed, Route, Then, for_each};
use crate::derived::summary::{MOST_GATES, Summary, summary_of};
use crate::derived::tracked::{Declared, read};
use crate::equality::Selection;
use crate::rules::{Reading, differing};
use crate::{Context, Dropped, Gate};

#[inline]
pub fn drop_gated<S: Declared>(new: &mut S::Object, old: Option<&S::Object>, cx: &Context) -> Vec<Dropped> {
    report_unlinked::<S::Tagged>(new);
    if const { !summary_of::<S::Tagged>().may_have(Summary::GATES) } {
        return Vec::new();
    }
    // Each pass over the paths serves all gates, of which a kind with a pod template has many.
    let mut droppable = GateSet::of(const { summary_of::<S::Tagged>().gates() }, &|gate| !cx.is_enabled(gate));
    if droppable.is_empty() {
        return Vec::new();
    }
    let mut unused = droppable;
    if !take_out_used::<S::Tagged>(new, &mut unused) {
        return Vec::new();
    }
    if let Some(old) = old {
        take_out_used::<S::Tagged>(old, &mut droppable);
        unused = GateSet::of(unused.all, &|gate| unused.contains(gate) && droppable.contains(gate));
    }
    if !S::EXACT && !unused.is_empty() {
        // At most an empty list is there.
        remove::<S::Tagged>(new, old, &|gate| unused.contains(gate), &Editing::default());
    }
    let used = droppable.without(&unused);
    if used.is_empty() { Vec::new() } else { drop_used::<S>(new, old, &used) }
}

/// What was dropped is what differs afterwards.
#[cold]
fn drop_used<S: Declared>(new: &mut S::Object, old: Option<&S::Object>, gates: &[Gate]) -> Vec<Dropped> {
    let declarations = Declarations::of::<S>(Purpose::Gates, &[new]);
    let (fields, selection) = fields_of(&declarations, gates);
    let before = read::<S>(new, &selection, false);
    let stored =
        if let Some(old) = old { Declarations::of::<S>(Purpose::Gates, &[old]) } else { Declarations::default() };
    let cx = Editing { keys: &stored.keyed_samples, is_exact: S::EXACT, fills: false };
    remove::<S::Tagged>(new, old, &|gate| gates.contains(&gate), &cx);
    dropped(&fields, &before, &read::<S>(new, &selection, false))
}

/// The fields of `gates`, and the selection that shows them.
fn fields_of<'a>(declarations: &'a Declarations, gates: &[Gate]) -> (Vec<&'a GatedField>, Selection) {
    report(&declarations.idle);
    let fields: Vec<_> = declarations.gated.iter().filter(|field| gates.contains(&field.gate)).collect();
    let mut selection = Selection::default();
    fields.iter().flat_map(|field| &field.paths).for_each(|path| selection.reveal_lists(path));
    (fields, selection)
}

fn dropped(fields: &[&GatedField], before: &Reading, after: &Reading) -> Vec<Dropped> {
    // Two variants, or a path and a part, may gate one field.
    let (mut seen, mut dropped) = (HashSet::new(), Vec::new());
    for field in fields {
        for path in differing(&field.paths, before, after) {
            dropped.extend(seen.insert(path.to_string()).then(|| Dropped::new(path, field.gate)));
        }
    }
    dropped
}

/// Some of a root's gates. It allocates nothing.
#[derive(Clone, Copy)]
struct GateSet {
    all: &'static [Gate],
    is_member: [bool; MOST_GATES],
}

impl GateSet {
    #[inline]
    fn of(all: &'static [Gate], is_member: &dyn Fn(Gate) -> bool) -> Self {
        let mut set = Self { all, is_member: [false; MOST_GATES] };
        set.is_member.iter_mut().zip(all).for_each(|(flag, gate)| *flag = is_member(*gate));
        set
    }

    #[inline]
    fn members(&self) -> impl Iterator<Item = Gate> {
        self.all.iter().zip(&self.is_member).filter_map(|(gate, is_member)| is_member.then_some(*gate))
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.members().next().is_none()
    }

    fn without(&self, others: &Self) -> Vec<Gate> {
        self.members().filter(|gate| !others.contains(*gate)).collect()
    }

    fn contains(&self, gate: Gate) -> bool {
        self.position(|member| member == gate).is_some()
    }

    fn namesake_of(&self, gate: Gate) -> Option<usize> {
        self.position(|member| member.name() == gate.name())
    }

    fn position(&self, is_wanted: impl Fn(Gate) -> bool) -> Option<usize> {
        self.all.iter().zip(&self.is_member).position(|(gate, is_member)| *is_member && is_wanted(*gate))
    }

    fn take_out(&mut self, gate: Gate) {
        while let Some(index) = self.namesake_of(gate) {
            self.is_member[index] = false;
        }
    }
}

struct Use<'a, T> {
    object: &'a T,
    unused: &'a mut GateSet,
    met_field: bool,
}

/// Returns whether any field of those gates is there, even if only as an empty list.
fn take_out_used<M: Model>(object: &M::Subject, unused: &mut GateSet) -> bool {
    let mut visitor = Use { object, unused, met_field: false };
    M::describe(&mut visitor);
    visitor.met_field
}

impl<T> Visitor<T> for Use<'_, T> {
    const READS_RULES: bool = false;
    const READS_GATES: bool = true;

    #[inline]
    fn field<R, L>(&mut self, field: Field, route: R, _: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        if leads_to::<L::End, { Summary::GATES }>(field) {
            for_each(&Then(route, link), self.object, |part| {
                self.met_field |= take_out_used::<L::End>(part, self.unused)
            });
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        is_this(self.object)
    }

    #[inline]
    fn gate(&mut self, gate: Gate, _: usize, path: &dyn GatedPath<T>) {
        if self.unused.namesake_of(gate).is_none() {
            return;
        }
        let mut recording = Recording::default();
        let is_used = path.follow(self.object, &mut recording);
        self.met_field |= is_used || recording.met_gated_field;
        if is_used {
            self.unused.take_out(gate);
        }
    }
}

struct Removal<'a, T> {
    new: &'a mut T,
    old: Option<&'a T>,
    is_dropped: &'a dyn Fn(Gate) -> bool,
    cx: &'a Editing<'a>,
    removed: Removed,
    is_variant: bool,
}

fn remove<M: Model>(
    new: &mut M::Subject,
    old: Option<&M::Subject>,
    is_dropped: &dyn Fn(Gate) -> bool,
    cx: &Editing,
) -> Removed {
    let mut removal = Removal { new, old, is_dropped, cx, removed: None, is_variant: false };
    M::describe(&mut removal);
    // The choice of a variant is something that the writer said, so it is never left empty.
    removal.removed.map(|structs| if removal.is_variant { 0 } else { structs })
}

impl<T> Visitor<T> for Removal<'_, T> {
    const READS_RULES: bool = false;
    const READS_GATES: bool = true;

    #[inline]
    fn field<R, L>(&mut self, field: Field, route: R, _: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        if leads_to::<L::End, { Summary::GATES }>(field) {
            let (is_dropped, cx) = (self.is_dropped, self.cx);
            let removed = Then(route, link)
                .edit(self.new, self.old, cx, &mut |new, old| remove::<L::End>(new, old, is_dropped, cx));
            self.removed = self.removed.max(removed);
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        self.is_variant = true;
        is_this(self.new)
    }

    #[inline]
    fn gate(&mut self, gate: Gate, _: usize, path: &dyn GatedPath<T>) {
        if (self.is_dropped)(gate) {
            self.removed = self.removed.max(path.remove(self.new, self.old, self.cx));
        }
    }
}
