//! What becomes of JSON that Kubernetes decodes into a Go struct and encodes again.

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::place::Place;

pub(super) enum GoType {
    Any,
    Flag,
    Integer,
    Number,
    Text,
    Time,
    List(&'static GoType),
    Map(&'static GoType),
    Struct(&'static [(&'static str, Presence, &'static GoType)]),
    /// The first type for an object, the second for anything else.
    Either(&'static GoType, &'static GoType),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    /// Written even when it was not sent.
    Always,
    /// Left out when false, zero or empty.
    OmitEmpty,
    /// Left out only when null.
    Pointer,
}

use GoType::{Any, Flag, Integer, List, Number, Struct, Text, Time};
use Presence::{Always, OmitEmpty, Pointer};

pub(super) static METADATA: GoType = Struct(&[
    ("annotations", OmitEmpty, &GoType::Map(&Text)),
    ("creationTimestamp", Pointer, &Time),
    ("deletionGracePeriodSeconds", Pointer, &Integer),
    ("deletionTimestamp", Pointer, &Time),
    ("finalizers", OmitEmpty, &List(&Text)),
    ("generateName", OmitEmpty, &Text),
    ("generation", OmitEmpty, &Integer),
    ("labels", OmitEmpty, &GoType::Map(&Text)),
    ("managedFields", OmitEmpty, &List(&MANAGED_FIELDS_ENTRY)),
    ("name", OmitEmpty, &Text),
    ("namespace", OmitEmpty, &Text),
    ("ownerReferences", OmitEmpty, &List(&OWNER_REFERENCE)),
    ("resourceVersion", OmitEmpty, &Text),
    ("selfLink", OmitEmpty, &Text),
    ("uid", OmitEmpty, &Text),
]);

static MANAGED_FIELDS_ENTRY: GoType = Struct(&[
    ("apiVersion", OmitEmpty, &Text),
    ("fieldsType", OmitEmpty, &Text),
    ("fieldsV1", Pointer, &Any),
    ("manager", OmitEmpty, &Text),
    ("operation", OmitEmpty, &Text),
    ("subresource", OmitEmpty, &Text),
    ("time", Pointer, &Time),
]);

static OWNER_REFERENCE: GoType = Struct(&[
    ("apiVersion", Always, &Text),
    ("blockOwnerDeletion", Pointer, &Flag),
    ("controller", Pointer, &Flag),
    ("kind", Always, &Text),
    ("name", Always, &Text),
    ("uid", Always, &Text),
]);

/// Makes `metadata` an `ObjectMeta`, and returns the paths of the unknown fields that it removed.
pub(crate) fn clean_metadata(metadata: &mut Value) -> Result<Vec<String>, String> {
    decode(&METADATA, metadata, Place::Field(&Place::Root, "metadata"))
}

/// Makes `value` a `ty`, and returns the paths of the unknown fields that it removed.
pub(super) fn decode(ty: &GoType, value: &mut Value, place: Place<'_>) -> Result<Vec<String>, String> {
    let mut unknown = Vec::new();
    ty.decode(value, place, &mut unknown).map(|()| unknown)
}

/// Go writes a whole number without a fraction, however it was read.
pub(crate) fn drop_fractions(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(drop_fractions),
        Value::Array(items) => items.iter_mut().for_each(drop_fractions),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < i64::MAX as f64) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

impl GoType {
    fn decode(&self, value: &mut Value, place: Place<'_>, unknown: &mut Vec<String>) -> Result<(), String> {
        if value.is_null() {
            *value = self.zero();
        }
        match (self, &mut *value) {
            (Any, _) | (_, Value::Null) | (Flag, Value::Bool(_)) | (Text, Value::String(_)) => {}
            (Integer, Value::Number(number)) if number.is_i64() => {}
            (Number, Value::Number(_)) => drop_fractions(value),
            (Time, Value::String(text)) if text.as_bytes().get(10) == Some(&b'T') => {
                let time: Timestamp = text.parse().map_err(|why| format!("{} is not a time: {why}", place.path()))?;
                *text = format!("{time:.0}");
            }
            (List(ty), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    ty.decode(item, Place::Index(&place, index), unknown)?;
                }
            }
            (Self::Map(ty), Value::Object(entries)) => {
                for (key, entry) in entries {
                    ty.decode(entry, Place::Field(&place, key), unknown)?;
                }
            }
            (Struct(fields), Value::Object(entries)) => decode_struct(fields, entries, place, unknown)?,
            (Self::Either(ty, _), Value::Object(_)) | (Self::Either(_, ty), _) => ty.decode(value, place, unknown)?,
            _ => return Err(format!("{} must be {}", place.path(), self.description())),
        }
        Ok(())
    }

    fn zero(&self) -> Value {
        match self {
            Flag => false.into(),
            Integer | Number => 0.into(),
            Text => "".into(),
            Struct(_) => Map::new().into(),
            _ => Value::Null,
        }
    }

    fn description(&self) -> &'static str {
        match self {
            Flag => "true or false",
            Integer => "an integer",
            Number => "a number",
            Text => "a string",
            Time => "a time such as 2006-01-02T15:04:05Z",
            List(_) => "a list",
            _ => "an object",
        }
    }
}

fn decode_struct(
    fields: &[(&str, Presence, &GoType)],
    entries: &mut Map<String, Value>,
    place: Place<'_>,
    unknown: &mut Vec<String>,
) -> Result<(), String> {
    for (name, ..) in fields.iter().filter(|(_, presence, _)| *presence == Always) {
        entries.entry(*name).or_insert(Value::Null);
    }
    let mut outcome = Ok(());
    entries.retain(|key, value| {
        let place = Place::Field(&place, key);
        let Some((_, presence, ty)) = fields.iter().find(|(name, ..)| name == key) else {
            unknown.push(place.path().to_string());
            return false;
        };
        if value.is_null() && *presence != Always {
            return false;
        }
        if let Err(cause) = ty.decode(value, place, unknown) {
            outcome = Err(cause);
            return true;
        }
        *presence != OmitEmpty || !is_empty(value)
    });
    outcome
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(_) => value == 0,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    }
}
