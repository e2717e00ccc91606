//! Validation of a definition, short of its schemas.
//!
//! Errors carry the paths of Kubernetes' internal type, where what all versions share lies directly under `spec`.

use std::collections::HashSet;

use serde_json::Value;

use super::errors::Errors;
use super::{names, schema};
use crate::crd::cel::follow;
use crate::crd::invariants::check_label;
use crate::crd::node::{JsonType, Node};
use crate::json::{items, text};
use crate::strategy::names::dns_subdomain;
use crate::{FieldError, FieldErrorKind, FieldPath};

const SELECTABLE_FIELDS: usize = 8;
const DEPRECATION_WARNING_BYTES: usize = 256;

pub(super) fn check(crd: &Value, old: Option<&Value>, errors: &mut Errors) {
    let spec = &crd["spec"];
    check_identity(crd, old.is_none(), errors);
    super::approval::check(crd, errors);
    check_versions(items(&spec["versions"]), errors);
    check_conversion(&spec["conversion"], errors);
    check_stored_versions(crd, errors);
    if spec["preserveUnknownFields"] == true {
        let detail = "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema";
        errors.invalid("spec.preserveUnknownFields", &spec["preserveUnknownFields"], detail);
    }
    if let Some(old) = old {
        let fixed = ["/spec/group", "/spec/names/plural", "/spec/scope", "/spec/names/kind"];
        for pointer in &fixed[..if names::is_established(old) { 4 } else { 2 }] {
            if crd.pointer(pointer) != old.pointer(pointer) {
                errors.0.push(FieldError::immutable(pointer[1..].replace('/', "."), crd.pointer(pointer)));
            }
        }
    }
}

