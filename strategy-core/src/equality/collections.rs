//! How the [`Encoder`] writes lists, structs and maps.

use std::{any::type_name, fmt, mem, ops::Range};

use serde::{Serialize, ser};

use super::{
    Pairing, Selection, Tape,
    encoder::{EncodeResult, Encoder},
    tape::{END, END_OF_TEXT, tag},
    tree::key_text,
};

/// A collection that has been begun.
struct OpenCollection<'a> {
    tape: &'a mut Tape,
    selection: &'a Selection,
    start: usize,
    first_mark: usize,
}

impl<'a> OpenCollection<'a> {
    #[inline]
    fn new(Encoder { tape, selection }: Encoder<'a>, tag: u8) -> Self {
        let (start, first_mark) = (tape.bytes.len(), tape.marks.len());
        tape.bytes.push(tag);
        Self { tape, selection, start, first_mark }
    }

    #[inline]
    fn close(self, counts_when_empty: bool) -> EncodeResult {
        if counts_when_empty || self.tape.bytes.len() > self.start + 1 {
            self.tape.bytes.push(END);
        } else {
            self.tape.bytes.truncate(self.start);
        }
        Ok(())
    }
}

pub(super) struct ListEncoder<'a> {
    open: OpenCollection<'a>,
    pairing: &'a Pairing,
    index: usize,
    /// The end of the last item that counts.
    end: usize,
}

impl<'a> ListEncoder<'a> {
    #[inline]
    pub(super) fn new(Encoder { tape, selection }: Encoder<'a>, is_set: bool) -> Self {
        let (pairing, tag, selection) = match selection.pairing() {
            Pairing::Position if !is_set => (&Pairing::Position, tag::LIST, selection),
            pairing @ Pairing::Key(_) => (pairing, tag::KEYED, tape.whole_or_nothing(selection)),
            _ if tape.form.keeps_order => (&Pairing::Value, tag::SET, selection),
            _ => (&Pairing::Value, tag::LIST, tape.whole_or_nothing(selection)),
        };
        let open = OpenCollection::new(Encoder { tape, selection }, tag);
        Self { end: open.start + 1, open, pairing, index: 0 }
    }

    /// All that does not depend on `T` is in functions of its own, which are compiled once.
    #[inline]
    pub(super) fn item<T: Serialize + ?Sized>(&mut self, value: &T) {
        let (start, item) = self.begin_item(type_name::<T>());
        let mut key = None;
        if let Some(fields) = self.key_fields(item) {
            write_key(self.open.tape, value, fields);
            key = Some(start..self.open.tape.bytes.len());
        }
        let present = self.open.tape.value(value, item);
        self.end_item(start, key, present);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_item(&mut self, type_name: &'static str) -> (usize, &'a Selection) {
        let OpenCollection { tape, selection, .. } = &mut self.open;
        tape.watch(type_name, selection);
        self.index += 1;
        (tape.bytes.len(), selection.item(self.index - 1))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn key_fields(&self, item: &Selection) -> Option<&'a Selection> {
        match self.pairing {
            Pairing::Key(fields) if self.open.selection.is_selected() || !item.is_nothing() => Some(fields),
            _ => None,
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_item(&mut self, start: usize, key: Option<Range<usize>>, present: bool) {
        let OpenCollection { tape, selection, .. } = &mut self.open;
        if !present {
            tape.bytes.push(if selection.is_selected() || tape.form.sorted_fields { tag::NULL } else { tag::PADDING });
        }
        let counts = present || selection.is_selected();
        if counts {
            self.end = tape.bytes.len();
        }
        match self.pairing {
            Pairing::Position => {}
            _ if counts => tape.marks.push(key.unwrap_or(start..self.end)),
            _ => tape.bytes.truncate(start),
        }
    }

    pub(super) fn close(self) -> EncodeResult {
        let Self { open, end, .. } = self;
        open.tape.bytes.truncate(end);
        if !open.tape.form.keeps_order {
            open.tape.sort_from(open.first_mark);
        }
        open.tape.marks.truncate(open.first_mark);
        let counts_when_empty = open.tape.form.exact && open.selection.is_selected();
        open.close(counts_when_empty)
    }
}

/// A key is read as it is written, as Kubernetes reads it.
#[inline(never)]
fn write_key<T: Serialize + ?Sized>(tape: &mut Tape, item: &T, fields: &Selection) {
    let exact = mem::replace(&mut tape.form.exact, true);
    if !tape.value(item, fields) {
        tape.bytes.push(tag::NULL);
    }
    tape.form.exact = exact;
}

pub(super) struct StructEncoder<'a> {
    open: OpenCollection<'a>,
    /// The [`rank`] of the last field, or the highest once two fields may be out of order.
    last_rank: u64,
    /// The last two marks, held back so that a small struct whose fields are in order leaves none.
    held: (Option<Range<usize>>, Option<Range<usize>>),
    /// It only wraps the digits of a number.
    is_number: bool,
}

/// Orders names by their first eight bytes. For a field's name the compiler works it out.
#[inline(always)]
fn rank(name: &str) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|index| name.as_bytes().get(index).copied().unwrap_or(0)))
}

