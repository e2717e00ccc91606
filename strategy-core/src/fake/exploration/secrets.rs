//! Keeps the values of Secrets out of a report.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value;

use crate::fake::log::HIDDEN;
use crate::order::{InsertAll, Order};

/// A shorter value would be hidden in words that have nothing to do with it.
const SHORTEST_SECRET: usize = 4;

/// The values of Secrets, which a controller may have copied anywhere. The longest come first.
pub(super) struct Secrets<'a>(Vec<&'a str>);

impl<'a> Secrets<'a> {
    pub fn new(these: &'a BTreeSet<String>, those: &'a BTreeSet<String>) -> Self {
        let mut values: Vec<_> =
            these.union(those).map(String::as_str).filter(|it| it.len() >= SHORTEST_SECRET).collect();
        values.order_by_key(|value| Reverse(value.len()));
        Self(values)
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    pub fn hide_in(&self, value: &Value, is_secret: bool) -> Value {
        match value {
            _ if is_secret => HIDDEN.into(),
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide_in(item, false)).collect(),
            Value::Object(fields) => {
                Value::Object(fields.iter().map(|(name, it)| (self.hide(name), self.hide_in(it, false))).insert_all())
            }
            _ if self.0.contains(&&*value.to_string()) => HIDDEN.into(),
            _ => value.clone(),
        }
    }
}
