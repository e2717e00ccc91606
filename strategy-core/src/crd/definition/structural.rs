//! Whether a schema is structural: every value has a type, and `allOf`, `anyOf`, `oneOf` and `not` only constrain.

use serde_json::json;

use super::errors::Errors;
use super::site::Site;
use crate::crd::node::JsonType;

/// What describes a value rather than constrains it.
const DESCRIPTIVE: [&str; 13] = [
    "additionalProperties",
    "default",
    "description",
    "nullable",
    "title",
    "type",
    "x-kubernetes-embedded-resource",
    "x-kubernetes-int-or-string",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
    "x-kubernetes-preserve-unknown-fields",
    "x-kubernetes-validations",
];

pub(super) const UNSUPPORTED: [&str; 6] =
    ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"];

/// Why the structure cannot even be examined, if it cannot.
pub(super) fn unreadable(site: &Site<'_>) -> Option<&'static str> {
    if site.has("$schema") {
        return Some("OpenAPIV3Schema 'schema' is not supported");
    }
    if UNSUPPORTED.iter().any(|keyword| site.has(keyword))
        || site.json["items"].is_array()
        || site.json["x-kubernetes-preserve-unknown-fields"] == false
    {
        return Some("the schema uses a keyword that is not supported");
    }
    site.children().chain(site.all_alternatives()).find_map(|site| unreadable(&site))
}

pub(super) fn check(root: &Site<'_>, errors: &mut Errors) {
    if root.has("additionalProperties") {
        errors.forbidden(root.at("additionalProperties"), "must not be used at the root");
    }
    if root.has("type") && root.json["type"] != "object" {
        errors.invalid(root.at("type"), &root.json["type"], "must be object at the root");
    }
    if let Some(metadata) = root.property("metadata") {
        let mut keywords = metadata.json.as_object().into_iter().flatten().map(|(keyword, _)| keyword.as_str());
        if keywords.any(|keyword| !["type", "default", "properties", "example", "externalDocs"].contains(&keyword))
            || metadata.properties().any(|(name, _)| name != "name" && name != "generateName")
        {
            let detail =
                "must not specify anything other than name and generateName, but metadata is implicitly specified";
            errors.forbidden(metadata.path, detail);
        }
    }
    check_value(root, errors);
    // Kubernetes checks this at the root only.
    root.all_alternatives().for_each(|constraint| check_declared(&constraint, root, errors));
}

fn check_value(site: &Site<'_>, errors: &mut Errors) {
    let (node, ty) = (site.node, &site.json["type"]);
    if ty == "array" && node.items.is_none() {
        errors.required(site.at("items"), "must be specified");
    }
    if node.is_embedded && ty != "object" {
        errors.expected(site.at("type"), ty, "must be object if x-kubernetes-embedded-resource is true");
    } else if ty.is_null() && node.ty != JsonType::IntOrString && !node.preserves_unknown {
        errors.required(site.at("type"), "must not be empty for the root, specified object fields and array items");
    }
    for keyword in ["x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource"] {
        if node.ty == JsonType::IntOrString && site.has(keyword) {
            errors.invalid(
                site.at(keyword),
                &site.json[keyword],
                "must be false if x-kubernetes-int-or-string is true",
            );
        }
    }
    if node.is_embedded && site.has("additionalProperties") {
        errors.forbidden(site.at("additionalProperties"), "must not be used if x-kubernetes-embedded-resource is set");
    }
    if node.is_embedded && !node.preserves_unknown && node.properties.is_empty() {
        let detail = "must not be empty if x-kubernetes-embedded-resource is true without \
                      x-kubernetes-preserve-unknown-fields";
        errors.required(site.at("properties"), detail);
    }
    for (name, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        if let Some(field) = site.property(name).filter(|field| node.is_resource() && field.json["type"] != wanted) {
            errors.invalid(field.at("type"), &field.json["type"], &format!("must be {wanted}"));
        }
    }
    check_constraints(site, true, errors);
    site.children().for_each(|child| check_value(&child, errors));
}

/// `may_list_types` allows the one `anyOf` that names types, which spells out `x-kubernetes-int-or-string`.
fn check_constraints(site: &Site<'_>, may_list_types: bool, errors: &mut Errors) {
    if let Some(Err(why)) = site.node.pattern.as_ref().map(|pattern| pattern.regex()) {
        let detail = format!("must be a valid regular expression, but isn't: {why}");
        errors.invalid(site.at("pattern"), &site.json["pattern"], &detail);
    }
    for keyword in ["allOf", "anyOf", "oneOf", "not"].into_iter().filter(|keyword| site.has(keyword)) {
        if may_list_types
            && keyword == "anyOf"
            && site.json[keyword] == json!([{"type": "integer"}, {"type": "string"}])
        {
            continue;
        }
        for (index, nested) in site.alternatives(keyword).iter().enumerate() {
            check_nested(nested, may_list_types && keyword == "allOf" && index == 0, errors);
        }
    }
}

fn check_nested(site: &Site<'_>, may_list_types: bool, errors: &mut Errors) {
    for keyword in DESCRIPTIVE.into_iter().filter(|keyword| site.has(keyword)) {
        errors.forbidden(site.at(keyword), "must be undefined to be structural");
    }
    if let Some(metadata) = site.property("metadata") {
        errors.forbidden(metadata.path, "must not be specified in a nested context");
    }
    check_constraints(site, may_list_types, errors);
    site.properties().map(|(_, site)| site).chain(site.items()).for_each(|child| check_nested(&child, false, errors));
}

/// What a constraint mentions must be declared outside it.
fn check_declared(constraint: &Site<'_>, declared: &Site<'_>, errors: &mut Errors) {
    constraint.all_alternatives().for_each(|nested| check_declared(&nested, declared, errors));
    let properties = constraint
        .properties()
        .map(|(name, site)| (site, declared.property(name), declared.at("properties").key(name)));
    let items = constraint.items().map(|site| (site, declared.items(), declared.at("items")));
    for (mention, declaration, path) in properties.chain(items) {
        match declaration {
            Some(declaration) => check_declared(&mention, &declaration, errors),
            None => errors.required(path, &format!("because it is defined in {}", mention.path)),
        }
    }
}
