//! The OpenAPI keywords that constrain values, with the causes and words of Kubernetes' validator.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Number, Value};

use super::correlate::{OldItems, unchanged};
use super::node::{Additional, JsonType, Node, Size};
use super::verdict::or_nil;
use crate::FieldErrorKind::{self, Invalid, TooLong, TooMany, TypeInvalid};
use crate::limits::{SCHEMA_ERRORS, SCHEMA_STEPS};
use crate::place::Place;
use crate::{FieldError, FieldPath};

/// Floats hold every integer up to this.
const EXACT_INTEGERS: f64 = ((1_u64 << 53) - 1) as f64;

/// Checks a value that lies at `base`. What is wrong with an unchanged part of `old` is excused.
pub(super) fn validate(node: &Node, value: &Value, old: Option<&Value>, base: &FieldPath) -> Vec<FieldError> {
    let steps = Cell::new(0);
    let mut check = ValueValidator::new(base, &steps);
    check.ratcheted(node, value, old, Place::Root);
    if steps.get() > SCHEMA_STEPS {
        let detail = format!("checking it against its schema takes more than {SCHEMA_STEPS} steps");
        return vec![FieldError::new(TooLong, or_nil(base.clone()), detail)];
    }
    let mut seen = HashSet::new();
    check.errors.retain(|error| seen.insert(error.to_string()));
    check.errors
}

struct ValueValidator<'a> {
    base: &'a FieldPath,
    /// Shared with the checks of alternatives.
    steps: &'a Cell<usize>,
    errors: Vec<FieldError>,
    /// How much of the value the schema spoke about. Of several failed alternatives, the one that said most is shown.
    relevance: usize,
}

impl<'a> ValueValidator<'a> {
    fn new(base: &'a FieldPath, steps: &'a Cell<usize>) -> Self {
        Self { base, steps, errors: Vec::new(), relevance: 0 }
    }

    fn ratcheted(&mut self, node: &Node, value: &Value, old: Option<&Value>, place: Place<'_>) {
        let before = self.errors.len();
        self.value(node, value, old, place);
        if self.errors.len() > before && old.is_some_and(|old| unchanged(node, value, old)) {
            self.errors.truncate(before);
        }
    }

