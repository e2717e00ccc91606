//! Keeps the computing of requests off the runtime's own threads, which must stay free for sockets and timers.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::available_parallelism;

use futures::future::{BoxFuture, pending};
use tokio::sync::{Notify, Semaphore};
use tokio::task::spawn_blocking;

use crate::limits::{COMPUTING_REQUESTS, LARGE_BODY_BYTES};

/// Turns on tokio's blocking threads. Large requests queue among themselves, since each needs much memory.
pub(super) struct Lanes {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

impl Lanes {
    pub fn new() -> Self {
        let cores = available_parallelism().map_or(1, usize::from);
        Self { small: Semaphore::new(COMPUTING_REQUESTS.max(cores)).into(), large: Semaphore::new(cores).into() }
    }

    /// Each poll of `work` takes a turn, so it holds no thread while it waits for its body, a webhook or the store.
    /// If this is dropped, `work` is dropped once the poll under way has ended.
    pub async fn run<T: Send + 'static>(&self, body_bytes: Option<u64>, mut work: BoxFuture<'static, T>) -> T {
        let is_small = body_bytes.is_some_and(|bytes| bytes <= LARGE_BODY_BYTES as u64);
        let lane = if is_small { &self.small } else { &self.large };
        let progress = Arc::new(NotifyOnWake::default());
        loop {
            let (turn, waker) = (lane.clone().acquire_owned().await, Waker::from(progress.clone()));
            let polled = spawn_blocking(move || {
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
}

#[derive(Default)]
struct NotifyOnWake(Notify);

impl Wake for NotifyOnWake {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}
