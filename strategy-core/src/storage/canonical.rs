//! Writes an object as JSON in the stored order.

use std::io::{self, Write};
use std::ops::Range;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::ser::Formatter;
use serde_json::{Map, Value};

use crate::apply::ManagedFields;
use crate::json::sorted;
use crate::limits::OBJECT_DEPTH;

pub(super) const METADATA: &str = "metadata";
pub(super) const RESOURCE_VERSION: &str = "resourceVersion";
pub(super) const OPENING: &str = r#"{"metadata":{"#;
const MANAGED_FIELDS: &str = "managedFields";

/// serde_json reads a map with such a key as a message to itself, not as data.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// The `managedFields` of an object whose metadata has none of its own.
#[derive(Clone, Copy)]
pub(super) enum ManagedEntries<'a> {
    Parsed(&'a ManagedFields),
    /// As an earlier call wrote them.
    Written(&'a [u8]),
}

/// Returns where in `bytes` the entries went.
pub(super) fn write(
    bytes: &mut Vec<u8>,
    object: &Map<String, Value>,
    metadata: &Map<String, Value>,
    entries: Option<ManagedEntries<'_>>,
) -> serde_json::Result<Range<usize>> {
    bytes.extend_from_slice(OPENING.as_bytes());
    let mut fields = sorted(metadata).filter(|(key, _)| *key != RESOURCE_VERSION).peekable();
    while let Some((key, value)) = fields.next_if(|(key, _)| *key < MANAGED_FIELDS) {
        write_field(bytes, key, value, 2)?;
    }
    let mut place = 0..0;
    if let Some(entries) = entries {
        write_key(bytes, MANAGED_FIELDS)?;
        place.start = bytes.len();
        match entries {
            ManagedEntries::Parsed(entries) => write_value(bytes, entries, 2)?,
            ManagedEntries::Written(text) => bytes.extend_from_slice(text),
        }
        place.end = bytes.len();
    }
    fields.try_for_each(|(key, value)| write_field(bytes, key, value, 2))?;
    bytes.push(b'}');
    sorted(object)
        .filter(|(key, _)| *key != METADATA)
        .try_for_each(|(key, value)| write_field(bytes, key, value, 1))?;
    bytes.push(b'}');
    Ok(place)
}

fn write_field(bytes: &mut Vec<u8>, key: &str, value: &Value, depth: usize) -> serde_json::Result<()> {
    write_key(bytes, key)?;
    write_value(bytes, &Canonical(value), depth)
}

fn write_key(bytes: &mut Vec<u8>, key: &str) -> serde_json::Result<()> {
    if bytes.last() != Some(&b'{') {
        bytes.push(b',');
    }
    write_value(bytes, unreserved::<serde_json::Error>(key)?, 0)?;
    bytes.push(b':');
    Ok(())
}

fn write_value(bytes: &mut Vec<u8>, value: &(impl Serialize + ?Sized), depth: usize) -> serde_json::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(bytes, DepthLimited(depth)))
}

fn unreserved<E: serde::ser::Error>(key: &str) -> Result<&str, E> {
    if key.starts_with(RESERVED_KEYS) { Err(E::custom(format_args!("the key {key:?} is reserved"))) } else { Ok(key) }
}

/// Compact JSON that refuses to nest too deep.
struct DepthLimited(usize);

impl DepthLimited {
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

impl Formatter for DepthLimited {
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

/// Serializes a value with its keys sorted, whichever order its maps keep.
struct Canonical<'a>(&'a Value);

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(map) => {
                let mut output = serializer.serialize_map(None)?;
                sorted(map).try_for_each(|(key, value)| output.serialize_entry(unreserved(key)?, &Self(value)))?;
                output.end()
            }
            Value::Array(items) => serializer.collect_seq(items.iter().map(Self)),
            scalar => scalar.serialize(serializer),
        }
    }
}
