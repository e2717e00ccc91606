//! JSON Patch and JSON merge patch, as an API server applies them.
//!
//! Merge patch is the `json-patch` crate's, but for nulls in lists. Its JSON Patch keeps to RFC 6902, and clients rely on the ways in which
//! Kubernetes does not: `test` against null passes on a missing key, `replace` adds one, and a negative index counts
//! from the end.

use std::mem;

use serde_json::{Map, Value};

use crate::limits::{JSON_PATCH_COPY_BYTES, JSON_PATCH_OPERATIONS, JSON_PATCH_SHIFTS, NESTING_DEPTH};

/// RFC 7386 takes a list as it is. Kubernetes drops the null fields of the objects in it.
pub(crate) fn merge(object: &mut Value, mut patch: Value) {
    fn drop_nulls(value: &mut Value, in_list: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| drop_nulls(item, true)),
            Value::Object(fields) => fields.retain(|_, field| {
                drop_nulls(field, in_list);
                !(in_list && field.is_null())
            }),
            _ => {}
        }
    }
    drop_nulls(&mut patch, false);
    json_patch::merge(object, &patch);
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PatchError {
    /// The body is not a list of objects: 400.
    #[error("error decoding patch: {0}")]
    Malformed(String),
    /// 413.
    #[error("The allowed maximum operations in a JSON patch is {JSON_PATCH_OPERATIONS}, got {0}")]
    TooManyOperations(usize),
    /// An operation does not apply to the object: 422.
    #[error("{0}")]
    Failed(String),
}

type PatchOperation = Map<String, Value>;

/// A list of operations. What each says is checked only when it is applied, as in Kubernetes.
#[derive(Clone, Debug)]
pub(crate) struct JsonPatch(Vec<PatchOperation>);

impl JsonPatch {
    pub(crate) fn parse(body: Value) -> Result<Self, PatchError> {
        let malformed = || PatchError::Malformed("a JSON patch is a list of operations, each an object".into());
        let items = match body {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            _ => return Err(malformed()),
        };
        if items.len() > JSON_PATCH_OPERATIONS {
            return Err(PatchError::TooManyOperations(items.len()));
        }
        let operations = items.into_iter().map(|item| match item {
            Value::Object(operation) => Ok(operation),
            Value::Null => Ok(PatchOperation::new()),
            _ => Err(malformed()),
        });
        operations.collect::<Result<_, _>>().map(Self)
    }

    /// The paths of the keys that no operation has, for `fieldValidation`.
    pub(crate) fn unknown_fields(&self) -> Vec<String> {
        let keys =
            self.0.iter().enumerate().flat_map(|(index, operation)| operation.keys().map(move |key| (index, key)));
        let unknown = keys.filter(|(_, key)| !["op", "path", "from", "value"].contains(&key.as_str()));
        unknown.map(|(index, key)| format!("[{index}].{key}")).collect()
    }

    pub(crate) fn apply(&self, object: Value) -> Result<Value, PatchError> {
        let mut target = PatchedDocument { depth_bound: depth(&object), root: object, copied_bytes: 0, shifted: 0 };
        for (index, operation) in self.0.iter().enumerate() {
            let failed = |cause| PatchError::Failed(format!("operation {index} of the JSON patch failed: {cause}"));
            target.apply(operation).map_err(failed)?;
        }
        Ok(target.root)
    }
}

struct PatchedDocument {
    root: Value,
    /// Grows by what `copy` duplicates, and by what `move` makes us measure.
    copied_bytes: usize,
    /// Items that have moved up or down their list.
    shifted: usize,
    /// No value lies deeper than this.
    depth_bound: usize,
}

impl PatchedDocument {
    fn apply(&mut self, operation: &PatchOperation) -> Result<(), String> {
        let text = |key| operation.get(key).and_then(Value::as_str).ok_or_else(|| format!("it has no {key:?}"));
        let value = operation.get("value").unwrap_or(&Value::Null);
        let (name, path) = (text("op")?, text("path")?);
        match name {
            "add" => self.add(path, value.clone(), depth(value)),
            "remove" => self.remove(path).map(drop),
            "replace" => self.replace(path, value.clone()),
            "move" => self.relocate(text("from")?, path),
            "copy" => {
                let value = self.get(text("from")?)?.clone();
                let height = self.measure(&value)?;
                self.add(path, value, height)
            }
            "test" if path.is_empty() && self.root == *value => Ok(()),
            "test" if self.get(path)? == value => Ok(()),
            "test" => Err(format!("the value at {path:?} is not the one tested for")),
            _ => Err(format!("{name:?} is not an operation")),
        }
    }

