//! Learns what a strategy calls equal, by showing it pairs of objects.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use serde_json::Value;

use super::sample;
use crate::equality::WireStep;

/// Each question has no answer if the Rust type refuses one of the objects.
pub(super) struct Probe<'a> {
    pub(super) root: &'a Schema,
    pub(super) example: &'a Value,
    /// Whether the immutable fields of two objects are equal.
    pub(super) equal: fn([Value; 2]) -> Option<bool>,
}

impl Probe<'_> {
    fn object(&self, path: &[WireStep], value: Option<Value>) -> Value {
        sample::around(self.root, self.example, path, value)
    }

    /// Whether one value at `path` may become the other.
    pub(super) fn same(&self, path: &[WireStep], values: [impl Into<Value>; 2]) -> Option<bool> {
        (self.equal)(values.map(|value| self.object(path, Some(value.into()))))
    }

    /// Whether `value` at `path` is as good as nothing at `gap`, which is that path or the start of it.
    pub(super) fn is_like_nothing(&self, gap: &[WireStep], path: &[WireStep], value: &Value) -> Option<bool> {
        // serde fills in a default for an absent field, and the API server does too. What a rule can meet is null.
        let schema = gap.iter().try_fold(self.root, super::schema::child)?;
        let nothing = (schema.nullable == Some(true) && schema.default.is_some()).then_some(Value::Null);
        (self.equal)([self.object(gap, nothing), self.object(path, Some(value.clone()))])
    }

    /// Whether the list at `path` is a set to the Rust type.
    pub(super) fn is_set(&self, path: &[WireStep], list: &Schema, items: &Schema) -> Option<bool> {
        let item = sample::least(items, self.example, &[path, &[WireStep::Each]].concat());
        let is_tuple = list.min_items.is_some() && list.min_items == list.max_items;
        self.same(path, [1, 2].map(|count| vec![item.clone(); count])).or(is_tuple.then_some(false))
    }
}