    fn value(&mut self, node: &Node, value: &Value, old: Option<&Value>, place: Place<'_>) {
        let scanned = value.as_str().map_or(0, str::len) + node.choices.len();
        let listed = value.as_object().map_or(0, |entries| entries.len() + node.required.len());
        self.steps.set(self.steps.get().saturating_add(1 + listed + scanned / 16));
        // Faults that fill the list and are then excused would excuse this value too, since they share a parent.
        if self.steps.get() > SCHEMA_STEPS || self.errors.len() >= SCHEMA_ERRORS {
            return;
        }
        self.relevance += match value {
            Value::Null => 1,
            Value::Bool(_) => 4,
            Value::String(_) | Value::Object(_) => 5,
            Value::Number(_) | Value::Array(_) => 6,
        };
        self.type_of(node, value, place);
        if !value.is_null() {
            self.combinations(node, value, old, place);
        }
        match value {
            Value::String(text) => self.text(node, text, place),
            Value::Number(number) => self.number(node, number, place),
            Value::Array(items) => self.items(node, items, old, place),
            Value::Object(entries) => self.entries(node, entries, old, place),
            Value::Null | Value::Bool(_) => {}
        }
        if !node.choices.is_empty() && !node.choices.iter().any(|choice| is_choice(value, choice)) {
            let name = |choice: &Value| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned);
            let choices: Vec<_> = node.choices.iter().map(name).collect();
            self.errors.push(FieldError::not_supported(self.path(place), value, &choices));
        }
    }

    fn type_of(&mut self, node: &Node, value: &Value, place: Place<'_>) {
        let found = match value {
            Value::Null if node.nullable => return,
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_i64() => "integer",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        let is_whole = |float: f64| float.fract() == 0.0 && float.abs() <= EXACT_INTEGERS;
        let is_integer = value.is_i64() || value.as_f64().is_some_and(is_whole);
        let fits = match node.ty {
            JsonType::Any => true,
            JsonType::Number => value.is_number(),
            JsonType::Integer => is_integer,
            JsonType::IntOrString => is_integer || value.is_string(),
            // Kubernetes skips the type check for a list where the schema has a format.
            JsonType::String if node.format.is_some() && value.is_array() => true,
            ty => ty.name() == found,
        };
        if !fits {
            self.refuse(TypeInvalid, place, found, format_args!("must be of type {}: {found:?}", node.ty.name()));
        }
    }

    fn combinations(&mut self, node: &Node, value: &Value, old: Option<&Value>, place: Place<'_>) {
        let (base, steps) = (self.base, self.steps);
        let attempt = |alternative| {
            let mut check = ValueValidator::new(base, steps);
            check.value(alternative, value, old, place);
            check
        };
        for (keyword, alternatives) in [("anyOf", &node.any_of), ("oneOf", &node.one_of)] {
            if alternatives.is_empty() {
                continue;
            }
            let (valid, failed): (Vec<_>, Vec<_>) = alternatives.iter().map(attempt).partition(ValueValidator::passed);
            match (keyword, valid.len()) {
                ("anyOf", 0) => self.refuse_whole(place, "must validate at least one schema (anyOf)"),
                ("anyOf", _) | (_, 1) => {}
                (_, count) => {
                    let found = if count == 0 { "none valid".into() } else { format!("{count} valid alternatives") };
                    self.refuse_whole(
                        place,
                        format_args!("must validate one and only one schema (oneOf). Found {found}"),
                    );
                }
            }
            let closest = || failed.into_iter().rev().max_by_key(|check| check.relevance);
            valid.into_iter().next().or_else(closest).into_iter().for_each(|check| self.absorb(check));
        }
        let parts: Vec<_> = node.all_of.iter().map(attempt).collect();
        let passed = parts.iter().filter(|part| part.passed()).count();
        parts.into_iter().for_each(|part| self.absorb(part));
        if passed < node.all_of.len() {
            let none = if passed == 0 { ". None validated" } else { "" };
            self.refuse_whole(place, format_args!("must validate all the schemas (allOf){none}"));
        }
        if node.not.as_deref().is_some_and(|not| attempt(not).passed()) {
            self.refuse_whole(place, "must not validate the schema (not)");
        }
    }

    fn text(&mut self, node: &Node, text: &str, place: Place<'_>) {
        let length = || text.chars().count() as i64;
        if let Some(max) = node.length.max.filter(|max| length() > *max) {
            let detail = format!("may not be more than {max} {}", if max == 1 { "byte" } else { "bytes" });
            self.errors.push(FieldError::new(TooLong, self.path(place), detail));
        } else if let Some(min) = node.length.min.filter(|min| length() < *min) {
            self.refuse(Invalid, place, text, format_args!("should be at least {min} chars long"));
        } else if let Some(pattern) = node.pattern.as_ref().filter(|pattern| !pattern.is_match(text)) {
            self.refuse(Invalid, place, text, format_args!("should match '{}'", pattern.source()));
        }
        if let Some(format) = node.format.as_ref().filter(|format| !format.accepts(text)) {
            self.refuse(TypeInvalid, place, text, format_args!("must be of type {}: {text:?}", format.name()));
        }
    }

    fn number(&mut self, node: &Node, number: &Number, place: Place<'_>) {
        if let Some(factor) = node.multiple_of.filter(|factor| !is_multiple(number, *factor)) {
            self.refuse(Invalid, place, number, format_args!("should be a multiple of {factor}"));
        }
        for (bound, beyond, side) in
            [(node.minimum, Ordering::Less, "greater"), (node.maximum, Ordering::Greater, "less")]
        {
            let Some(bound) = bound else { continue };
            let order = match number.as_i64() {
                // Against an integer, Kubernetes cuts the fraction off the limit.
                Some(integer) => Some(integer.cmp(&(bound.limit as i64))),
                None => number.as_f64().partial_cmp(&Some(bound.limit)),
            };
            if order == Some(beyond) || (bound.exclusive && order == Some(Ordering::Equal)) {
                let or_equal = if bound.exclusive { "" } else { " or equal to" };
                self.refuse(Invalid, place, number, format_args!("should be {side} than{or_equal} {}", bound.limit));
            }
        }
    }

    fn items(&mut self, node: &Node, items: &[Value], old: Option<&Value>, place: Place<'_>) {
        if let Some(item_node) = &node.items {
            let old_items = OldItems::new(node, old);
            for (index, item) in items.iter().enumerate() {
                if self.steps.get() > SCHEMA_STEPS {
                    return;
                }
                self.ratcheted(item_node, item, old_items.predecessor(item), Place::Index(&place, index));
            }
        }
        self.count(node.item_count, items.len(), "items", place);
    }

    fn entries(&mut self, node: &Node, entries: &Map<String, Value>, old: Option<&Value>, place: Place<'_>) {
        self.count(node.entry_count, entries.len(), "properties", place);
        for (key, entry) in entries {
            if let Some(child) = node.child(key) {
                let is_type = node.is_root && (key == "apiVersion" || key == "kind");
                let old = old.and_then(|old| old.get(key)).filter(|_| !is_type);
                self.ratcheted(child, entry, old, Place::Field(&place, key));
            } else if matches!(node.additional, Additional::Allowed(false)) {
                let detail = format!("{}.{key} in body is a forbidden property", place.path());
                self.errors.push(FieldError::invalid(self.path(place), key, detail));
            }
        }
        for name in node.required.iter().filter(|name| !entries.contains_key(*name)) {
            self.errors.push(FieldError::required(self.path(Place::Field(&place, name)), ""));
        }
    }

    fn count(&mut self, size: Size, count: usize, noun: &str, place: Place<'_>) {
        if let Some(min) = size.min.filter(|min| (count as i64) < *min) {
            self.refuse(Invalid, place, count, format_args!("should have at least {min} {noun}"));
        }
        if let Some(max) = size.max.filter(|max| count as i64 > *max) {
            let detail = format!("must have at most {max} {}", if max == 1 { "item" } else { "items" });
            self.errors.push(FieldError::new(TooMany, self.path(place), detail).with_value(count));
        }
    }

    fn passed(&self) -> bool {
        self.errors.is_empty()
    }

    fn absorb(&mut self, other: ValueValidator<'_>) {
        self.errors.extend(other.errors);
        self.relevance += other.relevance;
    }

    fn path(&self, place: Place<'_>) -> FieldPath {
        match place {
            Place::Root => or_nil(self.base.clone()),
            _ => self.base.field(place.path().as_str()),
        }
    }

    fn refuse(&mut self, kind: FieldErrorKind, place: Place<'_>, value: impl Serialize, complaint: impl Display) {
        let path = self.path(place);
        self.errors.push(FieldError::new(kind, &path, format!("{path} in body {complaint}")).with_value(value));
    }

    /// A failed combination is reported against the whole of what is checked, and only its text names the field.
    fn refuse_whole(&mut self, place: Place<'_>, complaint: impl Display) {
        let detail = format!("{:?} {complaint}", place.path().as_str());
        self.errors.push(FieldError::invalid(self.path(Place::Root), "", detail));
    }
}

fn is_choice(value: &Value, choice: &Value) -> bool {
    match (value.as_f64(), choice.as_i64()) {
        // Kubernetes converts the value to the type of the choice, which cuts off a fraction.
        (Some(float), Some(integer)) if value.is_f64() => float as i64 == integer,
        (Some(float), None) => choice.as_f64() == Some(float),
        _ => value == choice && !value.is_null(),
    }
}

fn is_multiple(number: &Number, factor: f64) -> bool {
    if let Some(integer) = number.as_i64() {
        // The factor loses its fraction too, so no integer is a multiple of 0.5.
        return factor >= 1.0 && integer % factor as i64 == 0;
    }
    let quotient = number.as_f64().unwrap_or_default() / factor;
    let nearest = quotient.round();
    factor > 0.0 && quotient.abs() <= EXACT_INTEGERS && (quotient - nearest).abs() <= 1e-9 * nearest.abs()
}
