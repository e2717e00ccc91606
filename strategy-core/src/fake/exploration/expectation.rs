//! What the undisturbed runs have in common, and how another run falls short of it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::history::{Actor, History, Loss};
use super::ignored::Ignored;
use super::names::RandomNames;
use super::random::{self, RandomField};
use super::secrets::Secrets;
use super::state::{self, Key, State};
use super::symptom::{Problem, Symptom};
use crate::Change;
use crate::fake::log::{differences, shorten};
use crate::order::{InsertAll, Order};

pub(super) struct Expectation {
    names: RandomNames,
    ignored: Ignored,
    steps: Vec<AfterStep>,
    pub secrets: BTreeSet<String>,
}

struct AfterStep {
    /// One for each undisturbed run.
    states: Vec<State>,
    random: Vec<RandomField>,
    /// Places in `random`: the second holds a copy of the first.
    copies: Vec<(usize, usize)>,
    /// The most in any undisturbed run.
    counts: Counts,
}

/// How often each object has been created or deleted.
type Counts = BTreeMap<(Key, &'static str), usize>;

/// What was wrong at a checkpoint.
pub(super) struct Deviation {
    pub checkpoint: usize,
    pub symptoms: Vec<Symptom>,
}

impl Expectation {
    /// Each of `runs` has one checkpoint for each step.
    pub fn learn(runs: &[&History], ignored: &Ignored) -> Self {
        let secrets = runs.iter().flat_map(|run| run.secrets.iter().cloned()).collect();
        let mut this = Self { names: RandomNames::learn(runs), ignored: ignored.clone(), steps: Vec::new(), secrets };
        for step in 0..runs.iter().map(|run| run.checkpoints.len()).min().unwrap_or(0) {
            let states: Vec<_> = runs.iter().map(|run| this.state(run, step)).collect();
            let random = random::fields(&states);
            let pairs = (0..random.len()).flat_map(|from| (0..random.len()).map(move |to| (from, to)));
            let is_copy = |&(from, to): &(usize, usize)| {
                from != to && states.iter().all(|state| random[from].is_copied_to(&random[to], state) == Some(true))
            };
            let (copies, mut counts) = (pairs.filter(is_copy).collect(), Counts::new());
            for (event, count) in runs.iter().flat_map(|run| this.counts(run, step)) {
                counts.entry(event).and_modify(|most| *most = count.max(*most)).or_insert(count);
            }
            this.steps.push(AfterStep { states, random, copies, counts });
        }
        this
    }

    /// What is not compared by its value, since it differs between undisturbed runs.
    pub fn random_fields(&self) -> BTreeSet<String> {
        let fields = self.steps.iter().flat_map(|step| &step.random);
        let shown = fields.filter(|field| !self.ignored.field(&field.key.kind, &field.path));
        shown.map(|field| format!("{} {}", field.key, field.path)).collect()
    }

    /// The first checkpoint of a disturbed run at which something is wrong.
    pub fn judge(&self, run: &History) -> Option<Deviation> {
        let secrets = Secrets::new(&self.secrets, &run.secrets);
        let mut earlier: Option<(&AfterStep, State)> = None;
        for (checkpoint, at) in run.checkpoints.iter().enumerate() {
            let (expected, state) = (self.steps.get(at.step)?, self.state(run, checkpoint));
            let losses = run.losses.iter().filter(|loss| loss.checkpoint <= checkpoint);
            let deviation = |symptoms: Vec<_>| (!symptoms.is_empty()).then_some(Deviation { checkpoint, symptoms });
            if let Some((before, state_before)) = &earlier
                && let Some(due) = losses.clone().find_map(|loss| before.beyond_repair(loss, run, state_before))
            {
                return deviation(due.iter().filter(|key| !state.contains_key(key)).map(missing).collect());
            }
            let mut symptoms = self.differences(expected, &expected.states[0], &state, &secrets);
            symptoms.extend(self.drifted_copies(expected, &state));
            if losses.count() == 0 {
                symptoms.extend(earlier.iter().flat_map(|earlier| self.redrawn(earlier, expected, &state)));
                symptoms.extend(self.extra_events(expected, run, checkpoint));
            }
            if let Some(deviation) = deviation(symptoms) {
                return Some(deviation);
            }
            earlier = Some((expected, state));
        }
        None
    }

    /// How `actual` differs from `wanted`, or else from the undisturbed state, in what is not random after `step`.
    pub fn compare(&self, step: usize, wanted: Option<&History>, actual: &History) -> Vec<(Key, Symptom)> {
        let last = |run: &History| self.state(run, run.checkpoints.len() - 1);
        let (expected, wanted) = (&self.steps[step], wanted.map(last));
        let secrets = Secrets::new(&self.secrets, &actual.secrets);
        self.keyed_differences(expected, wanted.as_ref().unwrap_or(&expected.states[0]), &last(actual), &secrets)
    }

    fn state(&self, run: &History, checkpoint: usize) -> State {
        state::at(&run.checkpoints[checkpoint], run, &self.names, &self.ignored)
    }

    fn counts(&self, run: &History, checkpoint: usize) -> Counts {
        let mut counts = Counts::new();
        for life in
            run.lives.iter().filter(|life| life.is_child() && !life.stillborn && life.is_compared(&self.ignored))
        {
            for (event, at) in [("created", Some(life.born)), ("deleted", life.died)] {
                if at.is_some_and(|at| at <= checkpoint) {
                    *counts.entry((Key::of(life, &self.names), event)).or_default() += 1;
                }
            }
        }
        counts
    }

    fn differences(&self, step: &AfterStep, wanted: &State, actual: &State, secrets: &Secrets<'_>) -> Vec<Symptom> {
        self.keyed_differences(step, wanted, actual, secrets).into_iter().map(|(_, symptom)| symptom).collect()
    }

    /// Whole objects come first and statuses last, since a status mostly follows from the rest.
    fn keyed_differences(
        &self,
        step: &AfterStep,
        wanted: &State,
        actual: &State,
        secrets: &Secrets<'_>,
    ) -> Vec<(Key, Symptom)> {
        let mut found = Vec::new();
        for key in wanted.keys().chain(actual.keys()).insert_all::<BTreeSet<_>>() {
            let present = step.states.iter().filter(|state| state.contains_key(key)).count();
            let mut add = |rank: u8, symptom| found.push((rank, key.clone(), symptom));
            let (wanted, actual) = match (wanted.get(key), actual.get(key)) {
                _ if present > 0 && present < step.states.len() => continue,
                (Some(wanted), Some(actual)) => (wanted, actual),
                (Some(wanted), None) if wanted.may_be_left_over => continue,
                (Some(_), None) => {
                    add(0, missing(key));
                    continue;
                }
                (None, _) => {
                    add(0, about(key, Problem::Difference, "extra", "is there, and should not be"));
                    continue;
                }
            };
            for difference in differences(&wanted.value, &actual.value) {
                let (path, pointer) = (difference.path(), difference.pointer());
                let is_random = difference.new.is_some() && step.random.iter().any(|it| it.covers(key, &pointer));
                let is_optional = || step.random.iter().any(|it| it.covers(key, &difference.parent().pointer()));
                if is_random || is_optional() || self.ignored.field(&key.kind, &path) {
                    continue;
                }
                if path == "metadata.deletionTimestamp" && difference.new.is_some() {
                    add(0, about(key, Problem::StuckDeletion, "stuck", "is being deleted, and does not go"));
                    continue;
                }
                let hide = |value: &Value| secrets.hide_in(value, key.collection == "secrets");
                let change = Change { path, old: difference.old.map(hide), new: difference.new.map(hide) };
                let rank = if pointer.starts_with("/status") { 2 } else { 1 };
                add(rank, about(key, Problem::Difference, change.path.as_str(), &shorten(&change)));
            }
        }
        found.order_by_key(|(rank, key, _)| (*rank, key.collection == "pods"));
        found.into_iter().map(|(_, key, symptom)| (key, symptom)).collect()
    }

    fn drifted_copies(&self, step: &AfterStep, state: &State) -> Vec<Symptom> {
        let is_compared = |field: &RandomField| !self.ignored.field(&field.key.kind, &field.path);
        let copies = step.copies.iter().filter(|(from, to)| from < to || !step.copies.contains(&(*to, *from)));
        let copies = copies.map(|&(from, to)| (&step.random[from], &step.random[to]));
        let drifted = copies
            .filter(|(from, to)| is_compared(from) && is_compared(to) && from.is_copied_to(to, state) == Some(false));
        let symptom = |(from, to): (&RandomField, &RandomField)| {
            let text = format!("{} no longer agrees with {} {}", to.path, from.key, from.path);
            about(&to.key, Problem::Difference, to.path.as_str(), &text)
        };
        drifted.map(symptom).collect()
    }

    /// Random values that have changed since an earlier checkpoint, where an undisturbed run keeps them. A status may
    /// well name the process that wrote it.
    fn redrawn(&self, (before, state_before): &(&AfterStep, State), step: &AfterStep, state: &State) -> Vec<Symptom> {
        let is_kept = |field: &&RandomField| {
            !field.path.as_str().starts_with("status")
                && !self.ignored.field(&field.key.kind, &field.path)
                && before.states.iter().zip(&step.states).all(|(before, now)| field.value(before) == field.value(now))
        };
        let changed =
            step.random.iter().filter(is_kept).filter(|field| field.value(state_before) != field.value(state));
        let text = |field: &RandomField| format!("{} got a new random value", field.path);
        changed.map(|field| about(&field.key, Problem::Difference, field.path.as_str(), &text(field))).collect()
    }

    fn extra_events(&self, step: &AfterStep, run: &History, checkpoint: usize) -> Vec<Symptom> {
        let extra = self.counts(run, checkpoint).into_iter().filter_map(|(event, count)| {
            let (usual, (key, what)) = (step.counts.get(&event).copied().unwrap_or(0), &event);
            let text = format!("was {what} {} and not {}", times(count), times(usual));
            (count > usual).then(|| (key.collection == "pods", about(key, Problem::ExtraWrites, what, &text)))
        });
        let mut extra: Vec<_> = extra.collect();
        extra.order_by_key(|(is_pod, _)| *is_pod);
        extra.into_iter().map(|(_, symptom)| symptom).collect()
    }
}

impl AfterStep {
    /// If a deletion took something that no controller can bring back, the objects that must return all the same.
    /// `state` is the one that it struck.
    fn beyond_repair(&self, loss: &Loss, run: &History, state: &State) -> Option<Vec<Key>> {
        let lost = state.iter().filter_map(|(key, object)| Some((key, object.life?)));
        let lost: Vec<_> =
            lost.filter(|(_, life)| *life == loss.life || run.lives[*life].died == Some(loss.checkpoint)).collect();
        let (victim, _) = lost.iter().find(|(_, life)| *life == loss.life)?;
        if let Actor::Controller(_) = run.lives[loss.life].maker {
            let is_random = self.random.iter().any(|field| field.key == **victim);
            match &*victim.collection {
                "persistentvolumeclaims" | "persistentvolumes" | "jobs.batch" => return Some(Vec::new()),
                "secrets" | "configmaps" if is_random => return Some(Vec::new()),
                _ if is_random => return Some(vec![(*victim).clone()]),
                _ => {}
            }
        }
        // What a step wrote to it is lost too, such as the status that `mark_ready` gave it.
        let edited = lost.iter().filter(|(_, life)| run.lives[*life].edited && run.lives[*life].is_child());
        Some(edited.map(|(key, _)| (*key).clone()).collect::<Vec<_>>()).filter(|edited| !edited.is_empty())
    }
}

/// `aspect` is the same for the symptoms that are likely to have one cause.
fn about(key: &Key, problem: Problem, aspect: &str, text: &str) -> Symptom {
    Symptom { problem, subject: format!("{} {aspect}", key.kind), text: format!("{key} {text}") }
}

fn missing(key: &Key) -> Symptom {
    about(key, Problem::Difference, "missing", "is missing")
}

fn times(count: usize) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}
