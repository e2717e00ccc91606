//! `FieldsV1`, the form of a field set in `managedFields`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser::SerializeMap};
use serde_json::Value;

use super::{
    Error, FieldSet,
    error::Problem,
    field_set::Branch,
    json::{self, JsonMap},
    path::{FIELD, parse_step},
};
use crate::limits::NESTING_DEPTH;
use crate::order::Order;

/// Marks a node that has children as a member.
const SELF: &str = ".";

impl FieldSet {
    /// Reads the `fieldsV1` of a `managedFields` entry.
    pub fn from_fields_v1(fields: &Value) -> Result<Self, Error> {
        read(fields).map_err(|problem| Error::ManagedFields(problem.under("fieldsV1")))
    }

    /// Writes the `fieldsV1` of a `managedFields` entry.
    pub fn to_fields_v1(&self) -> Value {
        to_value(Branch { member: false, children: self.top() })
    }
}

pub(super) fn read(fields: &Value) -> Result<FieldSet, Problem> {
    let mut set = FieldSet::roomy();
    read_children(&mut set, fields, 0)?;
    Ok(set)
}

/// Returns whether the node itself is a member.
fn read_children(set: &mut FieldSet, node: &Value, depth: usize) -> Result<bool, Problem> {
    let object = match node {
        Value::Object(object) if !object.is_empty() => object,
        Value::Object(_) | Value::Null => return Ok(true),
        _ => return Err(Problem::new("must be an object")),
    };
    if depth == NESTING_DEPTH {
        return Err(Problem::too_deep());
    }
    let locate = |problem: Problem, key: &str| problem.under(format_args!("[{key:?}]"));
    let mut has_children = false;
    let mut read_child = |step: &str, key: &str, child: &Value| {
        let node = set.open(step);
        let member = read_children(set, child, depth + 1).map_err(|problem| locate(problem, key))?;
        set.close(node, member);
        has_children = true;
        Ok::<(), Problem>(())
    };

    // Fields sort before items, and have one spelling. The keys of items may move when they are respelled.
    let mut marked = false;
    let mut items = Vec::new();
    for (key, child) in json::sorted(object) {
        if key == SELF {
            marked = true;
        } else if key.starts_with(FIELD) {
            read_child(key, key, child)?;
        } else if let Some(step) = parse_step(key).map_err(|message| locate(Problem::new(message), key))? {
            items.push((step, key, child));
        }
    }
    items.order_by(|a, b| a.0.cmp(&b.0));
    for (step, key, child) in items.chunk_by(|a, b| a.0 == b.0).filter_map(<[_]>::last) {
        read_child(step, key, child)?;
    }
    Ok(marked || !has_children)
}

/// The keys of the object that stands for `branch`.
fn keys(branch: Branch<'_>) -> impl Iterator<Item = (&str, Branch<'_>)> {
    let marked = branch.member && !branch.children.is_empty();
    marked.then_some((SELF, Branch::default())).into_iter().chain(branch.children)
}

fn to_value(branch: Branch<'_>) -> Value {
    let mut object = JsonMap::new();
    for (key, child) in keys(branch) {
        object.insert(key.to_owned(), to_value(child));
    }
    Value::Object(object)
}

impl Serialize for Branch<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(self.children.is_empty().then_some(0))?;
        keys(*self).try_for_each(|(key, child)| map.serialize_entry(key, &child))?;
        map.end()
    }
}

impl Serialize for FieldSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Branch { member: false, children: self.top() }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FieldSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_fields_v1(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
