//! What an invariant sees.

use std::fmt;

use futures::FutureExt;
use kube::Resource;
use serde::de::DeserializeOwned;

use crate::registry::{ListOptions, Registry, RequestTarget};

/// The objects of the cluster right after a write, for an [invariant](super::Exploration::invariant).
pub struct Objects<'a>(pub(super) &'a Registry);

impl Objects<'_> {
    /// Those of the kind `K`, in all namespaces.
    ///
    /// # Panics
    ///
    /// If the kind is not served, or `K` cannot read an object. The invariant then counts as broken.
    #[must_use]
    pub fn list<K: Resource<DynamicType = ()> + DeserializeOwned>(&self) -> Vec<K> {
        let (catalogue, kind) = (self.0.catalogue(), K::kind(&()));
        let Some(resource) = catalogue.find_kind(&K::api_version(&()), &kind) else { panic!("{kind} is not served") };
        let (all, options) = (RequestTarget::collection(resource, ""), ListOptions::default());
        let Some(Ok(page)) = tokio::task::unconstrained(self.0.list(&all, &options)).now_or_never() else {
            panic!("{kind} cannot be listed at once in the version {}", resource.version)
        };
        let read = |object| K::deserialize(object).unwrap_or_else(|error| panic!("a {kind} cannot be read: {error}"));
        page.items.iter().map(|object| read(&**object)).collect()
    }

    /// The one of this name. `namespace` is empty for a kind that has none.
    ///
    /// # Panics
    ///
    /// As [`list`](Self::list) does.
    #[must_use]
    pub fn get<K: Resource<DynamicType = ()> + DeserializeOwned>(&self, namespace: &str, name: &str) -> Option<K> {
        self.list().into_iter().find(|object: &K| {
            let metadata = object.meta();
            metadata.name.as_deref() == Some(name) && metadata.namespace.as_deref().unwrap_or_default() == namespace
        })
    }
}

impl fmt::Debug for Objects<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Objects").finish_non_exhaustive()
    }
}
