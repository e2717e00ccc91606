//! Lets requests in one at a time and in a fixed order, whichever order their tasks ran in.

use std::collections::VecDeque;
use std::sync::Mutex;

use tokio::sync::oneshot;

use crate::fake::lock;
use crate::order::Order;

#[derive(Default)]
pub(super) struct RequestGate(Mutex<Queues>);

#[derive(Default)]
struct Queues {
    /// They go before any newcomer, so two controllers take turns.
    sorted: VecDeque<oneshot::Sender<()>>,
    newcomers: Vec<(String, oneshot::Sender<()>)>,
}

impl RequestGate {
    /// Requests that came together pass in the order of their `key`.
    pub async fn pass(&self, key: String) {
        let (opener, opened) = oneshot::channel();
        lock(&self.0).newcomers.push((key, opener));
        let _ = opened.await;
    }

    /// The runtime calls it when no task can run, and before it moves the clock.
    pub fn admit_one(&self) {
        let Queues { sorted, newcomers } = &mut *lock(&self.0);
        newcomers.order_by(|a, b| a.0.cmp(&b.0));
        sorted.extend(newcomers.drain(..).map(|(_, opener)| opener));
        while sorted.pop_front().is_some_and(|opener| opener.send(()).is_err()) {}
    }
}
