//! A timer in real time, which goes off also while tokio's paused clock is stuck.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tokio::sync::Notify;

/// How often a wait looks at the real time.
const PERIOD: Duration = Duration::from_millis(100);

pub(in crate::fake) struct Alarm {
    rung: Arc<Notify>,
    /// Its thread ends with it.
    _alive: mpsc::Sender<()>,
}

impl Alarm {
    pub fn new() -> Self {
        Self::every(PERIOD)
    }

    pub fn every(period: Duration) -> Self {
        let (rung, (alive, dropped)) = (Arc::new(Notify::new()), mpsc::channel());
        let bell = rung.clone();
        thread::spawn(move || {
            while dropped.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                bell.notify_one();
            }
        });
        Self { rung, _alive: alive }
    }

    pub async fn ring(&self) {
        self.rung.notified().await;
    }
}
