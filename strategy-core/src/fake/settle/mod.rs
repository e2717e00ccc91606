//! Waiting until nothing more happens.

mod alarm;
mod blocking;
mod diagnosis;
mod idle;
mod watchdog;

use std::fmt::{self, Write as _};
use std::time::Duration;

use tokio::time::{Instant, sleep};

pub(super) use self::alarm::Alarm;
pub(super) use self::watchdog::Watchdog;
use super::log::shorten;
use super::{FakeCluster, Outcome};

/// How long a reader may take over one event before it counts as gone, and a blocking task before it counts as idle.
const SLOWEST_READER: Duration = Duration::from_secs(1);

/// Writes, and changes of each, that a failed idempotence check shows.
const SHOWN: usize = 20;

#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub quiet: Duration,
    pub writes: usize,
    pub timeout: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { quiet: Duration::from_millis(5), writes: 200, timeout: Duration::from_secs(30) }
    }
}

/// Why a cluster did not [settle](FakeCluster::try_settle). It prints the loop: the object, its writers and the fields.
#[derive(Clone, thiserror::Error)]
#[error("the cluster did not settle: {0}")]
pub struct Unsettled(String);

impl Unsettled {
    pub(super) fn without_values(&self) -> String {
        diagnosis::without_values(&self.to_string())
    }
}

/// Readable after `unwrap` and `?`.
impl fmt::Debug for Unsettled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FakeCluster {
    /// Waits until controllers have done all that they have to do now.
    ///
    /// It returns once all of this has held for a [quiet time](super::FakeClusterBuilder::settle_quiet) of 5 ms:
    ///
    /// - No request is under way, not even one that a fault delays, and the garbage collector has no work.
    /// - Each watch has been read to its end, but for events that a fault holds back. A watch that nobody has begun to
    ///   read is not waited for, nor is one whose reader takes no event for a second.
    /// - No task of this tokio runtime can run. So a reconciler that computes is waited for, however slow the machine.
    /// - No task of `spawn_blocking` is at work, if the runtime has one thread. Unless time is paused, one that takes
    ///   more than a second counts as idle.
    ///
    /// It cannot see work that will start later than that: a timed requeue, a retry, a debounce, a watcher's back-off,
    /// or a reconciler that waits on outside I/O, another thread or another process. On a runtime with many threads,
    /// tokio does not show `spawn_blocking` and `block_in_place` either. For timers, pause time and use
    /// [`advance`](Self::advance). Under paused time `settle` itself moves the clock by about 10 ms.
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::Namespace;
    /// use strategy_core::fake::FakeCluster;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), kube::Error> {
    /// let cluster = FakeCluster::builder().yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}").build();
    /// let namespaces = kube::Api::<Namespace>::all(cluster.client());
    /// namespaces.delete("shop", &Default::default()).await?;
    /// cluster.settle().await;
    /// assert!(namespaces.get_opt("shop").await?.is_none());
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    ///
    /// Where [`try_settle`](Self::try_settle) fails, and on a runtime that has no timers.
    pub async fn settle(&self) {
        if let Err(error) = self.try_settle().await {
            panic!("{error}");
        }
    }

    /// [`settle`](Self::settle), for a test that expects a loop.
    ///
    /// # Errors
    ///
    /// After [200 changes](super::FakeClusterBuilder::settle_writes) to one object or three that only reorder a list or a text,
    /// 10,000 new objects of one kind, or [30 seconds](super::FakeClusterBuilder::settle_timeout) of real time.
    pub async fn try_settle(&self) -> Result<(), Unsettled> {
        let controls = &*self.controls;
        controls.controllers.retry();
        let (mut watchdog, alarm) = (Watchdog::new(controls), Alarm::new());
        loop {
            let seen = controls.activity.count();
            self.wake_controllers();
            let mut quiet = std::pin::pin!(self.quiet());
            loop {
                watchdog.check(false)?;
                tokio::select! {
                    biased;
                    () = controls.activity.after(seen) => break,
                    () = &mut quiet => return Ok(()),
                    () = alarm.ring() => {}
                }
            }
            watchdog.check(true)?;
        }
    }

    /// Returns when the cluster has settled, provided that there is no activity meanwhile.
    async fn quiet(&self) {
        let controls = &*self.controls;
        if controls.activity.unanswered() > 0 {
            // Its answer is activity.
            return std::future::pending().await;
        }
        let started = Instant::now();
        loop {
            idle::for_at_least(controls.patience.quiet).await;
            if !controls.controllers.are_busy()
                && !self.registry.is_deleting_definitions()
                && !controls.watches.any_behind()
                && (started.elapsed() >= SLOWEST_READER || !blocking::is_at_work().await)
            {
                return;
            }
            if started.elapsed() >= SLOWEST_READER {
                controls.watches.give_up_on_readers();
            }
        }
    }

    /// Sleeps under paused time, which a loop would keep from passing.
    pub(super) async fn let_pass(&self, duration: Duration) -> Result<(), Unsettled> {
        let controls = &*self.controls;
        let (mut watchdog, mut last_active) = (Watchdog::new(controls), Instant::now());
        let (mut passed, alarm, mut active) = (std::pin::pin!(sleep(duration)), Alarm::new(), true);
        loop {
            let seen = controls.activity.count();
            watchdog.check(active)?;
            active = tokio::select! {
                () = controls.activity.after(seen) => true,
                () = alarm.ring() => false,
                () = &mut passed => return Ok(()),
            };
            // Writes with rests between them are a periodic job.
            if std::mem::replace(&mut last_active, Instant::now()).elapsed() > idle::TIMER_SLACK {
                watchdog = Watchdog::new(controls);
            }
        }
    }

    /// Checks that a reconcile which has nothing to do writes nothing. Returns what it returns.
    ///
    /// It [advances](Self::advance) the clock by a second, since Kubernetes' timestamps show no less, and
    /// [settles](Self::settle). Then it runs `reconcile` and settles again. Writes that are no-ops or refused may pass,
    /// as may those to Leases and Events, and those that the builder [ignores](super::FakeClusterBuilder::ignore_writes).
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::ConfigMap;
    /// use kube::api::{Api, Patch, PatchParams};
    /// use strategy_core::fake::FakeCluster;
    ///
    /// async fn reconcile(maps: &Api<ConfigMap>) -> kube::Result<ConfigMap> {
    ///     let wanted = serde_json::json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"sort": "green"}, "metadata": {"name": "tea"}});
    ///     maps.patch("tea", &PatchParams::apply("teapot"), &Patch::Apply(wanted)).await
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), kube::Error> {
    /// let cluster = FakeCluster::new();
    /// let maps = Api::default_namespaced(cluster.client());
    /// reconcile(&maps).await?;
    /// cluster.assert_idempotent(reconcile(&maps)).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    ///
    /// If anything is written, with each field's value before and after.
    pub async fn assert_idempotent<T>(&self, reconcile: impl Future<Output = T>) -> T {
        self.advance(Duration::from_secs(1)).await;
        self.settle().await;
        let log = &self.controls.log;
        let (total, changes) = (log.total(), log.changes());
        let output = reconcile.await;
        self.settle().await;
        let count = log.changes() - changes;
        if count > 0 {
            let mut message = format!("not idempotent: {count} of {} writes changed something", log.total() - total);
            for write in log.counted_since(total).outcome(Outcome::Written).iter().take(SHOWN) {
                let changes = write.changes().into_iter().take(SHOWN);
                let _ = write!(message, "\n{write}");
                message.extend(changes.map(|change| format!("\n    {}", shorten(&change))));
            }
            panic!("{message}");
        }
        output
    }
}
