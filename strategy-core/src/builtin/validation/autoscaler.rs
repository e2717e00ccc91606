//! HorizontalPodAutoscalers.

use k8s_openapi::api::autoscaling::v2::{
    CrossVersionObjectReference, HPAScalingRules, HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec,
    MetricIdentifier, MetricSpec, MetricTarget,
};

use super::{At, check, list, present, resources, text};
use crate::builtin::quantities::nanos;
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn autoscaler(object: &HorizontalPodAutoscaler, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let (at, empty) = (root.field("spec"), HorizontalPodAutoscalerSpec::default());
        let spec = present(&object.spec).unwrap_or(&empty);
        let (min, max) = (spec.min_replicas.unwrap_or(1), spec.max_replicas);
        let idle = list(&spec.metrics).iter().any(|metric| matches!(metric.type_.as_str(), "Object" | "External"));
        at.field("metrics").forbid(min == 0 && !idle, "scaling to zero needs an Object or External metric");
        at.field("maxReplicas").ensure(max >= min.max(1), max, "must be at least 1, and at least `minReplicas`");
        let target = &spec.scale_target_ref;
        reference(at.field("scaleTargetRef"), target);
        let version = text(&target.api_version);
        let grouped = version.find('/').is_some_and(|end| end > 0) || target.kind == "ReplicationController";
        at.field("scaleTargetRef.apiVersion").ensure(grouped, version, "apiVersion must specify API group");
        at.items("metrics", list(&spec.metrics)).for_each(|(at, one)| metric(at, one));
        if let Some(behavior) = &spec.behavior {
            behavior.scale_up.iter().for_each(|up| rules(at.field("behavior.scaleUp"), up));
            behavior.scale_down.iter().for_each(|down| rules(at.field("behavior.scaleDown"), down));
        }
    })
}

fn reference(at: At<'_>, reference: &CrossVersionObjectReference) {
    at.field("kind").required_form(&reference.kind, names::path_segment);
    at.field("name").required_form(&reference.name, names::path_segment);
    let version = text(&reference.api_version);
    at.field("apiVersion").ensure(version.matches('/').count() < 2, version, "must be a version or group/version");
}

fn rules(at: At<'_>, rules: &HPAScalingRules) {
    at.field("policies")
        .require(rules.policies.as_ref().is_none_or(|given| !given.is_empty()), "must specify at least one Policy");
    at.field("selectPolicy").one_of(rules.select_policy.as_deref(), &["Disabled", "Max", "Min"]);
    for (at, policy) in at.items("policies", list(&rules.policies)) {
        at.field("type").one_of(Some(&policy.type_), &["Percent", "Pods"]);
    }
}

fn metric(at: At<'_>, metric: &MetricSpec) {
    let sources = [
        ("Object", "object", metric.object.is_some()),
        ("External", "external", metric.external.is_some()),
        ("Pods", "pods", metric.pods.is_some()),
        ("Resource", "resource", metric.resource.is_some()),
        ("ContainerResource", "containerResource", metric.container_resource.is_some()),
    ];
    at.field("type").non_empty(&metric.type_);
    at.field("type").one_of(Some(&metric.type_), &sources.map(|(kind, ..)| kind));
    let several = sources.iter().filter(|(.., given)| *given).count() > 1;
    for (kind, field, given) in sources {
        at.field(field).require(given || kind != metric.type_, "must populate information for the given metric source");
        at.field(field).forbid(given && several && kind != metric.type_, "must populate the given metric source only");
    }
    first_source(at, metric);
}

fn first_source(at: At<'_>, metric: &MetricSpec) {
    const NO_VALUE: &str = "must set either a target value or averageValue";
    if let Some(source) = &metric.object {
        let at = at.field("object");
        reference(at.field("describedObject"), &source.described_object);
        named_metric(at, &source.metric, &source.target);
        at.field("target.averageValue")
            .require(source.target.value.is_some() || source.target.average_value.is_some(), NO_VALUE);
    } else if let Some(source) = &metric.external {
        let (at, total, average) =
            (at.field("external"), source.target.value.is_some(), source.target.average_value.is_some());
        named_metric(at, &source.metric, &source.target);
        at.field("target.averageValue").require(total || average, NO_VALUE);
        at.field("target.value").forbid(total && average, "may not set both a target value and a per-pod target");
    } else if let Some(source) = &metric.pods {
        named_metric(at.field("pods"), &source.metric, &source.target);
        at.field("pods.target.averageValue").require(source.target.average_value.is_some(), "");
    } else if let Some(source) = &metric.resource {
        at.field("resource.name").non_empty(&source.name);
        resource_target(at.field("resource.target"), &source.target);
    } else if let Some(source) = &metric.container_resource {
        at.field("containerResource.name").required_form(&source.name, resources::name_in_container);
        at.field("containerResource.container").required_form(&source.container, names::dns_label);
        resource_target(at.field("containerResource.target"), &source.target);
    }
}

fn named_metric(at: At<'_>, metric: &MetricIdentifier, goal: &MetricTarget) {
    at.field("metric.name").required_form(&metric.name, names::path_segment);
    target(at.field("target"), goal);
}

fn resource_target(at: At<'_>, goal: &MetricTarget) {
    target(at, goal);
    let (share, raw) = (goal.average_utilization.is_some(), goal.average_value.is_some());
    at.field("averageUtilization").require(share || raw, "must set either a target raw value or a target utilization");
    at.field("averageValue").forbid(share && raw, "may not set both a target raw value and a target utilization");
}

fn target(at: At<'_>, target: &MetricTarget) {
    at.field("type").non_empty(&target.type_);
    let known = matches!(target.type_.as_str(), "Utilization" | "Value" | "AverageValue");
    at.field("type").ensure(known, &target.type_, "must be either Utilization, Value, or AverageValue");
    for (field, value) in [("value", &target.value), ("averageValue", &target.average_value)] {
        at.field(field).ensure(value.as_ref().is_none_or(|value| nanos(&value.0) > 0), value, "must be positive");
    }
    let share = target.average_utilization;
    at.field("averageUtilization").ensure(share.is_none_or(|share| share > 0), share, "must be greater than 0");
}
