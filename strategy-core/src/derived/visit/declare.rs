//! Walks a model and the parts in it, and hands each tag to [`Declarations`] with its recording.

use std::any::type_name;

use super::declarations::{Declarations, Purpose, Selects};
use super::leads_to;
use crate::Gate;
use crate::derived::ability::Abilities;
use crate::derived::model::{Field, Model, Part, Tracking, Variant, Visitor};
use crate::derived::recording::Recording;
use crate::derived::route::{GatedPath, Operand, Route, Then, record, trace};
use crate::derived::summary::{Summary, summary_of};
use crate::rules::{Content, tags::RuleTag};

const ANY_TAG: u8 = !Summary::VARIES;

struct Declarer<'a, T> {
    samples: &'a [&'a T],
    declarations: &'a mut Declarations,
}

pub(super) fn declare<M: Model>(samples: &[&M::Subject], declarations: &mut Declarations) {
    M::describe(&mut Declarer { samples, declarations });
}

impl<T> Declarer<'_, T> {
    fn recordings(&self, operands: &[&dyn Operand<T>], wants_samples: bool) -> Vec<(Recording, Content)> {
        let mut recordings = Vec::new();
        for &operand in operands {
            recordings.push((record(operand, self.samples, wants_samples), operand.content()));
        }
        recordings
    }

    fn select(&mut self, selects: Selects, path: &dyn Operand<T>) {
        if self.declarations.purpose.is_tracking() {
            self.declarations.select(selects, &record(path, self.samples, false));
        }
    }
}

impl<T> Visitor<T> for Declarer<'_, T> {
    const READS_RULES: bool = true;
    const READS_GATES: bool = true;

    fn field<R, L>(&mut self, field: Field, route: R, _: Abilities<R::End>, link: L)
    where
        R: Route<Start = T>,
        L: Route<Start = R::End, End: Part>,
    {
        let is_tracking = self.declarations.purpose.is_tracking();
        if is_tracking && field.is_reserved && self.declarations.is_at_root() {
            return;
        }
        let own = (is_tracking && field.tracking != Tracking::AsHolder).then(|| record(&route, self.samples, false));
        self.declarations.before_parts(field.tracking, own.as_ref());
        if leads_to::<L::End, ANY_TAG>(field) && summary_of::<L::End>().may_have(self.declarations.purpose.tags()) {
            let (recording, parts) = trace(&Then(route, link), self.samples);
            let part = super::declarations::PartType {
                name: type_name::<L::End>(),
                required: <L::End as Model>::REQUIRED,
                varies: const { summary_of::<L::End>().may_have(Summary::VARIES) },
                is_spec: field.is_spec,
            };
            self.declarations.in_parts(&recording, &part, parts.len(), &|samples, declarations| {
                declare::<L::End>(&parts[samples], declarations);
            });
        }
        self.declarations.after_parts(field.tracking, own.as_ref());
    }

    fn enter(&mut self, variant: Variant, is_this: fn(&T) -> bool) -> bool {
        self.declarations.enter(variant, self.samples.iter().any(|sample| is_this(sample)))
    }

    fn leave(&mut self) {
        self.declarations.leave();
    }

    fn key(&mut self, fields: &[&dyn Operand<T>], message: Option<&'static str>) {
        // A gate finds the stored lists again by their addresses.
        let wants_samples = self.declarations.purpose == Purpose::Gates;
        self.declarations.key(&self.recordings(fields, wants_samples), message);
    }

    fn tracks(&mut self, path: &dyn Operand<T>) {
        self.select(Selects::Tracks, path);
    }

    fn ignores(&mut self, path: &dyn Operand<T>) {
        self.select(Selects::Ignores, path);
    }

    fn status(&mut self, path: &dyn Operand<T>) {
        if self.declarations.is_at_root() {
            self.select(Selects::Status, path);
        }
    }

    fn rule(&mut self, tag: RuleTag, operands: &[&dyn Operand<T>], message: Option<&'static str>) {
        if self.declarations.purpose == Purpose::Rules {
            self.declarations.rule(tag, &self.recordings(operands, false), message);
        }
    }

    fn gate(&mut self, gate: Gate, attribute: usize, path: &dyn GatedPath<T>) {
        if self.declarations.purpose == Purpose::Gates {
            self.declarations.gate(gate, attribute, &record(path, self.samples, false));
        }
    }
}
