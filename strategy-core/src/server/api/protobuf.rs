//! Reads a protobuf body as the JSON that Go would have sent for the same object.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::Value;

use super::json::{self, WholeFloat};
use crate::go_types::decode::zero;
use crate::go_types::table::{GoScalar, GoStruct, GoType};
use crate::go_types::time;
use crate::json::JsonMap;
use crate::limits::NESTING_DEPTH;

const PREFIX: &[u8] = b"k8s\0";

/// A body of another kind than `of` is read as its `apiVersion` and `kind` alone, for the caller to refuse.
pub(super) fn parse(body: &[u8], of: &GoStruct) -> Result<Value, String> {
    let envelope = body.strip_prefix(PREFIX).filter(|envelope| !envelope.is_empty());
    let [identity, content] = numbered(envelope.ok_or("expected \"k8s\\0\" and then a protobuf message")?)?;
    let [api_version, kind] = numbered(bytes_or_empty(identity)?)?.map(|text| bytes_or_empty(text).map(string));
    let (api_version, kind) = (api_version?, kind?);
    let mut object = JsonMap::new();
    if kind.is_empty() || of.name.rsplit('.').next() == Some(&kind) {
        read_struct(bytes_or_empty(content)?, of, &[], &mut object, 1)?;
    }
    let identity = [("apiVersion", api_version), ("kind", kind)].into_iter().filter(|(_, text)| !text.is_empty());
    object.extend(identity.map(|(name, text)| (name.to_owned(), text.into())));
    json::reread(object.into(), WholeFloat::Float).map_err(|error| error.to_string())
}

/// `inlined` are the numbers of the messages that lie between `of` and this one, and that JSON does not show.
fn read_struct(
    message: &[u8],
    of: &GoStruct,
    inlined: &[u64],
    object: &mut JsonMap,
    depth: usize,
) -> Result<(), String> {
    if depth > NESTING_DEPTH {
        return Err(format!("nested more than {NESTING_DEPTH} levels deep"));
    }
    let mut rest = MessageReader(message);
    while let Some((number, wire)) = rest.field()? {
        let leads_to = |numbers: &[u64]| numbers.strip_prefix(inlined).and_then(<[_]>::first) == Some(&number);
        let Some(field) = of.fields().iter().find(|field| leads_to(&field.numbers)) else { continue };
        if field.numbers.len() > inlined.len() + 1 {
            read_struct(wire.bytes()?, of, &field.numbers[..=inlined.len()], object, depth)?;
            continue;
        }
        let value = object.entry(field.name).or_insert(Value::Null);
        read(wire, &field.shape, value, depth).map_err(|cause| format!("{}: {cause}", field.name))?;
        // Go encodes every field that is no pointer, also those that it leaves out of JSON.
        if value.is_null() || (field.omit_zero && *value == zero(&field.shape)) {
            object.remove(field.name);
        }
    }
    Ok(())
}

/// A field may come several times. That adds to a struct, a list or a map, and replaces anything else.
fn read(wire: WireValue<'_>, shape: &GoType, value: &mut Value, depth: usize) -> Result<(), String> {
    if value.is_null() && matches!(shape, GoType::Struct(_) | GoType::List(_) | GoType::Map(_)) {
        *value = zero(shape);
    }
    match (shape, value) {
        (GoType::Leaf(leaf), value) => *value = read_leaf(wire, *leaf)?,
        (GoType::Struct(of), Value::Object(object)) => read_struct(wire.bytes()?, of, &[], object, depth + 1)?,
        (GoType::List(item), Value::Array(items)) => match (&**item, wire) {
            (GoType::Leaf(leaf @ (GoScalar::Int32 | GoScalar::Int64)), WireValue::Bytes(packed)) => {
                let mut rest = MessageReader(packed);
                while !rest.0.is_empty() {
                    items.push(read_leaf(WireValue::Varint(rest.varint()?), *leaf)?);
                }
            }
            _ => items.push(read_new(Some(wire), item, depth + 1)?),
        },
        (GoType::Map(entry), Value::Object(entries)) => {
            let [key, value] = numbered(wire.bytes()?)?;
            let value = match **entry {
                // A map cannot hold a list, so that is the first field of a message.
                GoType::List(_) => {
                    read_all(bytes_or_empty(value)?, 1, entry, depth + 1)?.unwrap_or_else(|| zero(entry))
                }
                _ => read_new(value, entry, depth + 1)?,
            };
            entries.insert(string(bytes_or_empty(key)?), value);
        }
        (GoType::Either(of, other), value) => {
            let (of_struct, of_other) = if matches!(**other, GoType::Leaf(_)) { (2, 1) } else { (1, 2) };
            *value = match read_all(wire.bytes()?, of_struct, &GoType::Struct(of), depth)? {
                Some(object) => object,
                None => read_all(wire.bytes()?, of_other, other, depth)?.unwrap_or_default(),
            };
        }
        _ => {}
    }
    Ok(())
}

fn read_new(wire: Option<WireValue<'_>>, shape: &GoType, depth: usize) -> Result<Value, String> {
    let mut value = zero(shape);
    wire.map_or(Ok(()), |wire| read(wire, shape, &mut value, depth)).map(|()| value)
}

