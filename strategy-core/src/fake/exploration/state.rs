//! The state of a cluster, less what differs between any two runs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde_json::{Map, Value, json};

use super::history::{Actor, Checkpoint, History, Life};
use super::ignored::Ignored;
use super::random::RandomNames;
use crate::fake::log::decode_secret;
use crate::json::{has_condition, items, text};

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

/// What is the same object in two runs.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    /// For something outside the cluster, the name that the user gave it.
    pub kind: String,
    pub collection: String,
    /// `namespace/name`. A random name ends in `*`.
    pub place: String,
    /// Among those that share a random name.
    pub index: usize,
}

impl Key {
    pub fn of(life: &Life, names: &RandomNames) -> Self {
        let (resource, name) = (&life.target.resource, names.alias(life).unwrap_or_else(|| life.target.name.clone()));
        let place = if resource.namespaced { format!("{}/{name}", life.target.namespace) } else { name };
        Self { kind: resource.kind.clone(), collection: resource.collection.clone(), place, index: 0 }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.kind, self.place).trim_end())?;
        if self.index > 0 { write!(f, " #{}", self.index + 1) } else { Ok(()) }
    }
}

pub(super) struct Tidied {
    pub value: Value,
    /// Its place among the lives, if it is in the cluster.
    pub life: Option<usize>,
    /// A StatefulSet leaves its claims behind, so which there are depends on the way to a state.
    pub may_be_left_over: bool,
}

pub(super) type State = BTreeMap<Key, Tidied>;

pub(super) fn at(checkpoint: &Checkpoint, history: &History, names: &RandomNames, ignored: &Ignored) -> State {
    let aliases = aliases(checkpoint, history, names);
    let mut groups = BTreeMap::<Key, Vec<Tidied>>::new();
    for (index, object) in &checkpoint.objects {
        let life = &history.lives[*index];
        if life.is_compared(ignored) {
            let by_cluster = life.maker == Actor::Cluster;
            let pod = (life.collection() == "pods").then(|| essence_of_pod(object, by_cluster));
            let value = tidy(life.collection(), pod.as_ref().unwrap_or(object), &aliases);
            let tidied = Tidied { value, life: Some(*index), may_be_left_over: by_cluster && pod.is_none() };
            groups.entry(Key::of(life, names)).or_default().push(tidied);
        }
    }
    for (name, value) in &checkpoint.outside {
        let key = Key { kind: name.clone(), collection: String::new(), place: String::new(), index: 0 };
        let value = Tidier { aliases: &aliases, generation: &Value::Null, now: Timestamp::now() }.value(value);
        groups.entry(key).or_default().push(Tidied { value, life: None, may_be_left_over: false });
    }
    let mut state = State::new();
    for (key, mut group) in groups {
        group.sort_by_cached_key(|it| (it.value["metadata"]["labels"].to_string(), it.value.to_string()));
        state.extend(group.into_iter().enumerate().map(|(index, it)| (Key { index, ..key.clone() }, it)));
    }
    state
}

/// Each uid, address and random name, with what stands for it. The longest come first, since one may hold another.
fn aliases(checkpoint: &Checkpoint, history: &History, names: &RandomNames) -> Vec<(String, String)> {
    let alive: HashSet<_> = checkpoint.objects.iter().map(|(life, _)| *life).collect();
    let mut aliases = Vec::new();
    for (index, life) in history.lives.iter().enumerate().filter(|(_, life)| !life.target.resource.is_definition()) {
        let (key, gone) = (Key::of(life, names), !alive.contains(&index));
        let whose = format!("{}{key}", if gone { "a deleted " } else { "" });
        let name = names.alias(life).map(|alias| if gone { format!("{alias} (deleted)") } else { alias });
        let others = life.addresses.iter().map(|address| (address, format!("(address of {whose})")));
        let all =
            others.chain([(&life.uid, format!("(uid of {whose})"))]).chain(name.map(|it| (&life.target.name, it)));
        aliases.extend(all.map(|(text, alias)| (gone, text.clone(), alias)));
    }
    aliases.sort_by_key(|(gone, text, _)| (Reverse(text.len()), *gone));
    aliases.into_iter().map(|(_, text, alias)| (text, alias)).collect()
}

/// The rest of its status tells how long it has been running, and where.
fn essence_of_pod(pod: &Value, by_cluster: bool) -> Value {
    let mut spec = pod["spec"].clone();
    if by_cluster {
        let image = |container: &Value| json!({"name": container["name"], "image": container["image"]});
        spec = json!({"containers": items(&spec["containers"]).iter().map(image).collect::<Vec<_>>()});
    }
    spec.as_object_mut().map(|spec| spec.remove("nodeName"));
    let status = json!({"phase": pod["status"]["phase"], "ready": has_condition(pod, "Ready")});
    json!({"metadata": pod["metadata"], "spec": spec, "status": status})
}

/// Masks times, replaces `aliases`, decodes a Secret, and drops what is empty or incidental.
pub(super) fn tidy(collection: &str, object: &Value, aliases: &[(String, String)]) -> Value {
    let decoded = (collection == "secrets").then(|| {
        let mut secret = object.clone();
        decode_secret(&mut secret);
        secret
    });
    let tidier = Tidier { aliases, generation: &object["metadata"]["generation"], now: Timestamp::now() };
    let mut tidied = tidier.value(decoded.as_ref().unwrap_or(object));
    if let Some(metadata) = tidied.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|name, _| COMPARED_METADATA.contains(&name.as_str()));
    }
    tidied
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
                Value::Object(tidied.filter(|(_, value)| !is_empty(value)).collect())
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
                Map::from_iter(conditions.iter().map(|it| (text(&it["type"]).to_owned(), self.value(it)))).into()
            }
            ("finalizers" | "ownerReferences", Value::Array(items)) => {
                let mut items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
                items.sort_by_cached_key(Value::to_string);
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
