//! Learns what a strategy calls equal, by showing it pairs of objects.

use serde_json::Value;

use super::sample;
use super::schema::Schema;
use crate::equality::WireStep;

/// Each question has no answer if the Rust type refuses one of the objects.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    pub(super) root: &'a Schema,
    pub(super) example: &'a Value,
    /// The canonical bytes of what an object has at a path.
    pub(super) read: fn(Value, &[WireStep]) -> Option<Vec<u8>>,
    /// An object as the Rust type reads and writes it.
    pub(super) round_trip: fn(Value) -> Option<Value>,
    /// The tagged field, in which values are compared.
    pub(super) subject: &'a [WireStep],
}

impl<'a> Probe<'a> {
    pub(super) fn about(self, subject: &'a [WireStep]) -> Self {
        Self { subject, ..self }
    }

    fn equal(&self, objects: [Value; 2]) -> Option<bool> {
        let [a, b] = objects.map(|object| (self.read)(object, self.subject));
        Some(a? == b?)
    }

    /// Whether serde leaves the tagged field out when it has this value.
    pub(super) fn is_unset(&self, value: &Value) -> Option<bool> {
        Some((self.read)(self.object(self.subject, Some(value.clone())), self.subject)?.is_empty())
    }

    /// Whether the Rust type sends back this value at `path`, or its absence.
    pub(super) fn survives(&self, path: &[WireStep], value: Option<Value>) -> Option<bool> {
        let sent = (self.round_trip)(self.object(path, value.clone()))?;
        let found = path.iter().try_fold(&sent, |parent, step| match step {
            WireStep::Field(name) | WireStep::Key(name) => parent.get(name),
            WireStep::Each => parent.get(0).or_else(|| parent.as_object()?.values().next()),
        });
        // The fields of a struct are asked about on their own, and CEL reads a number by the schema's type.
        let is_alike = |a: &Value, b: &Value| {
            a == b || (a.is_object() && b.is_object()) || a.as_f64().is_some_and(|a| Some(a) == b.as_f64())
        };
        Some(found.zip(value.as_ref()).map_or(found.is_none() && value.is_none(), |(a, b)| is_alike(a, b)))
    }

    /// kube makes each optional int-or-string nullable, also in Kubernetes' types, which never write a null.
    pub(super) fn is_needlessly_nullable(&self, path: &[WireStep], field: &Schema) -> bool {
        let is_kubes_doing = field.x_kubernetes_int_or_string == Some(true) && field.default.is_none();
        is_kubes_doing && matches!(path.last(), Some(WireStep::Field(_))) && self.survives(path, None) == Some(true)
    }

    fn object(&self, path: &[WireStep], value: Option<Value>) -> Value {
        sample::around(self.root, self.example, path, value)
    }

    /// Whether one value at `path` may become the other.
    pub(super) fn same(&self, path: &[WireStep], values: [impl Into<Value>; 2]) -> Option<bool> {
        self.equal(values.map(|value| self.object(path, Some(value.into()))))
    }

    /// Whether `value` at `path` is as good as nothing at `gap`, which is that path or the start of it.
    pub(super) fn is_like_nothing(&self, gap: &[WireStep], path: &[WireStep], value: &Value) -> Option<bool> {
        // serde fills in a default for an absent field, and the API server does too. What a rule can meet is null.
        let schema = gap.iter().try_fold(self.root, super::schema::child)?;
        let nothing = (schema.nullable == Some(true) && schema.default.is_some()).then_some(Value::Null);
        self.equal([self.object(gap, nothing), self.object(path, Some(value.clone()))])
    }

    /// Whether the list at `path` is a set to the Rust type.
    pub(super) fn is_set(&self, path: &[WireStep], list: &Schema, items: &Schema) -> Option<bool> {
        let item = sample::least(items, self.example, &[path, &[WireStep::Each]].concat());
        let is_tuple = list.min_items.is_some() && list.min_items == list.max_items;
        self.same(path, [1, 2].map(|count| vec![item.clone(); count])).or(is_tuple.then_some(false))
    }
}