    fn get(&mut self, path: &str) -> Result<&Value, String> {
        match self.parent(path)? {
            (Parent::Object(entries), key) => Ok(entries.get(&key).unwrap_or(&Value::Null)),
            (Parent::List(items), key) => Ok(&items[position(&key, items.len())?]),
        }
    }

    fn add(&mut self, path: &str, value: Value, height: usize) -> Result<(), String> {
        self.make_room(path, height)?;
        match self.parent(path)? {
            (Parent::Object(entries), key) => drop(entries.insert(key, value)),
            (Parent::List(items), key) if key == "-" => items.push(value),
            (Parent::List(items), key) => {
                let index = position(&key, items.len() + 1)?;
                items.insert(index, value);
                let later = items.len() - index - 1;
                self.count_shifts(later)?;
            }
        }
        Ok(())
    }

    fn remove(&mut self, path: &str) -> Result<Value, String> {
        match self.parent(path)? {
            (Parent::Object(entries), key) => entries.remove(&key).ok_or_else(|| format!("{path:?} does not exist")),
            (Parent::List(items), key) => {
                let index = position(&key, items.len())?;
                let (item, later) = (items.remove(index), items.len() - index);
                self.count_shifts(later).map(|()| item)
            }
        }
    }

    fn count_shifts(&mut self, items: usize) -> Result<(), String> {
        self.shifted += items;
        if self.shifted > JSON_PATCH_SHIFTS {
            return Err(format!(
                "the patch shifts more than {JSON_PATCH_SHIFTS} items of lists: replace the list whole"
            ));
        }
        Ok(())
    }

    fn replace(&mut self, path: &str, mut value: Value) -> Result<(), String> {
        self.make_room(path, depth(&value))?;
        if path.is_empty() && value.is_object() {
            mem::swap(&mut self.root, &mut value);
            return Ok(());
        }
        match self.parent(path)? {
            (Parent::Object(entries), key) => drop(entries.insert(key, value)),
            (Parent::List(items), key) => {
                let index = position(&key, items.len())?;
                items[index] = value;
            }
        }
        Ok(())
    }

    fn relocate(&mut self, from: &str, path: &str) -> Result<(), String> {
        let value = self.remove(from)?;
        // Measuring every moved value would let a small patch walk a large object thousands of times.
        let estimate = self.depth_bound.saturating_sub(level(from));
        let height = if level(path) + estimate <= NESTING_DEPTH { estimate } else { self.measure(&value)? };
        self.add(path, value, height)
    }

    /// The depth of a value, at the price of its size.
    fn measure(&mut self, value: &Value) -> Result<usize, String> {
        self.copied_bytes += value.to_string().len();
        if self.copied_bytes > JSON_PATCH_COPY_BYTES {
            return Err(format!("the patch copies more than {JSON_PATCH_COPY_BYTES} bytes"));
        }
        Ok(depth(value))
    }

    fn make_room(&mut self, path: &str, height: usize) -> Result<(), String> {
        self.depth_bound = self.depth_bound.max(level(path) + height);
        if level(path) + height > NESTING_DEPTH {
            return Err(format!("the object would be nested more than {NESTING_DEPTH} levels deep"));
        }
        Ok(())
    }

    /// The object or list that holds `path`, and the last step to it.
    fn parent(&mut self, path: &str) -> Result<(Parent<'_>, String), String> {
        let missing = || format!("the parent of {path:?} does not exist");
        let mut steps = path.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        let mut key = steps.next().ok_or_else(|| format!("{path:?} is not a path to a field"))?;
        let mut value = &mut self.root;
        for next in steps {
            value = match value {
                Value::Object(entries) => entries.get_mut(&key).ok_or_else(missing)?,
                Value::Array(items) => position(&key, items.len()).map(|index| &mut items[index])?,
                _ => return Err(missing()),
            };
            key = next;
        }
        match value {
            Value::Object(entries) => Ok((Parent::Object(entries), key)),
            Value::Array(items) => Ok((Parent::List(items), key)),
            _ => Err(missing()),
        }
    }
}

enum Parent<'a> {
    Object(&'a mut Map<String, Value>),
    List(&'a mut Vec<Value>),
}

/// The index below `count` that a step names.
fn position(step: &str, count: usize) -> Result<usize, String> {
    let index: isize = step.parse().map_err(|_| format!("{step:?} is not an index"))?;
    let index = usize::try_from(index).ok().or_else(|| count.checked_add_signed(index));
    index.filter(|index| *index < count).ok_or_else(|| format!("index {step} is outside the list"))
}

fn level(path: &str) -> usize {
    path.matches('/').count()
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Object(entries) => 1 + entries.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
