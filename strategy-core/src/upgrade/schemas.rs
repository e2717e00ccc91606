//! Compares two schemas, field by field.

use std::collections::{BTreeSet, HashSet};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps as Schema, JSONSchemaPropsOrBool,
};
use serde_json::Value;

use super::constraints::{self, Breach, KEEP_OR_NEW_VERSION, canonical};
use super::valid::is_resource_field;
use super::version::{ANYTHING, CrdVersion, below};
use super::witness::Lead;
use crate::equality::WireStep;
use crate::kube::rules::sample;
use crate::kube::rules::schema::{element, requires};
use crate::order::InsertAll;

pub(super) const REMOVED_FIELD: &str = "removed-field";
pub(super) const PRUNING: &str = "pruning";

/// What breaks for objects of `old` under `new`, each with its path in `old`.
pub(super) fn compare<'a>(old: &CrdVersion<'a>, new: &CrdVersion<'a>) -> Vec<(Vec<WireStep>, Breach<'a>)> {
    let mut comparison = SchemaComparison { old, new, breaches: Vec::new() };
    comparison.field(&[], [old.schema, new.schema], [false; 2]);
    comparison.breaches
}

struct SchemaComparison<'a, 'v> {
    old: &'v CrdVersion<'a>,
    new: &'v CrdVersion<'a>,
    breaches: Vec<(Vec<WireStep>, Breach<'a>)>,
}

impl<'a> SchemaComparison<'a, '_> {
    fn report(&mut self, path: &[WireStep], check: &'static str, reason: String, remedy: &'static str, lead: Lead<'a>) {
        self.breaches.push((path.to_vec(), Breach { check, reason, remedy, lead }));
    }

