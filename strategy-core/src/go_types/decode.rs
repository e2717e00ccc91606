//! What a round trip through Go's types does to an object.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

use super::table::{GoField, GoScalar, GoStruct, GoType, WhenAbsent};
use super::time;
use crate::equality::quantity::{self, Amount};
use crate::limits::FIELD_ERRORS;
use crate::place::shown;

/// A value that its field cannot hold.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: expected {expected}, got {got}", if path.is_empty() { "the object" } else { path })]
pub struct DecodeError {
    path: String,
    expected: &'static str,
    got: String,
}

impl DecodeError {
    fn new(expected: &'static str, got: &Value) -> Self {
        let got = match got {
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "an object".to_owned(),
            // It may be a secret, or megabytes long.
            Value::String(text) if text.len() > 40 || expected == BYTES => "a string that is none".to_owned(),
            Value::Number(_) if matches!(expected, BYTES | "a string") => "a number".to_owned(),
            scalar => scalar.to_string(),
        };
        Self { path: String::new(), expected, got }
    }
}

const BYTES: &str = "a base64 string";

pub(crate) const OBJECT_META: &str = "meta.v1.ObjectMeta";

/// Which empty lists and maps stay. Go tells them from absent ones until it has stored the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Empties {
    /// None, as in an object that was stored.
    Dropped,
    /// Those that Go would write as JSON, which is how it looks at an object to record ownership.
    Written,
    /// All outside `metadata`.
    Kept,
}

pub(crate) struct Decoder {
    pub empties: Empties,
    /// The paths of the fields that were dropped because no type has them.
    pub unknown: Vec<String>,
}

/// Makes `metadata` an `ObjectMeta`, and returns the paths of the unknown fields that it removed.
#[cfg(feature = "server")]
pub(crate) fn clean_metadata(metadata: &mut Value) -> Result<Vec<String>, String> {
    clean(metadata, OBJECT_META, || "metadata".to_owned())
}