fn check_identity(crd: &Value, is_create: bool, errors: &mut Errors) {
    let (spec, name) = (&crd["spec"], &crd["metadata"]["name"]);
    let group = text(&spec["group"]);
    if is_create && name.is_string() && *name != format!("{}.{group}", text(&spec["names"]["plural"])) {
        errors.invalid("metadata.name", name, r#"must be spec.names.plural+"."+spec.group"#);
    }
    match dns_subdomain(group) {
        Err(why) => errors.expected("spec.group", &spec["group"], if group.is_empty() { "" } else { &why }),
        Ok(()) if group.contains('.') => {}
        Ok(()) => errors.invalid("spec.group", &spec["group"], "should be a domain with at least one dot"),
    }
    check_choice("spec.scope", &spec["scope"], &["Cluster", "Namespaced"], errors);
    for key in ["plural", "singular", "kind", "listKind"].into_iter().filter(|key| text(&spec["names"][key]).is_empty())
    {
        errors.required(format!("spec.names.{key}"), "");
    }
    names::check(&spec["names"], &"spec.names".into(), errors);
}

fn check_choice(path: &str, value: &Value, choices: &[&str], errors: &mut Errors) {
    if text(value).is_empty() { errors.required(path, "") } else { errors.unless_one_of(path, value, choices) }
}

fn check_versions(versions: &[Value], errors: &mut Errors) {
    let shared = |key| versions.iter().all(|version| version[key] == versions[0][key]);
    let [schema_shared, subresources_shared, columns_shared, selectable_shared] =
        ["schema", "subresources", "additionalPrinterColumns", "selectableFields"].map(shared);
    let has_status = |version: &Value| version["subresources"]["status"].is_object();
    for (index, version) in versions.iter().enumerate() {
        let own = FieldPath::from("spec.versions").index(index);
        let home = |shared: bool, key| match (shared, index) {
            (false, _) => Some(own.field(key)),
            (true, 0) => Some(FieldPath::from("spec").field(if key == "schema" { "validation" } else { key })),
            (true, _) => None,
        };
        errors.unless_well_formed(own.field("name"), &version["name"], check_label);
        check_deprecation(version, own.field("deprecationWarning"), errors);
        let schema = &version["schema"]["openAPIV3Schema"];
        if schema.is_null() {
            errors.required(own.field("schema.openAPIV3Schema"), "");
        } else if let Some(path) = home(schema_shared, "schema") {
            let has_status = if schema_shared { versions.iter().any(has_status) } else { has_status(version) };
            schema::check(schema, &path.field("openAPIV3Schema"), has_status, errors);
        }
        if let Some(path) = home(subresources_shared, "subresources") {
            check_scale(&version["subresources"]["scale"], &path.field("scale"), errors);
        }
        if let Some(path) = home(columns_shared, "additionalPrinterColumns") {
            for (index, column) in items(&version["additionalPrinterColumns"]).iter().enumerate() {
                check_column(column, &path.index(index), errors);
            }
        }
        if let Some(path) =
            home(selectable_shared, "selectableFields").filter(|_| version["selectableFields"].is_array())
        {
            check_selectable(items(&version["selectableFields"]), &Node::root(schema), &path, errors);
        }
    }
    let names: Value = versions.iter().map(|version| version["name"].clone()).collect();
    if items(&names).iter().collect::<HashSet<_>>().len() < versions.len() {
        errors.invalid("spec.versions", &names, "must contain unique version names");
    }
    if versions.iter().filter(|version| version["storage"] == true).count() != 1 {
        errors.invalid("spec.versions", &names, "must have exactly one version marked as storage version");
    }
    if !text(&names[0]).is_empty() {
        errors.unless_well_formed("spec.version", &names[0], check_label);
    }
}

fn check_deprecation(version: &Value, path: FieldPath, errors: &mut Errors) {
    let Some(warning) = version["deprecationWarning"].as_str() else { return };
    let detail = if version["deprecated"] != true {
        "can only be set for deprecated versions".to_owned()
    } else if !(1..=DEPRECATION_WARNING_BYTES).contains(&warning.len()) || warning.contains(char::is_control) {
        format!("must be 1 to {DEPRECATION_WARNING_BYTES} bytes of printable characters")
    } else {
        return;
    };
    errors.invalid(path, &version["deprecationWarning"], &detail);
}

fn check_scale(scale: &Value, path: &FieldPath, errors: &mut Errors) {
    for (key, roots) in [
        ("specReplicasPath", &[".spec."][..]),
        ("statusReplicasPath", &[".status."]),
        ("labelSelectorPath", &[".spec.", ".status."]),
    ] {
        let target = text(&scale[key]);
        let may_be_absent = scale.is_null() || key == "labelSelectorPath";
        if !(roots.iter().any(|root| target.starts_with(root)) || (target.is_empty() && may_be_absent)) {
            errors.expected(
                path.field(key),
                &scale[key],
                &format!("should be a json path under {}", roots.join(" or ")),
            );
        }
    }
}

fn check_column(column: &Value, path: &FieldPath, errors: &mut Errors) {
    const TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
    const FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
    if text(&column["name"]).is_empty() {
        errors.required(path.field("name"), "");
    }
    if !TYPES.contains(&text(&column["type"])) {
        errors.expected(path.field("type"), &column["type"], &format!("must be one of {}", TYPES.join(",")));
    }
    if column["format"].as_str().is_some_and(|format| !FORMATS.contains(&format)) {
        errors.invalid(path.field("format"), &column["format"], &format!("must be one of {}", FORMATS.join(",")));
    }
    if !text(&column["jsonPath"]).starts_with('.') {
        errors.expected(path.field("JSONPath"), &column["jsonPath"], "must be a simple json path starting with .");
    }
}

fn check_selectable(fields: &[Value], root: &Node, path: &FieldPath, errors: &mut Errors) {
    let mut seen = HashSet::new();
    for (index, field) in fields.iter().enumerate() {
        let (path, value) = (path.index(index).field("jsonPath"), &field["jsonPath"]);
        let steps = text(value);
        let target = match follow(root, steps, FieldPath::default()) {
            Ok((_, target)) if !steps.is_empty() && !steps.contains('[') => target,
            outcome => {
                let why = outcome.err().unwrap_or_else(|| "it must be in dot notation".into());
                errors.expected(path, value, &format!("is an invalid path: {why}"));
                continue;
            }
        };
        if steps.split('.').nth(1) == Some("metadata") {
            errors.invalid(&path, value, "must not point to fields in metadata");
        }
        if !matches!(target.ty, JsonType::String | JsonType::Boolean | JsonType::Integer) {
            errors.invalid(&path, value, "must point to a field of type string, boolean or integer");
        }
        if !seen.insert(steps) {
            errors.0.push(FieldError::duplicate(path, value));
        }
    }
    if seen.len() > SELECTABLE_FIELDS {
        let detail = format!("must have at most {SELECTABLE_FIELDS} items");
        errors.0.push(FieldError::new(FieldErrorKind::TooMany, path, detail).with_value(seen.len()));
    }
}

fn check_conversion(conversion: &Value, errors: &mut Errors) {
    const CLIENT: &str = "spec.conversion.webhookClientConfig";
    const REVIEWS: &str = "spec.conversion.conversionReviewVersions";
    let (client, reviews) =
        (&conversion["webhook"]["clientConfig"], &conversion["webhook"]["conversionReviewVersions"]);
    check_choice("spec.conversion.strategy", &conversion["strategy"], &["None", "Webhook"], errors);
    if conversion["strategy"] != "Webhook" {
        for (path, _) in [(CLIENT, client.is_null()), (REVIEWS, items(reviews).is_empty())].iter().filter(|it| !it.1) {
            errors.forbidden(*path, "should not be set when strategy is not set to Webhook");
        }
        return;
    }
    if client["url"].is_null() == client["service"].is_null() {
        errors.required(CLIENT, "exactly one of url or service is required when strategy is set to Webhook");
    } else if client["url"].as_str().is_some_and(|url| !url.starts_with("https://")) {
        errors.invalid(format!("{CLIENT}.url"), &client["url"], "'https' is the only allowed URL scheme");
    }
    for key in ["name", "namespace"].into_iter().filter(|key| client["service"][key] == "") {
        errors.required(format!("{CLIENT}.service.{key}"), "");
    }
    if items(reviews).is_empty() {
        errors.required(REVIEWS, "");
    } else if !items(reviews).iter().any(|version| version == "v1" || version == "v1beta1") {
        errors.invalid(REVIEWS, reviews, "must include at least one of v1, v1beta1");
    }
}

fn check_stored_versions(crd: &Value, errors: &mut Errors) {
    let (path, stored) = (FieldPath::from("status.storedVersions"), &crd["status"]["storedVersions"]);
    let versions = items(&crd["spec"]["versions"]);
    if items(stored).is_empty() {
        return errors.invalid(path, stored, "must have at least one stored version");
    }
    // Each version answers for one stored name, so a repeated one finds its name taken.
    let mut unclaimed: HashSet<_> = items(stored).iter().collect();
    for version in versions {
        if !unclaimed.remove(&version["name"]) && version["storage"] == true {
            errors.invalid(&path, stored, &format!("must have the storage version {}", text(&version["name"])));
        }
    }
    for (index, name) in items(stored).iter().enumerate().filter(|(_, name)| unclaimed.contains(name)) {
        let detail = "missing from spec.versions; it was a storage version, and must remain in spec.versions until \
                      no data is stored in it and it is removed from status.storedVersions";
        errors.invalid(path.index(index), name, detail);
    }
}
