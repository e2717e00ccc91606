//! The serde `Serializer` that writes a [`Tape`].

use std::{any::type_name, collections::HashSet, fmt};

use serde::{Serialize, Serializer, ser};

use super::{
    Selection, Tape,
    diff::key_text,
    tape::{END, END_OF_TEXT, tag},
};

type Outcome<T = ()> = Result<T, fmt::Error>;

pub(super) struct Encoder<'a> {
    pub(super) tape: &'a mut Tape,
    pub(super) selection: &'a Selection,
    /// A flattened unit variant is an entry whose value is `()`: all that it says is in its key.
    pub(super) keep_unit: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    List,
    Set,
    Map,
    Struct,
    /// A struct with `#[serde(flatten)]`, which serde announces as a map of unknown length.
    Flattened,
}

pub(super) struct Collection<'a> {
    tape: &'a mut Tape,
    selection: &'a Selection,
    kind: Kind,
    start: usize,
    first_mark: usize,
    /// The end of the last item that counts, or the start of the key that awaits its value.
    cursor: usize,
    /// The collection is the content of an enum variant, and closes that too.
    in_variant: bool,
}

impl<'a> Encoder<'a> {
    #[inline]
    fn open(self, kind: Kind) -> Collection<'a> {
        let Self { tape, selection, .. } = self;
        let (start, first_mark) = (tape.bytes.len(), tape.marks.len());
        tape.bytes.push(match kind {
            Kind::List | Kind::Set => tag::LIST,
            Kind::Map => tag::MAP,
            Kind::Struct | Kind::Flattened => tag::STRUCT,
        });
        Collection { tape, selection, kind, start, first_mark, cursor: start + 1, in_variant: false }
    }

    /// No path leads into an enum, so all of its content counts.
    fn open_variant(self, variant: &str, kind: Kind) -> Collection<'a> {
        self.tape.bytes.push(tag::STRUCT);
        self.tape.text(variant);
        Collection { in_variant: true, ..Self { selection: Selection::ALL, ..self }.open(kind) }
    }

    fn integer<T: TryInto<i64> + fmt::Display + Copy>(self, value: T) -> Outcome {
        if let Ok(small) = value.try_into() {
            self.tape.scalar(tag::INTEGER, small.to_le_bytes());
        } else {
            self.tape.bytes.push(tag::BIG_INTEGER);
            self.tape.text(&value.to_string());
        }
        Ok(())
    }
}

/// serde gives no sign that a sequence has no order, but `HashSet` passes itself to `collect_seq`.
#[inline]
fn is_hash_set<I>() -> bool {
    let prefix = type_name::<&HashSet<()>>().split_inclusive('<').next();
    prefix.is_some_and(|prefix| type_name::<I>().starts_with(prefix))
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Outcome {
            self.integer(value)
        }
    )*};
}

