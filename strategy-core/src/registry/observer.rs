//! A look at every write, whatever became of it.

use super::{ApiError, RequestTarget, Served};
use crate::Context;

pub(crate) trait Observer: Send + Sync {
    /// Called once for each write, after the store has answered and before the client hears of it.
    /// A delete-collection is one `Delete` for each object.
    fn observe(&self, write: ObservedWrite);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum WriteVerb {
    Create,
    Update,
    Patch,
    Apply,
    Delete,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "fake"), allow(dead_code))]
pub(crate) enum WriteOutcome {
    Written,
    /// The object was taken out of the store, by a delete or by the write that took its last finalizer.
    Removed,
    NoOp,
    /// It would have succeeded, and `new` shows how.
    DryRun,
    Refused(ApiError),
}

/// One write. `old` and `new` are whole objects, also for a write to `/scale`.
#[cfg_attr(not(feature = "fake"), allow(dead_code))]
pub(crate) struct ObservedWrite {
    pub verb: WriteVerb,
    /// Names the object for a create too.
    pub target: RequestTarget,
    pub manager: String,
    /// The whole header.
    pub user_agent: String,
    pub outcome: WriteOutcome,
    pub old: Option<Served>,
    /// `None` if the write was refused.
    pub new: Option<Served>,
    pub context: Context,
}
