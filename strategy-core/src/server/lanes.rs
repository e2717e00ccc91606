//! Keeps the computing of requests off the runtime's own threads, which must stay free for sockets and timers.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::available_parallelism;
use std::time::Duration;

use futures::future::{BoxFuture, pending};
use tokio::sync::{Notify, Semaphore};
use tokio::task::{JoinError, JoinSet, spawn_blocking};
use tokio::time::timeout;

use crate::limits::{COMPUTING_REQUESTS, LARGE_BODY_BYTES};

/// How long a computation keeps a core to itself.
const TIME_SLICE: Duration = Duration::from_millis(10);

/// Turns on tokio's blocking threads. Large requests queue among themselves, since each needs much memory.
pub(super) struct Lanes {
    small: Lane,
    large: Lane,
}

#[derive(Clone)]
struct Lane {
    turns: Arc<Semaphore>,
    /// Both lanes share them.
    cores: Arc<Semaphore>,
}

impl Lanes {
    pub fn new() -> Self {
        let count = available_parallelism().map_or(1, usize::from);
        let cores = Arc::new(Semaphore::new(count));
        let lane = |turns| Lane { turns: Semaphore::new(turns).into(), cores: cores.clone() };
        Self { small: lane(COMPUTING_REQUESTS.max(count)), large: lane(count) }
    }

    /// If this is dropped, `work` is dropped once the poll under way has ended.
    pub async fn run<T: Send + 'static>(&self, body_bytes: Option<u64>, work: BoxFuture<'static, T>) -> T {
        let is_small = body_bytes.is_some_and(|bytes| bytes <= LARGE_BODY_BYTES as u64);
        let lane = if is_small { &self.small } else { &self.large };
        // A task of its own: a caller that stopped polling, as `buffer_unordered` does, would keep its permits from all.
        let mut task = JoinSet::new();
        task.spawn(lane.clone().run(work));
        match task.join_next().await {
            Some(Ok(Ok(output))) => output,
            Some(Ok(Err(error)) | Err(error)) if error.is_panic() => resume_unwind(error.into_panic()),
            // The runtime is stopping, and takes this task along.
            _ => pending().await,
        }
    }
}

impl Lane {
    /// Each poll of `work` takes a turn, so it holds no thread while it waits for its body, a webhook or the store.
    async fn run<T: Send + 'static>(self, mut work: BoxFuture<'static, T>) -> Result<T, JoinError> {
        let progress = Arc::new(NotifyOnWake::default());
        loop {
            let (turn, waker) = (self.turns.clone().acquire_owned().await, Waker::from(progress.clone()));
            let polled = self.compute(move || {
                let _turn = turn;
                match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                    Poll::Ready(output) => Ok(output),
                    Poll::Pending => Err(work),
                }
            });
            work = match polled.await? {
                Ok(output) => return Ok(output),
                Err(unfinished) => unfinished,
            };
            progress.0.notified().await;
        }
    }

    /// Only a slow step makes room for one more than there are cores. Each thread that tokio starts stays for as long as
    /// there is load, and the allocator keeps megabytes for it.
    async fn compute<T: Send + 'static>(&self, step: impl FnOnce() -> T + Send + 'static) -> Result<T, JoinError> {
        let core = self.cores.acquire().await;
        let mut running = spawn_blocking(step);
        let quickly = timeout(TIME_SLICE, &mut running).await;
        drop(core);
        match quickly {
            Ok(output) => output,
            Err(_) => running.await,
        }
    }
}

#[derive(Default)]
struct NotifyOnWake(Notify);

impl Wake for NotifyOnWake {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
