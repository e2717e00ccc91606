//! YAML 1.1 to JSON values, with the line of each value.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Options, Spanned, UserMessageFormatter};

use super::error::Error;
use super::node::{Lines, LocatedValue};
use super::stack::on_large_stack;
use super::{json, mistakes, scalars};
use crate::limits::{NESTING_DEPTH, YAML_ALIAS_BYTES, YAML_ALIAS_NODES};

pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).map(|index| index + 1);
        return Err(Error::at(line, format_args!("the text is not valid {}; save it as UTF-8", encoding.name())));
    }
    Ok(text)
}

/// The documents of a stream that are not empty.
pub(super) fn documents(text: &str) -> Result<Vec<LocatedValue>, Error> {
    // Files that were joined keep their byte order marks.
    let text = text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n");
    with_room(|| {
        let Some(objects) = json::objects(&text)? else { return strict(&text) };
        let mut nodes = Vec::new();
        for (lines_before, object) in objects {
            let shifted = |error: Error| Error { line: error.line.map(|line| line + lines_before), ..error };
            for mut node in strict(&object).map_err(shifted)? {
                node.lines.shift(lines_before);
                nodes.push(node);
            }
        }
        Ok(nodes)
    })
}

fn strict(text: &str) -> Result<Vec<LocatedValue>, Error> {
    let parsed = parse(text, DuplicateKeyPolicy::Error).map_err(|error| mistakes::with_hint(explain(&error), text))?;
    let check = |node| {
        let node = scalars::reread(node, text)?;
        mistakes::refuse_misreads(&node.value, &node.lines, text).map(|()| node)
    };
    parsed.into_iter().map(check).collect()
}

fn with_room<T: Send>(parse: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    on_large_stack(0, parse).unwrap_or_else(|| Err(Error::at(None, "the YAML parser could not run")))
}

/// A request body that was declared to be YAML.
#[cfg(feature = "server")]
pub(crate) struct RequestBody {
    pub(crate) value: Value,
    /// The complaint about the first repeated key, for `fieldValidation` to act on. The key's last value counts.
    pub(crate) duplicate_key: Option<String>,
}

/// Reads the first document of a body, as Kubernetes does. An empty body is null.
#[cfg(feature = "server")]
pub(crate) fn request_body(body: &[u8]) -> Result<RequestBody, Error> {
    let text = decode(body)?;
    with_room(|| {
        let (parsed, duplicate_key) = match parse(&text, DuplicateKeyPolicy::Error) {
            Err(error) if matches!(*error, serde_saphyr::Error::DuplicateMappingKey { .. }) => {
                (parse(&text, DuplicateKeyPolicy::LastWins), Some(explain(&error).to_string()))
            }
            parsed => (parsed, None),
        };
        let first = parsed.map_err(|error| mistakes::with_hint(explain(&error), &text))?.into_iter().next();
        let first = first.map(|node| scalars::reread(node, &text)).transpose()?;
        Ok(RequestBody { value: first.map_or(Value::Null, |node| node.value), duplicate_key })
    })
}

fn parse(text: &str, duplicate_keys: DuplicateKeyPolicy) -> Result<Vec<LocatedValue>, Box<serde_saphyr::Error>> {
    let mut budget = serde_saphyr::Budget::default();
    budget.max_depth = NESTING_DEPTH;
    budget.max_total_scalar_bytes = text.len().saturating_mul(2) + YAML_ALIAS_BYTES;
    // What is written out is bounded by the length of the text. Only aliases can make more of it.
    (budget.max_nodes, budget.max_events, budget.max_documents) = (usize::MAX, usize::MAX, usize::MAX);
    budget.enforce_alias_anchor_ratio = false;

    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = YAML_ALIAS_NODES;
    options.duplicate_keys = duplicate_keys;
    options.legacy_octal_numbers = true;
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
    options.with_snippet = false;
    options.emit_comments = false;
    let nodes: Vec<Spanned<LocatedValue>> = serde_saphyr::from_str_multiple_with_options(text, options)?;
    Ok(nodes.into_iter().map(LocatedValue::located).filter(|node| !node.value.is_null()).collect())
}

fn explain(error: &serde_saphyr::Error) -> Error {
    let line = error.location().map(|location| location.line() as usize);
    if matches!(error, serde_saphyr::Error::UnknownAnchor { .. }) {
        return Error::at(line, "no anchor has this name; if the `*` is text, put the value in quotes");
    }
    Error::at(line, serde_saphyr::MessageFormatter::format_message(&UserMessageFormatter, error))
}

impl LocatedValue {
    fn scalar(value: impl Into<Value>) -> Self {
        Self { value: value.into(), lines: Lines::default() }
    }

    fn located(Spanned { mut value, referenced, defined }: Spanned<LocatedValue>) -> Self {
        value.lines.first = Some(referenced.line() as usize);
        if let Some((start, length)) = defined.span().byte_offset().zip(defined.span().byte_len()) {
            value.lines.source = start as usize..(start + length) as usize;
        }
        value
    }
}

impl<'de> Deserialize<'de> for LocatedValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

/// The key of a map, as JSON spells it.
struct MapKey(String);

impl<'de> Deserialize<'de> for MapKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match LocatedValue::deserialize(deserializer)?.value {
            Value::String(name) => Ok(Self(name)),
            scalar @ (Value::Bool(_) | Value::Number(_)) => Ok(Self(scalar.to_string())),
            _ => Err(de::Error::custom("a key must be text; is this a template that was not rendered?")),
        }
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = LocatedValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<LocatedValue, E> {
        Ok(LocatedValue::scalar(()))
    }

    fn visit_none<E>(self) -> Result<LocatedValue, E> {
        Ok(LocatedValue::scalar(()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<LocatedValue, E> {
        Ok(LocatedValue::scalar(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<LocatedValue, E> {
        Ok(LocatedValue::scalar(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<LocatedValue, E> {
        Ok(LocatedValue::scalar(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<LocatedValue, E> {
        // Kubernetes goes through JSON text, where Go writes a whole number without a fraction.
        let whole = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
        Ok(if whole { LocatedValue::scalar(value as i64) } else { LocatedValue::scalar(value) })
    }

    fn visit_str<E>(self, value: &str) -> Result<LocatedValue, E> {
        Ok(LocatedValue::scalar(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<LocatedValue, A::Error> {
        let (mut values, mut lines) = (Vec::new(), Lines::default());
        while let Some(item) = items.next_element()?.map(LocatedValue::located) {
            lines.children.insert(values.len().to_string(), item.lines);
            values.push(item.value);
        }
        Ok(LocatedValue { value: values.into(), lines })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<LocatedValue, A::Error> {
        let (mut values, mut lines) = (Map::new(), Lines::default());
        while let Some(Spanned { value: MapKey(name), referenced, .. }) = entries.next_key()? {
            let entry = LocatedValue::located(entries.next_value()?);
            let replaces_another = values.insert(name.clone(), entry.value).is_some();
            lines
                .children
                .insert(name, Lines { first: Some(referenced.line() as usize), replaces_another, ..entry.lines });
        }
        Ok(LocatedValue { value: values.into(), lines })
    }
}
