//! YAML 1.1 to JSON values, with the line of each value.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_saphyr::{DuplicateKeyPolicy, Options, Spanned, UserMessageFormatter};

use super::Error;
use super::stack::on_large_stack;
use crate::limits::{NESTING_DEPTH, YAML_ALIAS_BYTES, YAML_ALIAS_NODES};

/// Where a value starts, and where its entries do. List items are keyed by their index.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines {
    pub(super) first: Option<usize>,
    pub(super) children: BTreeMap<String, Lines>,
    /// The bytes that spell it.
    pub(super) source: Range<usize>,
}

impl Lines {
    pub(super) fn at(first: Option<usize>) -> Self {
        Self { first, ..Self::default() }
    }
}

pub(super) struct Node {
    pub(super) value: Value,
    pub(super) lines: Lines,
}

/// The documents of a stream that are not empty.
pub(super) fn documents(text: &str) -> Result<Vec<Node>, Error> {
    with_room(|| parse(text, DuplicateKeyPolicy::Error).or_else(|why| json_stream(text).ok_or_else(|| explain(&why))))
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
    let text = super::decode(body)?;
    with_room(|| {
        let (parsed, duplicate_key) = match parse(&text, DuplicateKeyPolicy::Error) {
            Err(error) if matches!(*error, serde_saphyr::Error::DuplicateMappingKey { .. }) => {
                (parse(&text, DuplicateKeyPolicy::LastWins), Some(explain(&error).to_string()))
            }
            parsed => (parsed, None),
        };
        let first = parsed.map_err(|error| explain(&error))?.into_iter().next();
        Ok(RequestBody { value: first.map_or(Value::Null, |node| node.value), duplicate_key })
    })
}

fn parse(text: &str, duplicate_keys: DuplicateKeyPolicy) -> Result<Vec<Node>, Box<serde_saphyr::Error>> {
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
    options.with_snippet = false;
    options.emit_comments = false;
    let nodes: Vec<Spanned<Node>> = serde_saphyr::from_str_multiple_with_options(text, options)?;
    let mut nodes: Vec<_> = nodes.into_iter().map(Node::located).filter(|node| !node.value.is_null()).collect();
    nodes.iter_mut().for_each(|node| super::scalars::reread(&mut node.value, &node.lines, text));
    Ok(nodes)
}

fn explain(error: &serde_saphyr::Error) -> Error {
    let line = error.location().map(|location| location.line() as usize);
    Error::at(line, serde_saphyr::MessageFormatter::format_message(&UserMessageFormatter, error))
}

/// JSON objects one after the other, as `jq` prints them. That is not YAML, but `kubectl` reads it.
fn json_stream(text: &str) -> Option<Vec<Node>> {
    let text = text.trim_start_matches('\u{feff}');
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let (mut nodes, mut line, mut counted) = (Vec::new(), 1, 0);
    while let Some(raw) = stream.next() {
        let json = raw.ok()?.get();
        let start = stream.byte_offset() - json.len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let value = parse(json, DuplicateKeyPolicy::Error).ok()?.pop()?.value;
        nodes.push(Node { value, lines: Lines::at(Some(line)) });
    }
    Some(nodes)
}

impl Node {
    fn scalar(value: impl Into<Value>) -> Self {
        Self { value: value.into(), lines: Lines::default() }
    }

    fn located(Spanned { mut value, referenced, defined }: Spanned<Node>) -> Self {
        value.lines.first = Some(referenced.line() as usize);
        if let Some((start, length)) = defined.span().byte_offset().zip(defined.span().byte_len()) {
            value.lines.source = start as usize..(start + length) as usize;
        }
        value
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::scalar(()))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::scalar(()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        Ok(Node::scalar(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        Ok(Node::scalar(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        Ok(Node::scalar(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        // Kubernetes goes through JSON text, where Go writes a whole number without a fraction.
        let whole = value.fract() == 0.0 && value.abs() < i64::MAX as f64;
        Ok(if whole { Node::scalar(value as i64) } else { Node::scalar(value) })
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::scalar(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let (mut values, mut lines) = (Vec::new(), Lines::default());
        while let Some(item) = items.next_element()?.map(Node::located) {
            lines.children.insert(values.len().to_string(), item.lines);
            values.push(item.value);
        }
        Ok(Node { value: values.into(), lines })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let (mut values, mut lines) = (Map::new(), Lines::default());
        while let Some(key) = entries.next_key()?.map(Node::located) {
            let name = match key.value {
                Value::String(name) => name,
                scalar @ (Value::Bool(_) | Value::Number(_)) => scalar.to_string(),
                _ => return Err(de::Error::custom("a key must be text; is this a template that was not rendered?")),
            };
            let entry: Node = entries.next_value()?;
            lines.children.insert(name.clone(), Lines { first: key.lines.first, ..entry.lines });
            values.insert(name, entry.value);
        }
        Ok(Node { value: values.into(), lines })
    }
}
