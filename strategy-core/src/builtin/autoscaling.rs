//! Converts a HorizontalPodAutoscaler between `autoscaling/v2`, as which it is stored, and `autoscaling/v1`.
//!
//! The older version has a field only for CPU. It carries all else in annotations, so that a client of it loses nothing.

use serde_json::{Value, json};

use crate::json::{InOrder, items, text};
use crate::order::InsertAll;

pub(crate) const V1: &str = "autoscaling/v1";
pub(crate) const V2: &str = "autoscaling/v2";

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";

/// The order of the fields in those annotations.
const FIELDS: &str = "type status lastTransitionTime reason message object pods resource containerResource external \
    target kind name apiVersion metricName metricSelector targetValue currentValue targetAverageUtilization \
    currentAverageUtilization targetAverageValue currentAverageValue selector averageValue container matchLabels \
    matchExpressions ScaleUp ScaleDown StabilizationWindowSeconds SelectPolicy Policies Tolerance Type Value";

const RULE_FIELDS: [&str; 4] = ["policies", "selectPolicy", "stabilizationWindowSeconds", "tolerance"];

/// Whether a metric is what is aimed at or what was measured, as the start of the names of its figures.
#[derive(Clone, Copy, PartialEq)]
enum MetricSide {
    Target,
    Current,
}

impl MetricSide {
    fn name(self) -> &'static str {
        if self == Self::Target { "target" } else { "current" }
    }

    /// The fields of one source of metrics: the name in v1, and the path in v2.
    fn fields(self, source: &str) -> Vec<(String, Vec<&'static str>)> {
        let side = self.name();
        let plain = |v1: &str, v2: &[&'static str]| (v1.to_owned(), v2.to_vec());
        let figure = |v2| (format!("{side}{}", capitalized(v2)), vec![side, v2]);
        let metric = |selector| [plain("metricName", &["metric", "name"]), plain(selector, &["metric", "selector"])];
        match source {
            "object" => {
                let own = [plain("target", &["describedObject"]), plain("averageValue", &[side, "averageValue"])];
                metric("selector").into_iter().chain(own).chain([figure("value")]).collect()
            }
            "pods" => metric("selector").into_iter().chain([figure("averageValue")]).collect(),
            "external" => metric("metricSelector").into_iter().chain(["value", "averageValue"].map(figure)).collect(),
            _ => {
                let names = ["name", "container"].map(|name| plain(name, &[name]));
                names.into_iter().chain(["averageUtilization", "averageValue"].map(figure)).collect()
            }
        }
    }

    /// The figure that v1 writes as zero if the metric has none.
    fn compulsory_figure(self, source: &str) -> Option<&'static str> {
        match (source, self) {
            ("object", _) | ("external", Self::Current) => Some("value"),
            ("pods", _) | (_, Self::Current) => Some("averageValue"),
            _ => None,
        }
    }

    fn metric_to_v1(self, metric: &Value) -> Value {
        let mut converted = json!({"type": metric["type"]});
        for (name, source) in sources(metric) {
            let zero =
                self.compulsory_figure(name).map(|figure| (format!("{}{}", self.name(), capitalized(figure)), "0"));
            converted[name] = zero.into_iter().collect();
            for (field, path) in self.fields(name) {
                put(&mut converted[name], &[&field], path.iter().fold(source, |value, step| &value[step]).clone());
            }
        }
        converted
    }

    fn metric_to_v2(self, metric: &Value) -> Value {
        let mut converted = json!({"type": text(&metric["type"])});
        for (name, source) in sources(metric) {
            let new = &mut converted[name];
            self.fields(name).into_iter().for_each(|(field, path)| put(new, &path, source[field].clone()));
            if let (Some(figure), Some(Value::Object(figures))) =
                (self.compulsory_figure(name), new.get_mut(self.name()))
                && figures.len() > 1
            {
                figures.retain(|name, value| name != figure || value != "0");
            }
            if self == Self::Target {
                let kind = match (name, |figure| new["target"].get(figure).is_some()) {
                    (_, has) if has("averageUtilization") => "Utilization",
                    ("object", has) if !has("averageValue") => "Value",
                    ("external", has) if has("value") => "Value",
                    _ => "AverageValue",
                };
                new["target"]["type"] = kind.into();
            }
        }
        converted
    }

    /// The figure that v1 has a field for.
    fn cpu_utilization(self, metric: &Value) -> Option<&Value> {
        let is_cpu = metric["type"] == "Resource" && metric["resource"]["name"] == "cpu";
        metric["resource"][self.name()].get("averageUtilization").filter(|_| is_cpu)
    }
}

fn sources(metric: &Value) -> impl Iterator<Item = (&'static str, &Value)> {
    let names = ["object", "pods", "resource", "containerResource", "external"];
    names.into_iter().map(|name| (name, &metric[name])).filter(|(_, source)| source.is_object())
}

