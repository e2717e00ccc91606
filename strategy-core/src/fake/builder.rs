//! Says what a fake cluster serves and starts with.

use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::FakeCluster;
use crate::manifest::{self, Document};
use crate::registry::{Clock, Config, Conversion, Hook, OwnKind, Registry};
use crate::server::kubernetes_kinds;
use crate::storage::MemoryStore;
use crate::{Context, Strategy};

const NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Made by [`FakeCluster::builder`].
#[must_use]
pub struct FakeClusterBuilder {
    config: Config,
    objects: Vec<Value>,
    documents: Vec<Result<Vec<Document>, manifest::Error>>,
    controllers: bool,
}

/// Why a cluster could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A manifest cannot be read, or the cluster refuses it.
    #[error(transparent)]
    Manifest(#[from] manifest::Error),
    /// The cluster refuses an object.
    #[error("{0}")]
    Refused(String),
}

impl FakeCluster {
    /// Starts with the built-in kinds and the usual namespaces.
    pub fn builder() -> FakeClusterBuilder {
        let namespace = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        FakeClusterBuilder {
            config: Config { resources: kubernetes_kinds(), ..Config::new(Arc::new(MemoryStore::new())) },
            objects: NAMESPACES.map(namespace).into(),
            documents: Vec::new(),
            controllers: true,
        }
    }
}

impl FakeClusterBuilder {
    /// Installs a type's CRD. As on a real cluster, no strategy runs: any change outside metadata and status raises the
    /// generation, whatever `#[generation]` says.
    pub fn crd<K: CustomResourceExt>(self) -> Self {
        self.definition(&K::crd())
    }

    /// Installs a CRD, such as one that has several versions or rules for immutable fields.
    pub fn definition(mut self, definition: &CustomResourceDefinition) -> Self {
        self.objects.push(json!(definition));
        self
    }

    /// Installs the CRDs in a YAML or JSON text.
    pub fn yaml(mut self, text: &str) -> Self {
        self.documents.push(manifest::parse(text));
        self
    }

    /// Installs the CRDs in a file, or in the manifests of a folder.
    pub fn manifests(mut self, path: impl AsRef<Path>) -> Self {
        self.documents.push(manifest::read(path));
        self
    }

    /// Serves a kind as an API server of your own would: its strategy runs on each write and decides the generation.
    pub fn strategy<S: Strategy<Object: CustomResourceExt + Clone + Serialize + DeserializeOwned>>(self) -> Self {
        self.kind(OwnKind::of::<S>())
    }

    /// Serves a kind under its strategy, when it is described in another way.
    pub fn kind(mut self, kind: OwnKind) -> Self {
        self.config.own_kinds.push(kind);
        self
    }

    /// Converts between two versions of a kind, as a conversion webhook would.
    pub fn conversion(mut self, conversion: Conversion) -> Self {
        self.config.conversions.push(conversion);
        self
    }

    /// Adds an admission hook. Hooks run in the order that they were added.
    pub fn hook(mut self, hook: Hook) -> Self {
        self.config.hooks.push(hook);
        self
    }

    /// The feature gates that strategies see, the built-in ones included.
    pub fn context(mut self, context: Context) -> Self {
        self.config.context = context;
        self
    }

    /// Whether garbage is collected and deleted namespaces are emptied, as they are by default. With `false` the
    /// cluster is an API server alone.
    pub fn controllers(mut self, run: bool) -> Self {
        self.controllers = run;
        self
    }

    /// The cluster.
    ///
    /// # Panics
    ///
    /// Where [`try_build`](Self::try_build) fails.
    #[must_use]
    #[track_caller]
    pub fn build(self) -> FakeCluster {
        match self.try_build() {
            Ok(cluster) => cluster,
            Err(error) => panic!("cannot build the fake cluster: {error}"),
        }
    }

    /// The cluster.
    ///
    /// # Errors
    ///
    /// If a manifest cannot be read, or a real cluster would refuse a CRD.
    pub fn try_build(self) -> Result<FakeCluster, BuildError> {
        let registry = Registry::new(Config { clock: tokio_clock(), ..self.config });
        for object in self.objects {
            load(&registry, object).map_err(BuildError::Refused)?;
        }
        for documents in self.documents {
            for document in documents? {
                load(&registry, document.value().clone()).map_err(|cause| document.error(cause))?;
            }
        }
        Ok(FakeCluster { registry })
    }
}

/// Nothing in a write to memory waits, once tokio's budget for a task is out of the way.
fn load(registry: &Registry, object: Value) -> Result<(), String> {
    let loaded = tokio::task::unconstrained(registry.load(object)).now_or_never().ok_or("the store did not answer")?;
    loaded.map(drop).map_err(|error| error.to_string())
}

/// The time of day, which stands still and jumps with tokio's paused time.
fn tokio_clock() -> Clock {
    let (start, started) = (Timestamp::now(), tokio::time::Instant::now());
    Arc::new(move || start.checked_add(started.elapsed()).unwrap_or(Timestamp::MAX))
}
