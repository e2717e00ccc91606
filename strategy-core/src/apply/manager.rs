//! The entry point: one writer of one kind.

use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use super::{
    Conflicts, Converter, Error, FieldSet, ManagedObject, Operation, diff::Diff, extract::extract, field_set::Level,
    json, managed::Identity, path::FIELD, versions::Versions,
};
use crate::schema::Schema;

/// A named writer, and the schema and version in which it writes. It is cheap to make one for each write.
///
/// See the [module](super) for an example.
#[derive(Clone, Copy)]
#[must_use]
pub struct FieldManager<'a> {
    pub(super) name: &'a str,
    pub(super) subresource: &'a str,
    pub(super) versions: Versions<'a>,
    pub(super) blank: Option<&'a Value>,
    pub(super) time: Option<Timestamp>,
    pub(super) force: bool,
}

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

impl<'a> FieldManager<'a> {
    /// A manager that writes `api_version`, such as `example.com/v1`, which `schema` describes.
    pub fn new(name: &'a str, schema: &'a Schema, api_version: &'a str) -> Self {
        let name = if name.is_empty() { "unknown" } else { name };
        let versions = Versions { api_version, schema, reset: None, converter: None };
        Self { name, subresource: "", versions, blank: None, time: None, force: false }
    }

    /// Writes through a subresource, such as `status`, which has entries of its own.
    pub fn subresource(self, subresource: &'a str) -> Self {
        Self { subresource, ..self }
    }

    /// Names the fields that this write cannot change, such as `status` for the main resource. They keep their live
    /// values, and are neither owned nor in conflict.
    pub fn resetting(self, fields: &'a FieldSet) -> Self {
        Self { versions: Versions { reset: (!fields.is_empty()).then_some(fields), ..self.versions }, ..self }
    }

    /// Supplies the other versions of the kind. Without it, all versions share this manager's schema.
    pub fn converter(self, converter: &'a dyn Converter) -> Self {
        Self { versions: Versions { converter: Some(converter), ..self.versions }, ..self }
    }

    /// Sets what a create starts from, in place of `{}`. For a built-in kind that is its Go zero value, whose structs
    /// exist already and so belong to nobody.
    pub fn blank(self, blank: &'a Value) -> Self {
        Self { blank: Some(blank), ..self }
    }

    /// Stamps entries with `time` and not with the system clock.
    pub fn at(self, time: Timestamp) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Lets an apply take conflicting fields from their owners.
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Applies `configuration` to `live`, or creates the object from it. Absent fields then get the schema's defaults.
    ///
    /// The result is not validated: a required field that was given up is simply missing.
    pub fn apply(&self, live: Option<&ManagedObject>, configuration: Value) -> Result<ManagedObject, Error> {
        let mut applied = self.merge(live.map(ManagedObject::as_live), configuration)?;
        self.finish_apply(live, &mut applied)?;
        Ok(applied)
    }

    /// Replaces `live` with `new`, or creates the object. The manager takes the fields that it changed.
    ///
    /// `managedFields` in `new` take the place of the live ones, and `[{}]` clears them.
    pub fn update(&self, live: Option<&ManagedObject>, mut new: Value) -> Result<ManagedObject, Error> {
        self.versions.schema.fill_defaults(self.versions.schema.root(), &mut new);
        let managed = self.record_update(live.map(ManagedObject::as_live), &mut new)?;
        self.restore_reset_fields(live, &mut new)?;
        Ok(ManagedObject { object: new, managed })
    }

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
        let versions: Versions<'_> = self.versions;
        let identity = Identity::new(self.name, Operation::Apply, versions.api_version, self.subresource);
        let entry = live.managed.iter().rfind(|entry| entry.identity() == identity);
        let (version, owned) = match entry.filter(|entry| versions.schema_of(entry.api_version()).is_some()) {
            Some(entry) => (entry.api_version(), entry.fields.top()),
            None => (versions.api_version, Level::default()),
        };
        let mut part = versions.convert(versions.current(versions.load(&live.object)?), version)?;
        part.object = std::borrow::Cow::Owned(extract(part.schema, &part.object, owned));
        Ok(versions.convert(part, versions.api_version)?.object.into_owned())
    }

    fn finish_apply(&self, live: Option<&ManagedObject>, applied: &mut ManagedObject) -> Result<(), Error> {
        self.versions.schema.fill_defaults(self.versions.schema.root(), &mut applied.object);
        self.restore_reset_fields(live, &mut applied.object)?;
        // A change that has just been undone leaves no new time behind.
        if let Some(live) = live
            && live.managed != applied.managed
            && live.managed.equal_but_for_times(&applied.managed)
            && json::equal(&*self.versions.carry(&live.object)?, &applied.object)
        {
            applied.managed = live.managed.clone();
        }
        Ok(())
    }

    fn restore_reset_fields(&self, live: Option<&ManagedObject>, new: &mut Value) -> Result<(), Error> {
        if let Some(reset) = self.versions.reset {
            let old = live.map(|live| self.versions.carry(&live.object)).transpose()?;
            restore(reset.top(), old.as_deref().unwrap_or(&Value::Null), new);
        }
        Ok(())
    }
}

/// Gives the fields of `level` their old values. Paths through list items are passed over.
fn restore(level: Level<'_>, old: &Value, new: &mut Value) {
    let Value::Object(new) = new else { return };
    for (name, branch) in level.filter_map(|(step, branch)| Some((step.strip_prefix(FIELD)?, branch))) {
        match (old.get(name), new.get_mut(name)) {
            (Some(old), _) if branch.member => _ = new.insert(name.to_owned(), old.clone()),
            (None, _) if branch.member => _ = new.remove(name),
            (old, Some(new)) => restore(branch.children, old.unwrap_or(&Value::Null), new),
            (Some(old), None) => {
                let mut parent = Value::Object(json::Object::new());
                restore(branch.children, old, &mut parent);
                new.extend(json::has_entries(&parent).then(|| (name.to_owned(), parent)));
            }
            (None, None) => {}
        }
    }
}

impl fmt::Debug for FieldManager<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FieldManager")
            .field("name", &self.name)
            .field("api_version", &self.versions.api_version)
            .field("subresource", &self.subresource)
            .field("force", &self.force)
            .finish_non_exhaustive()
    }
}
