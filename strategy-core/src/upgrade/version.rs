//! One version of a CRD, and what a cluster makes of an object that is written to it.

use std::cell::OnceCell;
use std::sync::LazyLock;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, CustomResourceDefinitionVersion, JSONSchemaProps as Schema,
};
use serde_json::{Value, json};

use super::texts::TextFinder;
use crate::crd::CustomVersion;
use crate::equality::WireStep;
use crate::kube::rules::schema::{child, element};
use crate::order::{InsertAll, Order};
use crate::{FieldError, FieldPath};

/// The schema that takes and keeps anything.
pub(super) static ANYTHING: LazyLock<Schema> =
    LazyLock::new(|| Schema { x_kubernetes_preserve_unknown_fields: Some(true), ..Schema::default() });

pub(super) struct CrdVersion<'a> {
    pub(super) crd: &'a CustomResourceDefinition,
    pub(super) declared: &'a CustomResourceDefinitionVersion,
    pub(super) schema: &'a Schema,
    pub(super) texts: &'a TextFinder,
    /// Not needed while nothing differs.
    validator: OnceCell<CustomVersion>,
}

impl<'a> CrdVersion<'a> {
    /// The versions in which objects are written, read or stored.
    pub(super) fn in_use(crd: &'a CustomResourceDefinition, texts: &'a TextFinder) -> Vec<Self> {
        let in_use = crd.spec.versions.iter().filter(|version| version.served || is_stored(crd, version));
        let version = |declared: &'a CustomResourceDefinitionVersion| {
            let schema = declared.schema.as_ref().and_then(|schema| schema.open_api_v3_schema.as_ref());
            Self { crd, declared, schema: schema.unwrap_or(&ANYTHING), texts, validator: OnceCell::new() }
        };
        in_use.map(version).collect()
    }

    pub(super) fn name(&self) -> &'a str {
        &self.declared.name
    }

    pub(super) fn api_version(&self) -> String {
        format!("{}/{}", self.crd.spec.group, self.name())
    }

    /// The middle of a finding's name.
    pub(super) fn subject(&self) -> String {
        format!("{}:{}", self.crd.spec.names.kind, self.name())
    }

    /// The same for a finding on the way to another version.
    pub(super) fn subject_towards(&self, other: &CrdVersion<'_>) -> String {
        if self.name() == other.name() { self.subject() } else { format!("{}-to-{}", self.subject(), other.name()) }
    }

    pub(super) fn schema_at(&self, path: &[WireStep]) -> Option<&'a Schema> {
        path.iter().try_fold(self.schema, child)
    }

    /// Every schema in it, each before those that it holds.
    pub(super) fn fields(&self) -> Vec<(Vec<WireStep>, &'a Schema)> {
        let mut fields = vec![(Vec::new(), self.schema)];
        let mut next = 0;
        while let Some((path, schema)) = fields.get(next).cloned() {
            let named = schema.properties.iter().flatten().map(|(name, field)| (WireStep::Field(name.clone()), field));
            let inner = named.chain(element(schema).map(|element| (WireStep::Each, element)));
            fields.extend(inner.map(|(step, inner)| (below(&path, step), inner)));
            next += 1;
        }
        fields
    }

    fn validator(&self) -> &CustomVersion {
        self.validator.get_or_init(|| CustomVersion::new(&json!(self.declared)))
    }

    pub(super) fn errors_at(&self, path: &[WireStep], value: &Value) -> Vec<FieldError> {
        self.validator().errors_at(path, value)
    }

    pub(super) fn takes_at(&self, path: &[WireStep], value: &Value) -> bool {
        self.errors_at(path, value).is_empty()
    }

    /// The object pruned and defaulted, as it is on every read and write.
    pub(super) fn shaped(&self, object: &Value) -> Result<Value, Vec<FieldError>> {
        let mut object = object.clone();
        self.validator().prune(&mut object).map_err(|error| vec![error])?;
        self.validator().default(&mut object).map_err(|why| vec![FieldError::invalid("", (), why)])?;
        Ok(object)
    }

    /// What is stored for a create, or for an update of `stored`.
    pub(super) fn write(&self, object: &Value, stored: Option<&Value>) -> Result<Value, Vec<FieldError>> {
        let (object, stored) = (self.shaped(object)?, stored.map(|stored| self.shaped(stored)).transpose()?);
        let errors = self.validator().validate(&object, stored.as_ref()).errors;
        if errors.is_empty() { Ok(object) } else { Err(errors) }
    }
}

/// Whether etcd may hold objects in this version.
pub(super) fn is_stored(crd: &CustomResourceDefinition, version: &CustomResourceDefinitionVersion) -> bool {
    let recorded = crd.status.as_ref().and_then(|status| status.stored_versions.as_ref());
    version.storage || recorded.is_some_and(|names| names.contains(&version.name))
}

pub(super) fn below(path: &[WireStep], step: WireStep) -> Vec<WireStep> {
    path.iter().cloned().chain([step]).collect()
}

/// The step to an entry of an object of this schema.
pub(super) fn step_to(schema: &Schema, key: &str) -> WireStep {
    if element(schema).is_some() { WireStep::Each } else { WireStep::Field(key.to_owned()) }
}

/// The fields at which two values differ. To be null or empty is to be absent, as it is to a strategy.
pub(super) fn differences<'a>(schema: &Schema, values: [&'a Value; 2]) -> Vec<(FieldPath, [&'a Value; 2])> {
    let mut found = Vec::new();
    collect_differences(schema, values, &mut Vec::new(), &mut found);
    found
}

fn collect_differences<'a>(
    schema: &Schema,
    values: [&'a Value; 2],
    path: &mut Vec<WireStep>,
    found: &mut Vec<(FieldPath, [&'a Value; 2])>,
) {
    let mut descend = |step: WireStep, values| {
        let inner = child(schema, &step).unwrap_or(&ANYTHING);
        path.push(step);
        collect_differences(inner, values, path, found);
        path.pop();
    };
    match values {
        [Value::Object(_), Value::Object(_) | Value::Null] | [Value::Null, Value::Object(_)] => {
            let keys = values.into_iter().filter_map(Value::as_object).flat_map(|entries| entries.keys());
            for key in keys.insert_all::<std::collections::BTreeSet<_>>() {
                descend(step_to(schema, key), values.map(|value| &value[key]));
            }
        }
        [Value::Array(a), Value::Array(b)] if a.len() == b.len() => {
            let [a, b] = [a, b].map(|items| in_order(schema, items));
            a.into_iter().zip(b).for_each(|items| descend(WireStep::Each, items.into()));
        }
        [Value::Array(items), Value::Null] | [Value::Null, Value::Array(items)] if items.is_empty() => {}
        [a, b] if a == b || (a.is_f64() != b.is_f64() && a.is_number() && a.as_f64() == b.as_f64()) => {}
        _ => found.push((WireStep::spell(path), values)),
    }
}

/// The order of a set or of a keyed list means nothing.
fn in_order<'a>(list: &Schema, items: &'a [Value]) -> Vec<&'a Value> {
    let mut items: Vec<_> = items.iter().collect();
    match (list.x_kubernetes_list_type.as_deref(), &list.x_kubernetes_list_map_keys) {
        (Some("set"), _) => items.order_by_key(ToString::to_string),
        (_, Some(keys)) => {
            items.order_by_key(|item| keys.iter().map(|key| item[key].to_string()).collect::<Vec<_>>());
        }
        _ => {}
    }
    items
}
