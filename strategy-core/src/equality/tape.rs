//! The canonical bytes of a value. They are the fingerprint's input, so their format is a promise: see
//! `docs/fingerprint.md`.

use std::{cell::Cell, mem, ops::Range};

use serde::Serialize;

use super::{Selection, buffer::Buffer, encoder::Encoder, quantity::Amount, tree::Tree};

/// The first byte of each value.
pub(super) mod tag {
    pub const NULL: u8 = b'0';
    /// An item that has no selected field. The fingerprint writes a null for it.
    pub const PADDING: u8 = b'_';
    pub const FALSE: u8 = b'f';
    pub const TRUE: u8 = b't';
    pub const INTEGER: u8 = b'i';
    pub const BIG_INTEGER: u8 = b'b';
    pub const FLOAT: u8 = b'd';
    pub const QUANTITY: u8 = b'q';
    pub const STRING: u8 = b's';
    pub const LIST: u8 = b'l';
    /// Only on a tape that keeps the order. Elsewhere a set is a sorted list.
    pub const SET: u8 = b'u';
    pub const KEYED: u8 = b'k';
    pub const MAP: u8 = b'm';
    pub const STRUCT: u8 = b'r';
    /// In place of a value whose `Serialize` returned an error.
    pub const FAILED: u8 = b'!';
}

/// Closes a collection. Like [`END_OF_TEXT`], it never occurs in UTF-8.
pub(super) const END: u8 = 0xFE;
pub(super) const END_OF_TEXT: u8 = 0xFF;

/// A thread keeps buffers up to this size for its next tapes.
const KEPT_BYTES: usize = 256 * 1024;

/// Room for the scalars that a spec usually begins with.
const FIRST_BYTES: usize = 64;

thread_local! {
    static SPARE: [Cell<Buffers>; 2] = Default::default();
}

#[derive(Clone, Copy)]
pub(crate) struct Form {
    /// Quantities stay text, and empty lists and maps stay.
    pub(crate) exact: bool,
    /// Needed only to compare values of different types, such as two releases of one struct.
    pub(crate) sorted_fields: bool,
    /// Sets and keyed lists are not sorted, so that an error can give an item's index.
    pub(crate) keeps_order: bool,
    /// Fields that would begin past so many bytes are left out, and with them all that would need sorting. Equal values
    /// lose the same fields, so a difference in what remains is a true one.
    pub(crate) limit: usize,
    /// Is asked about the type of each value in a watched selection.
    pub(crate) is_wanted: fn(&'static str) -> bool,
}

impl Form {
    pub(crate) const fn comparing(exact: bool) -> Self {
        Self { exact, sorted_fields: false, keeps_order: false, limit: usize::MAX, is_wanted: |_| false }
    }
}

#[derive(Default)]
struct Buffers {
    bytes: Buffer,
    /// Where the keys or items of the open collections are, for those that may need sorting.
    marks: Vec<Range<usize>>,
}

/// An absent value leaves no bytes at all.
pub(crate) struct Tape {
    pub(super) bytes: Buffer,
    pub(super) marks: Vec<Range<usize>>,
    pub(super) form: Form,
    failed: bool,
    /// Something was left out for the form's limit.
    pub(super) is_cut: bool,
    /// The first type that the form wanted.
    pub(crate) found: Option<&'static str>,
    /// In a watched selection, the fields of the structs that flatten others.
    pub(crate) flattened: Vec<String>,
}

impl Tape {
    pub(crate) fn of<T: Serialize + ?Sized>(value: &T, selection: &Selection, form: Form) -> Self {
        let mut tape = Self::absent(form);
        tape.value(value, selection);
        tape
    }

    #[inline]
    fn absent(form: Form) -> Self {
        let take = |spare: &[Cell<Buffers>; 2]| spare.iter().map(Cell::take).find(|kept| kept.bytes.capacity() > 0);
        let Buffers { bytes, marks } = SPARE.try_with(take).ok().flatten().unwrap_or_default();
        Self { bytes, marks, form, failed: false, is_cut: false, found: None, flattened: Vec::new() }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn tree(&self) -> Option<Tree<'_>> {
        Tree::read(&mut self.bytes())
    }

    /// What it holds, for people to read. A quantity is null.
    #[cfg(all(feature = "kube", feature = "server"))]
    pub(crate) fn to_json(&self) -> serde_json::Value {
        self.tree().map(|tree| tree.json()).unwrap_or_default()
    }

    /// Whether the two tapes of a pair differ. A difference in their first fields spares writing the rest.
    pub(crate) fn differ(tapes: &dyn Fn(Form) -> [Self; 2], exact: bool) -> bool {
        let [new, old] = tapes(Form { limit: FIRST_BYTES, ..Form::comparing(exact) });
        let differs = !new.equals(&old);
        if differs || !(new.is_cut || old.is_cut) {
            return differs;
        }
        drop((new, old));
        let [new, old] = tapes(Form::comparing(exact));
        !new.equals(&old)
    }

