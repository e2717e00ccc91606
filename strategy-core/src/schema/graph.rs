//! The types of a schema. They refer to each other by index, so they can be shared and recursive.

use serde_json::Value;

use super::Schema;
use crate::order::Order;

/// A type within one schema. The constants are valid in every schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TypeId(usize);

impl TypeId {
    pub(crate) const STRING: Self = Self(0);
    pub(crate) const NUMBER: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    /// Any scalar: a quantity, a time, an int-or-string.
    pub(crate) const SCALAR: Self = Self(3);
    /// Anything, replaced whole.
    pub(crate) const OPAQUE: Self = Self(4);
    /// Anything. Maps merge by key, and lists are replaced whole.
    pub(crate) const DEDUCED: Self = Self(5);

    pub(super) fn index(self) -> usize {
        self.0
    }
}

/// The forms that a value may take. Most types allow one. Null is always allowed.
#[derive(Clone, Debug, Default)]
pub(crate) struct SchemaType {
    pub(crate) scalar: Option<ScalarType>,
    pub(crate) list: Option<ListSchema>,
    pub(crate) map: Option<Struct>,
}

/// The form of a type that governs one value.
#[derive(Clone, Copy)]
pub(crate) enum ValueSchema<'a> {
    Scalar(ScalarType),
    List(&'a ListSchema),
    Map(&'a Struct),
}

impl SchemaType {
    /// Null, and a value that fits no form, count as the first form that the type has of map, scalar and list.
    pub(crate) fn shape(&self, value: &Value) -> ValueSchema<'_> {
        match (value, self.scalar, &self.list, &self.map) {
            (Value::Bool(_) | Value::Number(_) | Value::String(_), Some(scalar), ..) => ValueSchema::Scalar(scalar),
            (Value::Array(_), _, Some(list), _) | (_, None, Some(list), None) => ValueSchema::List(list),
            (.., Some(map)) => ValueSchema::Map(map),
            (_, scalar, ..) => ValueSchema::Scalar(scalar.unwrap_or(ScalarType::Any)),
        }
    }
}

