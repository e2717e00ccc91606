//! A Kubernetes API for tests, inside the test's process.
//!
//! It answers as Kubernetes does, and it can also wait ([`settle`](FakeCluster::settle)), explain
//! ([`writes`](FakeCluster::writes), [`requests`](FakeCluster::requests)), fail ([`inject`](FakeCluster::inject)) and keep time
//! ([`advance`](FakeCluster::advance)). An [`Exploration`] tries each failure by itself.
//!
//! ```
//! use k8s_openapi::api::core::v1::ConfigMap;
//! use kube::api::{Api, ObjectMeta, PostParams};
//! use strategy_core::fake::FakeCluster;
//!
//! # #[tokio::main] async fn main() -> Result<(), kube::Error> {
//! let cluster = FakeCluster::new();
//! let maps: Api<ConfigMap> = Api::default_namespaced(cluster.client());
//!
//! let metadata = ObjectMeta { name: Some("settings".into()), ..ObjectMeta::default() };
//! let created = maps.create(&PostParams::default(), &ConfigMap { metadata, ..ConfigMap::default() }).await?;
//! let replaced = maps.replace("settings", &PostParams::default(), &created).await?;
//! assert_eq!(replaced.metadata.resource_version, created.metadata.resource_version, "nothing was written");
//! # Ok(()) }
//! ```

mod access;
mod activity;
mod asked;
mod builder;
mod client;
mod clock;
mod collector;
mod connection;
mod controller;
mod display;
mod exploration;
mod fault;
mod initial;
mod inject;
mod intercept;
mod log;
mod plugins;
mod ready;
mod service;
mod settle;
mod setup;
mod stored;
mod verb;
mod watches;
mod webhook;
mod workloads;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};

pub use self::access::{Grant, Permissions};
pub use self::builder::FakeClusterBuilder;
pub use self::exploration::{Exploration, Finding, Objects, Problem, Report};
pub use self::fault::Fault;
pub use self::inject::InjectedFault;
pub use self::log::{LoggedRequest, Outcome, RequestLog, Write, WriteLog};
pub use self::ready::Workload;
pub use self::settle::Unsettled;
pub use self::setup::BuildError;
pub use self::verb::Verb;
pub use self::workloads::{AppliedBehavior, PodBehavior};
use crate::Gate;
use crate::registry::{ObservedWrite, Observer, Registry};
use crate::server::{self, Access, Bounds, Server, Serving};
use crate::storage::lock;

/// A cluster with an API server, a garbage collector and, with [`workloads`](FakeClusterBuilder::workloads), Nodes that
/// run Pods. It serves Kubernetes' own kinds, and those given to its builder.
///
/// Clones are the same cluster. Two clusters share nothing.
#[derive(Clone)]
pub struct FakeCluster {
    registry: Registry,
    controls: Arc<Controls>,
}

/// What a test has besides the API.
struct Controls {
    activity: activity::Activity,
    authorizer: Arc<access::Authorizer>,
    client_retries: bool,
    clock: Arc<clock::Clock>,
    connections: client::Connections,
    control_plane: bool,
    controllers: controller::Controllers,
    faults: fault::Faults,
    interceptor: OnceLock<Weak<dyn intercept::Interceptor>>,
    log: log::Recorder,
    patience: settle::Patience,
    requests: log::RequestRecorder,
    watches: watches::Watches,
    webhooks: webhook::WebhookState,
    workloads: Option<Arc<workloads::Workloads>>,
}

impl Observer for Controls {
    fn observe(&self, write: ObservedWrite) {
        self.interceptor().inspect(|interceptor| interceptor.observe(&write));
        self.controllers.observe(&write);
        self.webhooks.observe(&write);
        match &self.workloads {
            Some(workloads) if workloads::Workloads::made(&write) => workloads.log.observe(write),
            _ => self.log.observe(write),
        }
        self.activity.note();
    }
}

impl FakeCluster {
    /// A cluster with the built-in kinds and the usual namespaces.
    #[must_use]
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Switches a feature gate for the writes that are to come, as restarting the API server with another flag would.
    /// Stored objects keep their gated fields.
    pub fn set_gate(&self, gate: Gate, enabled: bool) {
        self.registry.set_gate(gate, enabled);
    }

    /// Serves the cluster on a free loopback port, with TLS and a random token, for kubectl and other processes.
    ///
    /// Once it is ready it writes the kubeconfig, as JSON, in one step and readable by its owner alone.
    ///
    /// # Errors
    ///
    /// If no port is free, or the file cannot be written.
    pub async fn serve(&self, kubeconfig: impl AsRef<Path>) -> Result<Serving, server::Error> {
        let access =
            if self.controls.control_plane { Access::left_to(Arc::new(self.clone())) } else { Access::standalone() };
        let server = Server::new(
            service::gateway(self, asked::Sender::Unnamed),
            self.registry.clone(),
            access,
            Bounds::default(),
        );
        server.listen_on_loopback(kubeconfig).await
    }
}

impl Default for FakeCluster {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for FakeCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeCluster").finish_non_exhaustive()
    }
}
