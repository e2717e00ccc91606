//! Moves k8s-openapi's types from and to JSON with as little code for each type as serde allows.
//!
//! The built-in kinds reach over 400 types. For each of them serde_json's own conversions compile several functions
//! that never run, which would make this crate much slower to build.

use std::sync::LazyLock;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, forward_to_deserialize_any};
use serde_json::{Error, Value, map};

use crate::equality;
use crate::go_types::time;
use crate::registry::typed::ObjectCodec;

static ZERO_TIME: LazyLock<Value> = LazyLock::new(|| time::ZERO.into());

pub(super) struct BuiltinCodec;

impl ObjectCodec for BuiltinCodec {
    fn read<T: DeserializeOwned>(object: &Value) -> Result<T, Error> {
        T::deserialize(ValueDeserializer(object))
    }

    /// Reuses the serializer that the strategy compares with. It leaves out null fields.
    fn write<T: Serialize>(object: &T, over: &mut Value) -> Result<(), Error> {
        equality::rewrite(over, object);
        Ok(())
    }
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
        match self.0 {
            Value::Array(items) => visitor.visit_seq(ItemAccess(items.iter())),
            _ => Err(Error::custom("expected a list")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Object(fields) => visitor.visit_map(FieldAccess { rest: fields.iter(), value: &Value::Null }),
            _ => Err(Error::custom("expected an object")),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct
        map enum identifier ignored_any
    }
}

struct ItemAccess<'a>(std::slice::Iter<'a, Value>);

impl<'de> SeqAccess<'de> for ItemAccess<'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let Some(item) = self.0.next() else { return Ok(None) };
        seed.deserialize(ValueDeserializer(item)).map(Some)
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
    fn advance(&mut self) -> Option<StrDeserializer<'a, Error>> {
        let (name, value) = self.rest.next()?;
        self.value = value;
        Some(StrDeserializer::new(name))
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
