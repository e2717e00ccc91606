//! What the `x-kubernetes-*` markers promise: no duplicates in sets and map lists, and well-formed embedded resources.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::Value;

use super::correlate::identity;
use super::node::{ListType, Node};
use crate::json;
use crate::lifecycle::metadata;
use crate::limits::SCHEMA_ERRORS;
use crate::order::InsertAll;
use crate::place::Place;
use crate::strategy::names;
use crate::{FieldError, FieldPath};

pub(super) fn duplicates(root: &Node, object: &Value) -> Vec<FieldError> {
    let mut errors = Vec::new();
    root.walk(object, Place::Root, |node| node.has_unique_lists, &mut |node, value, place| {
        if errors.len() < SCHEMA_ERRORS {
            errors.extend(duplicate_items(&node.list_type, json::items(value), place));
        }
    });
    errors
}

fn duplicate_items(list_type: &ListType, items: &[Value], place: Place<'_>) -> Vec<FieldError> {
    let misfit = items.iter().position(|item| !item.is_object() && !item.is_null());
    match (list_type, misfit) {
        (ListType::Atomic, _) => return Vec::new(),
        (ListType::Map(_), Some(index)) => {
            let detail = "must be an object for an array of list-type map";
            return vec![FieldError::invalid(place.path().index(index), &items[index], detail)];
        }
        _ => {}
    }
    let mut counts = HashMap::new();
    let second_sightings = items.iter().enumerate().filter(|(_, item)| {
        *counts.entry(identity(list_type, item)).and_modify(|count| *count += 1).or_insert(1_usize) == 2
    });
    let shown = |item: &Value| match list_type {
        ListType::Map(keys) => {
            Value::Object(keys.iter().filter_map(|key| Some((key.clone(), item.get(key)?.clone()))).insert_all())
        }
        _ => item.clone(),
    };
    second_sightings
        .take(SCHEMA_ERRORS)
        .map(|(index, item)| FieldError::duplicate(place.path().index(index), shown(item)))
        .collect()
}

pub(super) fn embedded_resources(node: &Node, value: &Value, place: Place<'_>) -> Vec<FieldError> {
    let mut errors = Vec::new();
    node.walk(value, place, |node| node.has_embedded, &mut |node, value, place| {
        if node.is_embedded && value.is_object() && errors.len() < SCHEMA_ERRORS {
            check_resource(value, &place.path(), &mut errors);
        }
    });
    errors
}

fn check_resource(resource: &Value, path: &FieldPath, errors: &mut Vec<FieldError>) {
    for (key, check) in [("apiVersion", check_api_version as fn(&str) -> _), ("kind", check_kind)] {
        let refusal = |value, detail: String| FieldError::invalid(path.field(key), value, detail);
        errors.extend(match resource.get(key) {
            None => Some(FieldError::required(path.field(key), "")),
            Some(value @ Value::String(text)) if text.is_empty() => Some(refusal(value, "must not be empty".into())),
            Some(value @ Value::String(text)) => check(text).err().map(|why| refusal(value, why)),
            Some(value) => Some(refusal(value, "must be a string".into())),
        });
    }
    match resource.get("metadata").map(ObjectMeta::deserialize) {
        Some(Ok(mut meta)) => {
            // An embedded resource is often a template, which needs no name.
            meta.name.get_or_insert_with(|| "unnamed".into());
            for mut error in metadata::validate_create(&meta, &names::path_segment) {
                error.path = path.field(error.path.as_str());
                errors.push(error);
            }
        }
        Some(Err(why)) => {
            errors.push(FieldError::invalid(path.field("metadata"), &resource["metadata"], why.to_string()))
        }
        None => {}
    }
}

fn check_api_version(text: &str) -> Result<(), String> {
    if text.matches('/').count() > 1 { Err(format!("unexpected GroupVersion string: {text}")) } else { Ok(()) }
}

pub(super) fn check_kind(kind: &str) -> Result<(), String> {
    check_label(&kind.to_lowercase()).map_err(|why| format!("may have mixed case, but otherwise {why}"))
}

/// An RFC 1035 label, which unlike that of RFC 1123 cannot start with a digit.
pub(super) fn check_label(name: &str) -> Result<(), String> {
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        return Err("must start with a letter".into());
    }
    names::dns_label(name)
}
