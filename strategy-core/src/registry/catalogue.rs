//! The resources that are served at one moment.

use std::collections::HashSet;
use std::sync::Arc;

use super::Resource;
use crate::order::Order;

/// A snapshot: a change to a CRD leaves the catalogue that someone holds as it was.
#[derive(Clone)]
pub(crate) struct Catalogue {
    by_path: SortedResources,
    by_collection: SortedResources,
    by_kind: SortedResources,
    /// The collections whose CRD is being deleted.
    pub(super) terminating: HashSet<String>,
}

#[derive(Clone)]
struct SortedResources {
    resources: Vec<Arc<Resource>>,
    key: fn(&Resource) -> [&str; 3],
}

impl SortedResources {
    /// Of two resources with one key, the earlier stays.
    fn new(mut resources: Vec<Arc<Resource>>, key: fn(&Resource) -> [&str; 3]) -> Self {
        resources.order_by(|a, b| key(a).cmp(&key(b)));
        resources.dedup_by(|a, b| key(a) == key(b));
        Self { resources, key }
    }

    fn position(&self, key: [&str; 3]) -> Result<usize, usize> {
        self.resources.binary_search_by(|resource| (self.key)(resource).cmp(&key))
    }

    /// Those whose key starts with `prefix`.
    fn starting_with(&self, prefix: &[&str]) -> &[Arc<Resource>] {
        let order = |resource: &Arc<Resource>| (self.key)(resource)[..prefix.len()].cmp(prefix);
        let rest = &self.resources[self.resources.partition_point(|resource| order(resource).is_lt())..];
        &rest[..rest.partition_point(|resource| order(resource).is_eq())]
    }
}

fn is_served(resource: &Resource) -> bool {
    resource.definition.as_ref().is_none_or(|version| version["served"] == true)
}

impl Catalogue {
    /// Of two resources at one path, the earlier is served.
    pub(super) fn new(resources: impl IntoIterator<Item = Arc<Resource>>) -> Self {
        let served = resources.into_iter().filter(|resource| is_served(resource)).collect();
        let by_path = SortedResources::new(served, |it| [&it.group, &it.version, &it.plural]);
        Self {
            by_collection: SortedResources::new(by_path.resources.clone(), |it| {
                [&it.collection, &it.group, &it.version]
            }),
            by_kind: SortedResources::new(by_path.resources.clone(), |it| [&it.kind, &it.api_version, &it.plural]),
            by_path,
            terminating: HashSet::new(),
        }
    }

    /// Does nothing if the path is taken.
    pub(super) fn insert(&mut self, resource: &Arc<Resource>) {
        if !is_served(resource) || self.find(&resource.group, &resource.version, &resource.plural).is_some() {
            return;
        }
        for sorted in [&mut self.by_path, &mut self.by_collection, &mut self.by_kind] {
            let (Ok(index) | Err(index)) = sorted.position((sorted.key)(resource));
            sorted.resources.insert(index, resource.clone());
        }
    }

    pub(super) fn remove(&mut self, resource: &Arc<Resource>) {
        for sorted in [&mut self.by_path, &mut self.by_collection, &mut self.by_kind] {
            if let Ok(index) = sorted.position((sorted.key)(resource))
                && Arc::ptr_eq(&sorted.resources[index], resource)
            {
                sorted.resources.remove(index);
            }
        }
    }

    /// Sorted by group, version and plural.
    pub fn resources(&self) -> &[Arc<Resource>] {
        &self.by_path.resources
    }

    pub fn find(&self, group: &str, version: &str, plural: &str) -> Option<&Arc<Resource>> {
        self.resources().get(self.by_path.position([group, version, plural]).ok()?)
    }

    /// The resources that serve one collection, by group and version.
    pub fn versions(&self, collection: &str) -> &[Arc<Resource>] {
        self.by_collection.starting_with(&[collection])
    }

    /// The resource that serves objects with this `apiVersion` and `kind`.
    #[cfg(feature = "fake")]
    pub fn find_kind(&self, api_version: &str, kind: &str) -> Option<&Arc<Resource>> {
        self.by_kind.starting_with(&[kind, api_version]).first()
    }
}
