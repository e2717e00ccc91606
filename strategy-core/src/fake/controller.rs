//! The cluster's own controllers. They learn of writes as the log does, and make their own as clients.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::BoxFuture;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use super::asked::Asked;
use super::intercept::Exchange;
use super::{FakeCluster, Verb, lock};
use crate::json::text;
use crate::registry::{
    ApiError, Caller, Catalogue, DeleteOptions, ListOptions, ObservedWrite, PatchType, Registry, RequestTarget, Served,
    Subresource, WriteOptions, WriteResponse, manager_of,
};
use crate::storage::Revision;

pub(super) const MANAGER: &str = "kube-controller-manager";

/// A later timer is approached in steps, since tokio cannot sleep for just any time.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

/// It spawns no task of its own, so whoever steps it decides what happens between any two steps.
pub(super) trait Controller: Send + Sync {
    /// Takes note of the work that a write calls for. Writes on several threads may come out of order.
    fn observe(&self, write: &ObservedWrite);

    fn has_work(&self) -> bool;

    /// Does one piece of the work.
    fn step<'a>(&'a self, client: &'a OwnClient) -> BoxFuture<'a, ()>;

    /// Gives what could not be done another try. Each `settle` starts with it.
    fn retry(&self) {}

    /// When it will next have work, if nothing is written until then.
    fn next_timer(&self) -> Option<Timestamp> {
        None
    }
}

pub(super) struct Controllers {
    all: Vec<Arc<dyn Controller>>,
    running: Mutex<bool>,
    /// The task that sleeps until the earliest timer, and when it will wake.
    alarm: Mutex<Option<(Instant, AbortHandle)>>,
}

impl Controllers {
    pub fn new(all: Vec<Arc<dyn Controller>>) -> Self {
        Self { all, running: Mutex::new(false), alarm: Mutex::new(None) }
    }

    pub fn observe(&self, write: &ObservedWrite) {
        self.all.iter().for_each(|controller| controller.observe(write));
    }

    pub fn retry(&self) {
        self.all.iter().for_each(|controller| controller.retry());
    }

    pub fn are_busy(&self) -> bool {
        let running = lock(&self.running);
        *running || self.have_work()
    }

    fn have_work(&self) -> bool {
        self.all.iter().any(|controller| controller.has_work())
    }
}

impl FakeCluster {
    /// The controllers have a task only while they have work, so a cluster belongs to no runtime.
    pub(super) fn wake_controllers(&self) {
        let controllers = &self.controls.controllers;
        let mut running = lock(&controllers.running);
        if *running {
            return;
        }
        if !controllers.have_work() {
            drop(running);
            self.set_alarm();
        } else if let Ok(runtime) = Handle::try_current() {
            *running = true;
            drop(running);
            runtime.spawn(TaskRun { client: self.own_client(MANAGER), ended: false }.work());
        }
    }

    /// An alarm that rings too early does no harm, so one is replaced only by an earlier one.
    fn set_alarm(&self) {
        let controllers = &self.controls.controllers;
        let Some(due) = controllers.all.iter().filter_map(|controller| controller.next_timer()).min() else { return };
        let Ok(runtime) = Handle::try_current() else { return };
        let wait = Duration::try_from(due.duration_since(self.now())).unwrap_or_default();
        let time = Instant::now() + wait.min(LONGEST_SLEEP);
        let mut alarm = lock(&controllers.alarm);
        if alarm.as_ref().is_some_and(|(set, task)| *set <= time && !task.is_finished()) {
            return;
        }
        let cluster = self.clone();
        let task = runtime.spawn(async move {
            sleep_until(time).await;
            lock(&cluster.controls.controllers.alarm).take_if(|(set, _)| *set == time);
            cluster.wake_controllers();
        });
        if let Some((_, later)) = alarm.replace((time, task.abort_handle())) {
            later.abort();
        }
    }

    pub(super) fn own_client(&self, user_agent: &'static str) -> OwnClient {
        OwnClient { cluster: self.clone(), user_agent }
    }
}

/// One run of the task. If its runtime stops first, the next runtime to use the cluster carries on.
struct TaskRun {
    client: OwnClient,
    ended: bool,
}

impl TaskRun {
    async fn work(mut self) {
        let controllers = &self.client.cluster.controls.controllers;
        while !self.ended {
            for controller in controllers.all.iter().filter(|controller| controller.has_work()) {
                // A client hears of its own write first, and may look at the cluster between any two steps.
                tokio::task::yield_now().await;
                controller.step(&self.client).await;
            }
            let mut running = lock(&controllers.running);
            *running = controllers.have_work();
            self.ended = !*running;
        }
        self.client.cluster.set_alarm();
    }
}

