//! What some kinds do to an object before it is compared and validated, beyond what a declaration can say.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{DaemonSet, DaemonSetSpec};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::api::core::v1::{
    Namespace, ObjectReference, PersistentVolume, PersistentVolumeClaim, PersistentVolumeClaimSpec, Pod,
    PodAffinityTerm, PodCondition, PodSpec, ServiceAccount, TypedLocalObjectReference, TypedObjectReference,
};
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointSlice};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta, Time};

use super::validation::{list, present, text};
use super::{CROSS_NAMESPACE_VOLUME_DATA_SOURCE, pod_holder};
use crate::Context;
use crate::equality::equal;
use crate::equality::quantity::Amount;

pub(super) fn namespace(namespace: &mut Namespace, _: &Context) {
    namespace.status.get_or_insert_default().phase = Some("Active".into());
    let finalizers = namespace.spec.get_or_insert_default().finalizers.get_or_insert_default();
    if !finalizers.iter().any(|name| name == "kubernetes") {
        finalizers.push("kubernetes".into());
    }
}

/// Only `/finalize` changes the spec.
pub(super) fn namespace_update(new: &mut Namespace, old: &Namespace, _: &Context) {
    new.spec.clone_from(&old.spec);
}

pub(super) fn signing_request_update(
    new: &mut CertificateSigningRequest,
    old: &CertificateSigningRequest,
    _: &Context,
) {
    new.spec.clone_from(&old.spec);
}

/// Of a reference to a Secret only the name is kept.
pub(super) fn service_account(account: &mut ServiceAccount) {
    for secret in account.secrets.iter_mut().flatten() {
        *secret = ObjectReference { name: secret.name.take(), ..Default::default() };
    }
}

pub(super) fn volume(volume: &mut PersistentVolume, cx: &Context) {
    let status = volume.status.get_or_insert_default();
    status.phase = Some("Pending".into());
    status.last_phase_transition_time = Some(Time(cx.now()));
}

pub(super) fn claim(claim: &mut PersistentVolumeClaim, cx: &Context) {
    data_sources(claim, None, cx);
}

pub(super) fn claim_update(new: &mut PersistentVolumeClaim, old: &PersistentVolumeClaim, cx: &Context) {
    data_sources(new, old.spec.as_ref(), cx);
}

