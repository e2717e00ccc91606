//! Which keywords a schema may use, and which go together.

use std::collections::HashSet;

use serde_json::Value;

use super::errors::Errors;
use super::site::Site;
use super::structural::UNSUPPORTED;
use crate::FieldPath;
use crate::crd::cel::follow;
use crate::crd::node::{Additional, JsonType, ListType, RESOURCE_FIELDS};
use crate::json::{items, text};

const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];

pub(super) fn check(site: &Site<'_>, errors: &mut Errors) {
    check_own(site, errors);
    check_list(site, errors);
    for (index, rule) in items(&site.json["x-kubernetes-validations"]).iter().enumerate() {
        check_rule(site, rule, &site.at("x-kubernetes-validations").index(index), errors);
    }
    if site.node.is_root {
        for name in RESOURCE_FIELDS {
            site.property(name).inspect(|field| forbid_defaults(field, name, errors));
        }
    }
    site.children().chain(site.all_alternatives()).for_each(|child| check(&child, errors));
}

fn forbid_defaults(site: &Site<'_>, field: &str, errors: &mut Errors) {
    if site.has("default") {
        errors.forbidden(site.at("default"), &format!("must not be set in top-level {field}"));
    }
    site.children().for_each(|child| forbid_defaults(&child, field, errors));
}

fn check_own(site: &Site<'_>, errors: &mut Errors) {
    let json = site.json;
    if !json["type"].is_null() && site.node.ty == JsonType::Any {
        errors.unless_one_of(site.at("type"), &json["type"], &JsonType::DECLARABLE.map(JsonType::name));
    }
    if json["type"] == "null" {
        errors.forbidden(site.at("type"), "type cannot be set to null, use nullable as an alternative");
    }
    for keyword in UNSUPPORTED.into_iter().filter(|keyword| site.has(keyword)) {
        errors.forbidden(site.at(keyword), &format!("{keyword} is not supported"));
    }
    if json["items"].is_array() {
        errors.forbidden(site.at("items"), "items must be a schema object and not an array");
    }
    if site.has("uniqueItems") {
        let detail = "uniqueItems cannot be set to true since the runtime complexity becomes quadratic";
        errors.forbidden(site.at("uniqueItems"), detail);
    }
    if site.has("properties") && matches!(site.node.additional, Additional::Schema(_) | Additional::Allowed(false)) {
        errors.forbidden(site.at("additionalProperties"), "additionalProperties and properties are mutual exclusive");
    }
    if json["x-kubernetes-preserve-unknown-fields"] == false {
        errors.invalid(site.at("x-kubernetes-preserve-unknown-fields"), &false.into(), "must be true or undefined");
    }
    for (keyword, ty, choices) in
        [(MAP_TYPE, "object", &["atomic", "granular"][..]), (LIST_TYPE, "array", &["atomic", "set", "map"])]
    {
        if site.has(keyword) {
            if json["type"] != ty {
                errors.expected(site.at("type"), &json["type"], &format!("must be {ty} if {keyword} is specified"));
            }
            errors.unless_one_of(site.at(keyword), &json[keyword], choices);
        }
    }
}

fn check_list(site: &Site<'_>, errors: &mut Errors) {
    let list_type = &site.json[LIST_TYPE];
    if site.has(LIST_KEYS) && list_type != "map" {
        errors.expected(site.at(LIST_TYPE), list_type, &format!("must be map if {LIST_KEYS} is non-empty"));
    }
    if list_type == "map" {
        for keyword in [LIST_KEYS, "items"].into_iter().filter(|keyword| !site.has(keyword)) {
            errors.required(site.at(keyword), &format!("must not be empty if {LIST_TYPE} is map"));
        }
    }
    let Some(items) = site.items().filter(|_| !matches!(site.node.list_type, ListType::Atomic)) else { return };
    if items.node.nullable {
        errors.forbidden(items.at("nullable"), &format!("cannot be nullable when {LIST_TYPE} is {}", text(list_type)));
    }
    let must_be_atomic = format!("must be atomic as item of a list with {LIST_TYPE}=set");
    match (&site.node.list_type, items.node.ty) {
        (ListType::Map(keys), JsonType::Object) => check_keys(site, &items, keys, errors),
        (ListType::Map(_), _) => {
            let detail = format!("must be object if parent array's {LIST_TYPE} is map");
            errors.invalid(items.at("type"), &items.json["type"], &detail);
        }
        (_, JsonType::Array) if items.has(LIST_TYPE) && items.json[LIST_TYPE] != "atomic" => {
            errors.invalid(items.at(LIST_TYPE), &items.json[LIST_TYPE], &must_be_atomic);
        }
        (_, JsonType::Object) if items.json[MAP_TYPE] != "atomic" => {
            errors.invalid(items.at(MAP_TYPE), &items.json[MAP_TYPE], &must_be_atomic);
        }
        _ => {}
    }
}

fn check_keys(site: &Site<'_>, items: &Site<'_>, keys: &[String], errors: &mut Errors) {
    let mut seen = HashSet::new();
    for name in keys {
        if !seen.insert(name) {
            errors.invalid(site.at(LIST_KEYS), &name.as_str().into(), "must not contain duplicate entries");
        }
        let Some(key) = items.property(name) else {
            errors.invalid(site.at(LIST_KEYS), &name.as_str().into(), "entries must all be names of item properties");
            continue;
        };
        if matches!(key.node.ty, JsonType::Array | JsonType::Object) {
            let detail = format!("must be a scalar type if parent array's {LIST_TYPE} is map");
            errors.invalid(key.at("type"), &key.json["type"], &detail);
        }
        if key.node.default.is_none() && !items.node.required.contains(name) {
            let detail =
                format!("this property is in {LIST_KEYS}, so it must have a default or be a required property");
            errors.required(key.at("default"), &detail);
        }
        if key.node.nullable {
            errors.forbidden(key.at("nullable"), &format!("this property is in {LIST_KEYS}, so it cannot be nullable"));
        }
    }
}

fn check_rule(site: &Site<'_>, rule: &Value, path: &FieldPath, errors: &mut Errors) {
    let trimmed = |key| text(&rule[key]).trim();
    let is_blank = |key| rule[key].is_string() && trimmed(key).is_empty();
    let has_breaks = |key| trimmed(key).contains(['\n', '\r']);
    if trimmed("rule").is_empty() {
        errors.required(path.field("rule"), "rule is not specified");
    } else if is_blank("message") || has_breaks("message") {
        errors.invalid(path.field("message"), &rule["message"], "must be one line that is not empty");
    } else if has_breaks("rule") && trimmed("message").is_empty() {
        errors.required(path.field("message"), "message must be specified if rule contains line breaks");
    }
    if is_blank("messageExpression") {
        errors.required(path.field("messageExpression"), "messageExpression must be non-empty if specified");
    }
    errors.unless_one_of(path.field("reason"), &rule["reason"], &REASONS);
    if let Err(why) = follow(site.node, text(&rule["fieldPath"]), FieldPath::default()) {
        errors.invalid(path.field("fieldPath"), &rule["fieldPath"], &format!("must be a valid path: {why}"));
    }
}