impl Drop for TaskRun {
    fn drop(&mut self) {
        if !self.ended {
            *lock(&self.client.cluster.controls.controllers.running) = false;
        }
    }
}

/// A client with all rights, whose requests are intercepted and admitted as any others, but never turned into text.
pub(super) struct OwnClient {
    cluster: FakeCluster,
    user_agent: &'static str,
}

impl OwnClient {
    pub fn renamed(&self, user_agent: &'static str) -> Self {
        self.cluster.own_client(user_agent)
    }

    /// What faults, the logs and `managedFields` call it.
    pub fn name(&self) -> String {
        manager_of(self.user_agent)
    }

    pub fn catalogue(&self) -> Arc<Catalogue> {
        self.cluster.registry.catalogue()
    }

    /// To look at [what is stored](super::stored), as a real controller looks at its caches.
    pub fn registry(&self) -> &Registry {
        &self.cluster.registry
    }

    pub fn now(&self) -> Timestamp {
        self.cluster.now()
    }

    /// Rises with each change to what is stored.
    pub async fn revision(&self) -> Option<Revision> {
        self.cluster.registry.store().revision().await.ok()
    }

    pub async fn get(&self, target: &RequestTarget) -> Result<Served, ApiError> {
        self.send(Verb::Get, target, self.cluster.registry.get(target, ""), |_| 200).await
    }

    pub async fn list(&self, target: &RequestTarget) -> Result<Vec<Served>, ApiError> {
        let (registry, options) = (&self.cluster.registry, ListOptions::default());
        Ok(self.send(Verb::List, target, registry.list(target, &options), |_| 200).await?.items)
    }

    pub async fn create(&self, target: &RequestTarget, object: Value) -> Result<Served, ApiError> {
        let named = RequestTarget { name: text(&object["metadata"]["name"]).into(), ..target.clone() };
        let options = self.options();
        self.write(Verb::Create, &named, Box::pin(self.cluster.registry.create(target, object.into(), &options))).await
    }

    pub async fn bind(&self, pod: RequestTarget, binding: Value) -> Result<(), ApiError> {
        let (target, options) = (pod.subresource(Subresource::Other("binding")), self.options());
        let request = self.cluster.registry.bind(&target, binding.into(), &options);
        self.write(Verb::Create, &target, Box::pin(request)).await.map(drop)
    }

    pub async fn update(&self, target: &RequestTarget, object: Value) -> Result<Served, ApiError> {
        let options = self.options();
        self.write(Verb::Update, target, Box::pin(self.cluster.registry.update(target, object.into(), &options))).await
    }

    pub async fn patch(&self, target: &RequestTarget, kind: PatchType, patch: Value) -> Result<Served, ApiError> {
        let options = self.options();
        self.write(Verb::Patch, target, Box::pin(self.cluster.registry.patch(target, kind, patch.into(), &options)))
            .await
    }

    /// It takes the fields from any other manager, as the applies of Kubernetes' controllers do.
    pub async fn apply(&self, target: &RequestTarget, manager: &str, object: Value) -> Result<Served, ApiError> {
        let options = WriteOptions {
            caller: self.caller(),
            field_manager: manager.into(),
            force: Some(true),
            ..Default::default()
        };
        let request = self.cluster.registry.patch(target, PatchType::Apply, object.into(), &options);
        self.write(Verb::Apply, target, Box::pin(request)).await
    }

    pub async fn delete(&self, target: &RequestTarget, options: meta::DeleteOptions) -> Result<(), ApiError> {
        let options = DeleteOptions { caller: self.caller(), options };
        self.write(Verb::Delete, target, Box::pin(self.cluster.registry.delete(target, &options))).await.map(drop)
    }

    fn options(&self) -> WriteOptions {
        WriteOptions { caller: self.caller(), ..WriteOptions::default() }
    }

    fn caller(&self) -> Caller {
        Caller { user_agent: self.user_agent.into(), ..Caller::default() }
    }

    async fn write(
        &self,
        verb: Verb,
        target: &RequestTarget,
        request: BoxFuture<'_, Result<WriteResponse, ApiError>>,
    ) -> Result<Served, ApiError> {
        Ok(self.send(verb, target, request, |answer| answer.code).await?.object)
    }

    async fn send<T>(
        &self,
        verb: Verb,
        target: &RequestTarget,
        request: impl Future<Output = Result<T, ApiError>>,
        code: fn(&T) -> u16,
    ) -> Result<T, ApiError> {
        let mut exchange = Exchange::new(&self.cluster, Asked::own(&self.name(), verb, target));
        let answer = match exchange.before().await {
            Ok(()) => request.await,
            Err(fault) => Err(fault),
        };
        exchange.after(None, answer.as_ref().map(code)).await.map_err(ApiError::unclassified)?;
        answer
    }
}
