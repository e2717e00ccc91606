//! The kinds that keep pods running.

use k8s_openapi::api::apps::v1::{
    DaemonSet, DaemonSetSpec, Deployment, DeploymentSpec, DeploymentStrategy, ReplicaSet, ReplicaSetSpec,
    RollingUpdateDaemonSet, StatefulSet, StatefulSetSpec,
};
use k8s_openapi::api::core::v1::{PodTemplateSpec, ReplicationController};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{At, check, list, pod, present, report, selector, storage, text};
use crate::equality::equal;
use crate::strategy::names;
use crate::{Context, FieldError};

const EMPTY_SELECTOR: &str = "a selector that is not empty is required";
pub(super) const UNSELECTED: &str = "`selector` does not match template `labels`";

/// k8s-openapi reads an absent selector as an empty one. This corrects the errors for one who knows that it was absent.
#[cfg(feature = "server")]
pub(crate) fn blame_absent_selector(kind: &str, labels: &serde_json::Value, errors: &mut Vec<FieldError>) {
    let Some(index) = errors.iter().position(|error| error.detail == EMPTY_SELECTOR) else { return };
    errors[index] = FieldError::invalid("spec.template.metadata.labels", labels, UNSELECTED);
    if kind != "DaemonSet" {
        errors.insert(index, FieldError::new(crate::FieldErrorKind::Required, "spec.selector", ""));
    }
}

/// The selector and the template of a workload, and that one selects the other.
fn selected_template(spec: At<'_>, chosen: &LabelSelector, template: &PodTemplateSpec, claims: &[&str]) {
    let errors = spec.error_count();
    selector::check(spec.field("selector"), Some(chosen));
    if spec.error_count() > errors {
        return;
    }
    spec.field("selector").ensure(!selector::is_empty(chosen), chosen, EMPTY_SELECTOR);
    let at = spec.field("template");
    let labels = template.metadata.as_ref().and_then(|meta| meta.labels.as_ref());
    at.field("metadata.labels").ensure(selector::matches(chosen, labels), labels, UNSELECTED);
    pod::template(at, Some(template), claims);
    if let Some(pod) = &template.spec {
        at.field("spec.restartPolicy").one_of(pod.restart_policy.as_deref(), &["Always"]);
        let detail = "not supported for pods that keep running";
        at.field("spec.activeDeadlineSeconds").forbid(pod.active_deadline_seconds.is_some(), detail);
    }
}

/// As `selected_template`, for the kinds that also refuse a broken selector as a whole.
fn replicated_template(spec: At<'_>, chosen: &LabelSelector, template: &PodTemplateSpec, claims: &[&str]) {
    let sound = report(|at| selector::check(at, Some(chosen))).is_empty();
    selected_template(spec, chosen, template, claims);
    spec.field("selector").ensure(sound, chosen, "invalid label selector");
}

/// Checks the spec, or else an empty one, which Go cannot tell from none.
fn check_spec<T: Default>(root: At<'_>, spec: Option<&T>, checks: impl FnOnce(At<'_>, &T)) {
    checks(root.field("spec"), spec.unwrap_or(&T::default()));
}

pub fn deployment(object: &Deployment, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        check_spec(root, present(&object.spec), |at, spec: &DeploymentSpec| {
            at.field("replicas").non_negative(spec.replicas);
            at.field("minReadySeconds").non_negative(spec.min_ready_seconds);
            at.field("revisionHistoryLimit").non_negative(spec.revision_history_limit);
            if let Some(deadline) = spec.progress_deadline_seconds {
                let longer = deadline > spec.min_ready_seconds.unwrap_or(0);
                at.field("progressDeadlineSeconds").ensure(longer, deadline, "must be greater than minReadySeconds");
            }
            replicated_template(at, &spec.selector, &spec.template, &[]);
            spec.strategy.iter().for_each(|strategy| deployment_strategy(at.field("strategy"), strategy));
        });
    })
}

