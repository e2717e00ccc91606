//! Reads k8s-openapi's types from JSON with as little code for each type as serde allows.
//!
//! The built-in kinds reach over 400 types. For each of them serde_json's own conversions compile several functions
//! that never run, which would make this crate much slower to build.

use std::sync::LazyLock;

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};
use serde_json::{Error, Value, map};

use crate::go_types::time;

static ZERO_TIME: LazyLock<Value> = LazyLock::new(|| time::ZERO.into());

pub(crate) fn read<T: DeserializeOwned>(object: &Value) -> Result<T, Error> {
    T::deserialize(ValueDeserializer(object))
}

struct ValueDeserializer<'a>(&'a Value);

impl<'de> Deserializer<'de> for ValueDeserializer<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        // A time that k8s-openapi requires may be null in Go. Storing the object makes it null again.
        let is_zero_time = self.0.is_null() && matches!(name, "Time" | "MicroTime");
        visitor.visit_newtype_struct(if is_zero_time { ValueDeserializer(&ZERO_TIME) } else { self })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match ItemAccess::of(self.0) {
            Ok(items) => visitor.visit_seq(items),
            Err(error) => Err(error),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match FieldAccess::of(self.0) {
            Ok(fields) => visitor.visit_map(fields),
            Err(error) => Err(error),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_struct("", &[], visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct
        enum identifier ignored_any
    }
}

struct NameDeserializer<'a>(&'a str);

impl<'de> Deserializer<'de> for NameDeserializer<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map struct enum ignored_any
    }
}

struct ItemAccess<'a>(std::slice::Iter<'a, Value>);

impl<'a> ItemAccess<'a> {
    fn of(list: &'a Value) -> Result<Self, Error> {
        Ok(Self(list.as_array().ok_or_else(|| Error::custom("expected a list"))?.iter()))
    }
}

impl<'de> SeqAccess<'de> for ItemAccess<'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Some(item) = self.0.next() else { return Ok(None) };
        seed.deserialize(ValueDeserializer(item)).map(Some)
    }

    fn next_element<T: Deserialize<'de>>(&mut self) -> Result<Option<T>, Error> {
        let Some(item) = self.0.next() else { return Ok(None) };
        match T::deserialize(ValueDeserializer(item)) {
            Ok(item) => Ok(Some(item)),
            Err(error) => Err(error),
        }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

struct FieldAccess<'a> {
    rest: map::Iter<'a>,
    value: &'a Value,
}

impl<'a> FieldAccess<'a> {
    fn of(object: &'a Value) -> Result<Self, Error> {
        let fields = object.as_object().ok_or_else(|| Error::custom("expected an object"))?;
        Ok(Self { rest: fields.iter(), value: &Value::Null })
    }

    fn advance(&mut self) -> Option<NameDeserializer<'a>> {
        let (name, value) = self.rest.next()?;
        self.value = value;
        Some(NameDeserializer(name))
    }
}

impl<'de> MapAccess<'de> for FieldAccess<'de> {
    type Error = Error;

    // `map` and `?` would each be more functions for each type.
    fn next_key<K: Deserialize<'de>>(&mut self) -> Result<Option<K>, Error> {
        let Some(name) = self.advance() else { return Ok(None) };
        match K::deserialize(name) {
            Ok(key) => Ok(Some(key)),
            Err(error) => Err(error),
        }
    }

    fn next_value<V: Deserialize<'de>>(&mut self) -> Result<V, Error> {
        V::deserialize(ValueDeserializer(self.value))
    }

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        self.advance().map(|name| seed.deserialize(name)).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(ValueDeserializer(self.value))
    }
}
