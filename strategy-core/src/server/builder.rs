//! Puts a server together.

use std::sync::Arc;

use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Access, Api, Bounds, Server};
use crate::registry::{Config, Conversion, Hook, OwnKind, Registry};
use crate::storage::{MemoryStore, Store};
use crate::{Context, Strategy};

#[cfg(feature = "builtin")]
pub(crate) fn kubernetes_kinds() -> Vec<crate::registry::Resource> {
    let mut resources = crate::registry::builtin::resources();
    resources.push(crate::registry::definitions::resource());
    resources
}

/// Made by [`Server::builder`].
#[must_use]
pub struct ServerBuilder {
    config: Config,
    access: Access,
    bounds: Bounds,
}

impl Server {
    /// A server that has no kinds, keeps objects in memory, and lets nobody in.
    pub fn builder() -> ServerBuilder {
        let config = Config::new(Arc::new(MemoryStore::new()));
        ServerBuilder { config, access: Access::standalone(), bounds: Bounds::default() }
    }
}

impl ServerBuilder {
    /// Serves a kube custom resource under its strategy. Of several versions of a kind, the first is the stored one.
    pub fn strategy<S: Strategy<Object: CustomResourceExt + Clone + Serialize + DeserializeOwned>>(self) -> Self {
        self.kind(OwnKind::of::<S>())
    }

    /// Serves a kind that is described in another way.
    pub fn kind(mut self, kind: OwnKind) -> Self {
        self.config.own_kinds.push(kind);
        self
    }

    /// Serves Kubernetes' own kinds and CRDs too, which lets the conformance scenarios run on any store.
    #[cfg(feature = "builtin")]
    #[doc(hidden)]
    pub fn kubernetes_kinds(mut self) -> Self {
        self.config.resources = kubernetes_kinds();
        self
    }

    /// Converts between two versions of a kind. Without one, versions differ only in `apiVersion`.
    pub fn conversion(mut self, conversion: Conversion) -> Self {
        self.config.conversions.push(conversion);
        self
    }

    /// Adds an admission hook. Hooks run in the order that they were added.
    pub fn hook(mut self, hook: Hook) -> Self {
        self.config.hooks.push(hook);
        self
    }

    /// The feature gates that strategies see.
    pub fn context(mut self, context: Context) -> Self {
        self.config.context = context;
        self
    }

    /// Where objects are kept. Replicas of a server share one store.
    pub fn store(mut self, store: impl Store) -> Self {
        self.config.store = Arc::new(store);
        self
    }

    /// Who gets in.
    pub fn access(mut self, access: Access) -> Self {
        self.access = access;
        self
    }

    /// Replaces the default bounds.
    pub fn bounds(mut self, bounds: Bounds) -> Self {
        self.bounds = bounds;
        self
    }

    /// The server, which is not yet on a port.
    pub fn build(mut self) -> Server {
        self.config.gatekeepers.extend(self.access.gatekeeper());
        let registry = Registry::new(self.config);
        Server::new(Api::new(registry.clone()), registry, self.access, self.bounds)
    }
}
