//! The kinds that keep pods running.

use std::collections::BTreeSet;

use k8s_openapi::api::apps::v1::{
    DaemonSet, DaemonSetSpec, Deployment, DeploymentSpec, DeploymentStrategy, ReplicaSet, ReplicaSetSpec,
    RollingUpdateDaemonSet, StatefulSet, StatefulSetSpec,
};
use k8s_openapi::api::core::v1::{PersistentVolumeClaimVolumeSource, PodTemplateSpec, ReplicationController, Volume};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use super::{At, check, list, pod, present, report, selector, storage, text};
use crate::equality::equal;
use crate::order::InsertAll;
use crate::strategy::names;
use crate::{Context, FieldError};

pub(super) const UNSELECTED: &str = "`selector` does not match template `labels`";

/// Checks the selector of a workload against its template. Returns `None` if there is none, else whether it is sound.
fn selection(spec: At<'_>, chosen: &LabelSelector, template: &PodTemplateSpec) -> Option<bool> {
    let (at, labels) = (spec.field("selector"), template.metadata.as_ref().and_then(|meta| meta.labels.as_ref()));
    // k8s-openapi reads an absent selector as an empty one, but it selects nothing where that selects all.
    let is_given = !selector::is_empty(chosen) || !at.sent().is_some_and(Value::is_null);
    let is_sound = selector::check(at, Some(chosen));
    at.ensure(!is_given || !selector::is_empty(chosen), chosen, "a selector that is not empty is required");
    let selects = is_given && (!is_sound || selector::matches(chosen, labels));
    spec.field("template.metadata.labels").ensure(selects, labels, UNSELECTED);
    is_given.then_some(is_sound)
}

/// The selector and the template of a kind that has replicas. Returns whether the template was looked into.
fn replicated_template(spec: At<'_>, chosen: &LabelSelector, template: &PodTemplateSpec, added: &[Volume]) -> bool {
    let selection = selection(spec, chosen, template);
    spec.field("selector").require(selection.is_some(), "");
    let is_broken = selection == Some(false);
    if is_broken {
        spec.field("selector").invalid(chosen, "invalid label selector");
    } else {
        pod::template(spec.field("template"), Some(template), added);
    }
    !is_broken
}

fn keeps_running(spec: At<'_>, template: &PodTemplateSpec) {
    if let Some(pod) = &template.spec {
        spec.field("template.spec.restartPolicy").one_of(pod.restart_policy.as_deref(), &["Always"]);
        let detail = "not supported for pods that keep running";
        spec.field("template.spec.activeDeadlineSeconds").forbid(pod.active_deadline_seconds.is_some(), detail);
    }
}

/// Checks the spec, or else an empty one, which Go cannot tell from none.
fn check_spec<T: Default>(root: At<'_>, spec: Option<&T>, checks: impl FnOnce(At<'_>, &T)) {
    checks(root.field("spec"), spec.unwrap_or(&T::default()));
}

pub fn deployment(object: &Deployment, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        check_spec(root, present(&object.spec), |at, spec: &DeploymentSpec| {
            if let Some(deadline) = spec.progress_deadline_seconds {
                let longer = deadline > spec.min_ready_seconds.unwrap_or(0);
                at.field("progressDeadlineSeconds").ensure(longer, deadline, "must be greater than minReadySeconds");
            }
            if replicated_template(at, &spec.selector, &spec.template, &[]) {
                keeps_running(at, &spec.template);
            }
            spec.strategy.iter().for_each(|strategy| deployment_strategy(at.field("strategy"), strategy));
        });
    })
}

fn deployment_strategy(at: At<'_>, strategy: &DeploymentStrategy) {
    at.one_of(strategy.type_.as_deref(), &["Recreate", "RollingUpdate"]);
    let (Some(rolling), at) = (&strategy.rolling_update, at.field("rollingUpdate")) else { return };
    if let Some(kind) = strategy.type_.as_deref().filter(|kind| *kind != "RollingUpdate") {
        return at.forbid(kind == "Recreate", "may not be specified when strategy `type` is 'Recreate'");
    }
    let unavailable = at.field("maxUnavailable").share(rolling.max_unavailable.as_ref());
    let surge = at.field("maxSurge").count_or_percent(rolling.max_surge.as_ref());
    at.field("maxUnavailable").ensure(
        (unavailable, surge) != (Some(0), Some(0)),
        0,
        "may not be 0 when `maxSurge` is 0",
    );
}