    /// `inherited` says for each side whether a list around the field preserves unknown fields.
    fn field(&mut self, path: &[WireStep], [old, new]: [&'a Schema; 2], inherited: [bool; 2]) {
        // Where no schema describes a value, nothing is refused, but defaults and merging may change.
        let is_described = !std::ptr::eq(new, &*ANYTHING);
        if is_described && type_name(old) != type_name(new) {
            let reason = format!("its type was {} and is now {}", type_name(old), type_name(new));
            let remedy = "keep the type, and add a field with another name or a new version";
            return self.report(path, "type", reason, remedy, Lead::Search);
        }
        self.default(path, old, new);
        self.merging(path, old, new);
        if is_described && old.nullable == Some(true) && new.nullable != Some(true) {
            let reason = "it is no longer nullable, so a null is dropped, defaulted or refused".into();
            self.report(path, "nullable", reason, "keep it nullable, as an `Option` is", Lead::Lost(Some(Value::Null)));
        }
        let mut breaches = constraints::on_values(old, new, self.old.texts);
        breaches.extend(constraints::on_combinations(old, new));
        if breaches.is_empty() || !self.takes_every_old_value(path, old) {
            self.breaches.extend(breaches.into_iter().map(|breach| (path.to_vec(), breach)));
        }
        self.breaches.extend(constraints::on_rules(old, new).map(|breach| (path.to_vec(), breach)));

        let preserves =
            |side: usize, schema: &Schema| inherited[side] || schema.x_kubernetes_preserve_unknown_fields == Some(true);
        let preserving = [preserves(0, old), preserves(1, new)];
        if old.type_.as_deref() == Some("array") {
            let items = [old, new].map(|list| element(list).unwrap_or(&ANYTHING));
            self.field(&below(path, WireStep::Each), items, preserving);
        } else if old.type_.as_deref().is_none_or(|ty| ty == "object") && old.x_kubernetes_int_or_string != Some(true) {
            self.required(path, old, new);
            self.fields(path, old, new, preserving);
        }
    }

    /// Whether the old schema takes so few values that all can be tried, and all pass.
    fn takes_every_old_value(&self, path: &[WireStep], old: &Schema) -> bool {
        let are_few = sample::choices(old).is_some() || type_name(old) == "boolean";
        are_few && self.old.valid_edges(path).all(|value| value.is_null() || self.new.takes_at(path, &value))
    }

    fn default(&mut self, path: &[WireStep], old: &Schema, new: &Schema) {
        let default = |schema: &Schema| schema.default.as_ref().map(|it| canonical(&it.0)).filter(|it| !it.is_null());
        let reason = match (default(old), default(new)) {
            (Some(was), Some(now)) if was != now => format!("its default was {was} and is now {now}"),
            (Some(was), None) => format!("it no longer has the default {was}"),
            // Every stored object has a required field.
            (None, Some(now)) if !self.was_required(path) => format!("it has the new default {now}"),
            _ => return,
        };
        let reason = format!("{reason}, which changes what an object without it means");
        self.report(path, "default", reason, KEEP_OR_NEW_VERSION, Lead::None);
    }

    fn was_required(&self, path: &[WireStep]) -> bool {
        let Some((WireStep::Field(name), parent)) = path.split_last() else { return false };
        self.old.schema_at(parent).is_some_and(|parent| requires(parent, name))
    }

    fn merging(&mut self, path: &[WireStep], old: &Schema, new: &Schema) {
        let list_type = |schema: &Schema| match schema.x_kubernetes_list_type.as_deref().unwrap_or("atomic") {
            "map" => {
                let keys: BTreeSet<_> = schema.x_kubernetes_list_map_keys.iter().flatten().cloned().insert_all();
                format!("map by {}", Vec::from_iter(keys).join(" and "))
            }
            other => other.to_owned(),
        };
        let map_type = |schema: &Schema| schema.x_kubernetes_map_type.clone().unwrap_or("granular".into());
        let changes = [
            ("list-type", [old, new].map(list_type), Lead::Duplicates),
            ("map-type", [old, new].map(map_type), Lead::None),
        ];
        for (check, [was, now], lead) in changes.into_iter().filter(|(_, [was, now], _)| was != now) {
            let reason = format!("it was {was} and is now {now}, so an apply merges and owns it in another way");
            self.report(path, check, reason, KEEP_OR_NEW_VERSION, lead);
        }
        if new.x_kubernetes_embedded_resource == Some(true) && old.x_kubernetes_embedded_resource != Some(true) {
            let reason = "it is now an embedded resource, which needs an apiVersion and a kind".into();
            self.report(path, "embedded-resource", reason, KEEP_OR_NEW_VERSION, Lead::Search);
        }
    }

    fn required(&mut self, path: &[WireStep], old: &Schema, new: &Schema) {
        let has_default = |name: &str| property(new, name).is_some_and(|field| field.default.is_some());
        let mut known: HashSet<_> = old.required.iter().flatten().collect();
        for name in new.required.iter().flatten().filter(|name| known.insert(name) && !has_default(name)) {
            if !(path.is_empty() && is_resource_field(name)) {
                let reason = "it is now required, so an object without it is refused".into();
                let remedy = "make it an `Option`, or give it a default";
                self.report(&below(path, WireStep::Field(name.clone())), "required", reason, remedy, Lead::Absent);
            }
        }
    }

    fn fields(&mut self, path: &[WireStep], old: &'a Schema, new: &'a Schema, preserving: [bool; 2]) {
        let [other_was, other_now] = [(old, preserving[0]), (new, preserving[1])].map(other_fields);
        let is_resource = |schema: &Schema| path.is_empty() || schema.x_kubernetes_embedded_resource == Some(true);
        let names: BTreeSet<_> =
            [old, new].iter().flat_map(|it| it.properties.iter().flatten()).map(|it| it.0).insert_all();
        for name in names {
            let is_entry = property(old, name).is_none() && element(old).is_some();
            let at = below(path, if is_entry { WireStep::Key(name.clone()) } else { WireStep::Field(name.clone()) });
            if is_resource(old) && is_resource(new) && is_resource_field(name) {
                self.resource_field(&at, [old, new].map(|schema| property(schema, name)));
                continue;
            }
            match (property(old, name).or(other_was), property(new, name).or(other_now)) {
                (Some(was), Some(now)) => self.field(&at, [was, now], [false; 2]),
                (Some(_), None) => {
                    let reason = "it is gone, so it is dropped from stored objects, and kubectl refuses it".into();
                    let remedy = "keep the field and call it deprecated, or remove it in a new version";
                    self.report(&at, REMOVED_FIELD, reason, remedy, Lead::Lost(None));
                }
                (None, _) => {}
            }
        }
        match (other_was, other_now) {
            (Some(was), Some(now)) if !(std::ptr::eq(was, &*ANYTHING) && std::ptr::eq(was, now)) => {
                self.field(&below(path, WireStep::Each), [was, now], [false; 2]);
            }
            (Some(_), None) => {
                let reason = "it kept fields that it does not name, and now they are dropped".into();
                self.report(path, PRUNING, reason, KEEP_OR_NEW_VERSION, Lead::UnknownField);
            }
            _ => {}
        }
    }

    /// `apiVersion`, `kind` and `metadata` have their types and are kept, whether or not a schema names them.
    fn resource_field(&mut self, path: &[WireStep], [old, new]: [Option<&'a Schema>; 2]) {
        let Some(new) = new else { return };
        let implied = Schema { type_: new.type_.clone(), ..ANYTHING.clone() };
        let was = old.unwrap_or(&implied);
        let breaches = constraints::on_values(was, new, self.old.texts).into_iter();
        self.breaches.extend(breaches.chain(constraints::on_rules(was, new)).map(|breach| (path.to_vec(), breach)));
        for (name, field) in new.properties.iter().flatten() {
            let old = old.and_then(|old| property(old, name));
            self.resource_field(&below(path, WireStep::Field(name.clone())), [old, Some(field)]);
        }
    }
}

fn property<'a>(schema: &'a Schema, name: &str) -> Option<&'a Schema> {
    schema.properties.as_ref()?.get(name)
}

/// The schema of the fields that an object does not name, unless they are pruned.
fn other_fields((schema, preserving): (&Schema, bool)) -> Option<&Schema> {
    let allows_any = matches!(schema.additional_properties, Some(JSONSchemaPropsOrBool::Bool(true)));
    element(schema).or((preserving || allows_any).then_some(&ANYTHING))
}

fn type_name(schema: &Schema) -> &str {
    if schema.x_kubernetes_int_or_string == Some(true) {
        "int-or-string"
    } else {
        schema.type_.as_deref().unwrap_or("any")
    }
}
