//! The table as a schema for server-side apply.

use std::collections::HashMap;

use crate::go_types::decode::zero;
use crate::go_types::table::{self, Absent, Leaf, Ownership, Shape};
use crate::schema::{Builder, Field, List, ListKind, Schema, Struct, Type, TypeId};

pub(super) fn of(root: &Shape) -> Schema {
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
    fn shape(&mut self, shape: &Shape, ownership: Ownership) -> TypeId {
        match shape {
            Shape::Leaf(Leaf::String | Leaf::Bytes) => TypeId::STRING,
            Shape::Leaf(Leaf::Bool) => TypeId::BOOLEAN,
            Shape::Leaf(Leaf::Int32 | Leaf::Int64 | Leaf::Float) => TypeId::NUMBER,
            Shape::Leaf(Leaf::Quantity | Leaf::Time | Leaf::MicroTime | Leaf::IntOrString) => TypeId::SCALAR,
            Shape::Leaf(Leaf::Any) | Shape::Either(..) => TypeId::OPAQUE,
            // It holds itself, and lies in an atomic list, so nothing merges inside it.
            Shape::Struct(of) if of.name == "apiextensions.v1.JSONSchemaProps" => TypeId::OPAQUE,
            Shape::Struct(of) => {
                self.of_struct(of, ownership == Ownership::Atomic || (of.atomic && ownership == Ownership::Usual))
            }
            Shape::Map(value) => {
                let value = self.shape(value, Ownership::Usual);
                self.add_map(Struct::new(Vec::new(), Some(value), ownership == Ownership::Atomic))
            }
            Shape::List(item) => {
                let kind = match ownership {
                    Ownership::Keys(keys) => ListKind::Map(keys.split(',').map(Into::into).collect()),
                    Ownership::Set => ListKind::Set,
                    _ => ListKind::Atomic,
                };
                let item = self.shape(item, Ownership::Usual);
                self.builder.add(Type { scalar: None, list: Some(List { item, kind }), map: None })
            }
        }
    }

    fn of_struct(&mut self, of: &'static table::Type, atomic: bool) -> TypeId {
        if let Some(&known) = self.structs.get(&(of.name, atomic)) {
            return known;
        }
        let fields = of.fields().iter().map(|field| self.field(field)).collect();
        let id = self.add_map(Struct::new(fields, None, atomic));
        self.structs.insert((of.name, atomic), id);
        id
    }

    fn field(&mut self, field: &table::Field) -> Field {
        // It counts only where the field is a key of a list.
        let default = match (&field.absent, &field.shape) {
            (Absent::Default(default), Shape::Leaf(_)) => Some(default.clone()),
            (Absent::Zero, leaf @ Shape::Leaf(_)) => Some(zero(leaf)),
            (_, leaf) => field.key_zero.then(|| zero(leaf)),
        };
        Field { default, ..Field::new(field.name, self.shape(&field.shape, field.ownership)) }
    }

    fn add_map(&mut self, map: Struct) -> TypeId {
        self.builder.add(Type { scalar: None, list: None, map: Some(map) })
    }
}
