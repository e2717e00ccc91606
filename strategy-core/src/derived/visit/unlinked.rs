//! Finds a part that no derived holder leads to, and whose tags are so cut off.

use std::any::type_name;

use crate::FieldPath;
use crate::derived::ability::Abilities;
use crate::derived::idle::{IdleTag, TaggedType, part_flattened_into, report, tagged_type_in};
use crate::derived::model::{Field, Model, Part, Role, Variant, Visitor};
use crate::derived::probe::Shape;
use crate::derived::recording::{Name, Recording};
use crate::derived::route::{Route, Then, for_each, trace};
use crate::equality::{Form, Selection, WireStep};

/// It costs a serialization, so a release build leaves it to `crd()`.
#[inline]
pub(in crate::derived) fn report_unlinked<M: Model>(object: &M::Subject) {
    if cfg!(debug_assertions) {
        report(&search::<M>(object, false).map(IdleTag::from));
    }
}

#[cfg(feature = "kube")]
pub(crate) fn unlinked_part<M: Model>(object: &M::Subject) -> Option<IdleTag> {
    search::<M>(object, true).map(IdleTag::from)
}

struct Unlinked {
    /// To the field that holds it.
    path: Vec<WireStep>,
    cause: String,
    is_error: bool,
}

impl From<Unlinked> for IdleTag {
    fn from(Unlinked { path, cause, is_error }: Unlinked) -> Self {
        let field = if path.is_empty() { FieldPath::from("the root") } else { WireStep::spell(&path) };
        Self { field, cause, is_error }
    }
}

impl Unlinked {
    fn behind_a_holder(tagged: &TaggedType, is_certain: bool) -> Self {
        let doubt = if is_certain { "" } else { "if the fields that are flattened there are its own, " };
        let remedy = match tagged.is_root {
            true => "which then says `#[strategy(part)]`",
            false => "or write `#[strategy(part)]` where a field's type is a parameter",
        };
        let cause = format!(
            "{doubt}the tags of `{}` are cut off by a type that holds it. Derive `Strategy` on each type on the way, \
             {remedy}, and hold it by value, `Option`, `Box`, list or map. To leave its tags out, write \
             `#[strategy(opaque)]` on the field",
            tagged.name
        );
        Self { path: Vec::new(), cause, is_error: is_certain && !tagged.is_root }
    }

    /// The macro takes a part's `Serialize` to be derived, and cannot see whether it is.
    fn behind_its_serialize<M: Model>(shape: &Shape) -> Option<Self> {
        let is_told = |name: &str| match shape {
            Shape::Entries { skipped: Some(skipped), .. } => skipped.contains(&name) || shape.keys().contains(&name),
            // Of the fields that it leaves out of a map, serde gives no notice. A zero may be an absent part.
            Shape::Entries { .. } | Shape::Zero => true,
            Shape::Variant(_) | Shape::Other => false,
        };
        let (field, _) = M::NAMES.iter().find(|(_, name)| matches!(name, Name::Known(name) if !is_told(name)))?;
        let cause = format!(
            "the `Serialize` of `{}` does not write `{field}` as its attributes say. Derive `Serialize` too, or do not \
             derive `Strategy` on it",
            type_name::<M>()
        );
        Some(Self { path: Vec::new(), cause, is_error: matches!(M::ROLE, Role::Part) })
    }
}

struct UnlinkedSearch<'a, T> {
    object: &'a T,
    /// Whether to look at how a kube spec is serialized. That allocates, which an update of a flat spec must not.
    probes_specs: bool,
    found: Option<Unlinked>,
}

fn search<M: Model>(object: &M::Subject, probes_specs: bool) -> Option<Unlinked> {
    let mut search = UnlinkedSearch { object, probes_specs, found: None };
    M::describe(&mut search);
    search.found
}

fn is_tagged(type_name: &'static str) -> bool {
    tagged_type_in(type_name).is_some()
}

fn path_of(route: &impl Route) -> Vec<WireStep> {
    let mut recording = Recording::default();
    route.add_steps(&mut recording);
    recording.guess(0..recording.steps.len())
}

impl<T> UnlinkedSearch<'_, T> {
    /// Keeps the first, but a warning must not hide an error.
    fn add(&mut self, route: &impl Route, found: Option<Unlinked>) {
        let found = found.map(|it| Unlinked { path: [path_of(route), it.path].concat(), ..it });
        self.found = found.into_iter().chain(self.found.take()).max_by_key(|it| it.is_error);
    }
}

impl<T> Visitor<T> for UnlinkedSearch<'_, T> {
    const READS_RULES: bool = false;
    const READS_GATES: bool = false;

    fn field<R, L>(&mut self, field: Field, route: R, abilities: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        if field.is_opaque || abilities.equal.is_some() {
            return;
        }
        if const { matches!(<L::End as Model>::ROLE, Role::Foreign) } {
            let certain = |name| Some(Unlinked::behind_a_holder(tagged_type_in(name)?, true));
            self.add(&route, certain(type_name::<R::End>()));
            let Some(tape) = abilities.tape else { return };
            for_each(&route, self.object, |value| {
                let tape = tape(value, Selection::WATCHED, Form { is_wanted: is_tagged, ..Form::comparing(true) });
                self.add(&route, tape.found.and_then(certain));
                self.add(&route, part_flattened_into(&tape.flattened).map(|it| Unlinked::behind_a_holder(it, false)));
            });
        } else if <L::End as Model>::ROLE.is_linked(field.is_adopted) {
            let route = Then(route, link);
            if self.probes_specs || matches!(<L::End as Model>::ROLE, Role::Part) {
                let (recording, parts) = trace(&route, &[self.object]);
                let first = recording.samples.last().and_then(|samples| samples.first());
                self.add(&route, first.and_then(|sample| Unlinked::behind_its_serialize::<L::End>(&sample.shape)));
                for part in parts {
                    self.add(&route, search::<L::End>(part, self.probes_specs));
                }
            } else {
                for_each(&route, self.object, |part| self.add(&route, search::<L::End>(part, self.probes_specs)));
            }
        }
    }

    fn enter(&mut self, _: Variant, is_this: fn(&T) -> bool) -> bool {
        is_this(self.object)
    }
}
