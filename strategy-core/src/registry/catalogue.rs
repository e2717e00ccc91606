//! The resources that are served at one moment.

use std::sync::Arc;

use super::Resource;

/// A snapshot: a change to a CRD makes a new catalogue.
#[derive(Clone, Default)]
pub(crate) struct Catalogue {
    /// Sorted by group, version and plural, with none repeated.
    resources: Vec<Arc<Resource>>,
    /// The collections whose CRD is being deleted.
    pub(super) terminating: Vec<String>,
}

fn order(resource: &Resource) -> (&str, &str, &str) {
    (&resource.group, &resource.version, &resource.plural)
}

impl Catalogue {
    /// Of two resources at one path, the earlier is served.
    pub(super) fn new(resources: impl IntoIterator<Item = Arc<Resource>>) -> Self {
        let served = |resource: &Arc<Resource>| resource.definition.as_ref().is_none_or(|it| it["served"] == true);
        let mut resources: Vec<_> = resources.into_iter().filter(served).collect();
        resources.sort_by(|a, b| order(a).cmp(&order(b)));
        resources.dedup_by(|a, b| order(a) == order(b));
        Self { resources, terminating: Vec::new() }
    }

    /// Sorted by group, version and plural.
    pub fn resources(&self) -> &[Arc<Resource>] {
        &self.resources
    }

    pub fn find(&self, group: &str, version: &str, plural: &str) -> Option<&Arc<Resource>> {
        let index = self.resources.binary_search_by(|resource| order(resource).cmp(&(group, version, plural)));
        self.resources.get(index.ok()?)
    }

    /// The resource that serves objects with this `apiVersion` and `kind`.
    #[cfg(feature = "fake")]
    pub fn find_kind(&self, api_version: &str, kind: &str) -> Option<&Arc<Resource>> {
        self.resources.iter().find(|resource| resource.kind == kind && resource.api_version == api_version)
    }
}
