//! The recent changes of one collection, shared by all of its watchers.
//!
//! A watcher has no buffer of its own, only a position in the history. A write therefore costs the
//! same memory for one watcher as for a thousand, and a watcher that falls off the end is closed.

use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures::Stream;

use super::{Change, Entry, Error, Revision, Watch, lock};

/// How many changes of each collection are kept, unless a store is told otherwise.
pub(super) const DEFAULT_CHANGES: usize = 10_000;

/// How many bytes of objects those changes may hold.
const MAX_BYTES: usize = 64 << 20;

/// A decoded object is about ten times its encoding, so only the newest changes keep theirs.
const DECODED_CHANGES: usize = 128;

pub(super) struct History {
    state: Mutex<State>,
    /// Every change up to this revision has been pushed.
    complete_to: Arc<AtomicU64>,
    capacity: usize,
}

struct State {
    changes: VecDeque<Change>,
    bytes: usize,
    /// Every change above this revision is still here.
    floor: Revision,
    readers: HashMap<u64, Reader>,
    next_reader: u64,
    asleep: Vec<u64>,
}

struct Reader {
    prefix: Box<str>,
    position: Revision,
    /// Set while the reader has asked for a change and none has come.
    waker: Option<Waker>,
}

impl History {
    /// An empty history. Its owner raises `complete_to` after each push.
    pub(super) fn new(floor: Revision, complete_to: Arc<AtomicU64>, capacity: usize) -> Arc<Self> {
        let state = State {
            changes: VecDeque::new(),
            bytes: 0,
            floor,
            readers: HashMap::new(),
            next_reader: 0,
            asleep: Vec::new(),
        };
        Arc::new(Self { state: Mutex::new(state), complete_to, capacity: capacity.max(1) })
    }

    /// Appends a change, and returns the watchers to wake once the caller holds no lock.
    #[must_use]
    pub(super) fn push(&self, change: Change) -> Vec<Waker> {
        let mut state = lock(&self.state);
        let wakers = state.rouse(change.entry());
        state.bytes += size(&change);
        state.changes.push_back(change);
        if let Some(aged) = state.changes.iter_mut().nth_back(DECODED_CHANGES) {
            *aged = without_decoded(aged);
        }
        while state.changes.len() > self.capacity || (state.bytes > MAX_BYTES && state.changes.len() > 1) {
            state.forget_oldest();
        }
        wakers
    }

    /// Forgets every change up to `revision`.
    pub(super) fn compact(&self, revision: Revision) {
        let mut state = lock(&self.state);
        while state.changes.front().is_some_and(|change| change.entry().revision() <= revision) {
            state.forget_oldest();
        }
        state.floor = state.floor.max(revision);
    }

    /// The entries that stood at `revision` and have been replaced or removed since, by key.
    pub(super) fn overwritten(&self, revision: Revision, wanted: impl Fn(&str) -> bool) -> Result<Vec<Entry>, Error> {
        let state = lock(&self.state);
        let replaced = state.since(revision)?.filter_map(Change::old);
        let mut entries: Vec<_> =
            replaced.filter(|old| old.revision() <= revision && wanted(old.key())).cloned().collect();
        entries.sort_unstable_by(|a, b| a.key().cmp(b.key()));
        Ok(entries)
    }

    pub(super) fn watch(self: &Arc<Self>, prefix: &str, after: Revision) -> Result<Cursor, Error> {
        let mut state = lock(&self.state);
        state.reaches(after)?;
        let id = state.next_reader;
        state.next_reader += 1;
        state.readers.insert(id, Reader { prefix: prefix.into(), position: after, waker: None });
        Ok(Cursor { history: self.clone(), id, yielded: after })
    }

    /// Whether every watcher has taken all of its changes and come back for more.
    pub(super) fn is_drained(&self) -> bool {
        let state = lock(&self.state);
        state.asleep.len() == state.readers.len()
    }
}

impl State {
    fn reaches(&self, revision: Revision) -> Result<(), Error> {
        if revision < self.floor { Err(Error::Expired { requested: revision, oldest: self.floor }) } else { Ok(()) }
    }

    fn since(&self, revision: Revision) -> Result<impl Iterator<Item = &Change>, Error> {
        self.reaches(revision)?;
        Ok(self.changes.range(self.changes.partition_point(|change| change.entry().revision() <= revision)..))
    }

    fn forget_oldest(&mut self) {
        if let Some(change) = self.changes.pop_front() {
            self.bytes -= size(&change);
            self.floor = change.entry().revision();
        }
    }

    /// Takes the wakers of the sleeping readers that `entry` concerns.
    fn rouse(&mut self, entry: &Entry) -> Vec<Waker> {
        let mut wakers = Vec::new();
        self.asleep.retain(|id| {
            let Some(reader) = self.readers.get_mut(id) else { return false };
            let concerned = entry.key().starts_with(&*reader.prefix);
            if concerned {
                // It slept through nothing of its own, so changes to other keys cannot expire it.
                reader.position = reader.position.max(entry.revision() - 1);
                wakers.extend(reader.waker.take());
            }
            !concerned
        });
        wakers
    }
}

fn size(change: &Change) -> usize {
    change.entry().bytes().len() + change.old().map_or(0, |old| old.bytes().len())
}

fn without_decoded(change: &Change) -> Change {
    let bare = |entry: &Entry| entry.at(entry.revision());
    match change {
        Change::Created(entry) => Change::Created(bare(entry)),
        Change::Updated { old, new } => Change::Updated { old: bare(old), new: bare(new) },
        Change::Deleted { old, last } => Change::Deleted { old: bare(old), last: bare(last) },
    }
}

/// One watcher's position in a [`History`].
pub(super) struct Cursor {
    history: Arc<History>,
    id: u64,
    yielded: Revision,
}

impl Stream for Cursor {
    type Item = Result<Change, Error>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Self { history, id, yielded } = self.get_mut();
        let state = &mut *lock(&history.state);
        let Some(mut reader) = state.readers.remove(id) else { return Poll::Ready(None) };
        let mut next = None;
        if reader.waker.is_none() {
            match state.since(reader.position) {
                Ok(mut changes) => {
                    next = changes.find(|change| change.entry().key().starts_with(&*reader.prefix)).cloned()
                }
                Err(error) => return Poll::Ready(Some(Err(error))),
            }
            if next.is_none() {
                state.asleep.push(*id);
            }
        }
        match &next {
            Some(change) => (reader.position, *yielded) = (change.entry().revision(), change.entry().revision()),
            None => reader.waker = Some(cx.waker().clone()),
        }
        state.readers.insert(*id, reader);
        next.map_or(Poll::Pending, |change| Poll::Ready(Some(Ok(change))))
    }
}

impl Watch for Cursor {
    fn progress(&self) -> Revision {
        // Read first: whatever it covers is then certain to be in the history.
        let complete_to = self.history.complete_to.load(Ordering::Acquire);
        let state = lock(&self.history.state);
        let Some(reader) = state.readers.get(&self.id) else { return self.yielded };
        let is_mine = |change: &Change| change.entry().key().starts_with(&*reader.prefix);
        let caught_up =
            reader.waker.is_some() || state.since(reader.position).is_ok_and(|mut changes| !changes.any(is_mine));
        if caught_up { reader.position.max(complete_to) } else { reader.position }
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
