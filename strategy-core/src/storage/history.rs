//! The recent changes of one collection, shared by all of its watchers.
//!
//! A watcher has no buffer of its own, only a place in the history. A write therefore costs the
//! same memory for one watcher as for a thousand, and a watcher that falls off the end is closed.

use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures::Stream;

use super::{Change, Entry, Error, Revision, Watch, lock};
use crate::order::Order;

/// How many changes of each collection are kept, unless a store is told otherwise.
pub(super) const DEFAULT_CHANGES: usize = 10_000;

/// How many bytes of objects those changes may hold.
const MAX_BYTES: usize = 64 << 20;

/// A decoded object is many times the size of its encoding, so only the newest changes keep theirs.
const DECODED_CHANGES: usize = 128;
const DECODED_BYTES: usize = 1 << 20;

pub(super) struct ChangeHistory {
    state: Mutex<HistoryState>,
    /// Every change up to this revision has been pushed.
    complete_to: Arc<AtomicU64>,
    capacity: usize,
}

#[derive(Default)]
struct HistoryState {
    log: Log,
    readers: HashMap<u64, ReaderPosition>,
    next_reader: u64,
    /// The readers that hold a waker.
    asleep: Vec<u64>,
}

/// Changes are numbered, because one etcd transaction gives several of them the same revision.
#[derive(Default)]
struct Log {
    changes: VecDeque<Change>,
    first_number: u64,
    bytes: usize,
    /// How many of the newest changes may hold decoded objects, and their share of `bytes`.
    decoded: usize,
    decoded_bytes: usize,
    /// Every change above this revision is still here.
    floor: Revision,
    /// No more changes will come, though some were missed.
    broken: bool,
}

struct ReaderPosition {
    prefix: Box<str>,
    after: Revision,
    next_number: u64,
    /// Set while the reader has asked for a change and none has come.
    waker: Option<Waker>,
}

impl ChangeHistory {
    /// An empty history. Its owner raises `complete_to` after each push.
    pub(super) fn new(floor: Revision, complete_to: Arc<AtomicU64>, capacity: usize) -> Arc<Self> {
        let state = HistoryState { log: Log { floor, ..Log::default() }, ..HistoryState::default() };
        Arc::new(Self { state: Mutex::new(state), complete_to, capacity: capacity.max(1) })
    }

    /// Appends changes, and returns the watchers to wake once the caller holds no lock.
    #[must_use]
    pub(super) fn push(&self, changes: impl IntoIterator<Item = Change>) -> Vec<Waker> {
        let mut state = lock(&self.state);
        let mut wakers = Vec::new();
        // Memory that is freed at once is reused while it is still in the cache.
        let decoded = if state.readers.is_empty() { 1 } else { DECODED_CHANGES };
        for change in changes {
            state.rouse(|reader| reader.wants(&change), &mut wakers);
            state.log.push(change, self.capacity, decoded);
        }
        wakers
    }

    /// Forgets every change so far, the last of which is at most at `revision`.
    pub(super) fn clear(&self, revision: Revision) {
        let log = &mut lock(&self.state).log;
        while log.forget_oldest() {}
        log.floor = revision;
    }

    /// Ends every watch once it has read what is here, because the changes up to `resumes_at` are lost.
    #[cfg(feature = "etcd")]
    pub(super) fn break_off(&self, resumes_at: Revision) {
        let mut wakers = Vec::new();
        let mut state = lock(&self.state);
        (state.log.broken, state.log.floor) = (true, resumes_at);
        state.rouse(|_| true, &mut wakers);
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
    }

    #[cfg(feature = "etcd")]
    pub(super) fn is_broken(&self) -> bool {
        lock(&self.state).log.broken
    }

    /// The entries that stood at `revision` and have been replaced or removed since, by key.
    pub(super) fn overwritten(&self, revision: Revision, wanted: impl Fn(&str) -> bool) -> Result<Vec<Entry>, Error> {
        let log = &lock(&self.state).log;
        let replaced = log.changes.range(log.index_after(revision)?..).filter_map(Change::old);
        let mut entries: Vec<_> =
            replaced.filter(|old| old.revision() <= revision && wanted(old.key())).cloned().collect();
        entries.order_by(|a, b| a.key().cmp(b.key()));
        Ok(entries)
    }

    pub(super) fn watch(self: &Arc<Self>, prefix: &str, after: Revision) -> Result<Cursor, Error> {
        let mut state = lock(&self.state);
        let next_number = state.log.first_number + state.log.index_after(after)? as u64;
        let id = state.next_reader;
        state.next_reader += 1;
        state.readers.insert(id, ReaderPosition { prefix: prefix.into(), after, next_number, waker: None });
        Ok(Cursor { history: self.clone(), id, yielded: after })
    }
}

