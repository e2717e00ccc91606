//! Parses JSON and notes repeated keys, which serde_json's own `Value` passes over in silence.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::apply::ManagedFields;
use crate::limits::FIELD_ERRORS;
use crate::place::Place;
use crate::registry::ParsedBody;

const MANAGED_FIELDS: &str = "managedFields";
const MANAGED_FIELDS_KEY: &str = r#""managedFields":"#;

/// How serde_json hands over a fraction once any crate in the build switches on `arbitrary_precision`.
const PRECISE_NUMBER: &str = "$serde_json::private::Number";

/// What serde_json says of `1e999` in any other build.
const OUT_OF_RANGE: &str = "number out of range";

/// serde_json reads the text under this key as JSON, so a stored object with it would come back as another.
const EMBEDDED_JSON: &str = "$serde_json::private::RawValue";

/// What `1.0` is read as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WholeFloat {
    Float,
    /// As Kubernetes reads it under a YAML content type.
    Integer,
}

/// The last of two equal keys counts.
pub(super) fn parse(bytes: &[u8], whole: WholeFloat) -> serde_json::Result<ParsedBody> {
    // Go decodes a byte that is not UTF-8 as U+FFFD.
    let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
    ParseState::new(whole).finish(&text)
}

/// As `parse`, if the object holds these `managedFields` in this spelling.
pub(super) fn parse_echo(bytes: &[u8], (entries, spelling): (&ManagedFields, &[u8])) -> Option<ParsedBody> {
    let text = std::str::from_utf8(bytes).ok()?;
    let (before, rest) = text.split_at(text.find(MANAGED_FIELDS_KEY)? + MANAGED_FIELDS_KEY.len());
    let after = rest.get(spelling.len()..).filter(|_| rest.as_bytes().starts_with(spelling))?;
    let shortened = [before, "null", after].concat();
    let gap = shortened.as_ptr().addr() + before.len();
    let mut reading = ParseState { gap: Some(gap), ..ParseState::new(WholeFloat::Float) };
    let body = reading.finish(&shortened).ok()?;
    let is_echo = reading.is_echo && body.value["metadata"].get(MANAGED_FIELDS).is_some();
    is_echo.then(|| ParsedBody { echoed: Some(entries.clone()), ..body })
}

/// Puts what another parser has read under the same rules.
pub(super) fn reread(value: Value, whole: WholeFloat) -> serde_json::Result<Value> {
    ValueSeed { place: &Place::Root, reading: &mut ParseState::new(whole) }.deserialize(value)
}

struct ParseState {
    whole: WholeFloat,
    duplicates: Vec<String>,
    /// The address of the null that stands for the expected entries.
    gap: Option<usize>,
    /// Whether that null was read as `metadata.managedFields`.
    is_echo: bool,
}

impl ParseState {
    fn new(whole: WholeFloat) -> Self {
        Self { whole, duplicates: Vec::new(), gap: None, is_echo: false }
    }

    fn finish(&mut self, text: &str) -> serde_json::Result<ParsedBody> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let value = ValueSeed { place: &Place::Root, reading: self }.deserialize(&mut deserializer)?;
        deserializer.end()?;
        Ok(ParsedBody { duplicate_fields: std::mem::take(&mut self.duplicates), ..value.into() })
    }
}

struct ValueSeed<'a> {
    place: &'a Place<'a>,
    reading: &'a mut ParseState,
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// Go keeps an integer as a float once it no longer fits in an `int64`.
    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(i64::try_from(value).map_or_else(|_| (value as f64).into(), Value::from))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let is_integer =
            self.reading.whole == WholeFloat::Integer && value.fract() == 0.0 && value.abs() < i64::MAX as f64;
        Ok(if is_integer { (value as i64).into() } else { value.into() })
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access
            .next_element_seed(ValueSeed { place: &Place::Index(self.place, items.len()), reading: self.reading })?
        {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            if key == EMBEDDED_JSON {
                return Err(A::Error::custom(format_args!("the key {key:?} is reserved")));
            }
            let place = Place::Field(self.place, &key);
            let value = match place {
                Place::Field(Place::Field(Place::Root, "metadata"), MANAGED_FIELDS) if self.reading.gap.is_some() => {
                    let entries: &RawValue = access.next_value()?;
                    if self.reading.gap != Some(entries.get().as_ptr().addr()) {
                        return Err(A::Error::custom("these are other entries"));
                    }
                    self.reading.is_echo = true;
                    Value::Null
                }
                _ => access.next_value_seed(ValueSeed { place: &place, reading: self.reading })?,
            };
            if key == PRECISE_NUMBER
                && let Some(number) = value.as_str().and_then(|digits| digits.parse::<f64>().ok())
            {
                return if number.is_finite() { self.visit_f64(number) } else { Err(A::Error::custom(OUT_OF_RANGE)) };
            }
            match fields.entry(key) {
                Entry::Vacant(entry) => drop(entry.insert(value)),
                Entry::Occupied(mut entry) => {
                    if self.reading.duplicates.len() < FIELD_ERRORS {
                        self.reading.duplicates.push(Place::Field(self.place, entry.key()).path().to_string());
                    }
                    entry.insert(value);
                }
            }
        }
        Ok(Value::Object(fields))
    }
}
