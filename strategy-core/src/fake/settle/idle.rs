//! Whether the tokio runtime has anything left to run.
//!
//! A pause alone proves nothing on a loaded machine, where a thread may stand still for any length of time. So each
//! step asks the runtime: a worker's count of parks and wake-ups is odd while it sleeps for lack of work.

use std::future::poll_fn;
use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor, RuntimeMetrics};
use tokio::task::{self, JoinSet};
use tokio::time::sleep;

/// The resolution of tokio's timers.
pub(super) const TICK: Duration = Duration::from_millis(1);

/// A timer that is due at once may still take this long. kube's controller sets one for each reconcile.
pub(super) const TIMER_SLACK: Duration = Duration::from_millis(2);

/// Returns when the runtime has been idle, and is so again once each timer that was due within `time` has run.
pub(super) async fn for_at_least(time: Duration) {
    let runtime = Handle::current();
    idle(&runtime).await;
    sleep(time).await;
    roll_call(&runtime.metrics()).await;
    // A task that has only now run may set a timer, and that timer's task has to run too.
    for _ in 0..TIMER_SLACK.as_millis() + 2 {
        idle(&runtime).await;
    }
}

/// Takes at least one tick.
async fn idle(runtime: &Handle) {
    let metrics = runtime.metrics();
    // The worker that runs this very code is awake, and shows that it had no other work by having slept.
    let own = usize::from(runtime.runtime_flavor() == RuntimeFlavor::CurrentThread || task::try_id().is_some());
    loop {
        let before = counts(&metrics);
        if own > 0 {
            sleep(TICK).await;
        } else if !sleep_alone().await {
            continue;
        }
        let now = counts(&metrics);
        let awake = || before.iter().zip(&now).filter(|(_, now)| !is_asleep(**now));
        if awake().count() <= own
            && awake().all(|(before, now)| before != now)
            && metrics.global_queue_depth() == 0
            && counts(&metrics) == now
        {
            return;
        }
    }
}

/// Sleeps for a tick, on a thread that is no worker and so has no count. Returns whether the futures that share its
/// task, as under `select!`, had nothing to do: none woke the task, and none held the thread for long.
async fn sleep_alone() -> bool {
    let (mut tick, mut polls) = (pin!(sleep(TICK)), 0);
    poll_fn(|cx| {
        polls += 1;
        tick.as_mut().poll(cx)
    })
    .await;
    // `select!` polls in any order, so it takes two rounds for each of the others to get its turn.
    let started = Instant::now();
    task::yield_now().await;
    task::yield_now().await;
    polls <= 2 && started.elapsed() < TICK / 4
}

/// Has every worker wake up once. One that has just taken a task from a timer looks asleep until it runs on, and no
/// other worker can take that task from it.
async fn roll_call(metrics: &RuntimeMetrics) {
    let before = counts(metrics);
    let mut chores = JoinSet::new();
    loop {
        let silent = before.iter().zip(counts(metrics)).filter(|(before, now)| *before == now && is_asleep(*now));
        match silent.count() {
            0 => return,
            silent => (0..=silent).for_each(|_| drop(chores.spawn(keep_busy()))),
        }
        sleep(TICK).await;
    }
}

async fn keep_busy() {
    loop {
        std::thread::yield_now();
        task::yield_now().await;
    }
}

fn counts(metrics: &RuntimeMetrics) -> Vec<u64> {
    (0..metrics.num_workers()).map(|worker| metrics.worker_park_unpark_count(worker)).collect()
}

fn is_asleep(count: u64) -> bool {
    count % 2 == 1
}
