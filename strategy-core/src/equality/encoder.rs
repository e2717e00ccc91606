//! The serde `Serializer` that writes a [`Tape`].

use std::{any::type_name, fmt};

use serde::{Serialize, Serializer};

use super::{
    Selection, Tape,
    collections::{ListEncoder, MapEncoder, StructEncoder, VariantEncoder},
    tape::{END, END_OF_TEXT, tag},
};

pub(super) type EncodeResult<T = ()> = Result<T, fmt::Error>;

pub(super) struct Encoder<'a> {
    pub(super) tape: &'a mut Tape,
    pub(super) selection: &'a Selection,
}

impl Encoder<'_> {
    /// The encoder of a variant's content, and where the variant starts if it counts only for that content.
    fn in_variant(self, variant: &str) -> (Self, Option<usize>) {
        let start = Some(self.tape.bytes.len()).filter(|_| !self.selection.is_selected());
        self.tape.bytes.frame([tag::STRUCT], variant.as_bytes(), [END_OF_TEXT]);
        (Self { selection: self.selection.entry(variant.as_bytes()), ..self }, start)
    }

    /// The same for content that is a collection, which is opened even if none of it counts.
    fn in_compound_variant(self, variant: &str) -> (Self, Option<usize>) {
        let (Self { tape, selection }, start) = self.in_variant(variant);
        (Self { tape, selection: if selection.is_nothing() { Selection::NO_CHILDREN } else { selection } }, start)
    }

    #[inline]
    fn integer<T: TryInto<i64> + fmt::Display + Copy>(self, value: T) -> EncodeResult {
        if let Ok(small) = value.try_into() {
            self.tape.scalar(tag::INTEGER, small.to_le_bytes());
        } else {
            self.tape.bytes.push(tag::BIG_INTEGER);
            self.tape.text(&value.to_string());
        }
        Ok(())
    }
}

/// What serde_json calls the struct that it wraps a number in, under its feature `arbitrary_precision`.
const JSON_NUMBER: &str = "$serde_json::private::Number";

/// serde gives no sign that a sequence has no order, but a hash set of any crate passes itself or its iterator to
/// `collect_seq`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn is_hash_set(name: &str) -> bool {
    let is_set =
        |path: &str| path.ends_with("::HashSet") || path.contains("hash::set::") || path.contains("brown::set::");
    // The first test rules out a `Vec` at compile time.
    !name.starts_with("&alloc::") && name.split('<').next().is_some_and(is_set)
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> EncodeResult {
            self.integer(value)
        }
    )*};
}

impl<'a> Serializer for Encoder<'a> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = ListEncoder<'a>;
    type SerializeTuple = ListEncoder<'a>;
    type SerializeTupleStruct = ListEncoder<'a>;
    type SerializeTupleVariant = VariantEncoder<ListEncoder<'a>>;
    type SerializeMap = MapEncoder<'a>;
    type SerializeStruct = StructEncoder<'a>;
    type SerializeStructVariant = VariantEncoder<StructEncoder<'a>>;

    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_u128: u128);

    #[inline]
    fn serialize_bool(self, value: bool) -> EncodeResult {
        self.tape.bytes.push(if value { tag::TRUE } else { tag::FALSE });
        Ok(())
    }

    fn serialize_f32(self, value: f32) -> EncodeResult {
        // As JSON spells it: widening the bits would turn 0.2 into 0.20000000298.
        self.serialize_f64(value.to_string().parse().map_err(|_| fmt::Error)?)
    }

    fn serialize_f64(self, value: f64) -> EncodeResult {
        if !value.is_finite() {
            self.serialize_unit()
        } else if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
            self.integer(value as i64)
        } else {
            self.tape.scalar(tag::FLOAT, value.to_le_bytes());
            Ok(())
        }
    }

    fn serialize_char(self, value: char) -> EncodeResult {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> EncodeResult {
        self.tape.bytes.frame([tag::STRING], value.as_bytes(), [END_OF_TEXT]);
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> EncodeResult {
        self.collect_seq(value)
    }

    #[inline]
    fn serialize_none(self) -> EncodeResult {
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> EncodeResult {
        value.serialize(self)
    }

    fn serialize_unit(self) -> EncodeResult {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> EncodeResult {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> EncodeResult {
        if self.selection.is_selected() { self.serialize_str(variant) } else { Ok(()) }
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> EncodeResult {
        let start = self.tape.bytes.len();
        self.tape.watch(type_name::<T>(), self.selection);
        self.tape.value(value, self.selection);
        if name == "Quantity" && !self.tape.form.exact {
            self.tape.read_as_quantity(start);
        }
        Ok(())
    }

    fn serialize_newtype_variant<T>(self, _: &'static str, _: u32, variant: &'static str, value: &T) -> EncodeResult
    where
        T: Serialize + ?Sized,
    {
        let (Self { tape, selection }, start) = self.in_variant(variant);
        tape.watch(type_name::<T>(), selection);
        match (tape.value(value, selection), start) {
            (true, _) => tape.bytes.push(END),
            (false, None) => tape.bytes.frame([tag::NULL], &[], [END]),
            (false, Some(start)) => tape.bytes.truncate(start),
        }
        Ok(())
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> EncodeResult {
        let mut list = ListEncoder::new(self, is_hash_set(type_name::<I>()));
        for item in items {
            list.item(&item);
        }
        list.close()
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> EncodeResult<ListEncoder<'a>> {
        Ok(ListEncoder::new(self, false))
    }

    fn serialize_tuple(self, _: usize) -> EncodeResult<ListEncoder<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> EncodeResult<ListEncoder<'a>> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> EncodeResult<VariantEncoder<ListEncoder<'a>>> {
        let (encoder, start) = self.in_compound_variant(variant);
        Ok(VariantEncoder { content: ListEncoder::new(encoder, false), start })
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> EncodeResult<MapEncoder<'a>> {
        Ok(MapEncoder::new(self, length.is_some()))
    }

    #[inline]
    fn serialize_struct(self, name: &'static str, _: usize) -> EncodeResult<StructEncoder<'a>> {
        Ok(StructEncoder::new(self, name == JSON_NUMBER))
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> EncodeResult<VariantEncoder<StructEncoder<'a>>> {
        let (encoder, start) = self.in_compound_variant(name);
        Ok(VariantEncoder { content: StructEncoder::new(encoder, false), start })
    }
}