/// Either of a claim's two fields for its source fills in the other.
fn data_sources(claim: &mut PersistentVolumeClaim, before: Option<&PersistentVolumeClaimSpec>, cx: &Context) {
    let Some(spec) = &mut claim.spec else { return };
    if before.is_none_or(|before| before.data_source.is_none() && before.data_source_ref.is_none()) {
        // No tag says this: the gate is on the namespace, but the whole reference goes.
        let crosses = cx.is_enabled(CROSS_NAMESPACE_VOLUME_DATA_SOURCE);
        spec.data_source_ref.take_if(|source| !crosses && !text(&source.namespace).is_empty());
        // Alone, the older field names only a claim or a snapshot.
        spec.data_source.take_if(|source| {
            let named = (text(&source.api_group), source.kind.as_str());
            spec.data_source_ref.is_none()
                && !matches!(named, ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot"))
        });
    }
    match (spec.data_source.clone(), spec.data_source_ref.clone()) {
        (Some(TypedLocalObjectReference { api_group, kind, name }), None) => {
            spec.data_source_ref = Some(TypedObjectReference { api_group, kind, name, namespace: None });
        }
        (None, Some(TypedObjectReference { api_group, kind, name, namespace })) if text(&namespace).is_empty() => {
            spec.data_source = Some(TypedLocalObjectReference { api_group, kind, name });
        }
        _ => {}
    }
}

/// The v1 API ignores writes to `deprecatedTopology`.
pub(super) fn endpoint_slice(slice: &mut EndpointSlice, _: &Context) {
    let endpoints: Option<&mut Vec<Endpoint>> = (&mut slice.endpoints).into();
    endpoints.into_iter().flatten().for_each(|endpoint| endpoint.deprecated_topology = None);
}

pub(super) fn endpoint_slice_update(new: &mut EndpointSlice, _: &EndpointSlice, cx: &Context) {
    endpoint_slice(new, cx);
}

pub(crate) const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

fn template_generation(set: &DaemonSet) -> i64 {
    let annotation = set.metadata.annotations.as_ref().and_then(|annotations| annotations.get(TEMPLATE_GENERATION));
    annotation.and_then(|number| number.parse().ok()).unwrap_or(0)
}

fn set_template_generation(set: &mut DaemonSet, generation: i64) {
    set.metadata.annotations.get_or_insert_default().insert(TEMPLATE_GENERATION.into(), generation.to_string());
}

pub(super) fn daemon_set(set: &mut DaemonSet, cx: &Context) {
    pod_holder::on_create(set, cx);
    set_template_generation(set, template_generation(set).max(1));
}

pub(super) fn daemon_set_update(new: &mut DaemonSet, old: &DaemonSet, cx: &Context) {
    pod_holder::on_update(new, old, cx);
    let specs = present::<DaemonSetSpec>(&new.spec).zip(present::<DaemonSetSpec>(&old.spec));
    let changed = specs.is_some_and(|(new, old)| !equal(&new.template, &old.template));
    set_template_generation(new, template_generation(old).saturating_add(changed.into()));
}

const JOB_UID: &str = "batch.kubernetes.io/controller-uid";

pub(super) fn generated_job_labels(job: &ObjectMeta) -> impl Iterator<Item = (String, String)> {
    let (name, uid) = (text(&job.name), text(&job.uid));
    let labels = [("job-name", name), ("batch.kubernetes.io/job-name", name), ("controller-uid", uid), (JOB_UID, uid)];
    labels.into_iter().map(|(key, value)| (key.into(), value.into()))
}

/// Ties a Job to its own pods, unless its author chose the selector.
pub(super) fn job(job: &mut Job, cx: &Context) {
    pod_holder::on_create(job, cx);
    let Some(spec) = job.spec.as_mut().filter(|spec| spec.manual_selector != Some(true)) else { return };
    let labels = spec.template.metadata.get_or_insert_default().labels.get_or_insert_default();
    for (key, value) in generated_job_labels(&job.metadata) {
        labels.entry(key).or_insert(value);
    }
    let selected = spec.selector.get_or_insert_default().match_labels.get_or_insert_default();
    selected.entry(JOB_UID.into()).or_insert_with(|| text(&job.metadata.uid).into());
    job_labels(job);
}

/// A Job with no labels gets those of its pods.
pub(super) fn job_labels(job: &mut Job) {
    if job.metadata.labels.as_ref().is_none_or(BTreeMap::is_empty) {
        job.metadata.labels = job.spec.as_ref().and_then(|spec| spec.template.metadata.as_ref()?.labels.clone());
    }
}

pub(super) fn pod(pod: &mut Pod, cx: &Context) {
    pod_holder::on_create(pod, cx);
    if let (Some(spec), Some(labels)) = (&mut pod.spec, &pod.metadata.labels) {
        select_by_label_keys(spec, labels);
    }
    let status = pod.status.get_or_insert_default();
    status.phase = Some("Pending".into());
    status.qos_class = pod.spec.as_ref().map(|spec| quality_of_service(spec).into());
    if pod.spec.as_ref().is_some_and(|spec| !list(&spec.scheduling_gates).is_empty()) {
        status.conditions = Some(vec![PodCondition {
            type_: "PodScheduled".into(),
            status: "False".into(),
            reason: Some("SchedulingGated".into()),
            message: Some("Scheduling is blocked due to non-empty scheduling gates".into()),
            last_transition_time: Some(Time(cx.now())),
            ..Default::default()
        }]);
    }
}

/// Each of `matchLabelKeys` and `mismatchLabelKeys` becomes a requirement, with the Pod's own value.
fn select_by_label_keys(spec: &mut PodSpec, labels: &BTreeMap<String, String>) {
    let require = |selector: &mut Option<LabelSelector>, keys: &Option<Vec<String>>, operator: &str| {
        let Some(selector) = selector else { return };
        for (key, value) in list(keys).iter().filter_map(|key| labels.get_key_value(key)) {
            let requirement = LabelSelectorRequirement {
                key: key.clone(),
                operator: operator.into(),
                values: Some(vec![value.clone()]),
            };
            selector.match_expressions.get_or_insert_default().push(requirement);
        }
    };
    for spread in spec.topology_spread_constraints.iter_mut().flatten() {
        require(&mut spread.label_selector, &spread.match_label_keys, "In");
    }
    let Some(affinity) = &mut spec.affinity else { return };
    let near = affinity.pod_affinity.as_mut().map(|pods| {
        (
            &mut pods.required_during_scheduling_ignored_during_execution,
            &mut pods.preferred_during_scheduling_ignored_during_execution,
        )
    });
    let apart = affinity.pod_anti_affinity.as_mut().map(|pods| {
        (
            &mut pods.required_during_scheduling_ignored_during_execution,
            &mut pods.preferred_during_scheduling_ignored_during_execution,
        )
    });
    for (required, preferred) in near.into_iter().chain(apart) {
        let preferred = preferred.iter_mut().flatten().map(|weighted| &mut weighted.pod_affinity_term);
        for PodAffinityTerm { label_selector, match_label_keys, mismatch_label_keys, .. } in
            required.iter_mut().flatten().chain(preferred)
        {
            require(label_selector, match_label_keys, "In");
            require(label_selector, mismatch_label_keys, "NotIn");
        }
    }
}

pub(crate) fn quality_of_service(spec: &PodSpec) -> &'static str {
    let amount = |quantities: &Option<BTreeMap<String, Quantity>>, name: &str| {
        Amount::parse(&quantities.as_ref()?.get(name)?.0).filter(|amount| amount.digits > 0)
    };
    // What the pod is given as a whole decides alone.
    let containers = spec.containers.iter().chain(list(&spec.init_containers)).filter(|_| spec.resources.is_none());
    let given = containers.map(|container| container.resources.as_ref()).chain(spec.resources.as_ref().map(Some));
    let amounts = given.flat_map(|resources| {
        ["cpu", "memory"].map(|name| match resources {
            Some(resources) => (amount(&resources.requests, name), amount(&resources.limits, name)),
            None => (None, None),
        })
    });
    if amounts.clone().all(|amounts| amounts == (None, None)) {
        "BestEffort"
    } else if { amounts }.all(|(request, limit)| limit.is_some() && request.or(limit) == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

pub(super) fn pod_status(new: &mut Pod, old: &Pod, _: &Context) {
    let class = &mut new.status.get_or_insert_default().qos_class;
    *class = class.take().or_else(|| old.status.as_ref()?.qos_class.clone());
}

/// Only a pod that a node is running has to be waited for.
pub(super) fn pod_grace(pod: &Pod, requested: Option<i64>) -> Option<i64> {
    let ended = pod.status.as_ref().is_some_and(|status| matches!(text(&status.phase), "Failed" | "Succeeded"));
    let running = pod.spec.as_ref().filter(|spec| !ended && !text(&spec.node_name).is_empty());
    Some(running.and_then(|spec| requested.or(spec.termination_grace_period_seconds)).unwrap_or(0))
}
