//! The table as a schema for server-side apply.

use std::collections::HashMap;

use serde_json::Value;

use crate::go_types::decode::zero;
use crate::go_types::table::{self, GoScalar, GoType, Ownership, WhenAbsent};
use crate::schema::{Builder, ListKind, ListSchema, Schema, SchemaField, SchemaType, Struct, TypeId};

pub(super) struct KindSchema {
    pub schema: Schema,
    /// Whether each object that Go has decoded fits it, which an item that lacks all keys of its list does not.
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    pub fits_decoded: bool,
}

pub(super) fn of(root: &GoType) -> KindSchema {
    let mut translator = Translator { builder: Builder::new(), structs: HashMap::new(), fits_decoded: true };
    let root = translator.shape(root, Ownership::Usual);
    KindSchema { schema: translator.builder.finish(root), fits_decoded: translator.fits_decoded }
}

struct Translator {
    builder: Builder,
    /// By name and atomicity, which a field may override.
    structs: HashMap<(&'static str, bool), TypeId>,
    fits_decoded: bool,
}

impl Translator {
    fn shape(&mut self, shape: &GoType, ownership: Ownership) -> TypeId {
        match shape {
            GoType::Leaf(GoScalar::String | GoScalar::Bytes) => TypeId::STRING,
            GoType::Leaf(GoScalar::Bool) => TypeId::BOOLEAN,
            GoType::Leaf(GoScalar::Int32 | GoScalar::Int64 | GoScalar::Float) => TypeId::NUMBER,
            GoType::Leaf(GoScalar::Quantity | GoScalar::Time | GoScalar::MicroTime | GoScalar::IntOrString) => {
                TypeId::SCALAR
            }
            GoType::Leaf(GoScalar::Any) | GoType::Either(..) => TypeId::OPAQUE,
            // It holds itself, and lies in an atomic list, so nothing merges inside it.
            GoType::Struct(of) if of.name == "apiextensions.v1.JSONSchemaProps" => TypeId::OPAQUE,
            GoType::Struct(of) => {
                self.of_struct(of, ownership == Ownership::Atomic || (of.atomic && ownership == Ownership::Usual))
            }
            GoType::Map(value) => {
                let value = self.shape(value, Ownership::Usual);
                self.add_map(Struct::new(Vec::new(), Some(value), ownership == Ownership::Atomic))
            }
            GoType::List(item) => {
                let kind = match ownership {
                    Ownership::Keys(keys) => ListKind::Map(keys.split(',').map(Into::into).collect()),
                    Ownership::Set => ListKind::Set,
                    _ => ListKind::Atomic,
                };
                if let (ListKind::Map(keys), GoType::Struct(item)) = (&kind, &**item) {
                    self.fits_decoded &= keys.iter().any(|key| item.field(key).and_then(key_default).is_some());
                }
                let item = self.shape(item, Ownership::Usual);
                self.builder.add(SchemaType { scalar: None, list: Some(ListSchema { item, kind }), map: None })
            }
        }
    }

    fn of_struct(&mut self, of: &'static table::GoStruct, atomic: bool) -> TypeId {
        if let Some(&known) = self.structs.get(&(of.name, atomic)) {
            return known;
        }
        let fields = of.fields().iter().map(|field| self.field(field)).collect();
        let id = self.add_map(Struct::new(fields, None, atomic));
        self.structs.insert((of.name, atomic), id);
        id
    }

    fn field(&mut self, field: &table::GoField) -> SchemaField {
        let ty = self.shape(&field.shape, field.ownership);
        SchemaField { default: key_default(field), ..SchemaField::new(field.name, ty) }
    }

    fn add_map(&mut self, map: Struct) -> TypeId {
        self.builder.add(SchemaType { scalar: None, list: None, map: Some(map) })
    }
}

/// What an absent field counts as, where it is a key of a list.
fn key_default(field: &table::GoField) -> Option<Value> {
    match (&field.absent, &field.shape) {
        (WhenAbsent::Default(default), GoType::Leaf(_)) => Some(default.clone()),
        (WhenAbsent::Zero, leaf @ GoType::Leaf(_)) => Some(zero(leaf)),
        (_, leaf) => field.key_zero.then(|| zero(leaf)),
    }
}
