//! The stored form of an object.
//!
//! It is a line that names the format, then JSON with `metadata` first and all other keys sorted.
//! Equal objects therefore have equal bytes. `resourceVersion` is left out, since it is known only
//! after the write, and goes back in at a fixed offset with no parsing.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::ser::{Error as _, Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

use super::{Error, Revision};
use crate::limits::{OBJECT_BYTES, OBJECT_DEPTH};

const FORMAT: &str = "strategy/1\n";
const OPENING: &str = r#"{"metadata":{"#;
const METADATA: &str = "metadata";
const RESOURCE_VERSION: &str = "resourceVersion";

/// serde_json reads a map with such a key as a message to itself, not as data.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// An object that is ready to be stored.
#[derive(Clone)]
pub struct Encoded {
    bytes: Bytes,
    object: Value,
}

impl Encoded {
    /// Encodes `object`, which must have a `metadata` map. Its `resourceVersion` is ignored.
    pub fn new(object: Value) -> Result<Self, Error> {
        if !object[METADATA].is_object() {
            return Err(Error::Unstorable("it has no metadata".into()));
        }
        let mut bytes = Vec::with_capacity(2048);
        bytes.extend_from_slice(FORMAT.as_bytes());
        serde_json::to_writer(&mut bytes, &Canonical { value: &object, place: Place::Root, depth: 1 })
            .map_err(|error| Error::Unstorable(error.to_string()))?;
        if bytes.len() > OBJECT_BYTES {
            return Err(Error::Unstorable(format!("it is larger than {OBJECT_BYTES} bytes")));
        }
        Ok(Self { bytes: bytes.into_boxed_slice().into(), object })
    }

    /// The bytes to store. If they equal [`Entry::bytes`], a write would change nothing.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The object that was encoded.
    pub fn object(&self) -> &Value {
        &self.object
    }

    /// The entry for a write of this object, which will never need decoding.
    pub fn written(mut self, key: &str, revision: Revision) -> Entry {
        self.object[METADATA][RESOURCE_VERSION] = revision.to_string().into();
        Entry::from_parts(key.into(), self.bytes, revision, OnceLock::from(Ok(Arc::new(self.object))))
    }
}

// Objects may be Secrets, so their content stays out of logs.
impl fmt::Debug for Encoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Encoded({} bytes)", self.bytes.len())
    }
}

type Decoded = OnceLock<Result<Arc<Value>, Box<Error>>>;

/// A stored object. Clones are cheap, and share the work of decoding.
#[derive(Clone)]
pub struct Entry(Arc<Parts>);

struct Parts {
    key: Arc<str>,
    bytes: Bytes,
    revision: Revision,
    object: Decoded,
    json: OnceLock<Result<Bytes, Box<Error>>>,
}

impl Entry {
    /// The entry for `bytes`, which were written to `key` at `revision`.
    pub fn new(key: &str, bytes: Bytes, revision: Revision) -> Self {
        Self::from_parts(key.into(), bytes, revision, OnceLock::new())
    }

    fn from_parts(key: Arc<str>, bytes: Bytes, revision: Revision, object: Decoded) -> Self {
        Self(Arc::new(Parts { key, bytes, revision, object, json: OnceLock::new() }))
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
    pub fn at(&self, revision: Revision) -> Self {
        Self::from_parts(self.0.key.clone(), self.0.bytes.clone(), revision, OnceLock::new())
    }

    /// A copy that shares only the bytes, to keep for long without keeping the decoded object.
    pub(super) fn bare(&self) -> Self {
        self.at(self.revision())
    }

    /// The object with its `resourceVersion`, decoded at most once.
    pub fn object(&self) -> Result<&Arc<Value>, Error> {
        let decode = || {
            let mut object: Value = self.parse()?;
            let metadata = object.get_mut(METADATA).and_then(Value::as_object_mut);
            let metadata = metadata.ok_or_else(|| self.undecodable("its metadata is not a map"))?;
            metadata.insert(RESOURCE_VERSION.into(), self.revision().to_string().into());
            Ok(Arc::new(object))
        };
        self.0.object.get_or_init(decode).as_ref().map_err(|error| Error::clone(error))
    }

    /// The object as JSON with its `resourceVersion`, built at most once and without decoding.
    pub fn json(&self) -> Result<Bytes, Error> {
        let splice = || {
            if !matches!(self.0.object.get(), Some(Ok(_))) {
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
        Box::new(Error::Undecodable { key: self.key().into(), cause: cause.to_string() })
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry({:?} at {})", self.key(), self.revision())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    Metadata,
    Elsewhere,
}

/// Serializes a value in the stored order, whichever order its maps keep.
struct Canonical<'a> {
    value: &'a Value,
    place: Place,
    depth: usize,
}

impl Canonical<'_> {
    fn child<'a>(&self, value: &'a Value, place: Place) -> Canonical<'a> {
        Canonical { value, place, depth: self.depth + 1 }
    }

    fn serialize_map<S: Serializer>(&self, map: &Map<String, Value>, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(key) = map.keys().find(|key| key.starts_with(RESERVED_KEYS)) {
            return Err(S::Error::custom(format_args!("the key {key:?} is reserved")));
        }
        let mut output = serializer.serialize_map(None)?;
        let skipped = match self.place {
            Place::Root => {
                output.serialize_entry(METADATA, &self.child(&self.value[METADATA], Place::Metadata))?;
                Some(METADATA)
            }
            Place::Metadata => Some(RESOURCE_VERSION),
            Place::Elsewhere => None,
        };
        let mut fields = map.iter().filter(|(key, _)| Some(key.as_str()) != skipped);
        let write = |(key, value)| output.serialize_entry(key, &self.child(value, Place::Elsewhere));
        if map.keys().is_sorted() {
            fields.try_for_each(write)?;
        } else {
            let mut fields: Vec<_> = fields.collect();
            fields.sort_unstable_by_key(|(key, _)| *key);
            fields.into_iter().try_for_each(write)?;
        }
        output.end()
    }
}

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Object(_) | Value::Array(_) if self.depth > OBJECT_DEPTH => {
                Err(S::Error::custom(format_args!("it is nested more than {OBJECT_DEPTH} levels deep")))
            }
            Value::Object(map) => self.serialize_map(map, serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| self.child(item, Place::Elsewhere))),
            scalar => scalar.serialize(serializer),
        }
    }
}
