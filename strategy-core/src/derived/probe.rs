//! Asks serde, one level deep, what a value of a type that does not derive `Strategy` looks like on the wire.

use std::{any::type_name, fmt::Display, ptr};

use serde::{
    Serialize, Serializer,
    ser::{self, Impossible, SerializeMap, SerializeStruct},
};

/// Tells values apart without reading them. The type matters, since a struct and its first field share an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Identity {
    address: usize,
    size: usize,
    type_name: &'static str,
}

impl Identity {
    pub(super) fn of<T: ?Sized>(value: &T) -> Self {
        Self { address: ptr::from_ref(value).addr(), size: size_of_val(value), type_name: type_name::<T>() }
    }

    pub(super) fn holds(self, part: Self) -> bool {
        (self.address..self.address + self.size).contains(&part.address)
    }

    /// Whether serde passed a stand-in for the field, as it does for `serialize_with`.
    pub(super) fn is_stand_in(self) -> bool {
        self.type_name.contains("__SerializeWith")
    }
}

pub(super) enum Shape {
    /// Null, `false`, zero or empty: what `skip_serializing_if` usually leaves out.
    Zero,
    /// The wire name and identity of each field of a struct, or of each value of a map.
    Entries {
        written: Vec<(String, Identity)>,
        /// For a struct, the fields that `skip_serializing_if` left out.
        skipped: Option<Vec<&'static str>>,
    },
    /// A variant of an enum, which is a key of the parent if it is flattened.
    Variant(&'static str),
    Other,
}

impl Shape {
    pub(super) fn of<T: Serialize + ?Sized>(value: &T) -> Self {
        match value.serialize(ShapeSerializer) {
            Ok(shape) => shape,
            Err(ProbeStop(variant)) => variant.map_or(Self::Other, Self::Variant),
        }
    }

    /// The keys that the value adds to its parent if it is flattened.
    pub(super) fn keys(&self) -> Vec<&str> {
        match self {
            Self::Entries { written, .. } => written.iter().map(|(name, _)| name.as_str()).collect(),
            Self::Variant(name) => vec![name],
            Self::Zero | Self::Other => Vec::new(),
        }
    }

    fn zero_if(is_zero: bool) -> ProbeResult {
        Ok(if is_zero { Self::Zero } else { Self::Other })
    }
}

/// Ends a probe early, with the name of the variant if it met one.
#[derive(Debug, thiserror::Error)]
#[error("the probe has seen enough")]
struct ProbeStop(Option<&'static str>);

impl ser::Error for ProbeStop {
    fn custom<T: Display>(_: T) -> Self {
        Self(None)
    }
}

type ProbeResult<T = Shape> = Result<T, ProbeStop>;
type Unread = Impossible<Shape, ProbeStop>;

struct ShapeSerializer;

#[derive(Default)]
struct EntryRecorder {
    found: Vec<(String, Identity)>,
    skipped: Vec<&'static str>,
    key: String,
}

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method(self, value: $type) -> ProbeResult {
            Shape::zero_if(value == <$type>::default())
        }
    )*};
}

macro_rules! unread {
    ($($method:ident($($type:ty),*)),*) => {$(
        fn $method(self, $(_: $type),*) -> ProbeResult<Unread> {
            Err(ProbeStop(None))
        }
    )*};
}

impl Serializer for ShapeSerializer {
    type Ok = Shape;
    type Error = ProbeStop;
    type SerializeSeq = Unread;
    type SerializeTuple = Unread;
    type SerializeTupleStruct = Unread;
    type SerializeTupleVariant = Unread;
    type SerializeMap = EntryRecorder;
    type SerializeStruct = EntryRecorder;
    type SerializeStructVariant = Unread;

    scalars!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_f32: f32);
    scalars!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_f64: f64);
    scalars!(serialize_bool: bool, serialize_char: char, serialize_str: &str, serialize_bytes: &[u8]);
    unread!(serialize_seq(Option<usize>), serialize_tuple(usize), serialize_tuple_struct(&str, usize));

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> ProbeResult<Unread> {
        Err(ProbeStop(Some(variant)))
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> ProbeResult<Unread> {
        Err(ProbeStop(Some(variant)))
    }

    fn collect_seq<I: IntoIterator>(self, items: I) -> ProbeResult {
        Shape::zero_if(items.into_iter().next().is_none())
    }

    fn serialize_none(self) -> ProbeResult {
        Ok(Shape::Zero)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> ProbeResult {
        value.serialize(self)
    }

    fn serialize_unit(self) -> ProbeResult {
        Ok(Shape::Zero)
    }

    fn serialize_unit_struct(self, _: &str) -> ProbeResult {
        Ok(Shape::Zero)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> ProbeResult {
        Ok(Shape::Variant(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> ProbeResult {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: &T,
    ) -> ProbeResult {
        Ok(Shape::Variant(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> ProbeResult<EntryRecorder> {
        Ok(EntryRecorder::default())
    }

    fn serialize_struct(self, _: &str, _: usize) -> ProbeResult<EntryRecorder> {
        Ok(EntryRecorder::default())
    }
}

impl SerializeStruct for EntryRecorder {
    type Ok = Shape;
    type Error = ProbeStop;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> ProbeResult<()> {
        self.found.push((name.to_owned(), Identity::of(value)));
        Ok(())
    }

    fn skip_field(&mut self, name: &'static str) -> ProbeResult<()> {
        self.skipped.push(name);
        Ok(())
    }

    fn end(self) -> ProbeResult {
        Ok(Shape::Entries { written: self.found, skipped: Some(self.skipped) })
    }
}

impl SerializeMap for EntryRecorder {
    type Ok = Shape;
    type Error = ProbeStop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> ProbeResult<()> {
        let key = serde_json::to_value(key).map_err(|_| ProbeStop(None))?;
        self.key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> ProbeResult<()> {
        self.found.push((std::mem::take(&mut self.key), Identity::of(value)));
        Ok(())
    }

    fn end(self) -> ProbeResult {
        Ok(Shape::Entries { written: self.found, skipped: None })
    }
}
