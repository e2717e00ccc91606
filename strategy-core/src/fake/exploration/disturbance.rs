//! The choice of what goes wrong in a run.
//!
//! A run offers each disturbance by name at the moment that it could strike, and takes the one that it was asked for.
//! So an undisturbed run lists them all, and a name is all that a replay needs. A name holds no object's name, which
//! may be random.

use std::collections::HashMap;

use super::ignored::Ignored;

/// Stands between the names of a pair.
pub(super) const AND: &str = " + ";

#[derive(Clone)]
pub(super) struct Disturbance {
    pub name: String,
    /// The steps that it lasts for, or 0 if it is over at once.
    pub span: usize,
}

pub(super) struct Chooser {
    /// The names of those that have yet to strike.
    pub wanted: String,
    /// Since the last one struck.
    pub offered: Vec<Disturbance>,
    ignored: Ignored,
    numbers: HashMap<(usize, String), usize>,
}

impl Chooser {
    pub fn new(wanted: &str, ignored: Ignored) -> Self {
        Self { wanted: wanted.to_owned(), offered: Vec::new(), ignored, numbers: HashMap::new() }
    }

    /// Whether it is to strike now.
    pub fn offer(&mut self, name: String, span: usize) -> bool {
        let rest = self.wanted.strip_prefix(&name);
        if let Some(rest) = rest.and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix(AND) }) {
            self.wanted = rest.to_owned();
            self.offered.clear();
            return true;
        }
        if !self.ignored.disturbance(&name) {
            self.offered.push(Disturbance { name, span });
        }
        false
    }

    /// `apply Deployment` the first time in a step, and then `apply Deployment #2`.
    pub fn numbered(&mut self, step: usize, subject: String) -> String {
        let number = self.numbers.entry((step, subject.clone())).or_default();
        *number += 1;
        if *number == 1 { subject } else { format!("{subject} #{number}") }
    }
}
