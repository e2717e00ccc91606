//! The table as a schema for server-side apply.

use std::collections::HashMap;

use crate::go_types::decode::zero;
use crate::go_types::table::{self, GoScalar, GoType, Ownership, WhenAbsent};
use crate::schema::{Builder, ListKind, ListSchema, Schema, SchemaField, SchemaType, Struct, TypeId};

pub(super) fn of(root: &GoType) -> Schema {
    let mut translator = Translator { builder: Builder::new(), structs: HashMap::new() };
    let root = translator.shape(root, Ownership::Usual);
    translator.builder.finish(root)
}

struct Translator {
    builder: Builder,
    /// By name and atomicity, which a field may override.
    structs: HashMap<(&'static str, bool), TypeId>,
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
        // It counts only where the field is a key of a list.
        let default = match (&field.absent, &field.shape) {
            (WhenAbsent::Default(default), GoType::Leaf(_)) => Some(default.clone()),
            (WhenAbsent::Zero, leaf @ GoType::Leaf(_)) => Some(zero(leaf)),
            (_, leaf) => field.key_zero.then(|| zero(leaf)),
        };
        SchemaField { default, ..SchemaField::new(field.name, self.shape(&field.shape, field.ownership)) }
    }

    fn add_map(&mut self, map: Struct) -> TypeId {
        self.builder.add(SchemaType { scalar: None, list: None, map: Some(map) })
    }
}
