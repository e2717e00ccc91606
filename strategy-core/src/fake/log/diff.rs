//! What a write changed, to the letter: a change that means nothing still wakes every watcher.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use crate::json::items;
use crate::order::{InsertAll, Order};
use crate::{Change, FieldPath};

/// The fields of `metadata` that follow from the others.
const BOOKKEEPING: [&str; 3] = ["resourceVersion", "generation", "managedFields"];

/// Maps whose keys are the user's, however much they look like fields.
const KEYED: [&str; 2] = ["labels", "annotations"];

#[derive(Clone, Copy, PartialEq)]
enum DiffStep<'a> {
    Field(&'a str),
    Item(usize),
}

#[derive(Clone)]
pub(in crate::fake) struct Difference<'a> {
    steps: Vec<DiffStep<'a>>,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
}

impl Difference<'_> {
    pub fn path(&self) -> FieldPath {
        let (mut path, mut keyed) = (FieldPath::default(), false);
        for step in &self.steps {
            path = match *step {
                DiffStep::Field(name) if !keyed && name.chars().all(char::is_alphanumeric) => path.field(name),
                DiffStep::Field(key) => path.key(key),
                DiffStep::Item(index) => path.index(index),
            };
            keyed = matches!(step, DiffStep::Field(name) if KEYED.contains(name));
        }
        path
    }

    /// As `Value::pointer` takes it.
    pub fn pointer(&self) -> String {
        let part = |step: &DiffStep<'_>| match step {
            DiffStep::Field(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
            DiffStep::Item(index) => format!("/{index}"),
        };
        self.steps.iter().map(part).collect()
    }

    /// The place of the map or list that holds it, with no values.
    pub fn parent(&self) -> Self {
        Self { steps: self.steps[..self.steps.len().saturating_sub(1)].to_vec(), old: None, new: None }
    }

    pub fn is_reordering(&self) -> bool {
        self.old.zip(self.new).is_some_and(|(old, new)| is_reordered(old, new))
    }

    /// The old object with this difference alone. The way to it leads through maps, present or not, and list items.
    pub fn applied_to(&self, old: &Value) -> Value {
        let mut object = old.clone();
        if let Some((last, parents)) = self.steps.split_last() {
            let parent = parents.iter().fold(&mut object, |value, step| match *step {
                DiffStep::Field(name) => &mut value[name],
                DiffStep::Item(index) => &mut value[index],
            });
            match (*last, self.new.cloned()) {
                (DiffStep::Field(name), Some(value)) => parent[name] = value,
                (DiffStep::Field(name), None) => drop(parent.as_object_mut().map(|map| map.remove(name))),
                (DiffStep::Item(index), value) => parent[index] = value.unwrap_or_default(),
            }
        }
        object
    }
}

pub(in crate::fake) fn differences<'a>(old: &'a Value, new: &'a Value) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    compare(Some(old), Some(new), &mut Vec::new(), &mut found);
    found
}

/// Descends into maps, also one that only a side has, and into lists whose items have stayed in their places.
fn compare<'a>(
    old: Option<&'a Value>,
    new: Option<&'a Value>,
    steps: &mut Vec<DiffStep<'a>>,
    found: &mut Vec<Difference<'a>>,
) {
    if old == new
        || matches!(steps[..], [DiffStep::Field("metadata"), DiffStep::Field(name)] if BOOKKEEPING.contains(&name))
    {
        return;
    }
    let mut descend = |step, old, new| {
        steps.push(step);
        compare(old, new, steps, found);
        steps.pop();
    };
    let maps = || [old, new].into_iter().flatten().filter_map(Value::as_object);
    match (old, new) {
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() && !same_items(old, new) => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                descend(DiffStep::Item(index), Some(old), Some(new));
            }
        }
        (None | Some(Value::Object(_)), None | Some(Value::Object(_))) if !maps().all(Map::is_empty) => {
            for name in maps().flat_map(Map::keys).insert_all::<BTreeSet<_>>() {
                descend(DiffStep::Field(name), old.and_then(|old| old.get(name)), new.and_then(|new| new.get(name)));
            }
        }
        _ => found.push(Difference { steps: steps.clone(), old, new }),
    }
}

/// Whether a list has the same items in another order, or a text the same words.
pub(in crate::fake) fn is_reordering(change: &Change) -> bool {
    change.old.as_ref().zip(change.new.as_ref()).is_some_and(|(old, new)| is_reordered(old, new))
}

fn is_reordered(old: &Value, new: &Value) -> bool {
    fn words(text: &str) -> Vec<&str> {
        let mut words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        words.order();
        words
    }
    match (old, new) {
        (Value::Array(old), Value::Array(new)) => same_items(old, new),
        // Two words may well trade places for a reason.
        (Value::String(old), Value::String(new)) if old != new && old.len() == new.len() => {
            let old = words(old);
            old.len() > 2 && old == words(new)
        }
        _ => false,
    }
}

fn same_items(old: &[Value], new: &[Value]) -> bool {
    let sorted = |items: &[Value]| {
        let mut texts: Vec<_> = items.iter().map(Value::to_string).collect();
        texts.order();
        texts
    };
    old.len() == new.len() && sorted(old) == sorted(new)
}

/// The entries of `managedFields` that differ, each without its fields.
pub(super) fn of_ownership(old: &Value, new: &Value) -> Option<Change> {
    let [old, new] = [old, new].map(|object| items(&object["metadata"]["managedFields"]));
    let only_in = |these: &[Value], those: &[Value]| {
        let summary =
            |entry: &Value| ["manager", "operation", "time"].map(|key| entry[key].as_str().unwrap_or("-")).join(" ");
        Some(these.iter().filter(|entry| !those.contains(entry)).map(summary).collect())
    };
    (old != new).then(|| Change {
        path: "metadata.managedFields".into(),
        old: only_in(old, new),
        new: only_in(new, old),
    })
}
