//! Writes a value over the JSON that it was read from, and allocates only where the two differ.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    Form, Selection, Tape,
    tape::{END, END_OF_TEXT, tag},
    tree::{Tree, read_text},
};

/// Makes `json` what `value` is, without its null fields. Unlike `serde_json::to_value`, this compiles nothing new for
/// a type that is compared.
///
/// Returns the top-level objects that are as they were, and hold no empty list or map.
pub(crate) fn rewrite<T: Serialize + ?Sized>(json: &mut Value, value: &T) -> Vec<String> {
    rewrite_from(json, &Tape::of(value, Selection::ALL, Form::comparing(true)))
}

fn rewrite_from(json: &mut Value, tape: &Tape) -> Vec<String> {
    let mut rewriter =
        Rewriter { tape: tape.bytes(), names: Vec::with_capacity(32), touches: 0, untouched: Vec::new() };
    rewriter.value(json, true);
    rewriter.untouched
}

struct Rewriter<'a> {
    /// What is yet to be written.
    tape: &'a [u8],
    /// Those of the maps that are open.
    names: Vec<&'a [u8]>,
    /// Counts the changes and the empty collections.
    touches: usize,
    untouched: Vec<String>,
}

impl Rewriter<'_> {
    fn value(&mut self, json: &mut Value, is_root: bool) {
        self.touches += usize::from(matches!(self.tape, [tag::LIST | tag::MAP, END, ..]));
        match (self.tape, &mut *json) {
            ([tag::STRING, rest @ ..], Value::String(text))
                if let Some([END_OF_TEXT, rest @ ..]) = rest.strip_prefix(text.as_bytes()) =>
            {
                self.tape = rest;
            }
            ([tag::MAP | tag::STRUCT, rest @ ..], Value::Object(fields)) => {
                self.tape = rest;
                self.fields(fields, is_root);
            }
            ([tag::LIST, rest @ ..], Value::Array(items)) => {
                self.tape = rest;
                self.items(items);
            }
            _ => {
                let written = Tree::read(&mut self.tape).map_or(Value::Null, |tree| tree.json());
                self.touches += usize::from(*json != written);
                *json = written;
            }
        }
    }

    fn items(&mut self, items: &mut Vec<Value>) {
        let (before, mut length) = (items.len(), 0);
        while !self.take_end() {
            if length == items.len() {
                items.push(Value::Null);
            }
            self.value(&mut items[length], false);
            length += 1;
        }
        items.truncate(length);
        self.touches += usize::from(length != before);
    }

    fn fields(&mut self, fields: &mut Map<String, Value>, is_root: bool) {
        let first = self.names.len();
        // Both sides are mostly in one order, which spares the search.
        for (name, field) in fields.iter_mut() {
            let Some([END_OF_TEXT, rest @ ..]) = self.tape.strip_prefix(name.as_bytes()) else { break };
            self.names.push(&self.tape[..name.len()]);
            self.tape = rest;
            self.field(name, field, is_root);
        }
        while !self.take_end() {
            let name = read_text(&mut self.tape).unwrap_or_default();
            self.names.push(name.as_bytes());
            if let Some(field) = fields.get_mut(name) {
                self.field(name, field, is_root);
            } else {
                self.touches += 1;
                self.value(fields.entry(name).or_insert(Value::Null), false);
            }
        }
        let written = &mut self.names[first..];
        if written.len() != fields.len() {
            self.touches += 1;
            written.sort_unstable();
            fields.retain(|name, _| written.binary_search(&name.as_bytes()).is_ok());
        }
        self.names.truncate(first);
    }

    fn field(&mut self, name: &str, field: &mut Value, is_top_level: bool) {
        let before = self.touches;
        self.value(field, false);
        if is_top_level && field.is_object() && self.touches == before {
            self.untouched.push(name.to_owned());
        }
    }

    fn take_end(&mut self) -> bool {
        self.tape = match self.tape {
            [END, rest @ ..] | rest @ [] => rest,
            _ => return false,
        };
        true
    }
}