impl<'a> Serializer for Encoder<'a> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Collection<'a>;
    type SerializeTuple = Collection<'a>;
    type SerializeTupleStruct = Collection<'a>;
    type SerializeTupleVariant = Collection<'a>;
    type SerializeMap = Collection<'a>;
    type SerializeStruct = Collection<'a>;
    type SerializeStructVariant = Collection<'a>;

    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32, serialize_i64: i64, serialize_i128: i128);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64, serialize_u128: u128);

    #[inline]
    fn serialize_bool(self, value: bool) -> Outcome {
        self.tape.bytes.push(if value { tag::TRUE } else { tag::FALSE });
        Ok(())
    }

    fn serialize_f32(self, value: f32) -> Outcome {
        self.serialize_f64(value.into())
    }

    fn serialize_f64(self, value: f64) -> Outcome {
        if !value.is_finite() {
            self.serialize_unit()
        } else if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
            self.integer(value as i64)
        } else {
            self.tape.scalar(tag::FLOAT, value.to_le_bytes());
            Ok(())
        }
    }

    fn serialize_char(self, value: char) -> Outcome {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Outcome {
        self.tape.bytes.push(tag::STRING);
        self.tape.text(value);
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> Outcome {
        self.collect_seq(value)
    }

    #[inline]
    fn serialize_none(self) -> Outcome {
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Outcome {
        if self.keep_unit {
            self.tape.bytes.push(tag::NULL);
        }
        Ok(())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Outcome {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Outcome {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Outcome {
        let start = self.tape.bytes.len();
        self.tape.value(value, self.selection, false);
        if name == "Quantity" && !self.tape.form.exact {
            self.tape.read_as_quantity(start);
        }
        Ok(())
    }

    fn serialize_newtype_variant<T>(self, _: &'static str, _: u32, variant: &'static str, value: &T) -> Outcome
    where
        T: Serialize + ?Sized,
    {
        self.tape.bytes.push(tag::STRUCT);
        self.tape.text(variant);
        if !self.tape.value(value, Selection::ALL, false) {
            self.tape.bytes.push(tag::NULL);
        }
        self.tape.bytes.push(END);
        Ok(())
    }

    #[inline]
    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Outcome {
        let mut list = self.open(if is_hash_set::<I>() { Kind::Set } else { Kind::List });
        items.into_iter().try_for_each(|item| list.item(&item))?;
        list.close()
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Outcome<Collection<'a>> {
        Ok(self.open(Kind::List))
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Collection<'a>> {
        Ok(self.open(Kind::List))
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Outcome<Collection<'a>> {
        Ok(self.open(Kind::List))
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> Outcome<Collection<'a>> {
        Ok(self.open_variant(variant, Kind::List))
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Outcome<Collection<'a>> {
        Ok(self.open(if length.is_some() { Kind::Map } else { Kind::Flattened }))
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, _: usize) -> Outcome<Collection<'a>> {
        Ok(self.open(Kind::Struct))
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> Outcome<Collection<'a>> {
        Ok(self.open_variant(variant, Kind::Struct))
    }
}

impl Collection<'_> {
    #[inline]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        let start = self.tape.bytes.len();
        let selection = self.selection.item();
        let present = !selection.is_nothing() && self.tape.value(value, selection, false);
        if !present {
            self.tape.bytes.push(tag::NULL);
        }
        if present || self.selection.is_selected() {
            self.cursor = self.tape.bytes.len();
        }
        if self.kind == Kind::Set {
            self.tape.marks.push(start..self.tape.bytes.len());
        }
        Ok(())
    }

    #[inline]
    fn field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Outcome {
        let selection =
            if self.selection.is_partial() { self.selection.entry(name.as_bytes()) } else { self.selection };
        if selection.is_nothing() {
            return Ok(());
        }
        let start = self.tape.bytes.len();
        self.tape.text(name);
        if !self.tape.value(value, selection, false) {
            self.tape.bytes.truncate(start);
        } else if self.tape.form.sorted_fields {
            self.tape.marks.push(start..start + name.len());
        }
        Ok(())
    }

    /// Turns the value at `self.cursor` into a key, as JSON does with numbers.
    fn finish_key(&mut self) {
        if self.tape.bytes.get(self.cursor) == Some(&tag::STRING) {
            self.tape.bytes.remove(self.cursor);
        } else {
            let text = key_text(&self.tape.bytes[self.cursor..]);
            self.tape.bytes.truncate(self.cursor);
            self.tape.text(&text);
        }
    }

    #[inline]
    fn close(self) -> Outcome {
        let Self { tape, selection, kind, start, first_mark, cursor, in_variant } = self;
        if kind == Kind::List {
            tape.bytes.truncate(cursor);
        }
        if tape.marks.len() > first_mark {
            tape.sort_from(first_mark);
        }
        let counts_when_empty = || match kind {
            Kind::List | Kind::Set => tape.form.exact && selection.is_selected(),
            Kind::Map => tape.form.exact && !selection.is_partial(),
            Kind::Struct | Kind::Flattened => !selection.is_partial(),
        };
        if tape.bytes.len() > start + 1 || counts_when_empty() {
            tape.bytes.push(END);
        } else {
            tape.bytes.truncate(start);
            tape.bytes.extend(in_variant.then_some(tag::NULL));
        }
        if in_variant {
            tape.bytes.push(END);
        }
        Ok(())
    }
}

impl ser::SerializeMap for Collection<'_> {
    type Ok = ();
    type Error = fmt::Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome {
        self.cursor = self.tape.bytes.len();
        self.tape.value(key, Selection::ALL, false);
        self.finish_key();
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        let Some([name @ .., END_OF_TEXT]) = self.tape.bytes.get(self.cursor..) else { return Err(fmt::Error) };
        let (key, selection) = (self.cursor..self.cursor + name.len(), self.selection.entry(name));
        let is_map = self.kind == Kind::Map;
        if !selection.is_nothing() && self.tape.value(value, selection, !is_map) {
            self.tape.marks.push(key);
        } else if is_map && selection.is_selected() {
            // A key is data, whatever its value.
            self.tape.bytes.push(tag::NULL);
            self.tape.marks.push(key);
        } else {
            self.tape.bytes.truncate(self.cursor);
        }
        Ok(())
    }

    fn end(self) -> Outcome {
        self.close()
    }
}

macro_rules! collections {
    ($($trait:ident::$method:ident($($name:ident)?) => $target:ident),* $(,)?) => {$(
        impl ser::$trait for Collection<'_> {
            type Ok = ();
            type Error = fmt::Error;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Outcome {
                self.$target($($name,)? value)
            }

            #[inline]
            fn end(self) -> Outcome {
                self.close()
            }
        }
    )*};
}

collections! {
    SerializeSeq::serialize_element() => item,
    SerializeTuple::serialize_element() => item,
    SerializeTupleStruct::serialize_field() => item,
    SerializeTupleVariant::serialize_field() => item,
    SerializeStruct::serialize_field(name) => field,
    SerializeStructVariant::serialize_field(name) => field,
}
