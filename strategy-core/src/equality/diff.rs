//! Reads tapes back, to say where two values differ.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

use serde::Serialize;
use serde_json::Value;

use super::{
    Form, Selection, Tape,
    tape::{END, END_OF_TEXT, tag},
};
use crate::FieldPath;

/// One field that differs between the stored object and the new one. It displays as `spec.size: "1Gi" -> "2Gi"`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The field.
    pub path: FieldPath,
    /// Its stored value, or `None` if it was absent.
    pub old: Option<Value>,
    /// Its new value, or `None` if it is absent.
    pub new: Option<Value>,
}

impl Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |value: &Option<Value>| value.as_ref().map_or_else(|| "(absent)".to_owned(), Value::to_string);
        write!(f, "{}: {} -> {}", self.path, show(&self.old), show(&self.new))
    }
}

/// How far down a difference is followed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    Leaves,
    /// To where the selection's paths end.
    Declared,
}

/// The differences inside `selection`, ordered by path. Empty exactly when the two tapes are equal.
pub(crate) fn diff<T: Serialize>(
    new: &T,
    old: Option<&T>,
    selection: &Selection,
    exact: bool,
    depth: Depth,
) -> Vec<Change> {
    let tapes = |exact| [Some(new), old].map(|value| Tape::of(&value, selection, Form::comparing(exact)));
    let compared = tapes(exact);
    if compared[0].equals(&compared[1]) {
        return Vec::new();
    }
    // Values are shown as they were written, not in their canonical form.
    let written = tapes(true);
    let trees = [&compared[0], &compared[1], &written[0], &written[1]].map(|tape| Tree::read(&mut tape.bytes()));
    let mut changes = Vec::new();
    descend(trees.each_ref().map(Option::as_ref), &FieldPath::default(), selection, false, depth, &mut changes);
    changes
}

/// Both sides as compared, then both as written.
type Sides<'a> = [Option<&'a Tree<'a>>; 4];

fn descend(
    sides: Sides,
    path: &FieldPath,
    selection: &Selection,
    is_padded: bool,
    depth: Depth,
    changes: &mut Vec<Change>,
) {
    let [new, old, new_written, old_written] = sides;
    if new == old {
        return;
    }
    let before = changes.len();
    let [new, old] = [new, old].map(|side| side.filter(|tree| tree.tag() != Some(tag::NULL)));
    let same_shape = new.zip(old).is_none_or(|(new, old)| new.tag() == old.tag());
    if same_shape && (depth == Depth::Leaves || selection.is_partial()) {
        let length = [new, old].into_iter().flatten().map(|tree| tree.items().len()).max().unwrap_or(0);
        for index in 0..length {
            let items = sides.map(|side| side?.items().get(index));
            descend(items, &path.index(index), selection.item(), !selection.is_selected(), depth, changes);
        }
        let is_map = new.or(old).is_some_and(|tree| tree.tag() == Some(tag::MAP));
        let names: BTreeSet<_> =
            [new, old].into_iter().flatten().flat_map(Tree::entries).flat_map(|e| e.keys()).collect();
        for name in names {
            let path = if is_map { path.key(name) } else { path.field(name) };
            descend(
                sides.map(|side| side?.entries()?.get(name)),
                &path,
                selection.entry(name.as_bytes()),
                false,
                depth,
                changes,
            );
        }
    }
    // A list pads with nulls where no selected field is, so those stand for nothing.
    let padding_only = new.or(old).is_none() && is_padded;
    if changes.len() == before && !padding_only {
        changes.push(Change { path: path.clone(), old: old_written.map(Tree::json), new: new_written.map(Tree::json) });
    }
}

/// A value as JSON, without its null fields. Unlike `serde_json::to_value`, it compiles nothing new for a compared type.
#[cfg(feature = "builtin")]
pub(crate) fn to_json<T: Serialize + ?Sized>(value: &T) -> Value {
    Tree::read(&mut Tape::of(value, Selection::ALL, Form::comparing(true)).bytes())
        .map_or(Value::Null, |tree| tree.json())
}

/// The text that stands for a map's key which is not a string.
pub(super) fn key_text(mut encoded: &[u8]) -> String {
    Tree::read(&mut encoded).map_or(Value::Null, |tree| tree.json()).to_string()
}

#[derive(PartialEq)]
enum Tree<'a> {
    Scalar(Scalar<'a>),
    List(Vec<Tree<'a>>),
    Entries(u8, BTreeMap<&'a str, Tree<'a>>),
}

struct Scalar<'a> {
    tag: u8,
    payload: &'a [u8],
}

impl PartialEq for Scalar<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.tag != tag::FAILED && (self.tag, self.payload) == (other.tag, other.payload)
    }
}

fn read_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let text = bytes.split_off(..bytes.iter().position(|byte| *byte == END_OF_TEXT)?)?;
    bytes.split_off_first();
    str::from_utf8(text).ok()
}

impl<'a> Tree<'a> {
    /// `None` at the end of a list, and for an absent value.
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let tag = *bytes.split_off_first()?;
        let payload = match tag {
            END => return None,
            tag::LIST => return Some(Self::List(std::iter::from_fn(|| Self::read(bytes)).collect())),
            tag::MAP | tag::STRUCT => {
                let mut entries = BTreeMap::new();
                while *bytes.first()? != END {
                    entries.insert(read_text(bytes)?, Self::read(bytes)?);
                }
                bytes.split_off_first();
                return Some(Self::Entries(tag, entries));
            }
            tag::STRING | tag::BIG_INTEGER => read_text(bytes)?.as_bytes(),
            tag::INTEGER | tag::FLOAT => bytes.split_off(..8)?,
            tag::QUANTITY => bytes.split_off(..size_of::<i64>() + size_of::<u128>() + 1)?,
            _ => &[],
        };
        Some(Self::Scalar(Scalar { tag, payload }))
    }

    fn tag(&self) -> Option<u8> {
        match self {
            Self::Scalar(Scalar { tag, .. }) | Self::Entries(tag, _) => Some(*tag),
            Self::List(_) => None,
        }
    }

    fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    fn entries(&self) -> Option<&BTreeMap<&'a str, Self>> {
        if let Self::Entries(_, entries) = self { Some(entries) } else { None }
    }

    fn json(&self) -> Value {
        match self {
            Self::List(items) => items.iter().map(Self::json).collect(),
            Self::Entries(_, entries) => entries.iter().map(|(name, value)| (*name, value.json())).collect(),
            Self::Scalar(Scalar { tag, payload }) => match (*tag, <[u8; 8]>::try_from(*payload)) {
                (tag::TRUE | tag::FALSE, _) => (*tag == tag::TRUE).into(),
                (tag::INTEGER, Ok(bytes)) => i64::from_le_bytes(bytes).into(),
                (tag::FLOAT, Ok(bytes)) => f64::from_le_bytes(bytes).into(),
                (tag::BIG_INTEGER, _) => serde_json::from_slice(payload).unwrap_or_default(),
                (tag::STRING, _) => String::from_utf8_lossy(payload).into(),
                _ => Value::Null,
            },
        }
    }
}
