//! The JSONPath of printer columns. It is Kubernetes' dialect, whose `.a-b` and `.a\.b` RFC 9535 parsers refuse.

use serde_json::Value;

/// Fields, indexes, wildcards, and filters that test presence, `==` or `!=`.
pub(super) struct JsonPath(Vec<JsonPathStep>);

enum JsonPathStep {
    Field(String),
    /// A negative one counts from the end.
    Index(isize),
    Each,
    /// Keeps the items whose value at `fields` is, or is not, `operand`.
    Filter {
        fields: Vec<String>,
        equal: bool,
        operand: Value,
    },
}

impl JsonPath {
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        while !text.is_empty() {
            let (step, rest) = match text.strip_prefix("[?(@") {
                Some(rest) => rest.split_once(")]").and_then(|(test, rest)| Some((filter(test)?, rest)))?,
                None => step(text)?,
            };
            steps.push(step);
            text = rest;
        }
        Some(Self(steps))
    }

    /// A cell shows only the first match.
    pub fn first<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0
            .iter()
            .fold(vec![object], |found, step| found.into_iter().flat_map(|value| step.select(value)).collect())
            .first()
            .copied()
    }
}

impl JsonPathStep {
    fn select<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        match (self, value) {
            (Self::Field(name), Value::Object(fields)) => fields.get(name).into_iter().collect(),
            (Self::Each, Value::Object(fields)) => fields.values().collect(),
            (Self::Each, Value::Array(items)) => items.iter().collect(),
            (Self::Index(index), Value::Array(items)) => {
                let start = if *index < 0 { items.len() } else { 0 };
                start.checked_add_signed(*index).and_then(|index| items.get(index)).into_iter().collect()
            }
            (Self::Filter { fields, equal, operand }, Value::Array(items)) => {
                let tested = |item: &'a Value| fields.iter().try_fold(item, |value, name| value.get(name));
                items.iter().filter(|item| tested(item).is_some_and(|found| (found == operand) == *equal)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Reads one step other than a filter, and returns the text after it.
fn step(text: &str) -> Option<(JsonPathStep, &str)> {
    if let Some(rest) = text.strip_prefix('[') {
        let (inside, rest) = rest.split_once(']')?;
        let step = match (inside, unquoted(inside)) {
            ("*" | ":", _) => JsonPathStep::Each,
            (_, Some(name)) => JsonPathStep::Field(name.replace('\\', "")),
            // The first match of a slice is at its start.
            _ => JsonPathStep::Index(
                inside.split(':').next().map(|start| if start.is_empty() { "0" } else { start })?.parse().ok()?,
            ),
        };
        return Some((step, rest));
    }
    let text = text.strip_prefix('.')?;
    let end = text.match_indices(['.', '[']).map(|(at, _)| at).find(|at| !text[..*at].ends_with('\\'));
    match text.split_at(end.unwrap_or(text.len())) {
        ("", _) => None,
        ("*", rest) => Some((JsonPathStep::Each, rest)),
        (name, rest) => Some((JsonPathStep::Field(name.replace('\\', "")), rest)),
    }
}

/// Reads what stands between `[?(@` and `)]`.
fn filter(test: &str) -> Option<JsonPathStep> {
    let comparison = [("==", true), ("!=", false)].into_iter().find_map(|(operator, equal)| {
        test.split_once(operator).map(|(path, operand)| (path.trim(), equal, operand.trim()))
    });
    let (mut path, equal, operand) = comparison.unwrap_or((test.trim(), false, "null"));
    let operand = unquoted(operand).map(Value::from).or_else(|| operand.parse().ok())?;
    let mut fields = Vec::new();
    while !path.is_empty() {
        let (JsonPathStep::Field(name), rest) = step(path)? else { return None };
        fields.push(name);
        path = rest;
    }
    Some(JsonPathStep::Filter { fields, equal, operand })
}

fn unquoted(text: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}