impl HistoryState {
    /// Takes the wakers of the sleeping readers that the next change concerns.
    fn rouse(&mut self, is_concerned: impl Fn(&ReaderPosition) -> bool, wakers: &mut Vec<Waker>) {
        self.asleep.retain(|id| {
            let Some(reader) = self.readers.get_mut(id).filter(|reader| is_concerned(reader)) else { return true };
            // It slept through nothing of its own, so changes to other keys never expire it.
            reader.next_number = self.log.end_number();
            wakers.extend(reader.waker.take());
            false
        });
    }
}

impl Log {
    fn end_number(&self) -> u64 {
        self.first_number + self.changes.len() as u64
    }

    fn expired(&self, requested: Revision) -> Error {
        Error::Expired { requested, oldest: self.floor }
    }

    fn index_after(&self, revision: Revision) -> Result<usize, Error> {
        if revision < self.floor || self.broken {
            return Err(self.expired(revision));
        }
        Ok(self.changes.partition_point(|change| change.entry().revision() <= revision))
    }

    fn push(&mut self, change: Change, capacity: usize, decoded: usize) {
        self.bytes += size(&change);
        self.decoded += 1;
        self.decoded_bytes += size(&change);
        self.changes.push_back(change);
        while self.decoded > decoded || (self.decoded_bytes > DECODED_BYTES && self.decoded > 1) {
            self.drop_oldest_decoded();
        }
        while self.changes.len() > capacity || (self.bytes > MAX_BYTES && self.changes.len() > 1) {
            self.forget_oldest();
        }
    }

    fn drop_oldest_decoded(&mut self) {
        let index = self.changes.len() - self.decoded;
        let Some(aged) = self.changes.get_mut(index) else { return };
        self.decoded -= 1;
        self.decoded_bytes -= size(aged);
        *aged = without_decoded(aged);
    }

    fn forget_oldest(&mut self) -> bool {
        if self.decoded == self.changes.len() {
            self.drop_oldest_decoded();
        }
        let Some(change) = self.changes.pop_front() else { return false };
        self.first_number += 1;
        self.bytes -= size(&change);
        self.floor = change.entry().revision();
        true
    }

    /// The reader's next change with its number, if there is one yet.
    fn next_for(&self, reader: &ReaderPosition, yielded: Revision) -> Result<Option<(&Change, u64)>, Error> {
        if reader.waker.is_some() {
            return Ok(None);
        }
        if reader.next_number < self.first_number && reader.after < self.floor {
            return Err(self.expired(yielded));
        }
        let number = reader.next_number.max(self.first_number);
        let mut unread = self.changes.range((number - self.first_number) as usize..).zip(number..);
        match unread.find(|(change, _)| reader.wants(change)) {
            None if self.broken => Err(self.expired(yielded)),
            next => Ok(next),
        }
    }
}

impl ReaderPosition {
    fn wants(&self, change: &Change) -> bool {
        change.entry().revision() > self.after && change.entry().key().starts_with(&*self.prefix)
    }
}

fn size(change: &Change) -> usize {
    change.entry().bytes().len() + change.old().map_or(0, |old| old.bytes().len())
}

fn without_decoded(change: &Change) -> Change {
    match change {
        Change::Created(entry) => Change::Created(entry.bare()),
        Change::Updated { old, new } => Change::Updated { old: old.bare(), new: new.bare() },
        Change::Deleted { old, last } => Change::Deleted { old: old.bare(), last: last.bare() },
    }
}

/// One watcher's place in a [`ChangeHistory`].
pub(super) struct Cursor {
    history: Arc<ChangeHistory>,
    id: u64,
    yielded: Revision,
}

impl Stream for Cursor {
    type Item = Result<Change, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { history, id, yielded } = self.get_mut();
        let HistoryState { log, readers, asleep, .. } = &mut *lock(&history.state);
        let Some(reader) = readers.get_mut(id) else { return Poll::Ready(None) };
        match log.next_for(reader, *yielded) {
            Ok(Some((change, number))) => {
                (reader.next_number, *yielded) = (number + 1, change.entry().revision());
                Poll::Ready(Some(Ok(change.clone())))
            }
            Ok(None) => {
                if reader.waker.replace(cx.waker().clone()).is_none() {
                    asleep.push(*id);
                }
                Poll::Pending
            }
            Err(error) => {
                readers.remove(id);
                Poll::Ready(Some(Err(error)))
            }
        }
    }
}

impl Watch for Cursor {
    fn progress(&self) -> Revision {
        // Read first: whatever it covers is then certain to be in the history.
        let complete_to = self.history.complete_to.load(Ordering::Acquire);
        let state = lock(&self.history.state);
        let next = state.readers.get(&self.id).map(|reader| state.log.next_for(reader, self.yielded));
        if matches!(next, Some(Ok(None))) { self.yielded.max(complete_to) } else { self.yielded }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        let mut state = lock(&self.history.state);
        let reader = state.readers.remove(&self.id);
        state.asleep.retain(|id| *id != self.id);
        // Dropping a waker may drop a task, and with it another cursor.
        drop(state);
        drop(reader);
    }
}