pub fn replica_set(object: &ReplicaSet, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        check_spec(root, present(&object.spec), |at, spec: &ReplicaSetSpec| {
            let empty = PodTemplateSpec::default();
            let template = spec.template.as_ref().unwrap_or(&empty);
            if replicated_template(at, &spec.selector, template, &[]) {
                keeps_running(at, template);
            }
        });
    })
}

pub fn replication_controller(object: &ReplicationController, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        check_spec(root, object.spec.as_ref(), |at, spec| {
            let labels = spec.template.as_ref().and_then(|template| template.metadata.as_ref()?.labels.as_ref());
            // The template's labels are the selector's default.
            let chosen =
                LabelSelector { match_labels: spec.selector.as_ref().or(labels).cloned(), ..Default::default() };
            at.field("selector").require(!selector::is_empty(&chosen), "");
            at.field("template").require(spec.template.is_some(), "");
            if let Some(template) = &spec.template {
                at.field("template.metadata.labels").ensure(selector::matches(&chosen, labels), labels, UNSELECTED);
                pod::template(at.field("template"), Some(template), &[]);
                keeps_running(at, template);
            }
        });
    })
}

pub fn daemon_set(object: &DaemonSet, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        check_spec(root, present(&object.spec), |at, spec: &DaemonSetSpec| {
            selection(at, &spec.selector, &spec.template);
            pod::template(at.field("template"), Some(&spec.template), &[]);
            keeps_running(at, &spec.template);
            let kind = spec.update_strategy.as_ref().and_then(|strategy| strategy.type_.as_deref());
            at.field("updateStrategy").one_of(kind, &["RollingUpdate", "OnDelete"]);
            let rolling = spec.update_strategy.as_ref().and_then(|strategy| strategy.rolling_update.as_ref());
            if let Some(rolling) = rolling.filter(|_| matches!(kind, None | Some("RollingUpdate"))) {
                daemon_rollout(at.field("updateStrategy.rollingUpdate"), rolling);
            }
        });
    })
}

/// A node's pod is replaced either after it stops or beside it.
fn daemon_rollout(at: At<'_>, rolling: &RollingUpdateDaemonSet) {
    let unavailable = rolling.max_unavailable.as_ref();
    let stops = unavailable.is_none() || at.field("maxUnavailable").share(unavailable).is_some_and(|count| count != 0);
    let surges = at.field("maxSurge").share(rolling.max_surge.as_ref()).is_some_and(|count| count != 0);
    at.field("maxSurge").ensure(
        !(stops && surges),
        &rolling.max_surge,
        "may not be set when maxUnavailable is non-zero",
    );
    at.field("maxUnavailable").require(stops || surges, "cannot be 0 when maxSurge is 0");
}

