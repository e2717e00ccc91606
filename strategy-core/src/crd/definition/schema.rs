//! Validation of one schema: its structure first, then its defaults, then its CEL rules.

use serde_json::Value;

use super::errors::Errors;
use super::site::Site;
use super::{cost, keywords, structural};
use crate::FieldPath;
use crate::crd::node::{ListType, Node};
use crate::crd::{cel, invariants, shape, values};
use crate::json::{items, text};
use crate::place::Place;
use crate::schema::Schema;

/// What the root may not say if status is written on its own, since that is checked against `properties.status` alone.
const WHOLE_OBJECT_KEYWORDS: [&str; 11] = [
    "additionalProperties",
    "allOf",
    "anyOf",
    "default",
    "enum",
    "maxProperties",
    "minProperties",
    "not",
    "nullable",
    "oneOf",
    "x-kubernetes-map-type",
];

pub(super) fn check(json: &Value, path: &FieldPath, has_status: bool, errors: &mut Errors) {
    let node = Node::root(json);
    let root = Site { json, node: &node, path: path.clone() };
    if has_status && root.has("type") && json["type"] != "object" {
        errors.invalid(root.at("type"), &json["type"], "must be object if the status subresource is enabled");
    } else if let Some(keyword) = WHOLE_OBJECT_KEYWORDS.into_iter().find(|keyword| has_status && root.has(keyword)) {
        errors.invalid(path, &keyword.into(), "is not allowed at the root if the status subresource is enabled");
    }
    if node.nullable {
        errors.forbidden(root.at("nullable"), "nullable cannot be true at the root");
    }

    let before = errors.0.count();
    let unreadable = structural::unreadable(&root);
    if unreadable.is_none() {
        structural::check(&root, errors);
        if errors.0.count() == before {
            check_defaults(&root, errors);
        }
    }
    let is_sound = unreadable.is_none() && errors.0.count() == before;
    keywords::check(&root, errors);
    if let Some(why) = unreadable.filter(|_| errors.0.count() == before) {
        errors.invalid(path, &"".into(), why);
    }
    if is_sound && errors.0.count() == before {
        check_rules(&root, None, errors);
        cost::check(&root, errors);
        if let Err(why) = Schema::from_openapi(json) {
            errors.invalid(path, &"".into(), &why.to_string());
        }
    }
}

/// A default must itself be a valid value.
fn check_defaults(site: &Site<'_>, errors: &mut Errors) {
    let node = site.node;
    if let Some(default) = &node.default {
        let path = site.at("default");
        if shape::prune(node, &mut default.clone()).is_ok_and(|unknown| !unknown.is_empty()) {
            errors.invalid(&path, default, "must not have unknown fields");
        }
        let mut found = invariants::embedded_resources(node, default, Place::At(&path));
        if found.is_empty() {
            found = values::validate(node, default, None, &path);
        }
        // It may be its own predecessor, or have none.
        for old in [Some(default), None] {
            if found.is_empty() {
                found = cel::validate(node, default, old, Place::At(&path)).errors;
            }
        }
        errors.0.extend(found);
    }
    for child in site.properties().map(|(_, site)| site).chain(site.items()).filter(|site| site.node.has_defaults) {
        check_defaults(&child, errors);
    }
}

/// `unpaired` is the outermost list above whose items cannot be matched with old ones.
fn check_rules(site: &Site<'_>, unpaired: Option<&FieldPath>, errors: &mut Errors) {
    let node = site.node;
    for (index, (rule, json)) in node.rules.iter().zip(items(&site.json["x-kubernetes-validations"])).enumerate() {
        let at = |key| site.at("x-kubernetes-validations").index(index).field(key);
        let uses_old_self = match rule.condition(node) {
            Ok(program) => program.uses_old_self,
            Err(why) => {
                errors.invalid(at("rule"), &json["rule"], why);
                false
            }
        };
        if let Some(Err(why)) = rule.message(node).filter(|_| rule.condition(node).is_ok()) {
            errors.invalid(at("messageExpression"), &json["messageExpression"], why);
        }
        if let Some(list) = unpaired.filter(|_| uses_old_self) {
            let detail = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            errors.invalid(at("rule"), &json["rule"], &detail);
        }
        if !uses_old_self && json["optionalOldSelf"].is_boolean() {
            errors.invalid(
                at("optionalOldSelf"),
                &json["optionalOldSelf"],
                "may not be set if oldSelf is not used in rule",
            );
        }
    }
    let is_unpaired = text(&site.json["type"]) == "array" && !matches!(node.list_type, ListType::Map(_));
    for child in site.children().filter(|child| child.node.has_rules) {
        check_rules(&child, unpaired.or(is_unpaired.then_some(&site.path)), errors);
    }
}