fn deployment_strategy(at: At<'_>, strategy: &DeploymentStrategy) {
    at.one_of(strategy.type_.as_deref(), &["Recreate", "RollingUpdate"]);
    let (Some(rolling), at) = (&strategy.rolling_update, at.field("rollingUpdate")) else { return };
    if text(&strategy.type_) == "Recreate" {
        return at.forbid(true, "may not be specified when strategy `type` is 'Recreate'");
    }
    let unavailable = at.field("maxUnavailable").share(rolling.max_unavailable.as_ref());
    let surge = at.field("maxSurge").count_or_percent(rolling.max_surge.as_ref());
    at.field("maxUnavailable").ensure(
        (unavailable, surge) != (Some(0), Some(0)),
        0,
        "may not be 0 when `maxSurge` is 0",
    );
}

pub fn replica_set(object: &ReplicaSet, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        check_spec(root, present(&object.spec), |at, spec: &ReplicaSetSpec| {
            at.field("replicas").non_negative(spec.replicas);
            at.field("minReadySeconds").non_negative(spec.min_ready_seconds);
            replicated_template(at, &spec.selector, spec.template.as_ref().unwrap_or(&PodTemplateSpec::default()), &[]);
        });
    })
}

pub fn replication_controller(object: &ReplicationController, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        check_spec(root, object.spec.as_ref(), |at, spec| {
            at.field("replicas").non_negative(spec.replicas);
            if at.field("template").require(spec.template.is_some(), "") {
                pod::template(at.field("template"), spec.template.as_ref(), &[]);
            }
        });
    })
}

pub fn daemon_set(object: &DaemonSet, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        check_spec(root, present(&object.spec), |at, spec: &DaemonSetSpec| {
            at.field("minReadySeconds").non_negative(spec.min_ready_seconds);
            at.field("revisionHistoryLimit").non_negative(spec.revision_history_limit);
            selected_template(at, &spec.selector, &spec.template, &[]);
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

pub fn stateful_set(object: &StatefulSet, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        check_spec(root, present(&object.spec), |at, spec: &StatefulSetSpec| {
            at.field("replicas").non_negative(spec.replicas);
            at.field("minReadySeconds").non_negative(spec.min_ready_seconds);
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
                at.field("updateStrategy.rollingUpdate.partition").non_negative(partition);
            }
            at.field("serviceName").optional_form(text(&spec.service_name), names::dns_label);
            at.field("ordinals.start").non_negative(spec.ordinals.as_ref().and_then(|ordinals| ordinals.start));
            if let Some(policy) = &spec.persistent_volume_claim_retention_policy {
                let at = at.field("persistentVolumeClaimRetentionPolicy");
                at.field("whenDeleted").one_of(policy.when_deleted.as_deref(), &["Retain", "Delete"]);
                at.field("whenScaled").one_of(policy.when_scaled.as_deref(), &["Retain", "Delete"]);
            }
            for (at, claim) in at.items("volumeClaimTemplates", list(&spec.volume_claim_templates)) {
                storage::claim_spec(at.field("spec"), claim.spec.as_ref());
            }
            let claims =
                Vec::from_iter(list(&spec.volume_claim_templates).iter().map(|claim| text(&claim.metadata.name)));
            replicated_template(at, &spec.selector, &spec.template, &claims);
        });
    })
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

/// No count of pods is negative or above `replicas`, and no more are available than ready.
fn replica_counts(
    replicas: i32,
    ready: Option<i32>,
    available: Option<i32>,
    others: &[(&str, Option<i32>)],
) -> Vec<FieldError> {
    report(|root| {
        let at = root.field("status");
        at.field("replicas").non_negative(Some(replicas));
        for (name, count) in [("readyReplicas", ready), ("availableReplicas", available)].iter().chain(others) {
            at.field(name).non_negative(*count);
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