impl ValueSchema<'_> {
    /// Whether a value of this shape has one owner and is replaced whole.
    pub(crate) fn is_atomic(self) -> bool {
        match self {
            Self::Scalar(_) => true,
            Self::List(list) => list.is_atomic(),
            Self::Map(map) => map.atomic,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScalarType {
    Number,
    String,
    Boolean,
    Any,
}

#[derive(Clone, Debug)]
pub(crate) struct ListSchema {
    pub(crate) item: TypeId,
    pub(crate) kind: ListKind,
}

impl ListSchema {
    pub(crate) fn is_atomic(&self) -> bool {
        self.kind == ListKind::Atomic
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ListKind {
    Atomic,
    Set,
    /// Items are identified by these fields. [`Builder::finish`] sorts them.
    Map(Vec<String>),
}

/// A struct, a map, or a struct that keeps unknown fields.
#[derive(Clone, Debug)]
pub(crate) struct Struct {
    /// Sorted by fingerprint, then name: a search compares integers and seldom more than one name.
    fields: Vec<SchemaField>,
    fingerprints: Vec<u32>,
    defaulted: Vec<usize>,
    /// The type of every key that is not a declared field.
    pub(crate) other: Option<TypeId>,
    pub(crate) atomic: bool,
}

impl Struct {
    pub(crate) fn new(mut fields: Vec<SchemaField>, other: Option<TypeId>, atomic: bool) -> Self {
        fields.order_by(|a, b| (fingerprint(&a.name), &a.name).cmp(&(fingerprint(&b.name), &b.name)));
        let fingerprints = fields.iter().map(|field| fingerprint(&field.name)).collect();
        let defaulted = (0..fields.len()).filter(|&index| fields[index].default.is_some()).collect();
        Self { fields, fingerprints, defaulted, other, atomic }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&SchemaField> {
        let wanted = fingerprint(name);
        let rest = &self.fields[self.fingerprints.partition_point(|&other| other < wanted)..];
        match rest.first()? {
            first if first.name == name => Some(first),
            _ => {
                let order = |field: &SchemaField| (fingerprint(&field.name), field.name.as_str()).cmp(&(wanted, name));
                rest.binary_search_by(order).ok().map(|index| &rest[index])
            }
        }
    }

    /// The type of the value under `key`, unless the key is not allowed.
    pub(crate) fn type_of(&self, key: &str) -> Option<TypeId> {
        self.field(key).map(|field| field.ty).or(self.other)
    }

    pub(crate) fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    pub(super) fn defaults(&self) -> impl Iterator<Item = (&SchemaField, &Value)> {
        let fields = self.defaulted.iter().map(|&index| &self.fields[index]);
        fields.filter_map(|field| Some((field, field.default.as_ref()?)))
    }
}

fn fingerprint(name: &str) -> u32 {
    match name.as_bytes() {
        [] => 0,
        bytes => u32::from_le_bytes([bytes[0], bytes[bytes.len() / 2], bytes[bytes.len() - 1], bytes.len() as u8]),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SchemaField {
    pub(crate) name: String,
    pub(crate) ty: TypeId,
    /// Also identifies a list item that lacks this key.
    pub(crate) default: Option<Value>,
    /// Whether null is a value of its own, which the default does not replace.
    pub(crate) nullable: bool,
}

impl SchemaField {
    pub(crate) fn new(name: impl Into<String>, ty: TypeId) -> Self {
        Self { name: name.into(), ty, default: None, nullable: false }
    }
}

impl From<ScalarType> for SchemaType {
    fn from(scalar: ScalarType) -> Self {
        Self { scalar: Some(scalar), ..Self::default() }
    }
}

impl From<ListSchema> for SchemaType {
    fn from(list: ListSchema) -> Self {
        Self { list: Some(list), ..Self::default() }
    }
}

impl From<Struct> for SchemaType {
    fn from(map: Struct) -> Self {
        Self { map: Some(map), ..Self::default() }
    }
}

/// Collects the types of one schema.
pub(crate) struct Builder {
    types: Vec<SchemaType>,
}

impl Builder {
    pub(crate) fn new() -> Self {
        let anything = |entry, atomic| SchemaType {
            scalar: Some(ScalarType::Any),
            list: Some(ListSchema { item: TypeId::OPAQUE, kind: ListKind::Atomic }),
            map: Some(Struct::new(Vec::new(), Some(entry), atomic)),
        };
        let scalars =
            [ScalarType::String, ScalarType::Number, ScalarType::Boolean, ScalarType::Any].map(SchemaType::from);
        let untyped = [anything(TypeId::OPAQUE, true), anything(TypeId::DEDUCED, false)];
        Self { types: scalars.into_iter().chain(untyped).collect() }
    }

    pub(crate) fn add(&mut self, ty: impl Into<SchemaType>) -> TypeId {
        self.types.push(ty.into());
        TypeId(self.types.len() - 1)
    }

    /// An id for a type that is defined later, so that it can refer to itself.
    pub(crate) fn reserve(&mut self) -> TypeId {
        self.add(SchemaType::default())
    }

    pub(crate) fn define(&mut self, id: TypeId, ty: impl Into<SchemaType>) {
        self.types[id.0] = ty.into();
    }

    pub(crate) fn finish(mut self, root: TypeId) -> Schema {
        for ty in &mut self.types {
            if let Some(ListSchema { kind: ListKind::Map(keys), .. }) = &mut ty.list {
                keys.order();
                keys.dedup();
            }
        }
        // A type that comes later, as in a recursive one, is not known yet and counts as holding some.
        let mut holds_defaults = vec![false; TypeId::DEDUCED.0 + 1];
        for SchemaType { list, map, .. } in &self.types[holds_defaults.len()..] {
            let holds = |id: TypeId| holds_defaults.get(id.0).is_none_or(|&holds| holds);
            let in_map = |map: &Struct| {
                map.other.is_some_and(holds)
                    || map.fields.iter().any(|field| field.default.is_some() || holds(field.ty))
            };
            let any = map.as_ref().is_some_and(in_map) || list.as_ref().is_some_and(|list| holds(list.item));
            holds_defaults.push(any);
        }
        Schema { types: self.types.into(), holds_defaults: holds_defaults.into(), root }
    }
}
