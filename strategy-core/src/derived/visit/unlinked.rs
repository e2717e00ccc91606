//! Finds a part that no derived holder leads to, and whose tags are so cut off.

use std::any::type_name;

use crate::FieldPath;
use crate::derived::ability::Abilities;
use crate::derived::idle::{IdleTag, report, tagged_type_in};
use crate::derived::model::{Field, Model, Part, Role, Variant, Visitor};
use crate::derived::route::{Route, Then, for_each};
use crate::derived::trail::Trail;
use crate::equality::{Form, Selection, WireStep};

/// It costs a serialization, so a release build leaves it to `crd()`.
#[inline]
pub(in crate::derived) fn report_unlinked<M: Model>(object: &M::Subject) {
    if cfg!(debug_assertions) {
        report(&unlinked_part::<M>(object));
    }
}

pub(crate) fn unlinked_part<M: Model>(object: &M::Subject) -> Option<IdleTag> {
    let (path, type_name) = search::<M>(object)?;
    let tagged = tagged_type_in(type_name)?;
    let remedy = if tagged.is_root { "which then says `#[strategy(part)]`" } else { "or write `#[strategy(part)]` where a field's type is a parameter" };
    Some(IdleTag {
        field: if path.is_empty() { FieldPath::from("the root") } else { WireStep::spell(&path) },
        cause: format!(
            "the tags of `{}` are cut off by a type that holds it. Derive `Strategy` on each type on the way, {remedy}, \
             and hold it by value, `Option`, `Box`, list or map. To leave its tags out, write `#[strategy(opaque)]` on the field",
            tagged.name
        ),
        is_error: !tagged.is_root,
    })
}

/// The field, and the name of a type in it.
type Found = Option<(Vec<WireStep>, &'static str)>;

struct Search<'a, T> {
    object: &'a T,
    found: Found,
}

fn search<M: Model>(object: &M::Subject) -> Found {
    let mut search = Search { object, found: None };
    M::describe(&mut search);
    search.found
}

fn is_tagged(type_name: &'static str) -> bool {
    tagged_type_in(type_name).is_some()
}

fn path_of(route: &impl Route) -> Vec<WireStep> {
    let mut trail = Trail::default();
    route.add_steps(&mut trail);
    trail.guess(0..trail.steps.len())
}

impl<T> Visitor<T> for Search<'_, T> {
    fn field<R, L>(&mut self, field: Field, route: R, abilities: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        // A warning about a root must not hide an error about a part.
        let is_settled = self.found.as_ref().and_then(|(_, name)| tagged_type_in(name)).is_some_and(|it| !it.is_root);
        if is_settled || field.is_opaque || abilities.equal.is_some() {
            return;
        }
        if const { matches!(<L::End as Model>::ROLE, Role::Foreign) } {
            let mut name = Some(type_name::<R::End>()).filter(|name| is_tagged(name));
            if let Some(tape) = abilities.tape {
                let form = Form { is_wanted: is_tagged, ..Form::comparing(true) };
                for_each(&route, self.object, |value| name = name.or_else(|| tape(value, Selection::WATCHED, form).found));
            }
            self.found = name.map(|name| (path_of(&route), name)).or(self.found.take());
        } else if <L::End as Model>::ROLE.is_linked(field.is_adopted) {
            let (route, mut found) = (Then(route, link), None);
            for_each(&route, self.object, |part| found = found.take().or_else(|| search::<L::End>(part)));
            self.found = found.map(|(rest, name)| ([path_of(&route), rest].concat(), name)).or(self.found.take());
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        is_this(self.object)
    }
}
