//! A look at every write, whatever became of it.

use serde_json::Value;

use super::{ApiError, Served, Target, json};
use crate::{Context, FieldPath};

pub(crate) trait Observer: Send + Sync {
    /// Called once for each write, after the store has answered and before the client hears of it.
    /// A delete-collection is one `Delete` for each object.
    fn observe(&self, write: Observed);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Verb {
    Create,
    Update,
    Patch,
    Apply,
    Delete,
    /// Set up by `Registry::load`.
    Load,
}

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Written,
    /// The object was taken out of the store, by a delete or by the write that took its last finalizer.
    Removed,
    NoOp,
    /// It would have succeeded, and `new` shows how.
    DryRun,
    Refused(ApiError),
}

/// One write. `old` and `new` are whole objects, also for a write to `/scale`.
#[derive(Clone)]
pub(crate) struct Observed {
    pub verb: Verb,
    /// Names the object for a create too.
    pub target: Target,
    pub manager: String,
    pub outcome: Outcome,
    pub old: Option<Served>,
    /// `None` if the write was refused.
    pub new: Option<Served>,
    pub(super) context: Context,
}

/// Changed fields that are tried for one explanation, since each costs as much as a write.
const PROBES: usize = 64;

impl Observed {
    /// The fields that differ between `old` and `new`, leaving out those that change with every write.
    pub fn changed_fields(&self) -> Vec<FieldPath> {
        self.changes().map_or_else(Vec::new, |(_, changes)| changes.into_iter().map(|change| change.path).collect())
    }

    /// The changed fields that raised the generation. Each is tried alone, which explains any strategy.
    pub fn generation_causes(&self) -> Vec<FieldPath> {
        let generation = |object: &Option<Served>| object.as_ref().and_then(|it| it["metadata"]["generation"].as_i64());
        if generation(&self.new) == generation(&self.old) {
            return Vec::new();
        }
        let Some((old, changes)) = self.changes() else { return Vec::new() };
        let raises = |change: &Difference| {
            let mut probe = old.clone();
            change.apply(&mut probe);
            change.path == "metadata.deletionTimestamp"
                || self.target.resource.rules.raises_generation(probe, &old, &self.context)
        };
        changes.into_iter().take(PROBES).filter(raises).map(|change| change.path).collect()
    }

    fn changes(&self) -> Option<(Value, Vec<Difference>)> {
        let old = json::without_managed_fields(self.old.as_ref()?);
        let mut new = json::without_managed_fields(self.new.as_ref()?);
        for field in ["resourceVersion", "generation"] {
            json::set_meta(&mut new, field, old["metadata"].get(field));
        }
        let mut changes = Vec::new();
        compare(Some(&old), Some(&new), &mut Vec::new(), &mut changes);
        Some((old, changes))
    }
}

#[derive(Clone)]
enum Place {
    Field(String),
    Item(usize),
}

struct Difference {
    path: FieldPath,
    places: Vec<Place>,
    /// `None` for a field that was removed.
    value: Option<Value>,
}

impl Difference {
    fn apply(&self, object: &mut Value) {
        let Some((last, parents)) = self.places.split_last() else { return };
        let parent = parents.iter().fold(object, |value, place| match place {
            Place::Field(name) if value[name].is_array() => &mut value[name],
            Place::Field(name) => json::map_at(value, name),
            Place::Item(index) => &mut value[index],
        });
        match last {
            Place::Field(name) => json::set(parent, name, self.value.clone()),
            Place::Item(index) => parent[index] = self.value.clone().unwrap_or_default(),
        }
    }
}

/// Descends into maps, also one that only a side has, and into lists of one length.
fn compare(old: Option<&Value>, new: Option<&Value>, places: &mut Vec<Place>, found: &mut Vec<Difference>) {
    let mut descend = |place, old, new| {
        places.push(place);
        compare(old, new, places, found);
        places.pop();
    };
    let is_filled_map = |value: Option<&Value>| value.and_then(Value::as_object).is_some_and(|map| !map.is_empty());
    match (old, new) {
        _ if old == new => {}
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                descend(Place::Item(index), Some(old), Some(new));
            }
        }
        (None | Some(Value::Object(_)), None | Some(Value::Object(_))) if is_filled_map(old) || is_filled_map(new) => {
            let maps = [old, new].into_iter().flatten().filter_map(Value::as_object);
            for name in maps.flat_map(|map| map.keys()).collect::<std::collections::BTreeSet<_>>() {
                descend(
                    Place::Field(name.clone()),
                    old.and_then(|old| old.get(name)),
                    new.and_then(|new| new.get(name)),
                );
            }
        }
        _ => {
            let path = places.iter().fold(FieldPath::default(), |path, place| match place {
                Place::Field(name) if name.chars().all(char::is_alphanumeric) => path.field(name),
                Place::Field(key) => path.key(key),
                Place::Item(index) => path.index(*index),
            });
            found.push(Difference { path, places: places.clone(), value: new.cloned() });
        }
    }
}
