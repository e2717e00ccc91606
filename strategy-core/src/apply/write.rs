//! One update or apply, up to where a server fills defaults and runs the strategy.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    Conflicts, Error, FieldManager, FieldSet, ManagedFields, ManagedObject, Operation, Path,
    check::{Duplicates, check},
    diff::Diff,
    error::describe_type,
    fields::Claim,
    json,
    last_applied::{self, KUBECTL},
    ledger::Ledger,
    managed::{ManagerIdentity, take_raw, whole_seconds},
    merge::{Merged, merge},
    prune::{Owners, prune},
    versions::WriteVersions,
};

const BEFORE_FIRST_APPLY: &str = "before-first-apply";

/// What identifies an object or belongs to the server.
static NEVER_OWNED: LazyLock<FieldSet> = LazyLock::new(|| {
    let metadata = [
        "clusterName",
        "creationTimestamp",
        "generation",
        "managedFields",
        "name",
        "namespace",
        "resourceVersion",
        "selfLink",
        "uid",
    ];
    let root = ["apiVersion", "kind", "metadata"].map(|name| Path::of([name]));
    root.into_iter().chain(metadata.map(|name| Path::of(["metadata", name]))).collect()
});

static NOTHING: LazyLock<(Value, ManagedFields)> =
    LazyLock::new(|| (Value::Object(json::JsonMap::new()), ManagedFields::default()));

/// A stored object. Its `managedFields` are in `managed` and not in `object`.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    pub(crate) object: &'a Value,
    pub(crate) managed: &'a ManagedFields,
}

impl<'a> FieldManager<'a> {
    /// The entries after `new` replaces `live`. Takes `metadata.managedFields` out of `new`.
    ///
    /// On an error Kubernetes goes on with the write, and stores no entries.
    pub(crate) fn record_update(&self, live: Option<Live<'_>>, new: &mut Value) -> Result<ManagedFields, Error> {
        let live = live.unwrap_or_else(|| self.before_create());
        let sent = take_raw(new).filter(|_| self.subresource.is_empty()).and_then(|sent| overriding(&sent));
        let managed = sent.as_ref().unwrap_or(live.managed);
        // A stored object whose entries were cleared stays untracked until someone applies.
        if managed.is_empty() && live.object["metadata"]["uid"].as_str().is_some_and(|uid| !uid.is_empty()) {
            return Ok(ManagedFields::default());
        }
        self.versions.check_object(new, "new")?;
        let old = self.versions.load(live.object)?;
        let mut ledger = Ledger::open(managed, self.versions);
        self.credit_changes(&mut ledger, self.name, &old, new)?;
        Ok(ledger.close())
    }

    /// Applies `configuration` to `live`. It fills no defaults and resets no fields.
    pub(crate) fn merge(&self, live: Option<Live<'_>>, configuration: Value) -> Result<ManagedObject, Error> {
        match self.merge_regardless(live, configuration, self.force)? {
            (applied, conflicts) if conflicts.is_empty() => Ok(applied),
            (_, conflicts) => Err(Error::Conflicts(conflicts)),
        }
    }

