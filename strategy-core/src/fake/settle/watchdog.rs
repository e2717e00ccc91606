//! Ends a wait that would go on for ever.

use std::collections::HashMap;
use std::time::Instant;

use super::{Unsettled, diagnosis};
use crate::fake::clock::is_paused;
use crate::fake::{Controls, Outcome, Write};

/// New objects of one kind that count as much as a change to one object.
const CREATIONS_PER_CHANGE: usize = 50;

/// Writes that only reorder a list or the words of a text, in one object. Such a loop soon ends by chance if the list is short.
const REORDERINGS: usize = 3;

pub(in crate::fake) struct Watchdog<'a> {
    controls: &'a Controls,
    started: Instant,
    last_active: Instant,
    /// Places in the log: where the wait began, and how far it has been counted.
    first: u64,
    counted: u64,
    objects: HashMap<[String; 3], Changes>,
    creations: HashMap<String, usize>,
}

/// The changes to one object.
#[derive(Default)]
struct Changes {
    all: usize,
    reorderings: usize,
    /// To tell a reordering takes a parse and a diff, so updates wait here while they are too few to make a loop.
    unexamined: Vec<Write>,
}

impl Changes {
    fn add(&mut self, write: &Write) {
        self.all += 1;
        if !write.created() && !write.removed() {
            self.unexamined.push(write.clone());
        }
        if self.reorderings + self.unexamined.len() >= REORDERINGS {
            self.reorderings += self.unexamined.drain(..).filter(Write::only_reorders).count();
        }
    }
}

impl<'a> Watchdog<'a> {
    pub fn new(controls: &'a Controls) -> Self {
        let (first, started) = (controls.log.total(), Instant::now());
        let (objects, creations) = Default::default();
        Self { controls, started, last_active: started, first, counted: first, objects, creations }
    }

    /// `active` says whether there has been activity since the last check.
    pub fn check(&mut self, active: bool) -> Result<(), Unsettled> {
        let Controls { log, patience, .. } = self.controls;
        let new = log.since(self.counted);
        self.counted += new.forgotten() + new.len() as u64;
        for write in new.iter().filter(|write| write.outcome() == Outcome::Written && write.counts()) {
            let changes = self.objects.entry(identity(write).map(str::to_owned)).or_default();
            changes.add(write);
            if changes.all >= patience.writes || changes.reorderings >= REORDERINGS {
                let what = format!("was changed {} times", changes.all);
                let writes = log.since(self.first).filter(|other| identity(other) == identity(write));
                return Err(Unsettled(diagnosis::of_object(write, &what, &writes)));
            }
            if write.created() {
                let collection = &write.target().resource.collection;
                let creations = count(self.creations.entry(collection.clone()).or_default());
                if creations >= patience.writes.saturating_mul(CREATIONS_PER_CHANGE) {
                    let writes = log.since(self.first).filter(|it| it.created() && identity(it)[0] == collection);
                    return Err(Unsettled(diagnosis::of_creations(write, creations, &writes)));
                }
            }
        }
        if active {
            self.last_active = Instant::now();
        }
        if self.started.elapsed() > patience.timeout { Err(self.timed_out()) } else { Ok(()) }
    }

    fn timed_out(&self) -> Unsettled {
        let Controls { activity, log, patience, .. } = self.controls;
        let last = activity.last_request().unwrap_or_default();
        let writes = log.counted_since(self.first);
        let mut counts = HashMap::<_, usize>::new();
        let busiest = writes.iter().map(|write| (count(counts.entry(identity(write)).or_default()), write));
        let still_active = self.last_active.elapsed() < patience.timeout / 2;
        let cause = match busiest.max_by_key(|(count, _)| *count) {
            // Fewer are the ordinary work of a controller whose trouble lies elsewhere.
            Some((count @ 10.., write)) if still_active => {
                let writes = writes.filter(|other| identity(other) == identity(write));
                diagnosis::of_object(write, &format!("got {count} of the latest writes"), &writes)
            }
            _ if still_active => format!("requests keep coming, the last being {last}\n{}", writes.newest(6)),
            _ if activity.unanswered() > 0 => format!("a request still has no answer; the last to come was {last}"),
            _ if is_paused() => {
                "the cluster is quiet, but paused time stands still. tokio does not move it while a task of \
                `spawn_blocking` is alive, even an idle one, nor while a task of the runtime keeps running"
                    .into()
            }
            _ => "the cluster is quiet, but a task of the runtime keeps running or blocks its thread".into(),
        };
        Unsettled(format!("after {:?}, {cause}", patience.timeout))
    }
}

fn identity(write: &Write) -> [&str; 3] {
    let target = write.target();
    [&target.resource.collection, &target.namespace, &target.name]
}

fn count(counter: &mut usize) -> usize {
    *counter += 1;
    *counter
}
