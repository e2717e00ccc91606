//! The entry point: one writer of one kind.

use std::{fmt, sync::LazyLock};

use jiff::Timestamp;
use serde_json::Value;

use super::{Converter, Error, FieldSet, ManagedObject, Path, field_set::Level, json, versions::WriteVersions};
use crate::schema::Schema;

/// Many manifests say `creationTimestamp: null`, which must not count as a change.
static KEPT_BY_SERVERS: LazyLock<FieldSet> = LazyLock::new(|| {
    ["creationTimestamp", "generation"].map(|name| Path::of(["metadata", name])).into_iter().collect()
});

/// A named writer, and the schema and version in which it writes. It is cheap to make one for each write.
///
/// See the [module](super) for an example.
#[derive(Clone, Copy)]
#[must_use]
pub struct FieldManager<'a> {
    pub(super) name: &'a str,
    pub(super) subresource: &'a str,
    pub(super) versions: WriteVersions<'a>,
    pub(super) blank: Option<&'a Value>,
    pub(super) time: Option<Timestamp>,
    pub(super) force: bool,
}

impl<'a> FieldManager<'a> {
    /// A manager that writes `api_version`, such as `example.com/v1`, which `schema` describes.
    pub fn new(name: &'a str, schema: &'a Schema, api_version: &'a str) -> Self {
        let name = if name.is_empty() { "unknown" } else { name };
        let versions = WriteVersions { api_version, schema, reset: None, converter: None, trusts_objects: false };
        Self { name, subresource: "", versions, blank: None, time: None, force: false }
    }

    /// Writes through a subresource, such as `status`, which has entries of its own.
    pub fn subresource(self, subresource: &'a str) -> Self {
        Self { subresource, ..self }
    }

    /// Names the fields that this write cannot change, such as `status` for the main resource. They keep their live
    /// values, and are neither owned nor in conflict.
    pub fn resetting(self, fields: &'a FieldSet) -> Self {
        Self { versions: WriteVersions { reset: (!fields.is_empty()).then_some(fields), ..self.versions }, ..self }
    }

    /// Supplies the other versions of the kind. Without it, all versions share this manager's schema.
    pub fn converter(self, converter: &'a dyn Converter) -> Self {
        Self { versions: WriteVersions { converter: Some(converter), ..self.versions }, ..self }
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

    /// Takes it that the live object and that of an update fit the schema. A configuration is still checked.
    #[cfg(feature = "server")]
    pub(crate) fn trusting_objects(self) -> Self {
        Self { versions: WriteVersions { trusts_objects: true, ..self.versions }, ..self }
    }

    /// Applies `configuration` to `live`, or creates the object from it. Absent fields then get the schema's defaults.
    ///
    /// The result is not validated: a required field that was given up is simply missing.
    ///
    /// The [module](super) has an example.
    pub fn apply(&self, live: Option<&ManagedObject>, configuration: Value) -> Result<ManagedObject, Error> {
        let mut applied = self.merge(live.map(ManagedObject::as_live), configuration)?;
        self.finish_apply(live, &mut applied)?;
        Ok(applied)
    }

    /// Replaces `live` with `new`, or creates the object. The manager takes the fields that it changed.
    ///
    /// `managedFields` in `new` take the place of the live ones, and `[{}]` clears them.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::{apply::FieldManager, schema::Schema};
    ///
    /// let schema = Schema::deduced();
    /// let widget = |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec});
    /// let [alice, editor] = ["alice", "editor"].map(|name| FieldManager::new(name, &schema, "example.com/v1"));
    /// let live = alice.apply(None, widget(json!({"color": "red", "size": 1})))?;
    ///
    /// let live = editor.update(Some(&live), widget(json!({"color": "red", "size": 2})))?;
    /// assert_eq!(live.managed[0].fields().to_string(), ".spec, .spec.color");
    /// assert_eq!(live.managed[1].fields().to_string(), ".spec.size");
    /// # Ok::<(), strategy_core::apply::Error>(())
    /// ```
    pub fn update(&self, live: Option<&ManagedObject>, mut new: Value) -> Result<ManagedObject, Error> {
        self.versions.schema.fill_defaults(&mut new);
        let managed = self.record_update(live.map(ManagedObject::as_live), &mut new)?;
        self.restore_reset_fields(live, &mut new)?;
        Ok(ManagedObject { object: new, managed })
    }

    pub(super) fn finish_apply(&self, live: Option<&ManagedObject>, applied: &mut ManagedObject) -> Result<(), Error> {
        self.versions.schema.fill_defaults(&mut applied.object);
        self.restore_reset_fields(live, &mut applied.object)?;
        if let Some(live) = live {
            restore(KEPT_BY_SERVERS.top(), &live.object, &mut applied.object);
        }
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
    for (name, branch) in level.fields() {
        match (old.get(name), new.get_mut(name)) {
            (Some(old), _) if branch.member => _ = new.insert(name.to_owned(), old.clone()),
            (None, _) if branch.member => _ = new.remove(name),
            (old, Some(new)) => restore(branch.children, old.unwrap_or(&Value::Null), new),
            (Some(old), None) => {
                let mut parent = Value::Object(json::JsonMap::new());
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
