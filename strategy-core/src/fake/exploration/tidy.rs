//! Takes from an object what differs between any two runs.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde_json::{Map, Value};

use crate::fake::log::decode_secret;
use crate::json::text;
use crate::order::{InsertAll, Order};

const TIME: &str = "(a time)";

static TIMES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let offset = "( ?(Z|UTC|[+-][0-9]{2}:?[0-9]{2}))?";
    Regex::new(&format!(r"[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}[T ][0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}(\.[0-9]+)?{offset}"))
        .ok()
});

/// They count the changes on the way to a state, or follow the order in which things were given out.
const INCIDENTAL: [&str; 9] = [
    "resourceVersion",
    "managedFields",
    "nodePort",
    "healthCheckNodePort",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "pod-template-generation",
    "volume.kubernetes.io/selected-node",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// The rest is the object's identity, or the server's bookkeeping.
const COMPARED_METADATA: [&str; 5] = ["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"];

/// Masks times, replaces `aliases`, decodes a Secret, and drops what is empty or incidental.
pub(super) fn tidy(collection: &str, object: &Value, aliases: &[(String, String)]) -> Value {
    tidy_at(&object["metadata"]["generation"], collection, object, aliases)
}

/// As [`tidy`], with `observedGeneration` judged by this generation.
pub(super) fn tidy_at(generation: &Value, collection: &str, object: &Value, aliases: &[(String, String)]) -> Value {
    let decoded = (collection == "secrets").then(|| {
        let mut secret = object.clone();
        decode_secret(&mut secret);
        secret
    });
    let tidier = Tidier { aliases, generation, now: Timestamp::now() };
    let mut tidied = tidier.value(decoded.as_ref().unwrap_or(object));
    if let Some(metadata) = tidied.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|name, _| COMPARED_METADATA.contains(&name.as_str()));
    }
    tidied
}

/// As [`tidy`], for what is no object of the cluster.
pub(super) fn tidy_outside(value: &Value, aliases: &[(String, String)]) -> Value {
    Tidier { aliases, generation: &Value::Null, now: Timestamp::now() }.value(value)
}

struct Tidier<'a> {
    aliases: &'a [(String, String)],
    generation: &'a Value,
    now: Timestamp,
}

impl Tidier<'_> {
    fn value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) if number.as_i64().is_some_and(|number| self.is_now(number)) => TIME.into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                let kept = fields.iter().filter(|(name, _)| !INCIDENTAL.contains(&name.as_str()));
                let tidied = kept.map(|(name, value)| (self.text(name), self.field(name, value)));
                Value::Object(tidied.filter(|(_, value)| !is_empty(value)).insert_all())
            }
            _ => value.clone(),
        }
    }

    fn field(&self, name: &str, value: &Value) -> Value {
        match (name, value) {
            ("observedGeneration", Value::Number(_)) => {
                if value == self.generation { "(current)" } else { "(behind)" }.into()
            }
            ("conditions", Value::Array(conditions)) if conditions.iter().all(|it| it["type"].is_string()) => {
                Value::Object(conditions.iter().map(|it| (text(&it["type"]).to_owned(), self.value(it))).insert_all())
            }
            ("finalizers" | "ownerReferences", Value::Array(items)) => {
                let mut items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
                items.order_by_key(Value::to_string);
                items.into()
            }
            _ => self.value(value),
        }
    }

    fn text(&self, text: &str) -> String {
        if text.parse().is_ok_and(|number| self.is_now(number)) {
            return TIME.to_owned();
        }
        let times = TIMES.as_ref().filter(|_| text.len() >= 19 && text.contains(':'));
        let mut text = times.map_or_else(|| text.to_owned(), |times| times.replace_all(text, TIME).into_owned());
        let too_long = self.aliases.partition_point(|(original, _)| original.len() > text.len());
        for (original, alias) in &self.aliases[too_long..] {
            if text.contains(original) {
                text = text.replace(original, alias);
            }
        }
        text
    }

    /// Whether it is within a week of now, in seconds since 1970 or in their thousandths, millionths or billionths.
    fn is_now(&self, number: i64) -> bool {
        [1, 1_000, 1_000_000, 1_000_000_000].iter().any(|unit| (number / unit).abs_diff(self.now.as_second()) < 604_800)
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty)
}
