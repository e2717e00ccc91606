//! Keeps the computing of requests off the runtime's own threads, which must stay free for sockets and timers.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::available_parallelism;
use std::time::Duration;

use futures::future::{BoxFuture, pending};
use tokio::sync::{Notify, Semaphore};
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::timeout;

use crate::limits::{COMPUTING_REQUESTS, LARGE_BODY_BYTES};

/// How long a computation keeps a core to itself.
const TIME_SLICE: Duration = Duration::from_millis(10);

/// Turns on tokio's blocking threads. Large requests queue among themselves, since each needs much memory.
pub(super) struct Lanes {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    cores: Semaphore,
}

impl Lanes {
    pub fn new() -> Self {
        let cores = available_parallelism().map_or(1, usize::from);
        let [small, large] = [COMPUTING_REQUESTS.max(cores), cores].map(|turns| Semaphore::new(turns).into());
        Self { small, large, cores: Semaphore::new(cores) }
    }

    /// Each poll of `work` takes a turn, so it holds no thread while it waits for its body, a webhook or the store.
    /// If this is dropped, `work` is dropped once the poll under way has ended.
    pub async fn run<T: Send + 'static>(&self, body_bytes: Option<u64>, mut work: BoxFuture<'static, T>) -> T {
        let is_small = body_bytes.is_some_and(|bytes| bytes <= LARGE_BODY_BYTES as u64);
        let lane = if is_small { &self.small } else { &self.large };
        let progress = Arc::new(NotifyOnWake::default());
        loop {
            let (turn, waker) = (lane.clone().acquire_owned().await, Waker::from(progress.clone()));
            let polled = self.compute(move || {
                let _turn = turn;
                match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                    Poll::Ready(output) => Ok(output),
                    Poll::Pending => Err(work),
                }
            });
            work = match polled.await {
                Ok(Ok(output)) => return output,
                Ok(Err(unfinished)) => unfinished,
                Err(error) if error.is_panic() => resume_unwind(error.into_panic()),
                // The runtime is stopping, and takes this task along.
                Err(_) => pending().await,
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
