//! Whether an object fits its schema well enough to be merged. The other walks rely on it.

use std::fmt;

use serde_json::Value;

use super::{
    Error,
    error::Problem,
    items::{self, Index},
    path::Readable,
};
use crate::{
    limits::NESTING_DEPTH,
    schema::{ListSchema, ScalarType, Schema, TypeId, ValueSchema},
};

/// More would only make the message long.
const REPORTED_PROBLEMS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duplicates {
    Allowed,
    /// Only inside atomic values, where a `Claim` does not look.
    RefusedIfUnclaimed,
    Refused,
}

pub(super) fn check(schema: &Schema, object: &Value, duplicates: Duplicates, role: &'static str) -> Result<(), Error> {
    let mut checker = SchemaChecker { schema, duplicates, problems: Vec::new() };
    if object.is_null() {
        checker.expected("map", object);
    }
    checker.value(schema.root(), object, 0);
    if checker.problems.is_empty() { Ok(()) } else { Err(Error::mismatch(role, object, checker.problems)) }
}

struct SchemaChecker<'a> {
    schema: &'a Schema,
    duplicates: Duplicates,
    problems: Vec<Problem>,
}

impl SchemaChecker<'_> {
    #[inline]
    fn value(&mut self, ty: TypeId, value: &Value, depth: usize) {
        if !matches!((ty, value), (TypeId::STRING, Value::String(_)) | (TypeId::NUMBER, Value::Number(_))) {
            self.any_value(ty, value, depth);
        }
    }

    fn any_value(&mut self, ty: TypeId, value: &Value, depth: usize) {
        let (shape, outside) = (self.schema.get(ty).shape(value), self.duplicates);
        if outside == Duplicates::RefusedIfUnclaimed && shape.is_atomic() {
            self.duplicates = Duplicates::Refused;
        }
        match (shape, value) {
            (_, Value::Null)
            | (ValueSchema::Scalar(ScalarType::String | ScalarType::Any), Value::String(_))
            | (ValueSchema::Scalar(ScalarType::Number | ScalarType::Any), Value::Number(_))
            | (ValueSchema::Scalar(ScalarType::Boolean | ScalarType::Any), Value::Bool(_)) => {}
            (_, Value::Object(_) | Value::Array(_)) if depth == NESTING_DEPTH => self.report(Problem::too_deep),
            (ValueSchema::Map(map), Value::Object(object)) => {
                for (name, child) in object {
                    let known = self.problems.len();
                    match map.type_of(name) {
                        Some(ty) => self.value(ty, child, depth + 1),
                        None => self.report(|| Problem::new("field not declared in schema")),
                    }
                    if self.problems.len() > known {
                        self.locate(known, format_args!(".{name}"));
                    }
                }
            }
            (ValueSchema::List(list), Value::Array(items)) => self.list(list, items, depth),
            (ValueSchema::Map(_), _) => self.expected("map", value),
            (ValueSchema::List(_), _) => self.expected("list", value),
            (ValueSchema::Scalar(ScalarType::String), _) => self.expected("string", value),
            (ValueSchema::Scalar(ScalarType::Number), _) => self.expected("numeric (int or float)", value),
            (ValueSchema::Scalar(ScalarType::Boolean), _) => self.expected("boolean", value),
            (ValueSchema::Scalar(ScalarType::Any), _) => self.expected("any scalar", value),
        }
        self.duplicates = outside;
    }

    fn list(&mut self, list: &ListSchema, items: &[Value], depth: usize) {
        let before = self.problems.len();
        for (position, item) in items.iter().enumerate() {
            if let Some(fault) = items::fault(self.schema, list, item) {
                return self.report(|| Problem::new(format!("element {position}: {fault}")));
            }
            let known = self.problems.len();
            self.value(list.item, item, depth + 1);
            if self.problems.len() == known {
                continue;
            }
            // A key that is itself at fault may be too large or deep to print.
            let is_scalar = |name: &String| !item[name].is_object() && !item[name].is_array();
            if !list.is_atomic() && items::key_names(list).iter().all(is_scalar) {
                let mut step = String::new();
                items::write_step(&mut step, self.schema, list, item);
                self.locate(known, Readable(&step));
            } else {
                self.locate(known, format_args!("[{position}]"));
            }
        }
        let is_sound = self.problems.len() == before && before < REPORTED_PROBLEMS;
        if self.duplicates == Duplicates::Refused && !list.is_atomic() && is_sound {
            for (step, _) in Index::new(self.schema, list, items).groups().filter(|(_, slots)| slots.len() > 1) {
                self.report(|| Problem::new(format!("duplicate entries for key {}", Readable(step))));
            }
        }
    }

    /// Names the type that was found and not the value, which may be a secret.
    fn expected(&mut self, expected: &str, found: &Value) {
        let found = match found {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "list",
            Value::Object(_) => "map",
        };
        self.report(|| Problem::new(format!("expected {expected}, got {found}")));
    }

    #[cold]
    fn report(&mut self, problem: impl FnOnce() -> Problem) {
        if self.problems.len() < REPORTED_PROBLEMS {
            self.problems.push(problem());
        }
    }

    /// Paths are put together on the way out, so that a sound object pays nothing for them.
    #[cold]
    fn locate(&mut self, from: usize, step: impl fmt::Display) {
        let step = step.to_string();
        self.problems[from..].iter_mut().for_each(|problem| problem.path.insert_str(0, &step));
    }
}
