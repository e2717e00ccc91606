//! The time of day in a cluster.

use std::cell::Cell;
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use tokio::runtime::Handle;
use tokio::time::{self, Instant};

use super::{FakeCluster, lock};

impl FakeCluster {
    /// The time that the cluster writes into timestamps. It starts as the time of day, and follows tokio's clock.
    ///
    /// Let the code under test read its time from here, and the test decides when something is due.
    #[must_use]
    pub fn now(&self) -> Timestamp {
        self.controls.clock.now()
    }

    /// Sets the clock, forwards or backwards. No timer fires.
    ///
    /// From then on real time does not move it: only [`advance`](Self::advance) and tokio's paused time do.
    pub fn set_time(&self, time: Timestamp) {
        *lock(&self.controls.clock.0) = ClockReading { time, at: Instant::now(), follows_real_time: false };
    }

    /// Moves the clock on by `duration`, at once. Follow it with [`settle`](Self::settle).
    ///
    /// Under paused time, tokio's clock moves too, and each requeue and back-off on the way runs when it is due.
    /// Otherwise tokio's timers cannot be hurried, and only [`now`](Self::now) moves.
    ///
    /// ```
    /// use std::time::Duration;
    /// use strategy_core::fake::FakeCluster;
    ///
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), jiff::Error> {
    /// let cluster = FakeCluster::builder().time("2030-01-01T00:00:00Z".parse()?).build();
    /// cluster.advance(Duration::from_secs(90)).await;
    /// assert_eq!(cluster.now().to_string(), "2030-01-01T00:01:30Z");
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    ///
    /// As `settle` does, if a loop of writes keeps paused time from moving.
    pub async fn advance(&self, duration: Duration) {
        if !is_paused() {
            lock(&self.controls.clock.0).add(duration);
        } else if let Err(error) = self.let_pass(duration).await {
            panic!("{error}");
        }
    }
}

pub(super) struct Clock(Mutex<ClockReading>);

struct ClockReading {
    time: Timestamp,
    at: Instant,
    follows_real_time: bool,
}

impl Clock {
    pub fn new(set: Option<Timestamp>) -> Self {
        let time = set.unwrap_or_else(Timestamp::now);
        Self(Mutex::new(ClockReading { time, at: Instant::now(), follows_real_time: set.is_none() }))
    }

    pub fn now(&self) -> Timestamp {
        let mut reading = lock(&self.0);
        // A thread outside a paused runtime reads a time that lies behind.
        let now = Instant::now().max(reading.at);
        let passed = now - std::mem::replace(&mut reading.at, now);
        if reading.follows_real_time || is_paused() {
            reading.add(passed);
        }
        reading.time
    }
}

impl ClockReading {
    fn add(&mut self, duration: Duration) {
        self.time = self.time.checked_add(duration).unwrap_or(Timestamp::MAX);
    }
}

/// tokio does not say, but its paused clock is the one that stands still while the real one ticks.
pub(super) fn is_paused() -> bool {
    let (before, real) = (Instant::now(), std::time::Instant::now());
    while real.elapsed().is_zero() {
        std::hint::spin_loop();
    }
    Instant::now() == before && !PAUSED_BY_US.get()
}

thread_local! {
    static PAUSED_BY_US: Cell<bool> = const { Cell::new(false) };
}

/// Holds tokio's clock until it is dropped. [`is_paused`] does not take that for the test's doing.
pub(super) struct Pause(Handle);

impl Pause {
    pub fn unless_paused() -> Option<Self> {
        if is_paused() || PAUSED_BY_US.replace(true) {
            return None;
        }
        time::pause();
        Some(Self(Handle::current()))
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let _runtime = self.0.enter();
        time::resume();
        PAUSED_BY_US.set(false);
    }
}
