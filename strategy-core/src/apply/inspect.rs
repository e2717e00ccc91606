//! Questions that a controller can ask before it writes.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use serde_json::Value;

use super::{
    Conflicts, Entry, Error, FieldManager, FieldSet, ManagedObject, Operation, Path, cut,
    diff::Diff,
    fields::{ownable, without_key},
    json,
    managed::ManagerIdentity,
    versions::WriteVersions,
};

/// What an apply would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preview {
    /// The object afterwards, if the apply has no conflicts or is forced.
    pub result: ManagedObject,
    /// What stands in the way of an apply without force.
    pub conflicts: Conflicts,
    /// The fields that would be added or get another value.
    pub changed: FieldSet,
    /// The fields that would disappear.
    pub removed: FieldSet,
    /// Whether `result` differs from the live object, be it only in ownership.
    pub writes: bool,
}

impl FieldManager<'_> {
    /// Says what [`apply`](Self::apply) would do. Conflicts are part of the answer and not an error.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::{apply::FieldManager, schema::Schema};
    ///
    /// let schema = Schema::deduced();
    /// let widget = |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec});
    /// let alice = FieldManager::new("alice", &schema, "example.com/v1");
    /// let live = alice.apply(None, widget(json!({"color": "red", "size": 1})))?;
    ///
    /// assert!(!alice.preview(Some(&live), widget(json!({"color": "red", "size": 1})))?.writes);
    /// assert_eq!(alice.preview(Some(&live), widget(json!({"size": 1})))?.removed.to_string(), ".spec.color");
    /// # Ok::<(), strategy_core::apply::Error>(())
    /// ```
    pub fn preview(&self, live: Option<&ManagedObject>, configuration: Value) -> Result<Preview, Error> {
        let (mut result, conflicts) = self.merge_regardless(live.map(ManagedObject::as_live), configuration, false)?;
        self.finish_apply(live, &mut result)?;
        let old = live.map(|live| self.versions.load(&live.object)).transpose()?;
        let old = old.as_deref().unwrap_or(&Value::Null);
        let Diff { changed, removed } = Diff::between(self.versions.schema, old, &result.object);
        let writes = live.is_none_or(|live| live.managed != result.managed || !json::equal(old, &result.object));
        Ok(Preview { result, conflicts, changed, removed, writes })
    }

    /// The configuration that this manager has applied, with today's values, to be edited and applied again. If it has
    /// applied nothing, that is the object's type and name.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::{apply::FieldManager, schema::Schema};
    ///
    /// let schema = Schema::deduced();
    /// let widget = |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec});
    /// let [alice, bob] = ["alice", "bob"].map(|name| FieldManager::new(name, &schema, "example.com/v1"));
    /// let live = alice.apply(None, widget(json!({"color": "red"})))?;
    /// let live = bob.apply(Some(&live), widget(json!({"size": 1})))?;
    ///
    /// assert_eq!(bob.extract(&live)?, widget(json!({"size": 1})));
    /// # Ok::<(), strategy_core::apply::Error>(())
    /// ```
    pub fn extract(&self, live: &ManagedObject) -> Result<Value, Error> {
        let versions: WriteVersions<'_> = self.versions;
        let identity = ManagerIdentity::new(self.name, Operation::Apply, versions.api_version, self.subresource);
        let entry = live.managed.iter().rfind(|entry| entry.identity() == identity);
        let entry = entry.filter(|entry| versions.schema_of(entry.api_version()).is_some());
        let version = entry.map_or(versions.api_version, Entry::api_version);
        let mut part = versions.convert(versions.current(versions.load(&live.object)?), version)?;
        let owned = entry.map_or_else(Cow::default, |entry| Cow::Borrowed(entry.fields()));
        part.object = Cow::Owned(cut::configuration(part.schema, &part.object, &owned));
        Ok(versions.convert(part, versions.api_version)?.object.into_owned())
    }

    /// The entries that own `path`, something inside it, or an atomic value that contains it.
    ///
    /// `path` is in this manager's version. The [`Converter`](super::Converter) finds its owners in the others.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::{apply::{FieldManager, Path}, schema::Schema};
    ///
    /// let schema = Schema::deduced();
    /// let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": {"color": "red"}});
    /// let [alice, bob] = ["alice", "bob"].map(|name| FieldManager::new(name, &schema, "example.com/v1"));
    /// let live = alice.apply(None, widget)?;
    ///
    /// let owners = bob.owners(&live, &Path::of(["spec", "color"]))?;
    /// assert_eq!(owners[0].manager(), "alice");
    /// # Ok::<(), strategy_core::apply::Error>(())
    /// ```
    pub fn owners<'o>(&self, live: &'o ManagedObject, path: &Path) -> Result<Vec<&'o Entry>, Error> {
        let steps = ownable(self.versions.schema, path);
        let (mut owners, mut counterparts) = (Vec::new(), BTreeMap::new());
        for entry in live.managed.iter().filter(|entry| self.versions.schema_of(entry.api_version()).is_some()) {
            let version = entry.api_version();
            let owns = if version == self.versions.api_version || self.versions.converter.is_none() || steps.is_empty()
            {
                entry.fields.find(steps).is_some()
            } else {
                if !counterparts.contains_key(version) {
                    counterparts.insert(version, self.counterpart(&live.object, steps, version)?);
                }
                !entry.fields.intersection(&counterparts[version]).is_empty()
            };
            owners.extend(owns.then_some(entry));
        }
        Ok(owners)
    }

    /// The fields of another version that vanish when the value at `steps` is taken out.
    fn counterpart(&self, live: &Value, steps: &[Arc<str>], api_version: &str) -> Result<FieldSet, Error> {
        let versions: WriteVersions<'_> = self.versions;
        let whole = versions.load(live)?;
        let mut rest = Value::clone(&whole);
        let path = Path { steps: without_key(versions.schema, steps).to_vec() };
        cut::remove(versions.schema, &mut rest, &FieldSet::from_iter([path]));
        Ok(versions.diff_in(api_version, &whole, &rest)?.removed)
    }
}
