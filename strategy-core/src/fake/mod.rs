//! A Kubernetes API for tests, inside the test's process.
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

mod builder;

use std::path::Path;

use kube::Client;

pub use self::builder::{BuildError, FakeClusterBuilder};
use crate::registry::Registry;
use crate::server::{self, Access, Api, Bounds, Server, Serving};

/// A cluster with an API server and no nodes. It serves Kubernetes' own kinds, and those given to its builder.
///
/// Clones are the same cluster. Two clusters share nothing.
#[derive(Clone)]
pub struct FakeCluster {
    registry: Registry,
}

impl FakeCluster {
    /// A cluster with the built-in kinds and the usual namespaces.
    #[must_use]
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// A client that reaches the cluster with no socket. Its default namespace is `default`.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime, as every kube client does.
    #[must_use]
    pub fn client(&self) -> Client {
        Client::new(self.api(), "default")
    }

    /// Serves the cluster on a free loopback port, with TLS and a random token, for kubectl and other processes.
    ///
    /// Once it is ready it writes the kubeconfig, as JSON, in one step and readable by its owner alone.
    ///
    /// # Errors
    ///
    /// If no port is free, or the file cannot be written.
    pub async fn serve(&self, kubeconfig: impl AsRef<Path>) -> Result<Serving, server::Error> {
        let server = Server::new(self.api(), self.registry.clone(), Access::standalone(), Bounds::default());
        server.listen_on_loopback(kubeconfig).await
    }

    fn api(&self) -> Api {
        Api::new(self.registry.clone())
    }
}

impl Default for FakeCluster {
    fn default() -> Self {
        Self::new()
    }
}
