//! Upper bounds of what an API server estimates a rule to cost.

use super::schema::{Schema, at, element, requires};
pub(super) use crate::cel_cost::ROUND;
use crate::cel_cost::{self, Extent, NEW_LIST, NEW_MAP};
use crate::equality::WireStep;
use crate::limits::REQUEST_BODY_BYTES;

/// The longest rule that an API server parses.
pub(super) const RULE_LENGTH: usize = 100_000;

/// The most bytes, items or entries that an API server reckons with.
pub(super) fn max_size(schema: &Schema) -> u64 {
    extent(schema).map_or(u64::MAX, |extent| extent.max_size)
}

/// The cost of `==`, and of `quantity` or `isQuantity`.
pub(super) fn of_comparing(schema: &Schema) -> u64 {
    cel_cost::of_traversing(max_size(schema))
}

/// The same for a literal.
pub(super) fn of_reading(text: &str) -> u64 {
    cel_cost::of_traversing(text.len() as u64)
}

/// How many values the rules at `anchor` are reckoned to run on.
pub(super) fn cardinality(root: &Schema, anchor: &[WireStep]) -> u64 {
    let mut collections = (0..anchor.len())
        .filter(|index| anchor[*index] == WireStep::Each)
        .filter_map(|index| at(root, &anchor[..index]));
    let declared = collections.try_fold(1, |product: u64, it| {
        Some(product.saturating_mul(it.max_items.or(it.max_properties)?.try_into().ok()?))
    });
    let least_bytes = || at(root, anchor).and_then(extent).map_or(0, |extent| extent.least_bytes);
    declared.unwrap_or_else(|| REQUEST_BODY_BYTES as u64 / (least_bytes() + 1))
}

/// The cost of a rule apart from the rounds of its loops and from long values. Each name, index and operator is at most
/// one unit, but `has`, `&&`, `||`, `?:` and literals are free.
///
/// A parser would know better, and would add much to the time that this feature takes to build.
pub(super) fn of_text(rule: &str) -> u64 {
    let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut cost, mut rest, mut follows_operand) = (0, rule.trim_start(), false);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' | '"' => string_length(rest, first),
            '=' | '!' | '<' | '>' if rest[1..].starts_with('=') => 2,
            _ if is_name(first) => rest.find(|c| !is_name(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        cost += match first {
            _ if matches!(token, "has" | "true" | "false" | "null") || first.is_ascii_digit() => 0,
            '[' if !follows_operand => NEW_LIST,
            '{' => NEW_MAP,
            _ => u64::from(is_name(first) || "=!<>+-*/%[".contains(first)),
        };
        follows_operand = token != "in" && (is_name(first) || ")]}'\"".contains(first));
        rest = after.trim_start();
    }
    cost
}

/// The length of the literal that `text` starts with, quotes included.
fn string_length(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let closing = text[1..].find(|c| {
        let closes = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |at| at + 2)
}

fn extent(schema: &Schema) -> Option<Extent> {
    if schema.x_kubernetes_int_or_string == Some(true) {
        return Some(Extent::int_or_string(schema.max_length));
    }
    Some(match (schema.type_.as_deref()?, element(schema)) {
        ("array", item) => Extent::list(extent(item?)?, schema.max_items),
        ("object", Some(value)) => Extent::map(extent(value)?, schema.max_properties),
        ("object", None) => {
            let fields = schema.properties.iter().flatten();
            let written = fields.filter(|(name, field)| requires(schema, name) && field.default.is_none());
            Extent::object(written.filter_map(|(name, field)| Some((name, extent(field)?))))
        }
        ("string", _) => {
            let choices = schema.enum_.iter().flatten().map(|choice| &choice.0);
            Extent::string(schema.format.as_deref(), schema.max_length, choices)
        }
        ("boolean", _) => Extent::BOOLEAN,
        _ => Extent::NUMBER,
    })
}
