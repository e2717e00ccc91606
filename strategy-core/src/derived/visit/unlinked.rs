//! Finds a part that no derived holder leads to, and whose tags are so cut off.

use std::any::type_name;

use crate::FieldPath;
use crate::derived::ability::Abilities;
use crate::derived::idle::{IdleTag, TaggedType, part_flattened_into, report, tagged_type_in};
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
    let Unlinked { path, tagged, is_certain } = search::<M>(object)?;
    let (name, doubt) =
        (tagged.name, if is_certain { "" } else { "if the fields that are flattened there are its own, " });
    let remedy = match tagged.is_root {
        true => "which then says `#[strategy(part)]`",
        false => "or write `#[strategy(part)]` where a field's type is a parameter",
    };
    Some(IdleTag {
        field: if path.is_empty() { FieldPath::from("the root") } else { WireStep::spell(&path) },
        cause: format!(
            "{doubt}the tags of `{name}` are cut off by a type that holds it. Derive `Strategy` on each type on the way, \
             {remedy}, and hold it by value, `Option`, `Box`, list or map. To leave its tags out, write \
             `#[strategy(opaque)]` on the field"
        ),
        is_error: is_certain && !tagged.is_root,
    })
}

struct Unlinked {
    /// To the field that holds it.
    path: Vec<WireStep>,
    tagged: &'static TaggedType,
    is_certain: bool,
}

/// A warning must not hide an error.
fn graver(first: Option<Unlinked>, second: Option<Unlinked>) -> Option<Unlinked> {
    second.into_iter().chain(first).max_by_key(|it| it.is_certain && !it.tagged.is_root)
}

struct Search<'a, T> {
    object: &'a T,
    found: Option<Unlinked>,
}

fn search<M: Model>(object: &M::Subject) -> Option<Unlinked> {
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
        if field.is_opaque || abilities.equal.is_some() {
            return;
        }
        if const { matches!(<L::End as Model>::ROLE, Role::Foreign) } {
            let mut add = |tagged: Option<_>, is_certain| {
                let found = tagged.map(|tagged| Unlinked { path: path_of(&route), tagged, is_certain });
                self.found = graver(self.found.take(), found);
            };
            add(tagged_type_in(type_name::<R::End>()), true);
            let Some(tape) = abilities.tape else { return };
            for_each(&route, self.object, |value| {
                let tape = tape(value, Selection::WATCHED, Form { is_wanted: is_tagged, ..Form::comparing(true) });
                add(tape.found.and_then(tagged_type_in), true);
                add(part_flattened_into(&tape.flattened), false);
            });
        } else if <L::End as Model>::ROLE.is_linked(field.is_adopted) {
            let route = Then(route, link);
            for_each(&route, self.object, |part| {
                let found =
                    search::<L::End>(part).map(|it| Unlinked { path: [path_of(&route), it.path].concat(), ..it });
                self.found = graver(self.found.take(), found);
            });
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        is_this(self.object)
    }
}
