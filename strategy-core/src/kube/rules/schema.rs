//! Questions about the schema of a CRD.

pub(super) use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::JSONSchemaProps as Schema;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
};

use crate::equality::WireStep;

/// The schema of a list's items or a map's values.
pub(crate) fn element(schema: &Schema) -> Option<&Schema> {
    match (&schema.items, &schema.additional_properties) {
        (Some(JSONSchemaPropsOrArray::Schema(element)), _) | (_, Some(JSONSchemaPropsOrBool::Schema(element))) => {
            Some(element)
        }
        _ => None,
    }
}

pub(crate) fn child<'a>(schema: &'a Schema, step: &WireStep) -> Option<&'a Schema> {
    match step {
        WireStep::Field(name) => schema.properties.as_ref()?.get(name),
        WireStep::Key(_) | WireStep::Each => element(schema),
    }
}

pub(crate) fn at<'a>(root: &'a Schema, path: &[WireStep]) -> Option<&'a Schema> {
    path.iter().try_fold(root, child)
}

pub(super) fn at_mut<'a>(root: &'a mut Schema, path: &[WireStep]) -> Option<&'a mut Schema> {
    path.iter().try_fold(root, |schema, step| match (step, &mut schema.items, &mut schema.additional_properties) {
        (WireStep::Field(name), ..) => schema.properties.as_mut()?.get_mut(name),
        (_, Some(JSONSchemaPropsOrArray::Schema(element)), _)
        | (_, _, Some(JSONSchemaPropsOrBool::Schema(element))) => Some(&mut **element),
        _ => None,
    })
}

/// Visits a schema and all inside it, each with its path.
pub(super) fn walk(schema: &Schema, path: &mut Vec<WireStep>, visit: &mut dyn FnMut(&[WireStep], &Schema)) {
    visit(path, schema);
    let fields = schema.properties.iter().flatten().map(|(name, field)| (WireStep::Field(name.clone()), field));
    for (step, inner) in fields.chain(element(schema).map(|inner| (WireStep::Each, inner))) {
        path.push(step);
        walk(inner, path, visit);
        path.pop();
    }
}

/// The keyword that would bound a list, a map or a free text which has no bound.
pub(super) fn missing_bound(schema: &Schema) -> Option<&'static str> {
    let is_text = schema.type_.as_deref() == Some("string") || schema.x_kubernetes_int_or_string == Some(true);
    match element(schema) {
        Some(_) if schema.items.is_some() => schema.max_items.is_none().then_some("maxItems"),
        Some(_) => schema.max_properties.is_none().then_some("maxProperties"),
        None => (is_text && schema.max_length.is_none() && schema.enum_.is_none() && !is_parsed(schema))
            .then_some("maxLength"),
    }
}

/// Bounds the list, map or string whose path is spelt `field`, and says whether there is one.
pub(super) fn bound(root: &mut Schema, field: &str, most: i64) -> bool {
    let mut found = None;
    walk(root, &mut Vec::new(), &mut |path, _| {
        found = found.take().or_else(|| (WireStep::spell(path) == field).then(|| path.to_vec()))
    });
    let Some(schema) = found.and_then(|path| at_mut(root, &path)) else { return false };
    let keyword = match (schema.type_.as_deref(), element(schema).is_some()) {
        (Some("array"), _) => &mut schema.max_items,
        (Some("object"), true) => &mut schema.max_properties,
        (Some("string") | None, _) => &mut schema.max_length,
        _ => return false,
    };
    *keyword = Some(most);
    true
}

pub(crate) fn requires(schema: &Schema, name: &str) -> bool {
    schema.required.iter().flatten().any(|required| required == name)
}

/// A Rust enum is a `oneOf` of the fields that each variant requires.
pub(crate) fn variants(schema: &Schema) -> impl Iterator<Item = &Schema> + Clone {
    schema.one_of.iter().chain(&schema.any_of).flatten()
}

/// Whether a field has a value wherever its parent has one.
pub(super) fn is_certain(parent: &Schema, name: &str, field: &Schema) -> bool {
    (requires(parent, name) || field.default.is_some()) && field.nullable != Some(true)
}

/// Whether CEL has a type for the values.
pub(super) fn is_typed(schema: &Schema) -> bool {
    schema.x_kubernetes_int_or_string == Some(true) || (schema.type_.is_some() && element(schema).is_none_or(is_typed))
}

/// Whether CEL turns the string into a value of another type.
pub(super) fn is_parsed(schema: &Schema) -> bool {
    matches!(schema.format.as_deref(), Some("byte" | "date" | "date-time" | "duration"))
}

/// Whether the value is a scalar that CEL takes over unchanged.
pub(super) fn is_read_as_written(schema: &Schema) -> bool {
    !is_parsed(schema) && !matches!(schema.type_.as_deref(), Some("number" | "object" | "array"))
}