pub fn stateful_set(object: &StatefulSet, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        check_spec(root, present(&object.spec), |at, spec: &StatefulSetSpec| {
            let policy = spec.pod_management_policy.as_deref().unwrap_or("OrderedReady");
            let known = matches!(policy, "OrderedReady" | "Parallel");
            at.field("podManagementPolicy").ensure(known, policy, "must be 'OrderedReady' or 'Parallel'");
            if let Some(strategy) = &spec.update_strategy {
                let kind = strategy.type_.as_deref().unwrap_or("RollingUpdate");
                let known = matches!(kind, "RollingUpdate" | "OnDelete");
                at.field("updateStrategy").ensure(known, kind, "must be 'RollingUpdate' or 'OnDelete'");
                let fits = kind != "OnDelete" || strategy.rolling_update.is_none();
                let detail = "only allowed for updateStrategy 'RollingUpdate'";
                at.field("updateStrategy.rollingUpdate").ensure(fits, &strategy.rolling_update, detail);
                let partition = strategy.rolling_update.as_ref().and_then(|rolling| rolling.partition);
                let partition = partition.filter(|_| kind == "RollingUpdate");
                at.field("updateStrategy.rollingUpdate.partition").non_negative(partition);
            }
            if let Some(policy) = &spec.persistent_volume_claim_retention_policy {
                let at = at.field("persistentVolumeClaimRetentionPolicy");
                at.field("whenDeleted").one_of(policy.when_deleted.as_deref(), &["Retain", "Delete"]);
                at.field("whenScaled").one_of(policy.when_scaled.as_deref(), &["Retain", "Delete"]);
            }
            let claims = list(&spec.volume_claim_templates);
            // An update cannot change these, and is told only that.
            if !cx.is_update() {
                at.field("serviceName").optional_form(text(&spec.service_name), names::dns_label);
                for (at, claim) in at.items("volumeClaimTemplates", claims) {
                    storage::claim_spec(at.field("spec"), claim.spec.as_ref());
                }
            }
            let names: BTreeSet<_> = claims.iter().map(|claim| text(&claim.metadata.name)).insert_all();
            replicated_template(
                at,
                &spec.selector,
                &spec.template,
                &Vec::from_iter(names.into_iter().map(claim_volume)),
            );
            keeps_running(at, &spec.template);
        });
    })
}

/// The volume that each pod of a StatefulSet gets for a claim template.
fn claim_volume(name: &str) -> Volume {
    let claim = PersistentVolumeClaimVolumeSource { claim_name: name.into(), read_only: None };
    Volume { name: name.into(), persistent_volume_claim: Some(claim), ..Volume::default() }
}

pub fn stateful_set_update(new: &StatefulSet, old: &StatefulSet, _: &Context) -> Vec<FieldError> {
    let (Some(new), Some(old)) = (present::<StatefulSetSpec>(&new.spec), present::<StatefulSetSpec>(&old.spec)) else {
        return Vec::new();
    };
    let same = equal(&new.selector, &old.selector)
        && text(&new.service_name) == text(&old.service_name)
        && new.pod_management_policy == old.pod_management_policy
        && equal(&new.volume_claim_templates, &old.volume_claim_templates);
    let detail = "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', \
                  'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and \
                  'minReadySeconds' are forbidden";
    report(|root| root.field("spec").forbid(!same, detail))
}

/// No count of pods is above `replicas`, and no more are available than ready.
fn replica_counts(
    replicas: i32,
    ready: Option<i32>,
    available: Option<i32>,
    others: &[(&str, Option<i32>)],
) -> Vec<FieldError> {
    report(|root| {
        let at = root.field("status");
        for (name, count) in [("readyReplicas", ready), ("availableReplicas", available)].iter().chain(others) {
            at.field(name).ensure(count.unwrap_or(0) <= replicas, count, "cannot be greater than status.replicas");
        }
        let fits = available.unwrap_or(0) <= ready.unwrap_or(0);
        at.field("availableReplicas").ensure(fits, available, "cannot be greater than readyReplicas");
    })
}

pub fn deployment_status(new: &Deployment, _: &Deployment, _: &Context) -> Vec<FieldError> {
    let Some(status) = &new.status else { return Vec::new() };
    let others = [("updatedReplicas", status.updated_replicas)];
    replica_counts(status.replicas.unwrap_or(0), status.ready_replicas, status.available_replicas, &others)
}

pub fn replica_set_status(new: &ReplicaSet, _: &ReplicaSet, _: &Context) -> Vec<FieldError> {
    let Some(status) = &new.status else { return Vec::new() };
    let others = [("fullyLabeledReplicas", status.fully_labeled_replicas)];
    replica_counts(status.replicas, status.ready_replicas, status.available_replicas, &others)
}

pub fn stateful_set_status(new: &StatefulSet, _: &StatefulSet, _: &Context) -> Vec<FieldError> {
    let Some(status) = &new.status else { return Vec::new() };
    let others = [("currentReplicas", status.current_replicas), ("updatedReplicas", status.updated_replicas)];
    replica_counts(status.replicas, status.ready_replicas, status.available_replicas, &others)
}
