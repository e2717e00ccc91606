//! The wire names that a type can tell without a value, so that what is declared about it holds for every object.

use std::any::type_name;

use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor, value::Error};
use serde::forward_to_deserialize_any;

use super::model::Model;
use super::recording::Name;

pub(super) fn in_part<T: Model>(rust_name: &str) -> Option<Name> {
    declared(T::NAMES, rust_name)
}

fn declared(names: &[(&str, Name)], rust_name: &str) -> Option<Name> {
    names.iter().find(|(field, _)| *field == rust_name).map(|(_, name)| *name)
}

/// k8s-openapi's structs write each field under the name by which they read it. Other types need not.
pub(super) fn in_kubernetes<T: DeserializeOwned>(rust_name: &str) -> Option<Name> {
    if type_name::<T>().starts_with("k8s_openapi::") { as_read::<T>(rust_name) } else { None }
}

/// A built-in kind has no sample to fall back on.
pub(super) fn in_built_in<T: DeserializeOwned>(rust_name: &str) -> Option<Name> {
    let name = as_read::<T>(rust_name);
    debug_assert!(name.is_some(), "serde has no name like `{rust_name}`");
    name
}

fn as_read<T: DeserializeOwned>(rust_name: &str) -> Option<Name> {
    let mut names: &[&str] = &[];
    _ = T::deserialize(FieldNames(&mut names));
    alike(names, rust_name)
}

fn alike(names: &[&'static str], rust_name: &str) -> Option<Name> {
    names.iter().copied().find(|name| spelt_alike(name, rust_name)).map(Name::Known)
}

/// Whether a `rename_all` could have made one name from the other.
pub(super) fn spelt_alike(a: &str, b: &str) -> bool {
    let letters = |name| str::chars(name).filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase());
    letters(a).eq(letters(b))
}

/// Notes the fields that a struct asks for, and gives it nothing.
struct FieldNames<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom(""))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Error> {
        *self.0 = fields;
        Err(Error::custom(""))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map enum identifier ignored_any
    }
}
