//! Puts a server together.

use std::fmt;
use std::sync::Arc;

use kube::CustomResourceExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Access, Api, Bounds, Server};
use crate::registry::{Config, Conversion, Hook, OwnKind, Registry};
use crate::storage::{MemoryStore, Store};
use crate::{Context, Strategy};

/// They hold no state, so every cluster of a process can use the same ones.
#[cfg(feature = "builtin")]
#[cfg_attr(not(feature = "fake"), allow(dead_code))]
pub(crate) fn kubernetes_kinds() -> &'static [Arc<crate::registry::Resource>] {
    use crate::registry::{Resource, builtin, definitions};
    static KINDS: std::sync::LazyLock<Vec<Arc<Resource>>> = std::sync::LazyLock::new(|| {
        builtin::resources().into_iter().chain(definitions::resource()).map(Arc::new).collect()
    });
    &KINDS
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
    ///
    /// # Panics
    ///
    /// If a cluster would refuse the type's schema. [`OwnKind::described_by`] returns that as an error.
    #[track_caller]
    pub fn strategy<S: Strategy<Object: CustomResourceExt + Clone + Serialize + DeserializeOwned>>(self) -> Self {
        self.kind(OwnKind::of::<S>())
    }

    /// Serves every version of a kind under its strategy, and holds each write to the tags of all.
    ///
    /// # Panics
    ///
    /// If a cluster would refuse the schema of a version.
    #[cfg(feature = "kube")]
    #[track_caller]
    pub fn versions(mut self, versions: &crate::kube::Versions) -> Self {
        match versions.add_to(&mut self.config) {
            Ok(()) => self,
            Err(error) => panic!("{error}"),
        }
    }

    /// Serves a kind whose type has no CRD of its own: see [`OwnKind::described_by`].
    pub fn kind(mut self, kind: OwnKind) -> Self {
        self.config.own_kinds.push(kind);
        self
    }

    /// Not part of the API, and outside its promise of stability. It lets this crate's own tests replay the recorded
    /// scenarios on etcd. CRDs made this way reach neither other replicas nor a restarted one.
    #[cfg(all(feature = "etcd", feature = "fake"))]
    #[doc(hidden)]
    pub fn __private_kubernetes_kinds(mut self) -> Self {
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
        self.config.plugins.push(Arc::new(hook));
        self
    }

    /// The feature gates that strategies see.
    pub fn context(mut self, context: Context) -> Self {
        self.config.context = context;
        self
    }

    /// Where objects are kept. Replicas of a server share one store. The default is a new [`MemoryStore`].
    pub fn store(mut self, store: impl Store) -> Self {
        self.config.store = Arc::new(store);
        self
    }

    /// Who gets in. The default is nobody.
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
    #[must_use]
    pub fn build(mut self) -> Server {
        self.config.plugins.splice(..0, self.access.plugin());
        let registry = Registry::new(self.config);
        let api = Api::new(registry.clone());
        let answer = move |request| {
            let api = api.clone();
            async move { Ok(api.answer(request).await) }
        };
        Server::new(tower::service_fn(answer), registry, self.access, self.bounds)
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("kinds", &self.config.own_kinds).finish_non_exhaustive()
    }
}