impl<'a> StructEncoder<'a> {
    #[inline]
    pub(super) fn new(encoder: Encoder<'a>, is_number: bool) -> Self {
        Self { open: OpenCollection::new(encoder, tag::STRUCT), last_rank: 0, held: (None, None), is_number }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        if let Some((start, selection)) = self.begin_field(name, type_name::<T>()) {
            let is_present = self.open.tape.selected_value(value, selection);
            self.end_field(name, start, is_present);
        }
    }

    /// Where the field starts and what counts of it, unless it is left out.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_field(&mut self, name: &str, type_name: &'static str) -> Option<(usize, &'a Selection)> {
        let OpenCollection { tape, selection, .. } = &mut self.open;
        let (start, mut selection) = (tape.bytes.len(), *selection);
        if self.is_number {
            return Some((start, Selection::ALL));
        }
        if start > tape.form.limit {
            tape.is_cut = true;
            return None;
        }
        if selection.is_partial() {
            tape.watch(type_name, selection);
            selection = selection.entry(name.as_bytes());
            if selection.is_nothing() {
                return None;
            }
        }
        tape.text(name);
        Some((start, selection))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn end_field(&mut self, name: &str, start: usize, is_present: bool) {
        let tape = &mut *self.open.tape;
        if self.is_number {
            return;
        }
        if !is_present {
            return tape.bytes.truncate(start);
        }
        tape.mark_field(self.held.0.take());
        self.held = (self.held.1.take(), Some(start..start + name.len()));
        self.last_rank = if rank(name) > self.last_rank { rank(name) } else { u64::MAX };
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn sorted(self) -> OpenCollection<'a> {
        let Self { open, last_rank, held, .. } = self;
        if last_rank == u64::MAX {
            open.tape.mark_field(held.0);
            open.tape.mark_field(held.1);
            open.tape.sort_from(open.first_mark);
        }
        open.tape.marks.truncate(open.first_mark);
        open
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn close(self) -> EncodeResult {
        if self.is_number {
            return rewrite_as_number(self.open.tape, self.open.start);
        }
        let open = self.sorted();
        let counts_when_empty = open.selection.counts();
        open.close(counts_when_empty)
    }
}

/// Reads the digits as serde_json does without `arbitrary_precision`, which any crate of a build can turn on.
#[cold]
fn rewrite_as_number(tape: &mut Tape, start: usize) -> EncodeResult {
    let Some([tag::STRUCT, tag::STRING, digits @ .., END_OF_TEXT]) = tape.bytes.get(start..) else {
        return Err(fmt::Error);
    };
    let digits = String::from_utf8_lossy(digits).into_owned();
    tape.bytes.truncate(start);
    let encoder = Encoder { tape, selection: Selection::ALL };
    match digits.parse::<i128>() {
        Ok(whole) if (i64::MIN.into()..=u64::MAX.into()).contains(&whole) => whole.serialize(encoder),
        _ => digits.parse::<f64>().map_err(|_| fmt::Error)?.serialize(encoder),
    }
}

pub(super) struct MapEncoder<'a> {
    open: OpenCollection<'a>,
    /// Otherwise it is a struct with `#[serde(flatten)]`, which serde announces as a map of unknown length.
    is_map: bool,
    /// The start of the key that awaits its value.
    key: usize,
    /// That key is a map's, and no name of a field.
    is_data: bool,
}

impl<'a> MapEncoder<'a> {
    #[inline]
    pub(super) fn new(Encoder { tape, selection }: Encoder<'a>, is_map: bool) -> Self {
        let selection = tape.whole_or_nothing(selection);
        let open = OpenCollection::new(Encoder { tape, selection }, if is_map { tag::MAP } else { tag::STRUCT });
        Self { key: open.start + 1, open, is_map, is_data: is_map }
    }

