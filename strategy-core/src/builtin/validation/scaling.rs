//! HorizontalPodAutoscalers, PodDisruptionBudgets and PriorityClasses.

use k8s_openapi::api::autoscaling::v2::{HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec, MetricSpec};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::scheduling::v1::PriorityClass;

use super::{At, check, list, present, report, selector};
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn autoscaler(object: &HorizontalPodAutoscaler, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        let (at, empty) = (root.field("spec"), HorizontalPodAutoscalerSpec::default());
        let spec = present(&object.spec).unwrap_or(&empty);
        let (min, max) = (spec.min_replicas.unwrap_or(1), spec.max_replicas);
        at.field("minReplicas").ensure(min >= 1, min, "must be greater than or equal to 1");
        let idle = list(&spec.metrics).iter().any(|metric| matches!(metric.type_.as_str(), "Object" | "External"));
        at.field("metrics").forbid(min == 0 && !idle, "scaling to zero needs an Object or External metric");
        at.field("maxReplicas").ensure(max >= min.max(1), max, "must be at least 1, and at least `minReplicas`");
        at.field("scaleTargetRef.kind").required_form(&spec.scale_target_ref.kind, names::path_segment);
        at.field("scaleTargetRef.name").required_form(&spec.scale_target_ref.name, names::path_segment);
        at.items("metrics", list(&spec.metrics)).for_each(|(at, one)| metric(at, one));
    })
}

fn metric(at: At<'_>, metric: &MetricSpec) {
    let source = match metric.type_.as_str() {
        "ContainerResource" => ("containerResource", metric.container_resource.is_some()),
        "External" => ("external", metric.external.is_some()),
        "Object" => ("object", metric.object.is_some()),
        "Pods" => ("pods", metric.pods.is_some()),
        "Resource" => ("resource", metric.resource.is_some()),
        other => {
            at.field("type").non_empty(other);
            return at
                .field("type")
                .one_of(Some(other), &["ContainerResource", "External", "Object", "Pods", "Resource"]);
        }
    };
    at.field(source.0).require(source.1, "must populate information for the given metric source");
}

pub fn disruption_budget(object: &PodDisruptionBudget, _: &Context) -> Vec<FieldError> {
    let Some(spec) = &object.spec else { return Vec::new() };
    report(|root| {
        let at = root.field("spec");
        let both = spec.min_available.is_some() && spec.max_unavailable.is_some();
        at.ensure(!both, "", "minAvailable and maxUnavailable cannot be both set");
        at.field("minAvailable").share(spec.min_available.as_ref());
        at.field("maxUnavailable").share(spec.max_unavailable.as_ref());
        let policy = spec.unhealthy_pod_eviction_policy.as_deref();
        at.field("unhealthyPodEvictionPolicy").one_of(policy, &["AlwaysAllow", "IfHealthyBudget"]);
        selector::check(at.field("selector"), spec.selector.as_ref());
    })
}

pub fn priority_class_update(new: &PriorityClass, old: &PriorityClass, _: &Context) -> Vec<FieldError> {
    report(|root| root.field("value").forbid(new.value != old.value, "may not be changed in an update"))
}
