//! The stored form of an object.
//!
//! It is a line that names the format, then JSON with `metadata` first and all other keys sorted.
//! Equal objects therefore have equal bytes. `resourceVersion` is left out, since it is known only
//! after the write, and goes back in at a fixed offset with no parsing.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::canonical::{self, METADATA, ManagedEntries, OPENING, RESOURCE_VERSION};
use super::{Error, Revision};
use crate::apply::{ManagedFields, ManagedObject};
use crate::limits::{DELETION_BYTES, OBJECT_BYTES};

const FORMAT: &str = "strategy/1\n";

/// An object that is ready to be stored.
#[derive(Clone)]
pub struct Encoded {
    bytes: Bytes,
    /// Null if only the bytes are known.
    object: Value,
    /// The entries, if they are held apart from `object`.
    managed: Option<ManagedFields>,
    /// Where in `bytes` those entries are.
    entries: Range<usize>,
    joined: OnceLock<Value>,
}

impl Encoded {
    /// Encodes `object`, which must have a `metadata` map. Its `resourceVersion` is ignored.
    pub fn new(object: Value) -> Result<Self, Error> {
        Self::encode(object, None, None)
    }

    /// As `new`, but the entries never become a `Value`, which is often the larger half of an object. Where they are
    /// those of `previous`, as they mostly are, its text is copied.
    pub(crate) fn apart(new: ManagedObject, previous: Option<&Entry>) -> Result<Self, Error> {
        let same = previous.and_then(Entry::managed_fields).filter(|(managed, _)| **managed == new.managed);
        Self::encode(new.object, Some(new.managed), same.map(|(_, text)| text))
    }

    /// For [`Entry::bytes`] that go into another store. They are decoded only if they are read there.
    #[cfg(feature = "fake")]
    pub(crate) fn verbatim(bytes: Bytes) -> Self {
        Self { bytes, object: Value::Null, managed: None, entries: 0..0, joined: OnceLock::new() }
    }

    fn encode(object: Value, managed: Option<ManagedFields>, text: Option<&[u8]>) -> Result<Self, Error> {
        let Some((fields, metadata)) = object.as_object().zip(object[METADATA].as_object()) else {
            return Err(Error::Unstorable("it has no metadata".into()));
        };
        let parsed = managed.as_ref().filter(|managed| !managed.is_empty()).map(ManagedEntries::Parsed);
        let mut bytes = Vec::with_capacity(4096);
        bytes.extend_from_slice(FORMAT.as_bytes());
        let entries = canonical::write(&mut bytes, fields, metadata, text.map(ManagedEntries::Written).or(parsed))
            .map_err(|error| Error::Unstorable(error.to_string()))?;
        if bytes.len() > OBJECT_BYTES && (bytes.len() > OBJECT_BYTES + DELETION_BYTES || !is_being_deleted(&object)) {
            return Err(Error::Unstorable(format!("it is larger than {OBJECT_BYTES} bytes")));
        }
        Ok(Self { bytes: bytes.into_boxed_slice().into(), object, managed, entries, joined: OnceLock::new() })
    }

    /// The bytes to store. If they equal [`Entry::bytes`], a write would change nothing.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The object that was encoded.
    pub(crate) fn object(&self) -> &Value {
        let Some(managed) = self.managed.clone() else { return &self.object };
        self.joined.get_or_init(|| ManagedObject { object: self.object.clone(), managed }.into_value())
    }

    /// Whether it is yet to be marked as deleted, which makes it larger.
    #[cfg(feature = "etcd")]
    pub(super) fn needs_room_for_deletion(&self) -> bool {
        !is_being_deleted(&self.object)
    }

    /// The entry for a write of this object, which will never need decoding.
    pub fn written(mut self, key: &str, revision: Revision) -> Entry {
        if self.object.is_null() {
            return Entry::new(key, self.bytes, revision);
        }
        self.object[METADATA][RESOURCE_VERSION] = revision.to_string().into();
        let (object, apart) = match self.managed {
            Some(managed) => (OnceLock::new(), Some(Arc::new(ManagedObject { object: self.object, managed }))),
            None => (OnceLock::from(Ok(self.object)), None),
        };
        let Self { bytes, entries, .. } = self;
        Entry(Arc::new(Parts { key: key.into(), bytes, revision, object, apart, entries, json: OnceLock::new() }))
    }
}

fn is_being_deleted(object: &Value) -> bool {
    object[METADATA]["deletionTimestamp"].is_string()
}

// Objects may be Secrets, so their content stays out of logs.
impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Encoded({} bytes)", self.bytes.len())
    }
}

type Decoded = OnceLock<Result<Value, Box<Error>>>;

/// A stored object. Clones are cheap, and share the work of decoding.
#[derive(Clone)]
pub struct Entry(Arc<Parts>);

