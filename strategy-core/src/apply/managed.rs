//! `metadata.managedFields`, parsed.

use std::{fmt, iter, ops::Deref, sync::Arc};

use jiff::Timestamp;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::Value;

use super::{Error, FieldSet, error::Problem, fields_v1, json::JsonMap};
use crate::order::Order;

const MANAGED_FIELDS: &str = "managedFields";
const FIELDS_V1: &str = "FieldsV1";

/// How a manager came to own its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Operation {
    /// By server-side apply.
    Apply,
    /// By any other write.
    Update,
}

impl Operation {
    fn name(self) -> &'static str {
        match self {
            Self::Apply => "Apply",
            Self::Update => "Update",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What one manager owns through one operation and subresource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub(super) manager: Arc<str>,
    pub(super) operation: Operation,
    pub(super) api_version: Arc<str>,
    pub(super) subresource: Arc<str>,
    pub(super) time: Option<Timestamp>,
    pub(super) fields: Arc<FieldSet>,
}

/// What tells entries apart. An applier has one entry whatever version it uses, and an updater has one per version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ManagerIdentity<'a> {
    pub(super) manager: &'a str,
    operation: Operation,
    updated_version: &'a str,
    subresource: &'a str,
}

impl<'a> ManagerIdentity<'a> {
    pub(super) fn new(manager: &'a str, operation: Operation, api_version: &'a str, subresource: &'a str) -> Self {
        let updated_version = if operation == Operation::Update { api_version } else { "" };
        Self { manager, operation, updated_version, subresource }
    }

    pub(super) fn entry(self, api_version: &str, time: Option<Timestamp>, fields: Arc<FieldSet>) -> Entry {
        let subresource = if self.subresource.is_empty() { Arc::default() } else { self.subresource.into() };
        let (manager, api_version) = (self.manager.into(), api_version.into());
        Entry { manager, operation: self.operation, api_version, subresource, time, fields }
    }
}

impl Entry {
    /// The manager's name.
    pub fn manager(&self) -> &str {
        &self.manager
    }

    /// How it wrote.
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The version that the paths of [`fields`](Self::fields) belong to.
    pub fn api_version(&self) -> &str {
        &self.api_version
    }

    /// Such as `status`. Empty for the main resource.
    pub fn subresource(&self) -> &str {
        &self.subresource
    }

    /// When it last changed the object, to the second.
    pub fn time(&self) -> Option<Timestamp> {
        self.time
    }

    /// What it owns.
    pub fn fields(&self) -> &FieldSet {
        &self.fields
    }

    pub(super) fn identity(&self) -> ManagerIdentity<'_> {
        ManagerIdentity::new(&self.manager, self.operation, &self.api_version, &self.subresource)
    }

    pub(super) fn seconds(&self) -> i64 {
        self.time.map_or(0, Timestamp::as_second)
    }

    fn read(entry: &Value) -> Result<Self, Problem> {
        let entry = entry.as_object().ok_or_else(|| Problem::new("must be an object"))?;
        let invalid = |key: &str, message: &str| Problem::new(message).under(format_args!(".{key}"));
        let text = |key: &str| match entry.get(key) {
            None | Some(Value::Null) => Ok(""),
            Some(value) => value.as_str().ok_or_else(|| invalid(key, "must be a string")),
        };
        let operation = match text("operation")? {
            "Apply" => Operation::Apply,
            "Update" => Operation::Update,
            _ => return Err(invalid("operation", "must be `Apply` or `Update`")),
        };
        let api_version = match text("apiVersion")? {
            "" => return Err(invalid("apiVersion", "must not be empty")),
            api_version => api_version,
        };
        if text("fieldsType")? != FIELDS_V1 {
            return Err(invalid("fieldsType", "must be `FieldsV1`"));
        }
        let time = match text("time")? {
            "" => None,
            time => Some(whole_seconds(time.parse().map_err(|error| invalid("time", &format!("{error}")))?)),
        };
        let fields = fields_v1::read(entry.get("fieldsV1").unwrap_or(&Value::Null));
        let fields = fields.map_err(|problem| problem.under(".fieldsV1"))?;
        let identity = ManagerIdentity::new(text("manager")?, operation, api_version, text("subresource")?);
        Ok(identity.entry(api_version, time, Arc::new(fields)))
    }

    /// The keys that hold text, in order, without the empty ones.
    fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let texts = [
            ("apiVersion", self.api_version()),
            ("fieldsType", FIELDS_V1),
            ("manager", self.manager()),
            ("operation", self.operation.name()),
            ("subresource", self.subresource()),
        ];
        texts.into_iter().filter(|(_, text)| !text.is_empty())
    }

    fn to_value(&self) -> Value {
        let mut entry = JsonMap::new();
        entry.extend(self.texts().map(|(key, text)| (key.to_owned(), text.into())));
        entry.extend(self.time.map(|time| ("time".to_owned(), time.to_string().into())));
        entry.insert("fieldsV1".to_owned(), self.fields.to_fields_v1());
        Value::Object(entry)
    }
}

