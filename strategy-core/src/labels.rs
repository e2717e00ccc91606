//! What a label selector selects, and how it is written.
//!
//! kube's `Selector` is not used: it has no `>` and `<`, wants the labels copied into a map, and comes with kube.

#[cfg(feature = "server")]
use serde_json::Value;

#[cfg(feature = "server")]
use crate::json::{items, text};

#[cfg(feature = "server")]
use crate::order::Order;

/// Whether one requirement holds for the label that it names. `operator` is spelled as in a spec, such as `NotIn`.
pub(crate) fn holds<'a>(operator: &str, mut values: impl Iterator<Item = &'a str>, label: Option<&str>) -> bool {
    let number = |text: Option<&str>| text?.parse::<i64>().ok();
    match operator {
        "In" => label.is_some_and(|label| values.any(|value| value == label)),
        "NotIn" => label.is_none_or(|label| values.all(|value| value != label)),
        "Exists" => label.is_some(),
        "DoesNotExist" => label.is_none(),
        "Gt" => number(label).zip(number(values.next())).is_some_and(|(label, bound)| label > bound),
        "Lt" => number(label).zip(number(values.next())).is_some_and(|(label, bound)| label < bound),
        _ => false,
    }
}

/// A `LabelSelector`. An empty one selects all, and an absent one nothing.
#[cfg(all(feature = "builtin", feature = "server"))]
pub(crate) fn selects(selector: &Value, object: &Value) -> bool {
    selector.is_object()
        && has_labels(object, &selector["matchLabels"])
        && all_hold(&selector["matchExpressions"], &object["metadata"]["labels"])
}

#[cfg(all(feature = "builtin", feature = "server"))]
pub(crate) fn has_labels(object: &Value, wanted: &Value) -> bool {
    wanted.as_object().into_iter().flatten().all(|(key, value)| object["metadata"]["labels"][key] == *value)
}

#[cfg(all(feature = "builtin", feature = "server"))]
pub(crate) fn all_hold(requirements: &Value, labels: &Value) -> bool {
    items(requirements).iter().all(|requirement| {
        let values = items(&requirement["values"]).iter().map(text);
        holds(text(&requirement["operator"]), values, labels[text(&requirement["key"])].as_str())
    })
}

/// The `matchLabels` and `matchExpressions` of a selector, as they are written on a command line.
#[cfg(feature = "server")]
pub(crate) fn spell(labels: &Value, requirements: &Value) -> String {
    let equal = labels.as_object().into_iter().flatten().map(|(key, value)| (&**key, format!("{key}={}", text(value))));
    let others = items(requirements).iter().map(|requirement| {
        let (key, mut values) =
            (text(&requirement["key"]), Vec::from_iter(items(&requirement["values"]).iter().map(text)));
        values.order();
        let term = match text(&requirement["operator"]) {
            "Exists" => key.to_owned(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        };
        (key, term)
    });
    let mut terms: Vec<_> = equal.chain(others).collect();
    terms.order_by_key(|(key, _)| *key);
    terms.into_iter().map(|(_, term)| term).collect::<Vec<_>>().join(",")
}
