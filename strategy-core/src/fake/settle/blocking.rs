//! Whether a task of `spawn_blocking` is at work.
//!
//! tokio shows that in one way only: it does not move a paused clock meanwhile. So a runtime with one thread, which is
//! the only kind that can be paused, is paused for one tick. One that the test has paused needs no probe, since each
//! sleep there waits for such a task.

use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::time;

use super::Alarm;
use super::idle::TICK;
use crate::fake::clock::{Pause, is_paused};

/// How long timers are held up by one probe.
const PROBE: Duration = Duration::from_millis(5);

pub(super) async fn is_at_work() -> bool {
    if Handle::current().runtime_flavor() != RuntimeFlavor::CurrentThread || is_paused() {
        return false;
    }
    // In a task of its own, so that it ends even if nobody polls this future again.
    tokio::spawn(probe()).await.unwrap_or(false)
}

async fn probe() -> bool {
    let _pause = Pause::unless_paused();
    let alarm = Alarm::every(PROBE);
    tokio::select! {
        biased;
        () = time::sleep(TICK) => false,
        () = alarm.ring() => true,
    }
}
