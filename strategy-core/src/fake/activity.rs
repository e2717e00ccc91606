//! Whether anything goes on in a cluster.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use http::{Method, Uri};
use tokio::sync::Notify;

use super::lock;

#[derive(Default)]
pub(super) struct Activity {
    /// Rises with each request, answer, write and event.
    count: AtomicU64,
    unanswered: AtomicUsize,
    last_request: Mutex<Option<(Method, Uri)>>,
    changed: Notify,
}

/// A request that has no answer yet.
pub(super) struct Unanswered<'a>(&'a Activity);

impl Activity {
    pub fn note(&self) {
        self.count.fetch_add(1, SeqCst);
        self.changed.notify_waiters();
    }

    pub fn name_request(&self, method: &Method, uri: &Uri) {
        *lock(&self.last_request) = Some((method.clone(), uri.clone()));
    }

    pub fn request(&self) -> Unanswered<'_> {
        self.unanswered.fetch_add(1, SeqCst);
        self.note();
        Unanswered(self)
    }

    pub fn count(&self) -> u64 {
        self.count.load(SeqCst)
    }

    pub fn unanswered(&self) -> usize {
        self.unanswered.load(SeqCst)
    }

    pub fn last_request(&self) -> Option<String> {
        lock(&self.last_request).as_ref().map(|(method, uri)| format!("{method} {}", uri.path()))
    }

    /// Returns once [`count`](Self::count) is no longer `seen`.
    pub async fn after(&self, seen: u64) {
        let changed = self.changed.notified();
        if self.count() == seen {
            changed.await;
        }
    }
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.0.unanswered.fetch_sub(1, SeqCst);
        self.0.note();
    }
}
