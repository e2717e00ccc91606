//! Which objects are to be looked at, now and later.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::Kind;
use super::object::later;

/// The seconds after a failure double until they are this many.
const LONGEST_RETRY: i64 = 1000;

/// Names an object. With an empty name it stands for its collection, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Task {
    pub kind: Kind,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Task {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }
}

pub(super) type Filter = Arc<dyn Fn(&Value) -> bool + Send + Sync>;

#[derive(Default)]
pub(super) struct Agenda {
    due: BTreeSet<Task>,
    timers: BTreeSet<(Timestamp, Task)>,
    /// How often in a row each has failed.
    failures: BTreeMap<Task, u32>,
    /// For an object or a collection, the tasks that read it in their latest pass, and which of it they wanted.
    readers: HashMap<Task, HashMap<Task, Vec<Filter>>>,
    notes: HashMap<Task, Notes>,
}

/// What a task left behind in its latest pass.
#[derive(Default)]
struct Notes {
    read: Vec<Task>,
    timer: Option<Timestamp>,
    /// When each state was first seen, and whether the latest pass saw it too.
    states: HashMap<String, (Timestamp, bool)>,
}

impl Agenda {
    /// `versions` are the object before and after.
    pub fn changed(&mut self, object: Task, versions: [Option<&Value>; 2]) {
        let collection = Task { name: "".into(), ..object.clone() };
        for (reader, filters) in [&object, &collection].into_iter().filter_map(|it| self.readers.get(it)).flatten() {
            if versions.iter().flatten().any(|version| filters.iter().any(|filter| filter(version))) {
                self.due.insert(reader.clone());
            }
        }
        if object.kind.has_controller() {
            self.due.insert(object);
        }
    }

    pub fn extend(&mut self, tasks: impl Iterator<Item = Task>) {
        self.due.extend(tasks);
    }

    pub fn retry(&mut self) {
        self.due.extend(self.failures.keys().cloned());
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(time, _)| *time)
    }

    pub fn has_work(&self, now: impl FnOnce() -> Timestamp) -> bool {
        !self.due.is_empty() || self.next_timer().is_some_and(|time| time <= now())
    }

    /// Starts a pass.
    pub fn next(&mut self, now: impl Fn() -> Timestamp) -> Option<Task> {
        while self.next_timer().is_some_and(|time| time <= now()) {
            self.due.extend(self.timers.pop_first().map(|(_, task)| task));
        }
        let task = self.due.pop_first()?;
        let notes = self.notes.entry(task.clone()).or_default();
        if let Some(time) = notes.timer.take() {
            self.timers.remove(&(time, task.clone()));
        }
        for read in notes.read.drain(..) {
            let readers = self.readers.entry(read.clone()).or_default();
            readers.remove(&task);
            if readers.is_empty() {
                self.readers.remove(&read);
            }
        }
        notes.states.values_mut().for_each(|(_, seen)| *seen = false);
        Some(task)
    }

    pub fn finish(&mut self, task: &Task, succeeded: bool, now: Timestamp) {
        if !succeeded {
            let failures = self.failures.entry(task.clone()).or_default();
            let seconds = 2_i64.saturating_pow(*failures).min(LONGEST_RETRY);
            *failures = failures.saturating_add(1);
            return self.wake_at(task, later(now, seconds));
        }
        self.failures.remove(task);
        if let Some(notes) = self.notes.get_mut(task) {
            notes.states.retain(|_, (_, seen)| *seen);
            if notes.read.is_empty() && notes.timer.is_none() && notes.states.is_empty() {
                self.notes.remove(task);
            }
        }
    }

    pub fn note_read(&mut self, task: &Task, read: Task, filter: Filter) {
        self.readers.entry(read.clone()).or_default().entry(task.clone()).or_default().push(filter);
        self.notes.entry(task.clone()).or_default().read.push(read);
    }

    pub fn wake_at(&mut self, task: &Task, time: Timestamp) {
        let timer = &mut self.notes.entry(task.clone()).or_default().timer;
        if timer.is_none_or(|set| time < set) {
            if let Some(set) = timer.replace(time) {
                self.timers.remove(&(set, task.clone()));
            }
            self.timers.insert((time, task.clone()));
        }
    }

    /// When the task first named this state, of those passes in a row that all did.
    pub fn since(&mut self, task: &Task, state: String, now: Timestamp) -> Timestamp {
        let (since, seen) = self.notes.entry(task.clone()).or_default().states.entry(state).or_insert((now, true));
        *seen = true;
        *since
    }
}
