//! The entries of one object while a write changes them.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    Conflict, Conflicts, Entry, Error, FieldSet, ManagedFields, Operation, diff::Diff, fields::collapse_atomic,
    lookup::FieldIndex, managed::ManagerIdentity, versions::WriteVersions,
};
use crate::limits::UPDATE_MANAGERS;
use crate::order::Order;

const ANCIENT_CHANGES: &str = "ancient-changes";

pub(super) struct Ledger {
    pub(super) entries: Vec<Entry>,
}

/// The fields that a write took from each of their owners.
pub(super) struct TakenFields(Vec<(Entry, FieldSet)>);

impl TakenFields {
    pub(super) fn into_conflicts(self) -> Conflicts {
        let each = |(owner, fields): (Entry, FieldSet)| {
            fields.paths().map(move |path| Conflict { path, owner: owner.clone() })
        };
        Conflicts(self.0.into_iter().flat_map(each).collect())
    }
}

impl Ledger {
    /// Brings entries up to date with today's schemas, and drops those whose version is gone.
    pub(super) fn open(managed: &ManagedFields, versions: WriteVersions<'_>) -> Self {
        let mut entries = managed.distinct();
        entries.retain_mut(|entry| {
            let Some(schema) = versions.schema_of(entry.api_version()) else { return false };
            if let Some(collapsed) = collapse_atomic(schema, entry.fields()) {
                entry.fields = Arc::new(collapsed);
            }
            true
        });
        Self { entries }
    }

    pub(super) fn close(mut self) -> ManagedFields {
        self.entries.retain(|entry| !entry.fields.is_empty());
        ManagedFields::sorted(self.entries)
    }

    pub(super) fn remove(&mut self, identity: ManagerIdentity<'_>) -> Option<Entry> {
        let position = self.entries.iter().position(|entry| entry.identity() == identity)?;
        Some(self.entries.remove(position))
    }

    /// Takes from every entry what differs between `old` and `new` in that entry's version. `diff` is the difference in
    /// the version of the write. Only changed values count as taken: removing a field conflicts with nobody.
    pub(super) fn release(
        &mut self,
        versions: WriteVersions<'_>,
        old: &Value,
        new: &Value,
        diff: &Diff,
    ) -> Result<TakenFields, Error> {
        let mut other_diffs = BTreeMap::new();
        for version in self.entries.iter().map(|entry| &entry.api_version) {
            if **version != *versions.api_version && !other_diffs.contains_key(version) {
                let diff = versions.diff_in(version, old, new)?.outside(versions.reset_in(version));
                other_diffs.insert(Arc::clone(version), diff);
            }
        }
        let (mut lookups, mut taken) = (BTreeMap::new(), Vec::new());
        for entry in &mut self.entries {
            let [changed, removed] = lookups.entry(Arc::clone(&entry.api_version)).or_insert_with(|| {
                let diff = other_diffs.get(entry.api_version()).unwrap_or(diff);
                [&diff.changed, &diff.removed].map(FieldIndex::new)
            });
            let (changed, removed) = (changed.intersection(&entry.fields), removed.intersection(&entry.fields));
            if !changed.is_empty() {
                let rest = Arc::new(entry.fields.difference(&changed));
                taken.push((entry.clone(), changed));
                entry.fields = rest;
            }
            if !removed.is_empty() {
                entry.fields = Arc::new(entry.fields.difference(&removed));
            }
        }
        self.entries.retain(|entry| !entry.fields.is_empty());
        Ok(TakenFields(taken))
    }

    /// Adds `fields` to an updater's entry.
    pub(super) fn credit(
        &mut self,
        identity: ManagerIdentity<'_>,
        api_version: &str,
        time: Option<Timestamp>,
        fields: FieldSet,
    ) {
        match self.entries.iter_mut().find(|entry| entry.identity() == identity) {
            Some(entry) => (entry.time, entry.fields) = (time, Arc::new(entry.fields.union(&fields))),
            None => self.entries.push(identity.entry(api_version, time, Arc::new(fields))),
        }
    }

    /// Merges the oldest updaters of each version into `ancient-changes` until few enough are left.
    pub(super) fn cap_updaters(&mut self) {
        let is_updater = |entry: &Entry| entry.operation == Operation::Update;
        let mut excess = self.entries.iter().filter(|entry| is_updater(entry)).count().saturating_sub(UPDATE_MANAGERS);
        if excess == 0 {
            return;
        }
        let mut updaters: Vec<_> = self.entries.extract_if(.., |entry| is_updater(entry)).collect();
        // Within one second Kubernetes orders them by their names as JSON.
        updaters.order_by_key(|entry| {
            let subresource =
                if entry.subresource.is_empty() { "}".to_owned() } else { format!(",{}", entry.subresource) };
            (entry.seconds(), format!("{}\"{}\"{subresource}", entry.manager, entry.api_version))
        });

        let is_bucket = |entry: &Entry| entry.manager() == ANCIENT_CHANGES && entry.subresource.is_empty();
        let mut versions = BTreeMap::<Arc<str>, VersionState>::new();
        for (position, entry) in updaters.iter().enumerate() {
            let state = versions
                .entry(Arc::clone(&entry.api_version))
                .or_insert(VersionState { oldest: position, bucket: None });
            if is_bucket(entry) {
                state.bucket = Some(position);
            }
        }
        let mut updaters: Vec<_> = updaters.into_iter().map(Some).collect();
        for position in 0..updaters.len() {
            let Some(state) = updaters[position].as_ref().and_then(|entry| versions.get_mut(entry.api_version()))
            else {
                continue;
            };
            if excess == 0 || position == state.oldest {
                continue;
            }
            excess -= 1;
            let Some(entry) = updaters[position].take() else { continue };
            // A bucket that is not its version's oldest entry is merged into itself and lost, as in Kubernetes.
            if state.bucket == Some(position) {
                state.bucket = None;
            } else if let Some(bucket) = &mut updaters[*state.bucket.get_or_insert(state.oldest)] {
                let identity = ManagerIdentity::new(ANCIENT_CHANGES, Operation::Update, &entry.api_version, "");
                *bucket = identity.entry(&entry.api_version, entry.time, Arc::new(bucket.fields.union(&entry.fields)));
            }
        }
        self.entries.extend(updaters.into_iter().flatten());
    }
}

/// Positions among the updaters of one version.
struct VersionState {
    oldest: usize,
    bucket: Option<usize>,
}
