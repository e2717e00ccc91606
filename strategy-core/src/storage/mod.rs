//! Where a server keeps its objects: a compare-and-swap [`Store`] with revisions, snapshots and watch.
//!
//! A key is `COLLECTION/REST`, such as `databases.example.com/default/orders`. The part before the
//! first slash names the collection, which is one kind. A list or a watch covers the keys that
//! start with a prefix, and a prefix holds at least a collection and its slash.

mod canonical;
mod entry;
mod error;
#[cfg(feature = "etcd")]
mod etcd;
mod history;
mod memory;

use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::Stream;

pub use self::entry::{Encoded, Entry};
pub use self::error::Error;
#[cfg(feature = "etcd")]
pub use self::etcd::{EtcdBuilder, EtcdConnectError, EtcdStore};
#[cfg(feature = "fake")]
pub(crate) use self::memory::FIRST_REVISION;
pub use self::memory::MemoryStore;

/// A point in a store's history, which clients see as `resourceVersion`.
///
/// Every write raises it, whatever its collection. It is never zero.
pub type Revision = u64;

/// The answer to a request to a [`Store`].
pub type Reply<'a, T> = Pin<Box<dyn Future<Output = Result<T, Error>> + Send + 'a>>;

/// An ordered map from keys to objects, with a history.
///
/// Reads see every write that was acknowledged before they began, through any replica. A reply may be
/// dropped before it is ready, as when a client hangs up, and its write must then happen wholly or not at all.
///
/// To write a store of your own, keep [`Encoded::bytes`] as they are, and give them back through [`Entry::new`].
/// Methods that later releases add to this trait, or to [`Watch`], will have defaults.
pub trait Store: Send + Sync + 'static {
    /// The entry at `key`, if there is one.
    fn get<'a>(&'a self, key: &'a str) -> Reply<'a, Option<Entry>>;

    /// What `key` probably holds, for a store whose [`get`](Self::get) costs a round trip.
    ///
    /// It may be stale. A write that expects its revision proves it right by succeeding. Any other
    /// conclusion drawn from it, such as a refusal or "nothing changed", must be drawn again from
    /// `get`.
    fn guess(&self, _key: &str) -> Option<Entry> {
        None
    }

    /// One page of entries, in the byte order of their keys.
    ///
    /// A snapshot that is forgotten is [`Error::Expired`], and one in the future is [`Error::NotReached`].
    fn list<'a>(&'a self, range: Range<'a>) -> Reply<'a, Page>;

    /// Writes `object` if `key` was last written at `expected`, or is absent and `expected` is
    /// `None`. Otherwise it fails with [`Error::Conflict`].
    fn put<'a>(&'a self, key: &'a str, expected: Option<Revision>, object: Encoded) -> Reply<'a, Entry>;

    /// Removes `key` if it was last written at `expected`, and returns the revision of the removal.
    /// Otherwise it fails with [`Error::Conflict`].
    fn delete<'a>(&'a self, key: &'a str, expected: Revision) -> Reply<'a, Revision>;

    /// Every change under `prefix` with a revision above `after`, once each and in order.
    ///
    /// If those changes are forgotten, [`Error::Expired`] comes from this call or as the first item.
    fn watch<'a>(&'a self, prefix: &'a str, after: Revision) -> Reply<'a, Box<dyn Watch>>;

    /// The current revision. An answer also shows that the store is healthy.
    fn revision(&self) -> Reply<'_, Revision>;
}

/// A stream of changes, which ends after its first error.
///
/// A watch that is read too slowly never holds up a writer: it ends with [`Error::Expired`].
pub trait Watch: Stream<Item = Result<Change, Error>> + Send + Unpin {
    /// The revision up to which every change has been yielded: the value for a bookmark.
    fn progress(&self) -> Revision;
}

/// One write, as a watch reports it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// The key was absent before.
    Created(Entry),
    /// The key was written over.
    #[non_exhaustive]
    Updated {
        /// What it held before.
        old: Entry,
        /// What it holds now.
        new: Entry,
    },
    /// The key was removed.
    #[non_exhaustive]
    Deleted {
        /// What it held before.
        old: Entry,
        /// The same content at the revision of the removal.
        last: Entry,
    },
}

impl Change {
    /// `new` was written to a key that held `old`, or nothing.
    #[must_use]
    pub fn written(old: Option<Entry>, new: Entry) -> Self {
        match old {
            None => Self::Created(new),
            Some(old) => Self::Updated { old, new },
        }
    }

    /// A key that held `old` was removed at `revision`.
    #[must_use]
    pub fn deleted(old: Entry, revision: Revision) -> Self {
        Self::Deleted { last: old.at(revision), old }
    }

    /// The entry that bears this change's key and revision.
    pub fn entry(&self) -> &Entry {
        match self {
            Self::Created(entry) | Self::Updated { new: entry, .. } | Self::Deleted { last: entry, .. } => entry,
        }
    }

    /// What the key held before this change.
    pub fn old(&self) -> Option<&Entry> {
        match self {
            Self::Created(_) => None,
            Self::Updated { old, .. } | Self::Deleted { old, .. } => Some(old),
        }
    }
}

/// What to [list](Store::list).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Range<'a> {
    /// Only keys that start with this.
    pub prefix: &'a str,
    /// Only keys that sort after this one: the last key of the previous page.
    pub after: Option<&'a str>,
    /// At most this many entries. Zero means all.
    pub limit: usize,
    /// Read the snapshot at this revision, not the newest.
    pub revision: Option<Revision>,
}

impl<'a> Range<'a> {
    /// All of the newest entries under `prefix`.
    #[must_use]
    pub fn prefix(prefix: &'a str) -> Self {
        Self { prefix, after: None, limit: 0, revision: None }
    }
}

/// Part of a snapshot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Page {
    /// The entries, in the byte order of their keys.
    pub entries: Vec<Entry>,
    /// The revision of the snapshot, from which to read the next page or to watch.
    pub revision: Revision,
    /// How many entries of the range follow this page.
    pub remaining: usize,
}

impl Page {
    /// A page of the snapshot at `revision`, which `remaining` more entries follow.
    #[must_use]
    pub fn new(entries: Vec<Entry>, revision: Revision, remaining: usize) -> Self {
        Self { entries, revision, remaining }
    }
}

fn collection_of(key: &str) -> &str {
    key.split_once('/').map_or(key, |(collection, _)| collection)
}

/// Ignores poison: one task's panic, such as a test's, must not make all the others panic too.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
