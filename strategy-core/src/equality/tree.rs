//! A tape, read back.

use std::collections::BTreeMap;

use serde_json::Value;

use super::tape::{END, END_OF_TEXT, tag};

/// The text that stands for a map's key which is not a string.
pub(super) fn key_text(mut encoded: &[u8]) -> String {
    Tree::read(&mut encoded).map_or(Value::Null, |tree| tree.json()).to_string()
}

#[cfg(all(feature = "kube", feature = "server"))]
impl super::Tape {
    /// What it holds, for people to read. A quantity is null.
    pub(crate) fn to_json(&self) -> Value {
        Tree::read(&mut self.bytes()).map_or(Value::Null, |tree| tree.json())
    }
}

#[derive(PartialEq)]
pub(super) enum Tree<'a> {
    Scalar(Scalar<'a>),
    List(Vec<Tree<'a>>),
    Entries(u8, BTreeMap<&'a str, Tree<'a>>),
}

pub(super) struct Scalar<'a> {
    tag: u8,
    payload: &'a [u8],
}

impl PartialEq for Scalar<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.tag != tag::FAILED && (self.tag, self.payload) == (other.tag, other.payload)
    }
}

pub(super) fn read_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let text = bytes.split_off(..bytes.iter().position(|byte| *byte == END_OF_TEXT)?)?;
    bytes.split_off_first();
    str::from_utf8(text).ok()
}

impl<'a> Tree<'a> {
    /// `None` at the end of a list, and for an absent value.
    pub(super) fn read(bytes: &mut &'a [u8]) -> Option<Self> {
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

    pub(super) fn tag(&self) -> Option<u8> {
        match self {
            Self::Scalar(Scalar { tag, .. }) | Self::Entries(tag, _) => Some(*tag),
            Self::List(_) => None,
        }
    }

    pub(super) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub(super) fn entries(&self) -> Option<&BTreeMap<&'a str, Self>> {
        if let Self::Entries(_, entries) = self { Some(entries) } else { None }
    }

    pub(super) fn json(&self) -> Value {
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
