//! An object as the controllers read it.

use std::ops::Deref;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use super::Kind;
use crate::fake::stored::Stored;
use crate::json::{items, text};

#[derive(Clone)]
pub(super) struct Object {
    pub kind: Kind,
    pub stored: Stored,
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.stored
    }
}

impl Object {
    pub fn name(&self) -> &str {
        self.stored.name()
    }

    pub fn namespace(&self) -> &str {
        self.stored.namespace()
    }

    pub fn uid(&self) -> &str {
        text(&self["metadata"]["uid"])
    }

    pub fn label(&self, key: &str) -> &str {
        text(&self["metadata"]["labels"][key])
    }

    pub fn annotation(&self, key: &str) -> &str {
        text(&self["metadata"]["annotations"][key])
    }

    pub fn is_deleted(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    /// Sorts the oldest first.
    pub fn age(&self) -> (&str, &str) {
        (text(&self["metadata"]["creationTimestamp"]), self.name())
    }

    pub fn spec(&self, field: &str) -> i64 {
        number(&self["spec"][field])
    }

    pub fn status(&self, field: &str) -> i64 {
        number(&self["status"][field])
    }

    /// The owner reference by which it controls a child.
    pub fn as_controller(&self) -> Value {
        json!({
            "apiVersion": self["apiVersion"], "kind": self["kind"], "name": self.name(), "uid": self.uid(),
            "controller": true, "blockOwnerDeletion": true,
        })
    }

    /// How a status, an Event or a volume refers to it.
    pub fn reference(&self) -> Value {
        json!({
            "apiVersion": self["apiVersion"], "kind": self["kind"], "namespace": self["metadata"]["namespace"],
            "name": self.name(), "uid": self.uid(),
        })
    }
}

/// The reference to the owner that controls it, or null.
pub(super) fn controller_of(object: &Value) -> &Value {
    let owners = items(&object["metadata"]["ownerReferences"]);
    owners.iter().find(|owner| owner["controller"] == true).unwrap_or(&Value::Null)
}

/// Of a Pod.
pub(super) fn has_ended(pod: &Value) -> bool {
    matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
}

/// The item of a list whose `key` has this value, or null.
pub(super) fn item<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    items(list).iter().find(|item| item[key] == value).unwrap_or(&Value::Null)
}

pub(super) fn condition<'a>(status: &'a Value, name: &str) -> &'a Value {
    item(&status["conditions"], "type", name)
}

pub(super) fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// Zero if it is absent.
pub(super) fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or_default()
}

pub(super) fn count(items: impl Iterator) -> i64 {
    items.count().try_into().unwrap_or(i64::MAX)
}

/// For `take`. Less than nothing is nothing.
pub(super) fn at_most(count: i64) -> usize {
    count.try_into().unwrap_or_default()
}

#[derive(Clone, Copy)]
pub(super) enum Round {
    Up,
    Down,
}

/// A number, or a percentage of `total`.
pub(super) fn share(value: &Value, total: i64, round: Round) -> i64 {
    match text(value).strip_suffix('%').and_then(|percent| percent.parse::<i32>().ok()) {
        Some(percent) => (i64::from(percent) * total + if let Round::Up = round { 99 } else { 0 }) / 100,
        None => number(value),
    }
}

pub(super) fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

pub(super) fn stamp(time: Timestamp) -> Value {
    json!(Time(time))
}

pub(super) fn later(time: Timestamp, seconds: i64) -> Timestamp {
    time.saturating_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)
}

/// Whether two values differ only in what the server leaves out or fills in: nulls, zeros and empty things.
pub(super) fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => {
            left.iter().all(|(key, value)| is_same(value, &b[key]))
                && right.iter().all(|(key, value)| left.contains_key(key) || is_same(value, &Value::Null))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Value::Null, other) | (other, Value::Null) => match other {
            Value::Object(fields) => fields.is_empty(),
            Value::Array(items) => items.is_empty(),
            scalar => scalar.is_null() || *scalar == 0 || *scalar == "" || *scalar == false,
        },
        _ => a == b,
    }
}