    /// A value that cannot be serialized equals nothing: to miss a change is worse than to see one too many.
    pub(crate) fn equals(&self, other: &Self) -> bool {
        !self.failed && self.bytes() == other.bytes()
    }

    /// Whether the value is absent, or no more than `structs` structs that hold only one another.
    pub(crate) fn is_hollow(&self, structs: usize) -> bool {
        let mut rest = self.bytes();
        for _ in 0..structs {
            let [tag::STRUCT, field @ .., END] = rest else { break };
            rest = field.splitn(2, |byte| *byte == END_OF_TEXT).nth(1).unwrap_or_default();
        }
        rest.is_empty()
    }

    /// Appends a value, and says whether it was present.
    #[inline]
    pub(super) fn value<T: Serialize + ?Sized>(&mut self, value: &T, selection: &Selection) -> bool {
        !selection.is_nothing() && self.selected_value(value, selection)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn selected_value<T: Serialize + ?Sized>(&mut self, value: &T, selection: &Selection) -> bool {
        let start = self.bytes.len();
        if value.serialize(Encoder { tape: self, selection }).is_err() {
            self.fail(start);
        }
        self.bytes.len() > start
    }

    #[inline]
    pub(super) fn watch(&mut self, type_name: &'static str, selection: &Selection) {
        if selection.is_watched() && self.found.is_none() && (self.form.is_wanted)(type_name) {
            self.found = Some(type_name);
        }
    }

    /// The selection of a collection that gets sorted, and so cannot be cut in the middle.
    #[inline]
    pub(super) fn whole_or_nothing<'a>(&mut self, selection: &'a Selection) -> &'a Selection {
        if self.form.limit == usize::MAX {
            return selection;
        }
        self.is_cut = true;
        Selection::NO_CHILDREN
    }

    #[cold]
    fn fail(&mut self, start: usize) {
        self.bytes.truncate(start);
        self.marks.truncate(self.marks.partition_point(|mark| mark.start < start));
        self.bytes.push(tag::FAILED);
        self.failed = true;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn text(&mut self, text: &str) {
        self.bytes.frame([], text.as_bytes(), [END_OF_TEXT]);
    }

    #[inline]
    pub(super) fn scalar(&mut self, tag: u8, payload: [u8; 8]) {
        self.bytes.frame([tag], &[], payload);
    }

    /// Replaces the string at `start` with its amount, if it has one.
    #[inline]
    pub(super) fn read_as_quantity(&mut self, start: usize) {
        let [tag::STRING, text @ .., END_OF_TEXT] = &self.bytes[start..] else { return };
        let Some(Amount { negative, digits, exponent }) = Amount::parse(text) else {
            return;
        };
        self.bytes.truncate(start);
        self.scalar(tag::QUANTITY, exponent.to_le_bytes());
        self.bytes.frame([], &digits.to_le_bytes(), [negative.into()]);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn mark_field(&mut self, name: Option<Range<usize>>) {
        if let Some(name) = name.filter(|_| self.form.sorted_fields) {
            self.marks.push(name);
        }
    }

    /// Orders the entries that start at `marks[first..]` by the bytes that they mark, and forgets those marks.
    pub(super) fn sort_from(&mut self, first: usize) {
        let bytes = &*self.bytes;
        // Most neighbours differ in their first byte.
        let in_order = |a: &Range<usize>, b: &Range<usize>| {
            (!b.is_empty() && bytes[a.start] < bytes[b.start]) || bytes[a.clone()] <= bytes[b.clone()]
        };
        if !self.marks[first..].is_sorted_by(in_order) {
            self.reorder(first);
        }
        self.marks.truncate(first);
    }

    fn reorder(&mut self, first: usize) {
        let (start, end, count) = (self.marks[first].start, self.bytes.len(), self.marks.len() - first);
        // Each entry ends where the next begins, which sorting would lose: keep (index, end) pairs above the marks.
        for index in 0..count {
            let entry_end = self.marks.get(first + index + 1).filter(|_| index + 1 < count).map_or(end, |m| m.start);
            self.marks.push(index..entry_end);
        }
        let (keys, entries) = self.marks[first..].split_at_mut(count);
        entries.sort_by_key(|entry| &self.bytes[keys[entry.start].clone()]);
        for entry in entries {
            self.bytes.append_from_within(keys[entry.start].start..entry.end);
        }
        self.bytes.remove(start..end);
    }
}

impl Drop for Tape {
    fn drop(&mut self) {
        if self.bytes.capacity() <= KEPT_BYTES {
            self.bytes.truncate(0);
            let buffers = Buffers { bytes: mem::take(&mut self.bytes), marks: mem::take(&mut self.marks) };
            // A thread that is ending has no use for them.
            let _ = SPARE.try_with(|[newer, older]| {
                let displaced = newer.replace(buffers);
                if displaced.bytes.capacity() > 0 {
                    older.set(displaced);
                }
            });
        }
    }
}
