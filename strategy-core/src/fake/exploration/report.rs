//! What an exploration found, and how that reads.

use std::collections::BTreeSet;
use std::fmt::{self, Debug, Display};

use super::history::Line;
use super::run::Run;
use super::secrets::Secrets;
use super::symptom::{Problem, Symptom};
use crate::fake::display::one_line;
use crate::fake::log::print_table;

/// Of the symptoms of a finding, of the other disturbances with its cause, and of the entries of a footnote.
const SHOWN: usize = 6;

/// Writes that are shown ahead of a disturbance, and in all.
const LEAD_UP: usize = 5;
const WRITES: usize = 24;

/// Characters of a write in the table, and of any other line.
const COLUMN_WIDTH: usize = 90;
const LINE_WIDTH: usize = 400;

/// The result of an [`Exploration`](super::Exploration). It prints each finding with what leads to its cause, and never
/// a value of a Secret.
#[derive(Clone, Default)]
#[must_use = "assert that it has no findings"]
pub struct Report {
    pub(super) findings: Vec<Finding>,
    pub(super) runs: usize,
    /// Each disturbance, and why.
    pub(super) skipped: Vec<(String, String)>,
    pub(super) left_out: usize,
    pub(super) random: BTreeSet<String>,
    pub(super) notes: Vec<String>,
}

impl Report {
    /// One for each cause, as far as causes can be told apart by what goes wrong first.
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// How many runs were made, disturbed or not.
    #[must_use]
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// How many of those could not be taken to their end, as when a step needs a child while the controller is down.
    #[must_use]
    pub fn skipped(&self) -> usize {
        self.skipped.len()
    }

    /// How many more there would have been without a budget.
    #[must_use]
    pub fn left_out(&self) -> usize {
        self.left_out
    }

    pub(super) fn add(&mut self, finding: Finding) {
        match self.findings.iter_mut().find(|known| known.subject == finding.subject) {
            Some(known) => known.others.extend(finding.disturbance),
            None => self.findings.push(finding),
        }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { findings, runs, skipped, left_out, random, notes } = self;
        let (count, plural) = (findings.len(), if findings.len() == 1 { "" } else { "s" });
        writeln!(
            f,
            "{count} finding{plural} in {runs} runs; {} skipped, {left_out} left out by the budget",
            skipped.len()
        )?;
        findings.iter().zip(1..).try_for_each(|(finding, number)| write!(f, "\n{number}. {finding}"))?;
        list(f, "\nskipped:", skipped.iter().map(|(name, why)| format!("{name}: {why}")))?;
        list(f, "\nrandom, so not compared by value:", random.iter())?;
        list(f, "\nnotes:", notes.iter())
    }
}

impl Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

fn list(f: &mut fmt::Formatter<'_>, heading: &str, items: impl ExactSizeIterator<Item: AsRef<str>>) -> fmt::Result {
    let count = items.len();
    if count > 0 {
        writeln!(f, "{heading}")?;
    }
    items.take(SHOWN).try_for_each(|item| writeln!(f, "  {}", one_line(item.as_ref(), LINE_WIDTH)))?;
    if count > SHOWN { writeln!(f, "  and {} more", count - SHOWN) } else { Ok(()) }
}

/// Something that went wrong, under the smallest disturbance that brings it about.
#[derive(Clone)]
pub struct Finding {
    problem: Problem,
    subject: String,
    step: usize,
    step_name: String,
    disturbance: Option<String>,
    others: Vec<String>,
    symptoms: Vec<String>,
    /// The undisturbed writes, and the disturbed ones.
    writes: [Vec<String>; 2],
}

impl Finding {
    /// What went wrong first.
    #[must_use]
    pub fn problem(&self) -> Problem {
        self.problem
    }

    /// The name to [`replay`](super::Exploration::replay) it by. `None` if it needs no disturbance.
    #[must_use]
    pub fn disturbance(&self) -> Option<&str> {
        self.disturbance.as_deref()
    }

    /// The names of the other disturbances that lead to the same.
    #[must_use]
    pub fn others(&self) -> &[String] {
        &self.others
    }

