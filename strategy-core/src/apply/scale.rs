//! Ownership of the replica count, as seen through the `scale` subresource.

use std::sync::{Arc, LazyLock};

use super::{Entry, FieldSet, ManagedFields, Path};

static REPLICAS: LazyLock<Path> = LazyLock::new(|| Path::of(["spec", "replicas"]));

/// For each `apiVersion` of a kind, where it keeps the replica count, if it can be scaled.
type ReplicaPaths = [(String, Option<Path>)];

impl ManagedFields {
    /// The entries of this object's `Scale`: one for each owner of the replica count.
    pub(crate) fn to_scale(&self, paths: &ReplicaPaths) -> Self {
        let owns_replicas = |entry: &Entry| {
            replica_path(paths, entry.api_version()).flatten().is_some_and(|path| entry.fields.contains(path))
        };
        let owners = self.distinct().into_iter().filter(owns_replicas);
        Self::sorted(owners.map(|entry| owning_only(entry, "autoscaling/v1", &REPLICAS)).collect())
    }

    /// This object's entries after a write through `api_version` has left its `Scale` with the entries `scale`.
    ///
    /// An updater's identity includes its version, which differs in a `Scale`. So, as in Kubernetes, an updater that
    /// still owns the count gets a separate entry for it, without a time.
    pub(crate) fn with_scale(&self, scale: &Self, api_version: &str, paths: &ReplicaPaths) -> Self {
        let (parent, mut scale) = (self.distinct(), scale.distinct());
        let mut entries = Vec::new();
        for entry in &parent {
            let Some(path) = replica_path(paths, entry.api_version()) else { continue };
            let mut entry = entry.clone();
            if let Some(path) = path.filter(|path| entry.fields.contains(path)) {
                match scale.iter().position(|owner| owner.identity() == entry.identity()) {
                    Some(position) => _ = scale.remove(position),
                    None => entry.fields = Arc::new(entry.fields.difference(&FieldSet::from_iter([path.clone()]))),
                }
            }
            if !entry.fields.is_empty() {
                entries.push(entry);
            }
        }
        if let Some(path) = replica_path(paths, api_version).flatten() {
            for owner in scale.into_iter().filter(|owner| owner.fields.contains(&REPLICAS)) {
                let time = parent.iter().find(|entry| entry.identity() == owner.identity()).and_then(Entry::time);
                entries.retain(|entry| entry.identity() != owner.identity());
                entries.push(owning_only(Entry { time, ..owner }, api_version, path));
            }
        }
        Self::sorted(entries)
    }
}

/// `None` for an unknown version, and `Some(None)` for one that cannot be scaled.
fn replica_path<'a>(paths: &'a ReplicaPaths, api_version: &str) -> Option<Option<&'a Path>> {
    paths.iter().find(|(version, _)| version == api_version).map(|(_, path)| path.as_ref())
}

fn owning_only(entry: Entry, api_version: &str, path: &Path) -> Entry {
    Entry { api_version: api_version.into(), fields: Arc::new(FieldSet::from_iter([path.clone()])), ..entry }
}
