//! The schema against the Rust type: serde must read whatever a cluster stores.

use std::collections::BTreeMap;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde_json::{Value, json};
use serde_path_to_error::Segment;

use super::report::Finding;
use super::shrink::pointer;
use super::valid::is_resource_field;
use super::version::{ANYTHING, CrdVersion, below, step_to};
use crate::equality::WireStep;
use crate::kube::rules::sample::edges;
use crate::kube::rules::schema::{child, element, variants};
use crate::kube::{Unreadable, VersionType};
use crate::order::InsertAll;

/// How many fields of one object are changed or dropped, to make it readable.
const REPAIRS: usize = 256;

/// One version with its Rust type.
pub(super) struct TypedVersion<'a> {
    pub(super) version: &'a CrdVersion<'a>,
    pub(super) ty: &'a VersionType,
}

impl TypedVersion<'_> {
    pub(super) fn unreadable_objects(&self) -> Vec<Finding> {
        let mut findings = BTreeMap::new();
        let is_own = |path: &[WireStep]| !matches!(path.first(), Some(WireStep::Field(it)) if is_resource_field(it));
        for (path, schema) in self.version.fields().into_iter().filter(|(path, _)| is_own(path)) {
            for value in self.probes(&path, schema) {
                let Some(mut object) = self.version.around(&path, Some(value)) else { continue };
                // The fields around the value are made readable first. Each has its own turn.
                let Some(error) = self.repair(&mut object, |at| !at.starts_with(&path) && !path.starts_with(at)) else {
                    continue;
                };
                let at = self.steps(&error);
                // serde names only the holder of a flattened or untagged field, which may be at fault itself.
                let is_new =
                    at.len() < path.len() && path.starts_with(&at) && !findings.contains_key(&WireStep::spell(&at));
                let at = if is_new { path.clone() } else { at };
                findings
                    .entry(WireStep::spell(&at))
                    .or_insert_with(|| self.finding(&at, &error).shown_by(self.with_only(object, &error)));
            }
        }
        findings.into_values().collect()
    }

    fn finding(&self, path: &[WireStep], error: &Unreadable) -> Finding {
        let reason = format!("a cluster stores what serde cannot read, which stops every watcher: {}", error.inner());
        let remedy = match self.version.schema_at(path).and_then(|schema| schema.type_.as_deref()) {
            Some("integer" | "number") => "bound it with `#[schemars(range(min = .., max = ..))]`, or widen its type",
            Some("string") => "give it a pattern or a rule that takes only what parses, or make it a `String`",
            _ => "make the schema take no more than the type does, with `required`, `oneOf` or a rule",
        };
        Finding::new("unreadable", &self.version.subject(), WireStep::spell(path), reason, remedy)
    }

    /// The object without the faults that serde would meet after this one.
    fn with_only(&self, object: Value, error: &Unreadable) -> Value {
        let keys: Vec<_> = error.path().iter().filter_map(key).collect();
        let restored = self.readable(object.clone()).and_then(|mut readable| {
            let (last, holder) = keys.split_last()?;
            let faulty = object.pointer(&pointer(&keys))?.clone();
            match readable.pointer_mut(&pointer(holder))? {
                Value::Object(fields) => drop(fields.insert(last.clone(), faulty)),
                list => *list = object.pointer(&pointer(holder))?.clone(),
            }
            Some(readable)
        });
        restored.filter(|it| self.error(it).is_some() && self.version.write(it, None).is_ok()).unwrap_or(object)
    }

    /// Values that the schema at `path` takes, and at which a type may balk.
    fn probes(&self, path: &[WireStep], schema: &Schema) -> Vec<Value> {
        let version = self.version;
        let mut values: Vec<_> = version.least(path).into_iter().chain(version.valid_edges(path)).collect();
        if let Some(item) = element(schema).and_then(|_| version.least(&below(path, WireStep::Each))) {
            values.extend(if schema.items.is_some() {
                [json!([item]), json!([item, item])]
            } else {
                [json!({"a": item}), json!({"a": item, "b": item})]
            });
        }
        if let Some(Value::Object(least)) = values.first().cloned() {
            let with = |names: &mut dyn Iterator<Item = &String>| {
                let set =
                    |name: &String| Some((name.clone(), version.least(&below(path, WireStep::Field(name.clone())))?));
                Value::Object(least.clone().into_iter().chain(names.filter_map(set)).insert_all())
            };
            // Two variants at once: as the schema declares them, or any two fields if it declares none.
            let names = || schema.properties.iter().flatten().map(|(name, _)| name);
            values.extend(variants(schema).map(|variant| with(&mut variant.required.iter().flatten())));
            values.extend(
                names().filter(|name| !least.contains_key(*name)).take(2).map(|name| with(&mut [name].into_iter())),
            );
            values.push(with(&mut names()));
            let mut unknown = least.clone();
            unknown.insert("unknown".into(), 1.into());
            values.extend((schema.x_kubernetes_preserve_unknown_fields == Some(true)).then_some(unknown.into()));
        }
        values.retain(|value| version.takes_at(path, value));
        values.dedup();
        values
    }

    /// Why serde cannot read what a cluster stores for the object.
    fn error(&self, object: &Value) -> Option<Unreadable> {
        (self.ty.rewrite)(&self.version.shaped(object).ok()?).err()
    }

    /// The object, changed so that the type reads it and a cluster still takes it.
    pub(super) fn readable(&self, mut object: Value) -> Option<Value> {
        self.repair(&mut object, |_| true).is_none().then_some(object)
    }

    /// Changes or drops unreadable values while `may_change` allows it, and returns the error that remains.
    fn repair(&self, object: &mut Value, may_change: impl Fn(&[WireStep]) -> bool) -> Option<Unreadable> {
        for _ in 0..REPAIRS {
            let error = self.error(object)?;
            match Some(&error).filter(|error| may_change(&self.steps(error))).and_then(|it| self.without(object, it)) {
                Some(repaired) => *object = repaired,
                None => return Some(error),
            }
        }
        self.error(object)
    }

    /// The object with another value in the place of the error, or without the innermost field that it can do without.
    fn without(&self, object: &Value, error: &Unreadable) -> Option<Value> {
        let keys: Vec<_> = error.path().iter().filter_map(key).collect();
        let path = self.steps(error);
        let others = self.version.schema_at(&path).map(edges).unwrap_or_default();
        let changed = others.into_iter().chain(self.version.least(&path)).filter_map(|other| {
            let mut object = object.clone();
            *object.pointer_mut(&pointer(&keys))? = other;
            Some(object)
        });
        let dropped = (0..keys.len()).rev().filter_map(|depth| {
            let mut object = object.clone();
            object.pointer_mut(&pointer(&keys[..depth]))?.as_object_mut()?.remove(&keys[depth])?;
            Some(object)
        });
        let is_past =
            |object: &Value| self.error(object).is_none_or(|next| next.path().to_string() != error.path().to_string());
        changed.chain(dropped).find(|object| is_past(object) && self.version.write(object, None).is_ok())
    }

    /// The path of an error in the schema.
    fn steps(&self, error: &Unreadable) -> Vec<WireStep> {
        let mut schema = self.version.schema;
        let step = |key: String| {
            let step = step_to(schema, &key);
            schema = child(schema, &step).unwrap_or(&ANYTHING);
            step
        };
        error.path().iter().filter_map(key).map(step).collect()
    }
}

fn key(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
        Segment::Unknown => None,
    }
}