    /// The result of a forced apply, and the conflicts unless `force` waives them.
    pub(super) fn merge_regardless(
        &self,
        live: Option<Live<'_>>,
        configuration: Value,
        force: bool,
    ) -> Result<(ManagedObject, Conflicts), Error> {
        let versions: WriteVersions<'_> = self.versions;
        let schema = versions.schema;
        let Live { object: old, managed } = live.unwrap_or_else(|| self.before_create());
        let claim = self.claim(&configuration, old)?;
        let old = versions.load(old)?;

        let mut ledger = Ledger::open(managed, versions);
        if managed.is_empty() && live.is_some() {
            self.credit_changes(&mut ledger, BEFORE_FIRST_APPLY, self.before_create().object, &old)?;
        }
        let identity = ManagerIdentity::new(self.name, Operation::Apply, versions.api_version, self.subresource);
        let previous = ledger.remove(identity).filter(|previous| !previous.fields.is_empty());
        let mut entry = identity.entry(versions.api_version, None, Arc::new(claim));

        let for_kubectl = (self.name == KUBECTL).then(|| configuration.clone());
        let merged = merge(schema, &old, configuration);
        let Merged { object: mut new, is_live, .. } = match &previous {
            Some(previous) => prune(versions, merged, Owners { previous, current: &entry, others: &ledger.entries })?,
            None => merged,
        };

        let diff = if is_live { Diff::default() } else { Diff::between(schema, &old, &new) };
        let is_unchanged = is_live || (diff.is_empty() && json::equal(&old, &new));
        let taken = ledger.release(versions, &old, &new, &diff.outside(versions.reset))?;
        let mut conflicts = if force { Conflicts::default() } else { taken.into_conflicts() };

        entry.fields = Arc::new(entry.fields.difference(&NEVER_OWNED));
        entry.time = Some(self.now());
        if is_unchanged {
            entry.time = managed.iter().rfind(|entry| entry.identity() == identity).and_then(|entry| entry.time);
            // `1.0` equals `1`, and does not replace it.
            if !is_live {
                new = Value::clone(&old);
            }
        }
        ledger.entries.push(entry);
        take_raw(&mut new);
        if let Some(configuration) = for_kubectl {
            if !conflicts.is_empty() {
                last_applied::excuse(&mut conflicts, schema, &old);
            }
            last_applied::refresh(&mut new, configuration);
        }
        Ok((ManagedObject { object: new, managed: ledger.close() }, conflicts))
    }

    /// Checks a configuration, and returns the fields that it asks for.
    fn claim(&self, configuration: &Value, live: &Value) -> Result<FieldSet, Error> {
        let WriteVersions { api_version, schema, reset, .. } = self.versions;
        let kind = configuration["kind"].as_str();
        if configuration["apiVersion"] != api_version || live["kind"].as_str().is_some_and(|live| kind != Some(live)) {
            return Err(Error::BadConfiguration(format!("invalid object type: {}", describe_type(configuration))));
        }
        if configuration["metadata"]["managedFields"].is_array() {
            return Err(Error::BadConfiguration("metadata.managedFields must be nil".to_owned()));
        }
        check(schema, configuration, Duplicates::RefusedIfUnclaimed, "patch")?;
        // Collecting the fields sorts the other lists anyway, so their duplicates are sought only once known to exist.
        let Claim { fields, has_duplicates } = Claim::of(schema, configuration);
        if has_duplicates {
            check(schema, configuration, Duplicates::Refused, "patch")?;
        }
        Ok(reset.map(|reset| fields.outside(reset)).unwrap_or(fields))
    }

    /// Moves what differs between `old` and `new` to the `Update` entry of `manager`.
    fn credit_changes(&self, ledger: &mut Ledger, manager: &str, old: &Value, new: &Value) -> Result<(), Error> {
        let WriteVersions { api_version, schema, reset, .. } = self.versions;
        let diff = Diff::between(schema, old, new).outside(reset);
        ledger.release(self.versions, old, new, &diff)?;
        let changed = diff.changed.difference(&NEVER_OWNED);
        if !changed.is_empty() {
            let identity = ManagerIdentity::new(manager, Operation::Update, api_version, self.subresource);
            ledger.credit(identity, api_version, Some(self.now()), changed);
        }
        ledger.cap_updaters();
        Ok(())
    }

    fn before_create(&self) -> Live<'a> {
        Live { object: self.blank.unwrap_or(&NOTHING.0), managed: &NOTHING.1 }
    }

    fn now(&self) -> Timestamp {
        whole_seconds(self.time.unwrap_or_else(Timestamp::now))
    }
}

/// The entries that a client put in place of the stored ones. `[]` and `[{}]` clear them, and malformed ones are ignored.
fn overriding(sent: &Value) -> Option<ManagedFields> {
    let is_blank = |entry: &Value| {
        entry.is_null()
            || entry.as_object().is_some_and(|entry| entry.values().all(|value| value.is_null() || value == ""))
    };
    match sent.as_array()?.as_slice() {
        [only] if is_blank(only) => Some(ManagedFields::default()),
        _ => ManagedFields::from_value(sent).ok(),
    }
}
