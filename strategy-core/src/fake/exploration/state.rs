//! The state of a cluster, less what differs between any two runs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde_json::{Value, json};

use super::history::{Actor, Checkpoint, History, Life};
use super::ignored::Ignored;
use super::names::RandomNames;
use super::tidy::{tidy, tidy_outside};
use crate::json::{has_condition, items};
use crate::order::Order;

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
        let value = tidy_outside(value, &aliases);
        groups.entry(key).or_default().push(Tidied { value, life: None, may_be_left_over: false });
    }
    let mut state = State::new();
    for (key, mut group) in groups {
        group.order_by_key(|it| (it.value["metadata"]["labels"].to_string(), it.value.to_string()));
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
    aliases.order_by_key(|(gone, text, _)| (Reverse(text.len()), *gone));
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
