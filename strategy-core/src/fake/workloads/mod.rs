//! The controllers, the scheduler and the kubelet that make workloads run.
//!
//! Each kind has one function that brings an object a step nearer to its spec. It reads and writes through a [`Pass`],
//! and runs again when anything that it read has changed, or when a time that it asked about has come.

mod agenda;
mod behavior;
mod budget;
mod census;
mod children;
mod cron_job;
mod daemon_set;
mod deployment;
mod dispatch;
mod endpoints;
mod hash;
mod job;
mod kind;
mod namespace;
mod node;
mod object;
mod pass;
mod pod;
mod replica_set;
mod revisions;
mod selector;
mod stateful_set;
mod storage;

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;

use self::agenda::{Agenda, Task};
use self::behavior::Behaviors;
pub use self::behavior::{AppliedBehavior, PodBehavior};
use self::census::Census;
use self::kind::Kind;
use self::pass::Pass;
pub(super) use self::pod::logs::answer as answer_with_log;
use super::clock::Clock;
use super::controller::{Controller, OwnClient};
use super::log::Recorder;
use super::stored::Stored;
use super::{BuildError, FakeCluster, WriteLog, lock};
use crate::json::text;
use crate::registry::{FieldValidation, ObservedWrite, Registry, RequestTarget, WriteOutcome};

/// The `User-Agent`s. The part before the slash is the field manager, as on a real cluster.
const CONTROLLER_MANAGER: &str = "kube-controller-manager/workloads";
const SCHEDULER: &str = "kube-scheduler/workloads";
const KUBELET: &str = "kubelet/workloads";

pub(super) struct Workloads {
    /// Apart from the cluster's, so that a large rollout neither buries the writes under test nor pushes them out.
    pub log: Recorder,
    agenda: Mutex<Agenda>,
    behaviors: Mutex<Behaviors>,
    census: Mutex<Census>,
    clock: Arc<Clock>,
    /// How many addresses have been given to Nodes, and to Pods.
    node_addresses: AtomicU32,
    pod_addresses: AtomicU32,
}

impl FakeCluster {
    /// What the controllers, the scheduler and the kubelet of [`workloads`](super::FakeClusterBuilder::workloads) have
    /// asked to change. [`writes`](Self::writes) leaves it out.
    ///
    /// # Panics
    ///
    /// If the cluster runs no workloads.
    #[must_use]
    #[track_caller]
    pub fn workload_writes(&self) -> WriteLog {
        self.workloads().log.since_cleared()
    }

    #[track_caller]
    fn workloads(&self) -> &Workloads {
        self.controls.workloads.as_ref().expect("this cluster runs no Pods: build it with `.workloads(true)`")
    }
}

impl Workloads {
    pub fn new(clock: Arc<Clock>) -> Self {
        Self {
            log: Recorder::default(),
            agenda: Mutex::default(),
            behaviors: Mutex::default(),
            census: Mutex::default(),
            clock,
            node_addresses: AtomicU32::default(),
            pod_addresses: AtomicU32::default(),
        }
    }

    pub fn made(write: &ObservedWrite) -> bool {
        [CONTROLLER_MANAGER, SCHEDULER, KUBELET].contains(&&*write.user_agent)
    }

    /// Adds the first Node and the storage class, unless the builder was given objects of their names.
    pub fn furnish(&self, registry: &Registry) -> Result<(), BuildError> {
        let mut node = node::new(node::FIRST, &[]);
        node["status"] = node::first_status(self, &node, registry.now());
        for (kind, object) in [(Kind::Node, node), (Kind::StorageClass, storage::standard_class(registry))] {
            if Stored::get(registry, kind.collection(), "", text(&object["metadata"]["name"])).is_none() {
                let loading = async {
                    let target = RequestTarget::collection(&kind.resource(registry)?, "");
                    registry.load(&target, object, FieldValidation::Strict).await
                };
                let loaded = tokio::task::unconstrained(loading).now_or_never().transpose();
                loaded.map_err(|error| BuildError::Refused(error.to_string()))?;
            }
        }
        Ok(())
    }
}

impl Controller for Workloads {
    fn observe(&self, write: &ObservedWrite) {
        let (WriteOutcome::Written | WriteOutcome::Removed, Some(new)) = (&write.outcome, &write.new) else { return };
        let RequestTarget { resource, namespace, name, .. } = &write.target;
        let Some(kind) = Kind::of(&resource.collection) else { return };
        let old = write.old.as_ref().map(|old| old.content());
        let new = matches!(write.outcome, WriteOutcome::Written).then(|| new.content());
        let mut agenda = lock(&self.agenda);
        if kind == Kind::Pod {
            lock(&self.census).count(old, new);
        }
        agenda.changed(Task::new(kind, namespace, name), [old, new]);
    }

    fn has_work(&self) -> bool {
        lock(&self.agenda).has_work(|| self.clock.now())
    }

    fn step<'a>(&'a self, client: &'a OwnClient) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Some(task) = lock(&self.agenda).next(|| self.clock.now()) else { return };
            let pass = Pass::new(self, client.renamed(CONTROLLER_MANAGER), &task);
            let result = dispatch::sync(&pass, &task).await;
            if let Err(error) = &result {
                tracing::debug!(%error, ?task, "cannot bring a workload on");
            }
            lock(&self.agenda).finish(&task, result.is_ok(), pass.now);
        })
    }

    fn retry(&self) {
        lock(&self.agenda).retry();
    }

    fn next_timer(&self) -> Option<Timestamp> {
        lock(&self.agenda).next_timer()
    }
}
