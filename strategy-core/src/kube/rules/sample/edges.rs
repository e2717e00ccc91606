//! The values at which a schema, a Rust type or a conversion is likely to change its mind.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{JSON, JSONSchemaProps as Schema};
use serde_json::{Value, json};

use super::text;

/// Plain text, and text that Rust types commonly parse.
const TEXTS: [&str; 12] = [
    "a",
    "",
    "Tea, for 2: é/ü=ok",
    "1",
    "1Gi",
    "90s",
    "1.2.3",
    "192.0.2.1",
    "2001:db8::1",
    "192.0.2.1:80",
    "192.0.2.0/24",
    "https://example.com/",
];

/// The longest text that is made to meet a bound.
const LONGEST_TEXT: i64 = 4096;

/// Values of the schema's type that hold no others, the plainest first. Some may break its constraints.
pub(crate) fn edges(schema: &Schema) -> Vec<Value> {
    let mut values = match (choices(schema), schema.type_.as_deref()) {
        (Some(choices), _) => choices.iter().map(|choice| choice.0.clone()).collect(),
        _ if schema.x_kubernetes_int_or_string == Some(true) => [texts(schema), integers(schema)].concat(),
        (_, Some("boolean")) => vec![true.into(), false.into()],
        (_, Some("integer")) => integers(schema),
        (_, Some("number")) => [integers(schema), fractions(schema)].concat(),
        (_, Some("string")) => texts(schema),
        (_, Some("array")) => vec![json!([])],
        (_, Some("object")) if schema.x_kubernetes_embedded_resource == Some(true) => {
            vec![json!({"apiVersion": "v1", "kind": "ConfigMap"})]
        }
        (_, Some("object")) if schema.x_kubernetes_preserve_unknown_fields != Some(true) => vec![json!({})],
        (_, Some("object")) => vec![json!({}), json!({"a": 1})],
        _ => vec![json!({}), json!({"a": 1}), json!("a"), json!(1), json!(true), json!([])],
    };
    values.extend((schema.nullable == Some(true)).then_some(Value::Null));
    values
}

/// A list that holds every value that the schema takes, if it has one. controller-gen may put it in an `allOf`.
pub(crate) fn choices(schema: &Schema) -> Option<&[JSON]> {
    let parts = [schema].into_iter().chain(schema.all_of.iter().flatten());
    parts.filter_map(|part| part.enum_.as_deref()).find(|choices| !choices.is_empty())
}

fn integers(schema: &Schema) -> Vec<Value> {
    let bounds = [schema.minimum, schema.maximum, schema.multiple_of].into_iter().flatten().map(|bound| bound as i64);
    let near_bounds = bounds.flat_map(|bound| [bound, bound.saturating_add(1), bound.saturating_sub(1)]);
    let past_rust_types = [7, 8, 15, 16, 31, 32].into_iter().flat_map(|bits| [1 << bits, -(1 << bits) - 1]);
    let plain = [1, 0, 2, 7, 61, 1500, -1].into_iter();
    plain.chain(near_bounds).chain(past_rust_types).chain([i64::MAX, i64::MIN]).map(Value::from).collect()
}

fn fractions(schema: &Schema) -> Vec<Value> {
    let middle = schema.minimum.zip(schema.maximum).map(|(low, high)| low.midpoint(high));
    let bounds = [schema.minimum, schema.maximum, middle].into_iter().flatten();
    [0.5, 0.1, -1.5].into_iter().chain(bounds).map(Value::from).collect()
}

fn texts(schema: &Schema) -> Vec<Value> {
    let format = schema.format.as_deref().unwrap_or_default();
    // Kubernetes takes these for the format, and strict parsers do not.
    let lenient = match format {
        "date-time" => Some("2020-01-01T00:00:00+99:00"),
        "ipv4" => Some("192.0.2.01"),
        "uri" => Some("/"),
        _ => None,
    };
    let bounds = [schema.min_length, schema.max_length].into_iter().flatten();
    let at_bounds = bounds.map(|length| "a".repeat(length.clamp(0, LONGEST_TEXT) as usize).into());
    let of_format = schema.format.is_some().then(|| text(format));
    of_format.into_iter().chain(TEXTS).chain(lenient).map(Value::from).chain(at_bounds).collect()
}