    /// Turns the value at `self.key` into text, as JSON does with numbers.
    #[inline]
    fn finish_key(&mut self) {
        let tape = &mut *self.open.tape;
        if tape.bytes.get(self.key) == Some(&tag::STRING) {
            tape.bytes.remove(self.key..self.key + 1);
        } else {
            rewrite_as_text(tape, self.key);
        }
    }
}

#[cold]
fn rewrite_as_text(tape: &mut Tape, start: usize) {
    let text = key_text(&tape.bytes[start..]);
    tape.bytes.truncate(start);
    tape.text(&text);
}

impl ser::SerializeMap for MapEncoder<'_> {
    type Ok = ();
    type Error = fmt::Error;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> EncodeResult {
        self.key = self.open.tape.bytes.len();
        // serde hands over the name of a field as a `str`, and the keys of a flattened map are sized.
        self.is_data = self.is_map || size_of::<&T>() == size_of::<usize>();
        self.open.tape.selected_value(key, Selection::ALL);
        self.finish_key();
        Ok(())
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> EncodeResult {
        let tape = &mut *self.open.tape;
        let Some([name @ .., END_OF_TEXT]) = tape.bytes.get(self.key..) else { return Err(fmt::Error) };
        let (key, selection) = (self.key..self.key + name.len(), self.open.selection.entry(name));
        if selection.is_watched() && !self.is_data {
            tape.flattened.push(String::from_utf8_lossy(name).into_owned());
        }
        tape.watch(type_name::<T>(), selection);
        if !selection.is_nothing() && tape.selected_value(value, selection) {
            tape.marks.push(key);
        } else if selection.is_selected() && (self.is_data || size_of_val(value) == 0) {
            // A key is data, whatever its value. So is a flattened unit variant, whose value is `()`.
            tape.bytes.push(tag::NULL);
            tape.marks.push(key);
        } else {
            tape.bytes.truncate(self.key);
        }
        Ok(())
    }

    #[inline]
    fn end(self) -> EncodeResult {
        let Self { open, is_map, .. } = self;
        open.tape.sort_from(open.first_mark);
        let counts_when_empty = open.selection.counts() && (open.tape.form.exact || !is_map);
        open.close(counts_when_empty)
    }
}

/// The content of an enum's variant, inside a struct whose one field is that variant.
pub(super) struct VariantEncoder<C> {
    pub(super) content: C,
    /// Where the struct starts, if the variant counts only for what it holds.
    pub(super) start: Option<usize>,
}

impl OpenCollection<'_> {
    fn close_variant(self, start: Option<usize>) -> EncodeResult {
        match start.filter(|_| self.tape.bytes.len() == self.start + 1) {
            Some(start) => self.tape.bytes.truncate(start),
            None => self.tape.bytes.frame([END], &[], [END]),
        }
        Ok(())
    }
}

macro_rules! collections {
    ($($type:ident: $trait:ident::$method:ident($($name:ident)?) => $target:ident),* $(,)?) => {$(
        impl ser::$trait for $type<'_> {
            type Ok = ();
            type Error = fmt::Error;

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> EncodeResult {
                self.$target($($name,)? value);
                Ok(())
            }

            #[cfg_attr(not(debug_assertions), inline(always))]
            fn end(self) -> EncodeResult {
                self.close()
            }
        }
    )*};
}

collections! {
    ListEncoder: SerializeSeq::serialize_element() => item,
    ListEncoder: SerializeTuple::serialize_element() => item,
    ListEncoder: SerializeTupleStruct::serialize_field() => item,
    StructEncoder: SerializeStruct::serialize_field(name) => field,
}

impl ser::SerializeTupleVariant for VariantEncoder<ListEncoder<'_>> {
    type Ok = ();
    type Error = fmt::Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, value: &T) -> EncodeResult {
        self.content.item(value);
        Ok(())
    }

    fn end(self) -> EncodeResult {
        self.content.open.tape.bytes.truncate(self.content.end);
        self.content.open.close_variant(self.start)
    }
}

impl ser::SerializeStructVariant for VariantEncoder<StructEncoder<'_>> {
    type Ok = ();
    type Error = fmt::Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> EncodeResult {
        self.content.field(name, value);
        Ok(())
    }

    fn end(self) -> EncodeResult {
        self.content.sorted().close_variant(self.start)
    }
}