struct Parts {
    key: Arc<str>,
    bytes: Bytes,
    revision: Revision,
    object: Decoded,
    apart: Option<Arc<ManagedObject>>,
    /// Where in `bytes` the entries of `apart` are.
    entries: Range<usize>,
    json: OnceLock<Result<Bytes, Box<Error>>>,
}

impl Entry {
    /// The entry for `bytes`, which were written to `key` at `revision`.
    pub fn new(key: &str, bytes: Bytes, revision: Revision) -> Self {
        Self::undecoded(key.into(), bytes, revision)
    }

    /// The entry for JSON that has the stored order already.
    #[cfg(feature = "fake")]
    pub(crate) fn from_canonical_json(key: &str, json: &str, revision: Revision) -> Self {
        Self::new(key, [FORMAT, json].concat().into(), revision)
    }

    fn undecoded(key: Arc<str>, bytes: Bytes, revision: Revision) -> Self {
        let (object, json) = Default::default();
        Self(Arc::new(Parts { key, bytes, revision, object, apart: None, entries: 0..0, json }))
    }

    /// The key, from its collection on.
    pub fn key(&self) -> &str {
        &self.0.key
    }

    /// The revision of the write.
    pub fn revision(&self) -> Revision {
        self.0.revision
    }

    /// The bytes as they are stored.
    pub fn bytes(&self) -> &Bytes {
        &self.0.bytes
    }

    /// The same content at another revision, as a watch reports an object that has gone.
    pub(crate) fn at(&self, revision: Revision) -> Self {
        Self::undecoded(self.0.key.clone(), self.0.bytes.clone(), revision)
    }

    /// A copy that shares only the bytes, to keep for long without keeping the decoded object.
    pub(crate) fn bare(&self) -> Self {
        self.at(self.revision())
    }

    /// The object with its `resourceVersion`, decoded at most once.
    pub fn object(&self) -> Result<&Value, Error> {
        let decode = || {
            if let Some(apart) = self.apart() {
                return Ok(ManagedObject::clone(apart).into_value());
            }
            let mut object: Value = self.parse()?;
            let metadata = object.get_mut(METADATA).and_then(Value::as_object_mut);
            let metadata = metadata.ok_or_else(|| self.undecodable("its metadata is not a map"))?;
            metadata.insert(RESOURCE_VERSION.into(), self.revision().to_string().into());
            Ok(object)
        };
        self.0.object.get_or_init(decode).as_ref().map_err(|error| Error::clone(error))
    }

    /// The object and its parsed `managedFields`, if this process wrote it so and has kept them.
    pub(crate) fn apart(&self) -> Option<&Arc<ManagedObject>> {
        self.0.apart.as_ref()
    }

    /// The entries of [`apart`](Self::apart) and their JSON, unless there are none.
    pub(crate) fn managed_fields(&self) -> Option<(&ManagedFields, &[u8])> {
        let text = self.0.bytes.get(self.0.entries.clone()).filter(|text| !text.is_empty())?;
        Some((&self.apart()?.managed, text))
    }

    /// As [`object`](Self::object), for a reader with no use for `managedFields`, which may be missing.
    pub(crate) fn content(&self) -> Result<&Value, Error> {
        self.apart().map_or_else(|| self.object(), |apart| Ok(&apart.object))
    }

    /// The object as JSON with its `resourceVersion`, built at most once and without decoding.
    pub fn json(&self) -> Result<Bytes, Error> {
        let splice = || {
            if self.apart().is_none() && !matches!(self.0.object.get(), Some(Ok(_))) {
                self.parse::<IgnoredAny>()?;
            }
            let rest = &self.0.bytes[FORMAT.len() + OPENING.len()..];
            let comma = if rest.trim_ascii_start().starts_with(b"}") { "" } else { "," };
            let opening = format!(r#"{OPENING}"{RESOURCE_VERSION}":"{}"{comma}"#, self.revision());
            Ok([opening.as_bytes(), rest].concat().into())
        };
        self.0.json.get_or_init(splice).clone().map_err(|error| *error)
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, Box<Error>> {
        let json = self.0.bytes.strip_prefix(FORMAT.as_bytes());
        let json = json.ok_or_else(|| self.undecodable(format_args!("it does not start with {FORMAT:?}")))?;
        if !json.starts_with(OPENING.as_bytes()) {
            return Err(self.undecodable("its JSON does not start with the metadata"));
        }
        let json = str::from_utf8(json).map_err(|error| self.undecodable(error))?;
        serde_json::from_str(json).map_err(|error| self.undecodable(error))
    }

    fn undecodable(&self, cause: impl fmt::Display) -> Box<Error> {
        Box::new(Error::undecodable(self.key(), cause))
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry({:?} at {})", self.key(), self.revision())
    }
}
