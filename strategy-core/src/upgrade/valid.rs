//! Turns the generator's samples, which have only the shape of a schema, into values that a cluster takes.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde_json::{Map, Value, json};

use super::texts::TextQuery;
use super::version::{CrdVersion, below, step_to};
use crate::equality::WireStep;
use crate::kube::rules::sample;
use crate::kube::rules::schema::requires;

/// How many edits of one object are tried, to meet a rule that spans its fields.
const EDITS: usize = 64;

impl CrdVersion<'_> {
    /// The values that hold no others and that the schema at `path` takes.
    pub(super) fn valid_edges(&self, path: &[WireStep]) -> impl Iterator<Item = Value> {
        let schema = self.schema_at(path);
        let edges = schema.map(sample::edges).unwrap_or_default();
        let of_pattern = schema.filter(|schema| schema.pattern.is_some()).into_iter().flat_map(move |schema| {
            let (least, most) = lengths(schema).into_inner();
            let query = move |more| TextQuery { matches: schema.pattern.clone(), fails: None, length: more..=most };
            [1, 3, 0].into_iter().filter_map(move |more| self.texts.shortest(query(least + more)).ok()?)
        });
        edges.into_iter().chain(of_pattern.map(Value::from)).filter(move |value| self.takes_at(path, value))
    }

    /// A small value that the schema at `path` takes.
    pub(super) fn least(&self, path: &[WireStep]) -> Option<Value> {
        self.mended(path, sample::least(self.schema_at(path)?, &Value::Null, &[]), None)
    }

    /// A value that the schema at `path` takes, the same for the same seed.
    pub(super) fn drawn(&self, path: &[WireStep], seed: u64) -> Option<Value> {
        let value = sample::drawn(self.schema_at(path)?, fastrand::Rng::with_seed(seed).u64(..));
        if path.is_empty() { self.object(value, None) } else { self.mended(path, value, None) }
    }

    /// A small object that a cluster takes, and that has `value` at `path` or all of the path but its end.
    pub(super) fn around(&self, path: &[WireStep], value: Option<Value>) -> Option<Value> {
        match path.split_last() {
            None => self.object(value?, None),
            // The generator follows only fields that the schema names, and leaves the metadata empty.
            Some((WireStep::Field(name), parent)) if self.schema_at(path).is_none() || is_in_metadata(path) => {
                let mut holder = self.least(parent).unwrap_or(json!({}));
                holder.as_object_mut()?.extend(value.map(|value| (name.clone(), value)));
                self.around(parent, Some(holder))
            }
            Some(_) => self.object(sample::around(self.schema, &Value::Null, path, value), Some(path)),
        }
    }

    /// Makes a whole object of a value of the root schema.
    pub(super) fn object(&self, mut value: Value, kept: Option<&[WireStep]>) -> Option<Value> {
        let fields = value.as_object_mut()?;
        fields.insert("apiVersion".into(), self.api_version().into());
        fields.insert("kind".into(), self.crd.spec.names.kind.as_str().into());
        let name = fields.get("metadata").and_then(|metadata| metadata.get("name")).cloned();
        fields.insert("metadata".into(), json!({"name": name.unwrap_or("sample".into())}));
        self.mended(&[], value, kept).filter(|object| self.write(object, None).is_ok())
    }

    /// `kept` leads from the value to the part of it that must stay as it is.
    fn mended(&self, path: &[WireStep], value: Value, kept: Option<&[WireStep]>) -> Option<Value> {
        if self.takes_at(path, &value) {
            return Some(value);
        }
        let schema = self.schema_at(path)?;
        match value {
            _ if kept.is_some_and(<[_]>::is_empty) => None,
            Value::Object(fields) => {
                let mended = self.mended_fields(path, schema, fields, kept);
                mended.or_else(|| self.valid_edges(path).find(|_| kept.is_none()))
            }
            Value::Array(items) => {
                let (item_path, kept_inside) = (below(path, WireStep::Each), kept.map(|kept| &kept[1..]));
                let items: Vec<_> =
                    items.into_iter().filter_map(|item| self.mended(&item_path, item, kept_inside)).collect();
                let starts = (usize::from(kept.is_some())..=items.len()).rev().map(|count| json!(items[..count]));
                let one = std::iter::once_with(|| self.least(&item_path).filter(|_| kept.is_none())).flatten();
                starts.chain(one.map(|item| json!([item]))).find(|list| self.takes_at(path, list))
            }
            // Different faulty values should become different valid ones.
            faulty => {
                let mut valid: Vec<_> = self.valid_edges(path).take(3).collect();
                (!valid.is_empty()).then(|| valid.swap_remove((faulty.to_string().len() - 1) % valid.len()))
            }
        }
    }

    fn mended_fields(
        &self,
        path: &[WireStep],
        schema: &Schema,
        fields: Map<String, Value>,
        kept: Option<&[WireStep]>,
    ) -> Option<Value> {
        let kept_inside = |key: &str| match kept?.split_first()? {
            (WireStep::Field(name) | WireStep::Key(name), _) if name != key => None,
            (_, rest) => Some(rest),
        };
        let mut mended = Map::new();
        for (key, value) in fields {
            match self.mended(&below(path, step_to(schema, &key)), value, kept_inside(&key)) {
                Some(value) => drop(mended.insert(key, value)),
                None if requires(schema, &key) || kept_inside(&key).is_some() => return None,
                None => {}
            }
        }
        let is_free = |key: &&String| kept_inside(key).is_none() && !(path.is_empty() && is_resource_field(key));
        let names: Vec<_> = schema.properties.iter().flatten().map(|(name, _)| name).filter(is_free).collect();
        let (mut best, mut tries) = (Value::from(mended), 0);
        let mut faults = self.errors_at(path, &best).len();
        while faults > 0 {
            let tried = self.edits(path, &best, &names).take(EDITS - tries).inspect(|_| tries += 1);
            let mut judged = tried.map(|edited| (self.errors_at(path, &edited).len(), edited));
            let better = judged.find(|(remaining, _)| *remaining < faults)?;
            drop(judged);
            (faults, best) = better;
        }
        Some(best)
    }

    /// The object with one of these fields removed, added or changed.
    pub(super) fn edits(&self, path: &[WireStep], object: &Value, names: &[&String]) -> impl Iterator<Item = Value> {
        let edit = move |name: &String, value: Option<Value>| {
            let mut fields = object.as_object().cloned().unwrap_or_default();
            fields.remove(name);
            fields.extend(value.map(|value| (name.clone(), value)));
            Value::from(fields)
        };
        let at = move |name: &String| below(path, WireStep::Field(name.clone()));
        let having = move |is_set| names.iter().filter(move |name| object.get(name).is_some() == is_set);
        let removed = having(true).map(move |name| edit(name, None));
        let added = having(false).filter_map(move |name| Some(edit(name, Some(self.least(&at(name))?))));
        let changed = having(true).chain(having(false)).flat_map(move |name| {
            let others: Vec<_> = self.valid_edges(&at(name)).take(4).collect();
            others.into_iter().map(move |value| edit(name, Some(value)))
        });
        removed.chain(added).chain(changed)
    }
}

/// Every object has these, whatever its schema says.
pub(super) fn is_resource_field(name: &str) -> bool {
    matches!(name, "apiVersion" | "kind" | "metadata")
}

fn is_in_metadata(path: &[WireStep]) -> bool {
    matches!(path.first(), Some(WireStep::Field(name)) if name == "metadata")
}

pub(super) fn lengths(schema: &Schema) -> std::ops::RangeInclusive<usize> {
    let bound = |bound: Option<i64>| bound.map(|bound| usize::try_from(bound).unwrap_or(0));
    bound(schema.min_length).unwrap_or(0)..=bound(schema.max_length).unwrap_or(usize::MAX)
}
