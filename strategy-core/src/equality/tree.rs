//! A tape, read back.

use std::collections::BTreeMap;

use serde_json::Value;

use super::tape::{END, END_OF_TEXT, tag};
use crate::order::{InsertAll, Order};

/// The text that stands for a map's key which is not a string.
pub(super) fn key_text(mut encoded: &[u8]) -> String {
    Tree::read(&mut encoded).map_or(Value::Null, |tree| tree.json()).to_string()
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tree<'a> {
    /// Its tag and payload.
    Scalar(u8, &'a [u8]),
    /// Where on its tape a value could not be serialized, so that it equals no other.
    Failed(usize),
    List(Vec<Tree<'a>>),
    Set(Vec<Tree<'a>>),
    /// Each item after its key.
    Keyed(Vec<(Tree<'a>, Tree<'a>)>),
    Struct(BTreeMap<&'a str, Tree<'a>>),
    Map(BTreeMap<&'a str, Tree<'a>>),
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
            tag::FAILED => return Some(Self::Failed(bytes.as_ptr().addr())),
            tag::LIST | tag::SET => {
                let items = std::iter::from_fn(|| Self::read(bytes)).collect();
                return Some(if tag == tag::SET { Self::Set(items) } else { Self::List(items) });
            }
            tag::KEYED => {
                let items = std::iter::from_fn(|| Some((Self::read(bytes)?, Self::read(bytes)?)));
                return Some(Self::Keyed(items.collect()));
            }
            tag::MAP | tag::STRUCT => {
                let mut entries = BTreeMap::new();
                while *bytes.first()? != END {
                    entries.insert(read_text(bytes)?, Self::read(bytes)?);
                }
                bytes.split_off_first();
                return Some(if tag == tag::MAP { Self::Map(entries) } else { Self::Struct(entries) });
            }
            tag::STRING | tag::BIG_INTEGER => read_text(bytes)?.as_bytes(),
            tag::INTEGER | tag::FLOAT => bytes.split_off(..8)?,
            tag::QUANTITY => bytes.split_off(..size_of::<i64>() + size_of::<u128>() + 1)?,
            _ => &[],
        };
        Some(Self::Scalar(tag, payload))
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(tag::NULL, _))
    }

    /// The number of a list's items.
    pub(crate) fn length(&self) -> usize {
        match self {
            Self::List(items) | Self::Set(items) => items.len(),
            Self::Keyed(items) => items.len(),
            _ => 0,
        }
    }

    pub(crate) fn item(&self, index: usize) -> Option<&Self> {
        match self {
            Self::List(items) | Self::Set(items) => {
                items.get(index).filter(|it| !matches!(it, Self::Scalar(tag::PADDING, _)))
            }
            Self::Keyed(items) => items.get(index).map(|(_, item)| item),
            _ => None,
        }
    }

    pub(crate) fn entries(&self) -> Option<&BTreeMap<&'a str, Self>> {
        if let Self::Struct(entries) | Self::Map(entries) = self { Some(entries) } else { None }
    }

    /// The index of each item of a keyed list, by its key and by how many items before it have that key too.
    pub(crate) fn by_key(&self) -> BTreeMap<(&Self, usize), usize> {
        let Self::Keyed(items) = self else { return BTreeMap::new() };
        numbered(items.iter().map(|(key, _)| key))
    }

    /// The same value with its sets and keyed lists sorted, for a tape that kept their order.
    pub(crate) fn sorted(&self) -> Self {
        let entries = |all: &BTreeMap<_, Self>| all.iter().map(|(name, value)| (*name, value.sorted())).insert_all();
        match self {
            Self::List(items) => Self::List(items.iter().map(Self::sorted).collect()),
            Self::Set(items) => {
                let mut items: Vec<_> = items.iter().map(Self::sorted).collect();
                items.order();
                Self::Set(items)
            }
            Self::Keyed(items) => {
                let in_order = self.by_key().into_values().map(|index| &items[index]);
                Self::Keyed(in_order.map(|(key, item)| (key.clone(), item.sorted())).collect())
            }
            Self::Struct(fields) => Self::Struct(entries(fields)),
            Self::Map(values) => Self::Map(entries(values)),
            Self::Scalar(..) | Self::Failed(_) => self.clone(),
        }
    }

    pub(crate) fn json(&self) -> Value {
        match self {
            Self::List(items) | Self::Set(items) => items.iter().map(Self::json).collect(),
            Self::Keyed(items) => items.iter().map(|(_, item)| item.json()).collect(),
            Self::Struct(entries) | Self::Map(entries) => {
                Value::Object(entries.iter().map(|(name, value)| ((*name).to_owned(), value.json())).insert_all())
            }
            Self::Failed(_) => Value::Null,
            Self::Scalar(tag, payload) => match (*tag, <[u8; 8]>::try_from(*payload)) {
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

/// The index of each key, by the key and by how often it came before. Items whose keys repeat pair up in their order.
pub(crate) fn numbered<K: Ord + Clone>(keys: impl Iterator<Item = K>) -> BTreeMap<(K, usize), usize> {
    let mut counts = BTreeMap::new();
    let number = |(index, key): (usize, K)| {
        let earlier = *counts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(0);
        ((key, earlier), index)
    };
    keys.enumerate().map(number).insert_all()
}
