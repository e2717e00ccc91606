//! The metrics of a HorizontalPodAutoscaler, as `kubectl get` shows them.

use jiff::Timestamp;
use serde_json::Value;

use super::cells::string;
use crate::builtin::autoscaling;
use crate::json::items;

/// The cell lists this many metrics, and counts the rest.
const LISTED: usize = 2;

pub(super) fn targets(autoscaler: &Value, _: Timestamp) -> Value {
    let mut autoscaler = autoscaler.clone();
    if autoscaler["apiVersion"] == autoscaling::V1 {
        autoscaling::to_v2(&mut autoscaler);
    }
    let (metrics, current) = (items(&autoscaler["spec"]["metrics"]), &autoscaler["status"]["currentMetrics"]);
    let listed = metrics.iter().take(LISTED).enumerate().map(|(index, metric)| progress(metric, &current[index]));
    let listed = listed.collect::<Vec<_>>().join(", ");
    match metrics.len() {
        0 => "<none>".into(),
        1..=LISTED => listed.into(),
        count => format!("{listed} + {} more...", count - LISTED).into(),
    }
}

fn progress(metric: &Value, measured: &Value) -> String {
    let sources = ["object", "pods", "resource", "containerResource", "external"];
    let Some(source) = sources.into_iter().find(|source| metric[source].is_object()) else {
        return "<unknown type>".into();
    };
    let (target, current) = (&metric[source]["target"], &measured[source]["current"]);
    let figure = ["averageValue", "averageUtilization"].into_iter().find(|figure| target.get(figure).is_some());
    let [current, target] = [current, target].map(|side| match &side[figure.unwrap_or("value")] {
        Value::Null => "<unknown>".to_owned(),
        Value::Number(percentage) => format!("{percentage}%"),
        quantity => string(quantity).to_owned(),
    });
    match source {
        "resource" | "containerResource" => format!("{}: {current}/{target}", string(&metric[source]["name"])),
        "object" | "external" if figure.is_some() => format!("{current}/{target} (avg)"),
        _ => format!("{current}/{target}"),
    }
}
