//! One thing that is wrong with a run.

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Problem {
    /// The state after a step is not that of an undisturbed run, or of creating an edited object at once.
    Difference,
    /// The state is right, but an object was created or deleted more often on the way.
    ExtraWrites,
    /// The cluster does not come to rest.
    Loop,
    /// An object is being deleted, and does not go.
    StuckDeletion,
    /// A controller returned.
    Exit,
    /// A controller or one of its tasks panicked.
    Panic,
    /// An [invariant](super::Exploration::invariant) did not hold.
    BrokenInvariant,
    /// An [edit](super::Exploration::edits) of a field that is not tracked changes another object.
    UntrackedField,
    /// The exploration itself cannot run, as when a step fails with nothing disturbed.
    Setup,
}

#[derive(Clone)]
pub(super) struct Symptom {
    pub problem: Problem,
    /// Findings are grouped by that of their first symptom.
    pub subject: String,
    pub text: String,
}

impl Symptom {
    pub fn new(problem: Problem, text: String) -> Self {
        Self { problem, subject: format!("{problem:?}"), text }
    }

    pub fn of_panic(message: &str) -> Self {
        let place = message.rsplit_once(" (at ").map_or(message, |(_, place)| place);
        Self { problem: Problem::Panic, subject: place.to_owned(), text: format!("a controller panicked: {message}") }
    }
}