pub(super) fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (key, text) in self.texts() {
            map.serialize_entry(key, text)?;
            if key == "fieldsType" {
                map.serialize_entry("fieldsV1", self.fields())?;
            }
        }
        if let Some(time) = self.time {
            map.serialize_entry("time", &format_args!("{time}"))?;
        }
        map.end()
    }
}

/// The entries of `metadata.managedFields`. It dereferences to a slice of them, and cloning is cheap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ManagedFields(Arc<[Entry]>);

impl ManagedFields {
    /// Reads the value of `metadata.managedFields`. Null has no entries.
    pub fn from_value(entries: &Value) -> Result<Self, Error> {
        let entries = match entries {
            Value::Null => return Ok(Self::default()),
            Value::Array(entries) => entries.iter().enumerate(),
            _ => return Err(Error::ManagedFields(Problem::new("must be a list").under("metadata.managedFields"))),
        };
        let read = |(index, entry)| {
            let locate = |problem: Problem| problem.under(format_args!("metadata.managedFields[{index}]"));
            Entry::read(entry).map_err(|problem| Error::ManagedFields(locate(problem)))
        };
        entries.map(read).collect::<Result<_, _>>().map(Self)
    }

    /// Writes the value of `metadata.managedFields`.
    pub fn to_value(&self) -> Value {
        self.iter().map(Entry::to_value).collect()
    }

    /// Whether only times differ. Order counts, so a time that moves an entry makes a difference.
    pub fn equal_but_for_times(&self, other: &Self) -> bool {
        let same = |(a, b): (&Entry, &Entry)| {
            (a.identity(), &a.api_version, &a.fields) == (b.identity(), &b.api_version, &b.fields)
        };
        self.len() == other.len() && iter::zip(self.iter(), other.iter()).all(same)
    }

    /// Takes the entries out of an object.
    pub(crate) fn take_from(object: &mut Value) -> Result<Self, Error> {
        Self::from_value(&take_raw(object).unwrap_or_default())
    }

    /// Puts the entries into an object, in place of those that it has.
    pub(crate) fn insert_into(&self, object: &mut Value) {
        if self.is_empty() {
            take_raw(object);
        } else if let Value::Object(object) = object {
            let metadata = object.entry("metadata").or_insert(Value::Null);
            if metadata.is_null() || metadata.is_object() {
                metadata[MANAGED_FIELDS] = self.to_value();
            }
        }
    }

    /// In Kubernetes' order: appliers first, then by age.
    pub(super) fn sorted(mut entries: Vec<Entry>) -> Self {
        fn key(entry: &Entry) -> impl Ord {
            (entry.operation, entry.seconds(), entry.manager(), entry.api_version(), entry.subresource())
        }
        entries.order_by(|a, b| key(a).cmp(&key(b)));
        Self(entries.into())
    }

    /// One entry for each identity, sorted by it. Of several, the last counts.
    pub(super) fn distinct(&self) -> Vec<Entry> {
        let mut entries = Vec::with_capacity(self.len() + 1);
        entries.extend(self.iter().rev().cloned());
        entries.order_by(|a, b| a.identity().cmp(&b.identity()));
        entries.dedup_by(|a, b| a.identity() == b.identity());
        entries
    }
}

pub(super) fn take_raw(object: &mut Value) -> Option<Value> {
    object.get_mut("metadata")?.as_object_mut()?.remove(MANAGED_FIELDS)
}

impl Deref for ManagedFields {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.0
    }
}

impl Serialize for ManagedFields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