/// The value of one field of a message, if it is there.
fn read_all(message: &[u8], wanted: u64, shape: &GoType, depth: usize) -> Result<Option<Value>, String> {
    let (mut rest, mut value) = (MessageReader(message), None);
    while let Some((number, wire)) = rest.field()? {
        if number == wanted {
            read(wire, shape, value.get_or_insert_default(), depth)?;
        }
    }
    Ok(value)
}

fn read_leaf(wire: WireValue<'_>, leaf: GoScalar) -> Result<Value, String> {
    let integer_or_zero = |wire: Option<WireValue<'_>>| wire.map_or(Ok(0), WireValue::integer);
    Ok(match leaf {
        GoScalar::String => string(wire.bytes()?).into(),
        GoScalar::Bytes => BASE64_STANDARD.encode(wire.bytes()?).into(),
        GoScalar::Bool => (wire.integer()? != 0).into(),
        GoScalar::Int32 => (wire.integer()? as i32).into(),
        GoScalar::Int64 => wire.integer()?.into(),
        GoScalar::Float => match wire {
            WireValue::Double(number) if number.is_finite() => number.into(),
            _ => return Err("expected a finite double".into()),
        },
        GoScalar::Quantity => match numbered(wire.bytes()?)? {
            [Some(text)] => string(text.bytes()?).into(),
            [None] => "0".into(),
        },
        GoScalar::IntOrString => match numbered(wire.bytes()?)? {
            [is_text, number, _] if integer_or_zero(is_text)? == 0 => (integer_or_zero(number)? as i32).into(),
            [.., text] => string(bytes_or_empty(text)?).into(),
        },
        GoScalar::Time | GoScalar::MicroTime if wire.bytes()?.is_empty() => Value::Null,
        GoScalar::Time | GoScalar::MicroTime => {
            let [seconds, nanos] = numbered(wire.bytes()?)?.map(integer_or_zero);
            let (nanos, digits) = if leaf == GoScalar::Time { (0, 0) } else { (nanos? as i32, 6) };
            time::to_json(Timestamp::new(seconds?, nanos).map_err(|error| error.to_string())?, digits)
        }
        GoScalar::Any => match numbered(wire.bytes()?).and_then(|[raw]| bytes_or_empty(raw))? {
            [] => Value::Null,
            raw => json::parse(raw, WholeFloat::Float).map_err(|error| error.to_string())?.value,
        },
    })
}

/// Go writes a byte that is not UTF-8 as U+FFFD.
fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The last value of each of the fields 1 to `N`.
fn numbered<const N: usize>(message: &[u8]) -> Result<[Option<WireValue<'_>>; N], String> {
    let (mut rest, mut found) = (MessageReader(message), [None; N]);
    while let Some((number, wire)) = rest.field()? {
        if let Some(slot) = usize::try_from(number - 1).ok().and_then(|index| found.get_mut(index)) {
            *slot = Some(wire);
        }
    }
    Ok(found)
}

fn bytes_or_empty(wire: Option<WireValue<'_>>) -> Result<&[u8], String> {
    wire.map_or(Ok(&[]), WireValue::bytes)
}

/// A field's value as it was sent.
#[derive(Clone, Copy)]
enum WireValue<'a> {
    Varint(u64),
    Double(f64),
    Bytes(&'a [u8]),
    /// No type of Kubernetes has one, so it is only ever skipped.
    Fixed32,
}

impl<'a> WireValue<'a> {
    fn bytes(self) -> Result<&'a [u8], String> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err("expected a message or a string".into()) }
    }

    fn integer(self) -> Result<i64, String> {
        if let Self::Varint(bits) = self { Ok(bits.cast_signed()) } else { Err("expected a varint".into()) }
    }
}

/// What is left of a message.
struct MessageReader<'a>(&'a [u8]);

impl<'a> MessageReader<'a> {
    /// The next field and its number, which is never zero.
    fn field(&mut self) -> Result<Option<(u64, WireValue<'a>)>, String> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let tag = self.varint()?;
        let wire = match (tag >> 3, tag & 7) {
            (1.., 0) => WireValue::Varint(self.varint()?),
            (1.., 1) => WireValue::Double(f64::from_le_bytes(self.take(8)?.try_into().unwrap_or_default())),
            (1.., 2) => WireValue::Bytes(self.varint().and_then(|length| self.take(length))?),
            (1.., 5) => self.take(4).map(|_| WireValue::Fixed32)?,
            (number, wire_type) => return Err(format!("there is no field {number} of wire type {wire_type}")),
        };
        Ok(Some((tag >> 3, wire)))
    }

    fn varint(&mut self) -> Result<u64, String> {
        let last = self.0.iter().take(10).position(|byte| byte & 0x80 == 0).ok_or("a varint does not end")?;
        Ok(self.take(last as u64 + 1)?.iter().rev().fold(0, |bits, byte| bits << 7 | u64::from(byte & 0x7f)))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], String> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| "a field is longer than its message".into())
    }
}
