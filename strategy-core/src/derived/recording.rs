//! What a route saw on its way through sample objects, without the types.

use super::probe::{Identity, Shape};
use crate::rules::Content;

/// What is known about a field's name on the wire.
#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Known(&'static str),
    Flattened,
    /// It is written in place of its holder, as a newtype's is.
    Transparent,
    /// It is an item of a tuple.
    Position(usize),
    Skipped,
    /// It belongs to a type that does not derive `Strategy`. This is its Rust name.
    Ask(&'static str),
    /// It is what its holder dereferences to.
    Target,
}

/// From the Rust name of a field.
pub(super) type NameOf = fn(&str) -> Option<Name>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RecordedStep {
    Field(Name),
    Key(&'static str),
    Each(Content),
}

/// One value that a step led to.
pub(super) struct Sample {
    /// An index into the samples of the step before.
    pub(super) parent: usize,
    /// Its index in its list or map.
    pub(super) position: usize,
    /// The value, and what lies inside each `Option` or `Box` around it: serde may be handed any of them.
    pub(super) identities: Vec<Identity>,
    pub(super) shape: Shape,
}

/// `samples[0]` are the starts, and `steps[n]` leads to `samples[n + 1]`. The default records nothing.
#[derive(Default)]
pub struct Recording {
    pub(super) steps: Vec<RecordedStep>,
    pub(super) samples: Vec<Vec<Sample>>,
    /// The number of steps before the one that a tag singles out.
    pub(super) mark: usize,
    pub(super) passes_option: bool,
    /// The field at the end of a gate's path was there, in use or not.
    pub(super) met_gated_field: bool,
    /// What the type at the last step tells of its fields' names.
    pub(super) name_of: Option<NameOf>,
    /// The index of each sample on the way to the one that is being visited.
    open: Vec<usize>,
}

impl Recording {
    pub(super) fn add_step(&mut self, step: RecordedStep) {
        self.steps.push(match (step, self.name_of.take()) {
            (RecordedStep::Field(Name::Ask(rust_name)), Some(name_of)) => {
                name_of(rust_name).map_or(step, RecordedStep::Field)
            }
            _ => step,
        });
    }

    pub(super) fn start_recording(&mut self) {
        self.samples.resize_with(self.steps.len() + 1, Vec::new);
    }

    #[inline]
    pub(super) fn is_recording(&self) -> bool {
        !self.samples.is_empty()
    }

    /// Whether only samples can tell the wire names.
    pub(super) fn needs_samples(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, RecordedStep::Field(Name::Flattened | Name::Ask(_) | Name::Target)))
    }

    #[inline]
    pub(super) fn visit<'a, T: ?Sized>(
        &mut self,
        value: &'a T,
        position: usize,
        then: &mut dyn FnMut(&'a T, &mut Self),
    ) {
        self.enter(value, position);
        then(value, self);
        self.leave();
    }

    #[inline]
    pub(super) fn enter<T: ?Sized>(&mut self, value: &T, position: usize) {
        if self.is_recording() {
            self.add_sample(Identity::of(value), position);
        }
    }

    #[inline]
    pub(super) fn leave(&mut self) {
        self.open.pop();
    }

    fn add_sample(&mut self, identity: Identity, position: usize) {
        let parent = self.open.last().copied().unwrap_or(0);
        let Some(level) = self.samples.get_mut(self.open.len()) else { return };
        self.open.push(level.len());
        level.push(Sample { parent, position, identities: vec![identity], shape: Shape::Zero });
    }

    /// The sample that is being visited.
    #[inline]
    pub(super) fn current(&mut self) -> Option<&mut Sample> {
        self.samples.get_mut(self.open.len().checked_sub(1)?)?.get_mut(*self.open.last()?)
    }
}
