//! Tells a controller that is still at work from one that only checks again, and both from one that spins.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tokio::time::Instant;

/// Writes with rests of this length between them are a periodic job, and no loop.
pub(super) const BURST: Duration = Duration::from_secs(1);

/// A request is known by its client, verb and object.
pub(super) struct Pace {
    pub last_active: Instant,
    /// Since the cluster last changed.
    asked: HashSet<String>,
    refused: HashSet<(String, u16)>,
    burst_began: Instant,
    burst: HashMap<String, usize>,
}

impl Pace {
    pub fn new() -> Self {
        let (now, (asked, refused, burst)) = (Instant::now(), Default::default());
        Self { last_active: now, asked, refused, burst_began: now, burst }
    }

    pub fn note_change(&mut self) {
        self.last_active = Instant::now();
        self.asked.clear();
        self.refused.clear();
    }

    /// A retry is to come. It would tell nothing new if the same refusal came before and nothing has changed.
    pub fn note_refusal(&mut self, request: &str, code: u16) {
        if self.refused.insert((request.to_owned(), code)) {
            self.last_active = Instant::now();
        }
    }

    /// Whether the cluster has changed since the same request was last made.
    pub fn is_new(&mut self, request: &str) -> bool {
        self.asked.insert(request.to_owned())
    }

    /// How often it has been made in this burst, this time included.
    pub fn count(&mut self, request: &str) -> usize {
        if self.burst_began.elapsed() >= BURST {
            self.burst_began = Instant::now();
            self.burst.clear();
        }
        let count = self.burst.entry(request.to_owned()).or_default();
        *count += 1;
        *count
    }
}
