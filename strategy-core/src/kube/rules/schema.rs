//! Questions about the schema of a CRD.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps as Schema, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool,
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
