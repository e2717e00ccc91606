//! Writes an object as JSON in the stored order.

use std::io::{self, Write};

use serde::ser::{Error as _, Serialize, SerializeMap, Serializer};
use serde_json::ser::Formatter;
use serde_json::{Map, Value};

use crate::apply::ManagedFields;
use crate::limits::OBJECT_DEPTH;

pub(super) const METADATA: &str = "metadata";
pub(super) const RESOURCE_VERSION: &str = "resourceVersion";
const MANAGED_FIELDS: &str = "managedFields";

/// serde_json reads a map with such a key as a message to itself, not as data.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// `managed` goes into the metadata, which must then have no entries of its own.
pub(super) fn write(bytes: &mut Vec<u8>, object: &Value, managed: Option<&ManagedFields>) -> serde_json::Result<()> {
    let place = Place::Root(managed.filter(|managed| !managed.is_empty()));
    Canonical { value: object, place }.serialize(&mut serde_json::Serializer::with_formatter(bytes, Depth(0)))
}

/// Compact JSON that refuses to nest too deep.
struct Depth(usize);

impl Depth {
    fn open(&mut self, writer: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        self.0 += 1;
        if self.0 > OBJECT_DEPTH {
            return Err(io::Error::other(format!("it is nested more than {OBJECT_DEPTH} levels deep")));
        }
        writer.write_all(bracket)
    }

    fn close(&mut self, writer: &mut (impl Write + ?Sized), bracket: &[u8]) -> io::Result<()> {
        self.0 -= 1;
        writer.write_all(bracket)
    }
}

impl Formatter for Depth {
    fn begin_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b"[")
    }

    fn end_array<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.open(writer, b"{")
    }

    fn end_object<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        self.close(writer, b"}")
    }
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Root(Option<&'a ManagedFields>),
    Metadata(Option<&'a ManagedFields>),
    Elsewhere,
}

/// Serializes a value in the stored order, whichever order its maps keep.
struct Canonical<'a> {
    value: &'a Value,
    place: Place<'a>,
}

impl<'a> Canonical<'a> {
    fn inner(value: &'a Value) -> Self {
        Self { value, place: Place::Elsewhere }
    }

    fn serialize_map<S: Serializer>(&self, map: &Map<String, Value>, serializer: S) -> Result<S::Ok, S::Error> {
        let mut output = serializer.serialize_map(None)?;
        let (skipped, mut managed) = match self.place {
            Place::Root(managed) => {
                let metadata = Self { value: &self.value[METADATA], place: Place::Metadata(managed) };
                output.serialize_entry(METADATA, &metadata)?;
                (Some(METADATA), None)
            }
            Place::Metadata(managed) => (Some(RESOURCE_VERSION), managed),
            Place::Elsewhere => (None, None),
        };
        let mut fields = map.iter().filter(|(key, _)| Some(key.as_str()) != skipped);
        let write = |(key, value): (&String, &Value)| {
            if key.starts_with(RESERVED_KEYS) {
                return Err(S::Error::custom(format_args!("the key {key:?} is reserved")));
            }
            if let Some(managed) = managed.take_if(|_| key.as_str() > MANAGED_FIELDS) {
                output.serialize_entry(MANAGED_FIELDS, managed)?;
            }
            output.serialize_entry(key, &Canonical::inner(value))
        };
        if map.len() < 2 || map.keys().is_sorted() {
            fields.try_for_each(write)?;
        } else {
            let mut fields: Vec<_> = fields.collect();
            fields.sort_unstable_by_key(|(key, _)| *key);
            fields.into_iter().try_for_each(write)?;
        }
        if let Some(managed) = managed {
            output.serialize_entry(MANAGED_FIELDS, managed)?;
        }
        output.end()
    }
}

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Object(map) => self.serialize_map(map, serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Canonical::inner)),
            scalar => scalar.serialize(serializer),
        }
    }
}
