//! The path of one field.
//!
//! A step is kept as its `FieldsV1` key in canonical spelling, so steps compare as text.

use std::{borrow::Cow, fmt, iter, sync::Arc};

use serde_json::Value;

use super::json;

pub(super) const FIELD: &str = "f:";
pub(super) const KEY: &str = "k:";
pub(super) const VALUE: &str = "v:";
const INDEX: &str = "i:";

/// A field, map entry or list item within an object. It displays as in Kubernetes' conflict messages.
///
/// ```
/// use serde_json::json;
/// use strategy_core::apply::Path;
///
/// let image = Path::of(["spec", "containers"]).item(json!({"name": "web"})).field("image");
/// assert_eq!(image.to_string(), r#".spec.containers[name="web"].image"#);
///
/// let finalizer = Path::of(["metadata", "finalizers"]).item("example.com/backup");
/// assert_eq!(finalizer.to_string(), r#".metadata.finalizers[="example.com/backup"]"#);
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path {
    /// Shared, or the paths of a set would copy a long key once for each field below it.
    pub(super) steps: Vec<Arc<str>>,
}

impl Path {
    /// The path through these fields or map keys, from the root of an object.
    pub fn of(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        names.into_iter().fold(Self::default(), |path, name| path.field(name.as_ref()))
    }

    /// Continues to a field or map entry.
    #[must_use]
    pub fn field(mut self, name: &str) -> Self {
        self.steps.push([FIELD, name].concat().into());
        self
    }

    /// Continues to a list item: that of a map list by an object of all its keys, that of a set by its value.
    #[must_use]
    pub fn item(mut self, identity: impl Into<Value>) -> Self {
        let identity = identity.into();
        self.steps.push(spell(if identity.is_object() { KEY } else { VALUE }, &identity).into());
        self
    }

    /// Whether this path is `prefix` or lies inside it.
    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.steps.starts_with(&prefix.steps)
    }

    pub(super) fn from_steps(steps: &[&str]) -> Self {
        Self { steps: steps.iter().map(|&step| step.into()).collect() }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps.iter().try_for_each(|step| Readable(step).fmt(f))
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A stable sort. The steps of one list start alike, so a long list is sorted by the bytes that follow, as integers.
pub(super) fn sort_by_step<'a, T>(items: &mut [T], step: impl Fn(&T) -> &'a str) {
    if items.len() < 16 {
        return items.sort_by_key(step);
    }
    let shared = items.iter().fold(step(&items[0]).as_bytes(), |shared, item| {
        &shared[..iter::zip(shared, step(item).as_bytes()).take_while(|(a, b)| a == b).count()]
    });
    items.sort_by_cached_key(|item| {
        let (rest, mut head) = (&step(item).as_bytes()[shared.len()..], [0; 8]);
        iter::zip(&mut head, rest).for_each(|(to, from)| *to = *from);
        (u64::from_be_bytes(head), rest)
    });
}

/// Displays one step.
pub(super) struct Readable<'a>(pub(super) &'a str);

impl fmt::Display for Readable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, rest) = self.0.split_at_checked(FIELD.len()).unwrap_or((FIELD, self.0));
        if kind == FIELD {
            return write!(f, ".{rest}");
        }
        match (kind, serde_json::from_str(rest)) {
            (KEY, Ok(Value::Object(keys))) => {
                let keys: Vec<_> = json::sorted(&keys).map(|(name, value)| format!("{name}={value}")).collect();
                write!(f, "[{}]", keys.join(","))
            }
            (VALUE, Ok(value)) => write!(f, "[={value}]"),
            _ => write!(f, "[{rest}]"),
        }
    }
}

/// The step that a `FieldsV1` key stands for. `None` is a kind of step from a later Kubernetes, which readers skip.
pub(super) fn parse_step(key: &str) -> Result<Option<Cow<'_, str>>, String> {
    if key.as_bytes().get(1) != Some(&b':') {
        return Err("expected \".\" or a key that starts with f:, k:, v: or i:".to_owned());
    }
    let (kind, rest) = key.split_at(FIELD.len());
    let parse = || serde_json::from_str::<Value>(rest).map_err(|error| format!("invalid JSON in the key: {error}"));
    let step = match kind {
        FIELD => return Ok(Some(key.into())),
        KEY if json::is_plain_object(rest) => return Ok(Some(key.into())),
        KEY => match parse()? {
            keys @ Value::Object(_) => spell(KEY, &keys),
            _ => return Err("the keys of an item must be an object".to_owned()),
        },
        VALUE => spell(VALUE, &parse()?),
        INDEX => format!("{INDEX}{}", rest.parse::<i64>().map_err(|error| format!("invalid index: {error}"))?),
        _ => return Ok(None),
    };
    Ok(Some(step.into()))
}

fn spell(kind: &str, identity: &Value) -> String {
    let mut step = String::with_capacity(48);
    step.push_str(kind);
    json::write_canonical(&mut step, identity);
    step
}