    pub(super) fn of(run: &Run, step: usize, symptoms: Vec<Symptom>) -> Self {
        let (problem, subject) = symptoms.first().map_or((Problem::Setup, ""), |it| (it.problem, &it.subject));
        // What compares two runs has hidden the values of both, and left the names of objects readable.
        let secrets = Secrets::new(&run.history.secrets, &run.history.secrets);
        let text = |symptom: &Symptom| match symptom.problem {
            Problem::Difference | Problem::ExtraWrites | Problem::StuckDeletion => symptom.text.clone(),
            _ => secrets.hide(&symptom.text),
        };
        Self {
            problem,
            subject: subject.to_owned(),
            step,
            step_name: run.exploration.steps[step].name.clone(),
            disturbance: None,
            others: Vec::new(),
            symptoms: symptoms.iter().map(text).collect(),
            writes: Default::default(),
        }
    }

    pub(super) fn under(self, disturbance: &str) -> Self {
        Self { disturbance: Some(disturbance.to_owned()), ..self }
    }

    /// Those around the first disturbance, or else the last of the step.
    pub(super) fn with_writes(mut self, run: &Run, undisturbed: Option<&Run>) -> Self {
        let lines = &run.history.lines;
        let struck = lines.iter().position(|line| line.is_disturbance).filter(|_| undisturbed.is_some());
        let first_step = struck.map_or(self.step, |at| lines[at].step);
        let (start, end) =
            (lines.partition_point(|it| it.step < first_step), lines.partition_point(|it| it.step <= self.step));
        let skipped = struck.map_or(end.saturating_sub(WRITES), |at| at.saturating_sub(LEAD_UP)).saturating_sub(start);
        let excerpt = |run: &Run| {
            let lines = run.history.lines.iter().filter(|line| (first_step..=self.step).contains(&line.step));
            let text = |line: &Line| if line.is_disturbance { format!(">>> {}", line.text) } else { line.text.clone() };
            let texts: Vec<_> = lines.skip(skipped).map(|line| one_line(&text(line), COLUMN_WIDTH)).collect();
            let counted = |same: &[String]| match same.len() {
                1 => same[0].clone(),
                times => format!("{} ({times} times)", same[0]),
            };
            let mut texts: Vec<_> = texts.chunk_by(String::eq).map(counted).collect();
            if texts.len() > WRITES {
                let more = format!("and {} more", texts.len() - WRITES);
                texts.splice(WRITES.., [more]);
            }
            texts
        };
        self.writes = undisturbed.map_or_else(|| [excerpt(run), Vec::new()], |other| [excerpt(other), excerpt(run)]);
        self
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", one_line(self.disturbance().unwrap_or("with no disturbance"), LINE_WIDTH))?;
        let heading = format!("by the end of the step {:?}:", self.step_name);
        match &self.symptoms[..] {
            // The diagnosis of a loop has several lines.
            [only] if self.problem == Problem::Loop => {
                writeln!(f, "{heading}\n  {}", only.trim_end().replace('\n', "\n  "))?
            }
            symptoms => list(f, &heading, symptoms.iter())?,
        }
        let [undisturbed, disturbed] = &self.writes;
        let Some(name) = &self.disturbance else {
            let rows = undisturbed.iter().map(|write| [write.clone()]);
            return if undisturbed.is_empty() { Ok(()) } else { print_table(f, ["WRITES"], rows) };
        };
        // Each disturbance gets a row of its own, so that the writes stay side by side.
        let (mut left, mut rows) = (undisturbed.iter().cloned(), Vec::new());
        for right in disturbed {
            rows.push([(!right.starts_with(">>>")).then(|| left.next()).flatten().unwrap_or_default(), right.clone()]);
        }
        print_table(f, ["UNDISTURBED", "DISTURBED"], rows.into_iter().chain(left.map(|left| [left, String::new()])))?;
        list(f, "the same follows from:", self.others.iter())?;
        writeln!(f, "to run it alone, add .replay({name:?})")
    }
}

impl Debug for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