/// Makes the value at `path` one of the named type, and returns the paths of the unknown fields that it removed.
#[cfg(feature = "server")]
pub(crate) fn clean(value: &mut Value, name: &str, path: impl Fn() -> String) -> Result<Vec<String>, String> {
    let mut decoder = Decoder { empties: Empties::Written, unknown: Vec::new() };
    decoder.below(path, value, &GoType::parse(name)).map_err(|error| error.to_string())?;
    Ok(decoder.unknown)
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

impl Decoder {
    pub fn decode(&mut self, value: &mut Value, shape: &GoType) -> Result<(), DecodeError> {
        if value.is_null() {
            *value = zero(shape);
        }
        match (shape, value) {
            (GoType::Leaf(leaf), value) => decode_leaf(value, *leaf),
            (GoType::Struct(of) | GoType::Either(of, _), Value::Object(object)) => self.decode_struct(object, of, &[]),
            (GoType::Either(_, other), value) => self.decode(value, other),
            (GoType::List(item), Value::Array(items)) => (items.iter_mut().enumerate())
                .try_for_each(|(index, value)| self.below(|| format!("[{index}]"), value, item)),
            (GoType::Map(entry), Value::Object(entries)) => {
                entries.iter_mut().try_for_each(|(key, value)| self.below(|| shown(key).to_owned(), value, entry))
            }
            (GoType::List(_), value) => Err(DecodeError::new("a list", value)),
            (_, value) => Err(DecodeError::new("an object", value)),
        }
    }

    /// Decodes a part. Paths are built on the way back, so a clean object costs none.
    fn below(&mut self, step: impl Fn() -> String, value: &mut Value, shape: &GoType) -> Result<(), DecodeError> {
        if matches!((shape, &*value), (GoType::Leaf(GoScalar::String), Value::String(_))) {
            return Ok(());
        }
        let prefix = |path: &mut String| {
            let dot = if path.is_empty() || path.starts_with('[') { "" } else { "." };
            *path = format!("{}{dot}{path}", step());
        };
        let known = self.unknown.len();
        let mut outcome = self.decode(value, shape);
        self.unknown[known..].iter_mut().chain(outcome.as_mut().err().map(|error| &mut error.path)).for_each(prefix);
        outcome
    }

    /// Does not look inside the fields that are `done`.
    pub fn decode_struct(
        &mut self,
        object: &mut Map<String, Value>,
        of: &GoStruct,
        done: &[String],
    ) -> Result<(), DecodeError> {
        let empties = self.empties;
        if empties == Empties::Kept && of.name == OBJECT_META {
            self.empties = Empties::Written;
        } else if empties == Empties::Written && of.name == "autoscaling.v2.HPAScalingRules" {
            // Only absent policies get the default. An empty list is refused.
            self.empties = Empties::Kept;
        }
        let (mut outcome, mut has_strays) = (Ok(()), false);
        for (name, value) in object.iter_mut() {
            let Some(field) = of.field(name) else {
                self.unknown.extend((self.unknown.len() < FIELD_ERRORS).then(|| shown(name).to_owned()));
                has_strays = true;
                continue;
            };
            if !value.is_null() && outcome.is_ok() && !done.contains(name) {
                outcome = self.below(|| name.clone(), value, &field.shape);
            }
            if let (true, Value::Object(quantities)) = (field.milli, &mut *value) {
                quantities.values_mut().for_each(round_up_to_milli);
            }
            has_strays |= self.counts_as_absent(value, field);
        }
        // `retain` is much slower than a plain walk.
        if has_strays {
            object.retain(|name, value| of.field(name).is_some_and(|field| !self.counts_as_absent(value, field)));
        }
        for field in of.filled_fields() {
            if matches!(field.absent, WhenAbsent::Zero | WhenAbsent::Null) && !object.contains_key(field.name) {
                let mut value = Value::Null;
                if matches!(field.absent, WhenAbsent::Zero) {
                    self.decode(&mut value, &field.shape)?;
                }
                object.insert(field.name.to_owned(), value);
            }
        }
        self.empties = empties;
        outcome
    }

    fn keeps_empty(&self, field: &GoField) -> bool {
        self.empties == Empties::Kept || (self.empties == Empties::Written && matches!(field.absent, WhenAbsent::Null))
    }

    fn counts_as_absent(&self, value: &Value, field: &GoField) -> bool {
        match (value, &field.shape) {
            (Value::Null, _) => true,
            (Value::Array(items), GoType::List(_)) => items.is_empty() && !self.keeps_empty(field),
            (Value::Object(entries), GoType::Map(_)) => entries.is_empty() && !self.keeps_empty(field),
            (Value::String(text), GoType::Leaf(leaf)) => {
                text.is_empty() && (field.omit_zero || *leaf == GoScalar::Bytes)
            }
            (Value::Bool(on), _) => field.omit_zero && !on,
            (Value::Number(number), _) => field.omit_zero && number.as_i64() == Some(0),
            _ => false,
        }
    }
}

pub(crate) fn zero(shape: &GoType) -> Value {
    match shape {
        GoType::Struct(_) | GoType::Map(_) => Map::new().into(),
        GoType::Either(_, other) => zero(other),
        GoType::List(_) => Value::Array(Vec::new()),
        GoType::Leaf(GoScalar::String | GoScalar::Bytes) => "".into(),
        GoType::Leaf(GoScalar::Bool) => false.into(),
        GoType::Leaf(GoScalar::Int32 | GoScalar::Int64 | GoScalar::Float | GoScalar::IntOrString) => 0.into(),
        GoType::Leaf(GoScalar::Quantity) => "0".into(),
        GoType::Leaf(GoScalar::Time | GoScalar::MicroTime | GoScalar::Any) => Value::Null,
    }
}

fn decode_leaf(value: &mut Value, leaf: GoScalar) -> Result<(), DecodeError> {
    let is_int32 = |value: &Value| value.as_i64().is_some_and(|number| i32::try_from(number).is_ok());
    let (fits, expected) = match leaf {
        GoScalar::Any => return Ok(()),
        GoScalar::String => (value.is_string(), "a string"),
        GoScalar::Bool => (value.is_boolean(), "true or false"),
        GoScalar::Int32 => (is_int32(value), "a 32-bit integer"),
        GoScalar::Int64 => (value.is_i64(), "a 64-bit integer"),
        GoScalar::Float => {
            drop_fractions(value);
            (value.is_number(), "a number")
        }
        GoScalar::IntOrString => (value.is_string() || is_int32(value), "a 32-bit integer or a string"),
        GoScalar::Bytes => (respell(value, bytes), BYTES),
        GoScalar::Quantity => (respell(value, amount), "a quantity such as 100m or 1Gi"),
        GoScalar::Time => (
            value.as_str().is_some_and(time::is_as_written) || respell(value, |value| time(value, 0)),
            "a time such as 2006-01-02T15:04:05Z",
        ),
        GoScalar::MicroTime => (respell(value, |value| time(value, 6)), "a time such as 2006-01-02T15:04:05.000000Z"),
    };
    if fits { Ok(()) } else { Err(DecodeError::new(expected, value)) }
}

fn respell(value: &mut Value, canonical: impl Fn(&Value) -> Option<Value>) -> bool {
    canonical(value).map(|canonical| *value = canonical).is_some()
}

fn bytes(value: &Value) -> Option<Value> {
    let text = value.as_str()?.replace(['\r', '\n'], "");
    STANDARD.decode(&text).ok().map(|_| text.into())
}

fn amount(value: &Value) -> Option<Value> {
    let sent = if value.is_number() { &value.to_string() } else { value.as_str()? };
    let written = quantity::canonical(sent)?;
    // Go reads what it has stored, and so spells it twice: `62.5Ki` becomes `64000`, and that `64k`.
    Some(if written == sent { written } else { quantity::canonical(&written)? }.into())
}

fn round_up_to_milli(value: &mut Value) {
    let Some(text) = value.as_str() else { return };
    let Some(Amount { negative, digits, exponent: exponent @ ..-3 }) = Amount::parse(text) else { return };
    let thousandths = digits.div_ceil((exponent..-3).map(|_| 10).product());
    let (sign, suffix) = (if negative { "-" } else { "" }, if text.contains('e') { "e-3" } else { "m" });
    if let Some(rounded) = quantity::canonical(&format!("{sign}{thousandths}{suffix}")) {
        *value = rounded.into();
    }
}

fn time(value: &Value, digits: usize) -> Option<Value> {
    time::parse(value.as_str()?, digits).map(|time| time::to_json(time, digits))
}
