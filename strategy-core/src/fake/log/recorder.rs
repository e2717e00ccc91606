//! Keeps the newest writes.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::write::{Record, is_background};
use super::{Outcome, Write, WriteLog};
use crate::Context;
use crate::fake::asked::Asked;
use crate::fake::{Verb, lock};
use crate::limits::{WRITE_LOG_BYTES, WRITE_LOG_WRITES};
use crate::order::Order;
use crate::registry::{self, ApiError, ObservedWrite};

pub(in crate::fake) type WriteFilter = Box<dyn Fn(&Write) -> bool + Send + Sync>;

#[derive(Default)]
pub(in crate::fake) struct Recorder {
    kept: Mutex<Kept>,
    ignored: Vec<WriteFilter>,
}

#[derive(Default)]
struct Kept {
    /// Those that do not count, which are forgotten first, and those that do. Each is numbered from the start.
    queues: [VecDeque<Write>; 2],
    bytes: usize,
    /// Writes so far, kept or not.
    total: u64,
    /// Of those, the ones that count and changed what is stored.
    changes: u64,
    /// `total` when the user last cleared the log.
    cleared: u64,
}

impl Recorder {
    pub fn ignoring(ignored: Vec<WriteFilter>) -> Self {
        Self { kept: Mutex::default(), ignored }
    }

    pub fn observe(&self, ObservedWrite { verb, target, manager, outcome, old, new, context, .. }: ObservedWrite) {
        let [old, new] = [old, new].map(|object| object.map(|object| object.json()));
        self.push(Record { verb: Verb::of_write(verb), target, manager, outcome, old, new, context });
    }

    /// A request that was kept from the registry. Only a write is noted.
    pub fn refuse(&self, asked: &Asked, error: &ApiError) {
        let Some(target) = asked.target.clone().filter(|_| asked.verb.is_write()) else { return };
        let (verb, manager, outcome) =
            (asked.verb, asked.manager.clone(), registry::WriteOutcome::Refused(error.clone()));
        self.push(Record { verb, target, manager, outcome, old: None, new: None, context: Context::default() });
    }

    fn push(&self, record: Record) {
        let write = Write { record: Arc::new(record), number: 0, counts: true };
        let counts = !is_background(&write.target().resource) && !self.ignored.iter().any(|ignores| ignores(&write));
        let kept = &mut *lock(&self.kept);
        kept.total += 1;
        kept.changes += u64::from(counts && write.outcome() == Outcome::Written);
        kept.bytes += write.record.bytes();
        kept.queues[usize::from(counts)].push_back(Write { number: kept.total, counts, ..write });
        let [minor, major] = &mut kept.queues;
        while minor.len() + major.len() > WRITE_LOG_WRITES || kept.bytes > WRITE_LOG_BYTES {
            // What the user has cleared away must not hold its place.
            let cleared = major.pop_front_if(|oldest| oldest.number <= kept.cleared);
            let Some(oldest) = cleared.or_else(|| minor.pop_front()).or_else(|| major.pop_front()) else { break };
            kept.bytes -= oldest.record.bytes();
        }
    }

    pub fn total(&self) -> u64 {
        lock(&self.kept).total
    }

    pub fn changes(&self) -> u64 {
        lock(&self.kept).changes
    }

    pub fn clear(&self) {
        let mut kept = lock(&self.kept);
        kept.cleared = kept.total;
    }

    pub fn since_cleared(&self) -> WriteLog {
        let cleared = lock(&self.kept).cleared;
        self.since(cleared)
    }

    /// The writes after the first `skipped`.
    pub fn since(&self, skipped: u64) -> WriteLog {
        let kept = lock(&self.kept);
        let newer =
            kept.queues.iter().flat_map(|queue| queue.range(queue.partition_point(|it| it.number <= skipped)..));
        let mut writes: Vec<_> = newer.cloned().collect();
        writes.order_by_key(|write| write.number);
        writes.iter_mut().for_each(|write| write.number = write.number.saturating_sub(kept.cleared));
        WriteLog { forgotten: kept.total - skipped - writes.len() as u64, writes }
    }

    pub fn counted_since(&self, skipped: u64) -> WriteLog {
        self.since(skipped).filter(Write::counts)
    }
}