pub(crate) fn to_v1(autoscaler: &mut Value) {
    put(autoscaler, &["apiVersion"], V1.into());
    let [metrics, behavior] = ["metrics", "behavior"].map(|field| take(autoscaler, &["spec", field]));
    let [current, conditions] = ["currentMetrics", "conditions"].map(|field| take(autoscaler, &["status", field]));
    let (metrics, current) = (items(&metrics), items(&current));

    let target = metrics.iter().find_map(|metric| MetricSide::Target.cpu_utilization(metric));
    put(autoscaler, &["spec", "targetCPUUtilizationPercentage"], json!(target));
    let measured = current.iter().rev().find_map(|metric| MetricSide::Current.cpu_utilization(metric));
    put(autoscaler, &["status", "currentCPUUtilizationPercentage"], json!(measured));
    if autoscaler["status"].is_object() && autoscaler["status"]["currentReplicas"].is_null() {
        put(autoscaler, &["status", "currentReplicas"], 0.into());
    }

    let others = metrics.iter().filter(|metric| MetricSide::Target.cpu_utilization(metric).is_none());
    let annotations = [
        (METRICS, others.map(|metric| MetricSide::Target.metric_to_v1(metric)).collect()),
        (CURRENT_METRICS, current.iter().map(|metric| MetricSide::Current.metric_to_v1(metric)).collect()),
        (BEHAVIOR, if behavior.is_null() { behavior } else { behavior_to_v1(behavior) }),
        (CONDITIONS, conditions),
    ];
    for (name, value) in annotations.into_iter().filter(|(_, value)| value.is_object() || !items(value).is_empty()) {
        let ordered = InOrder::new(&value, |field| if field == "matchLabels" { "" } else { FIELDS });
        let text = serde_json::to_string(&ordered).unwrap_or_default();
        put(autoscaler, &["metadata", "annotations", name], text.into());
    }
}

/// An annotation that is no JSON is dropped.
pub(crate) fn to_v2(autoscaler: &mut Value) {
    put(autoscaler, &["apiVersion"], V2.into());
    let [others, current, behavior, conditions] = [METRICS, CURRENT_METRICS, BEHAVIOR, CONDITIONS]
        .map(|name| text(&take(autoscaler, &["metadata", "annotations", name])).parse::<Value>().unwrap_or_default());
    if autoscaler["metadata"]["annotations"] == json!({}) {
        take(autoscaler, &["metadata", "annotations"]);
    }
    let cpu = |side: MetricSide, percentage: Value| {
        let figure = format!("{}AverageUtilization", side.name());
        percentage.is_number().then(|| json!({"type": "Resource", "resource": {"name": "cpu", figure: percentage}}))
    };
    let target = cpu(MetricSide::Target, take(autoscaler, &["spec", "targetCPUUtilizationPercentage"]));
    let measured = cpu(MetricSide::Current, take(autoscaler, &["status", "currentCPUUtilizationPercentage"]));
    let metrics = items(&others).iter().chain(&target).map(|metric| MetricSide::Target.metric_to_v2(metric));
    let current = if current.is_array() { items(&current) } else { measured.as_slice() };
    let current = current.iter().map(|metric| MetricSide::Current.metric_to_v2(metric));
    put(autoscaler, &["spec", "metrics"], metrics.collect());
    put(autoscaler, &["spec", "behavior"], renamed(behavior, uncapitalized));
    put(autoscaler, &["status", "currentMetrics"], current.collect());
    put(autoscaler, &["status", "conditions"], conditions);
}

/// Kubernetes writes its internal type there, whose fields are capitalized and never left out.
fn behavior_to_v1(mut behavior: Value) -> Value {
    for direction in ["scaleUp", "scaleDown"] {
        let rules = &mut behavior[direction];
        if let Some(rules) = rules.as_object_mut() {
            RULE_FIELDS.into_iter().for_each(|field| _ = rules.entry(field).or_insert(Value::Null));
        }
    }
    renamed(behavior, capitalized)
}

fn renamed(value: Value, rename: fn(&str) -> String) -> Value {
    match value {
        Value::Object(fields) => {
            Value::Object(fields.into_iter().map(|(name, value)| (rename(&name), renamed(value, rename))).insert_all())
        }
        Value::Array(items) => items.into_iter().map(|item| renamed(item, rename)).collect(),
        scalar => scalar,
    }
}

fn capitalized(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

fn uncapitalized(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect()
}

fn take(object: &mut Value, path: &[&str]) -> Value {
    let Some((last, above)) = path.split_last() else { return Value::Null };
    let parent = above.iter().try_fold(object, |value, step| value.get_mut(step));
    parent.and_then(|parent| parent.as_object_mut()?.remove(*last)).unwrap_or_default()
}

/// Null and an empty list are not put. What is no object on the way becomes one.
fn put(object: &mut Value, path: &[&str], value: Value) {
    if !value.is_null() && value != json!([]) {
        crate::json::set_at(object, path.iter().copied(), value);
    }
}
