//! What some kinds do to an object before it is compared and validated, beyond what a declaration can say.

use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::{DaemonSet, DaemonSetSpec};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::certificates::v1::CertificateSigningRequest;
use k8s_openapi::api::core::v1::{
    Container, Namespace, ObjectReference, PersistentVolume, PersistentVolumeClaim, Pod, PodCondition, PodSpec,
    ServiceAccount, TypedLocalObjectReference, TypedObjectReference,
};
use k8s_openapi::api::discovery::v1::{Endpoint, EndpointSlice};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::validation::{list, present, text};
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

/// Either of a claim's two fields for its source fills in the other.
pub(super) fn claim(claim: &mut PersistentVolumeClaim, _: &Context) {
    let Some(spec) = &mut claim.spec else { return };
    // Alone, the older field names only a claim or a snapshot.
    spec.data_source.take_if(|source| {
        let named = (text(&source.api_group), source.kind.as_str());
        spec.data_source_ref.is_none()
            && !matches!(named, ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot"))
    });
    match (spec.data_source.clone(), spec.data_source_ref.clone()) {
        (Some(TypedLocalObjectReference { api_group, kind, name }), None) => {
            spec.data_source_ref = Some(TypedObjectReference { api_group, kind, name, namespace: None });
        }
        (None, Some(TypedObjectReference { api_group, kind, name, namespace: None })) => {
            spec.data_source = Some(TypedLocalObjectReference { api_group, kind, name });
        }
        _ => {}
    }
}

pub(super) fn claim_update(new: &mut PersistentVolumeClaim, _: &PersistentVolumeClaim, cx: &Context) {
    claim(new, cx);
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

pub(super) fn daemon_set(set: &mut DaemonSet, _: &Context) {
    set_template_generation(set, template_generation(set).max(1));
}

pub(super) fn daemon_set_update(new: &mut DaemonSet, old: &DaemonSet, _: &Context) {
    let specs = present::<DaemonSetSpec>(&new.spec).zip(present::<DaemonSetSpec>(&old.spec));
    let changed = specs.is_some_and(|(new, old)| !equal(&new.template, &old.template));
    set_template_generation(new, template_generation(old).saturating_add(changed.into()));
}

/// Ties a Job to its own pods, unless its author chose the selector.
pub(super) fn job(job: &mut Job, _: &Context) {
    const UID: &str = "batch.kubernetes.io/controller-uid";
    let Some(spec) = job.spec.as_mut().filter(|spec| spec.manual_selector != Some(true)) else { return };
    let (name, uid) = (text(&job.metadata.name), text(&job.metadata.uid));
    let labels = spec.template.metadata.get_or_insert_default().labels.get_or_insert_default();
    for (key, value) in
        [("job-name", name), ("batch.kubernetes.io/job-name", name), ("controller-uid", uid), (UID, uid)]
    {
        labels.entry(key.into()).or_insert_with(|| value.into());
    }
    let selected = spec.selector.get_or_insert_default().match_labels.get_or_insert_default();
    selected.entry(UID.into()).or_insert_with(|| uid.into());
    job_labels(job);
}

/// A Job with no labels gets those of its pods.
pub(super) fn job_labels(job: &mut Job) {
    if job.metadata.labels.as_ref().is_none_or(BTreeMap::is_empty) {
        job.metadata.labels = job.spec.as_ref().and_then(|spec| spec.template.metadata.as_ref()?.labels.clone());
    }
}

pub(super) fn pod(pod: &mut Pod, cx: &Context) {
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

pub(crate) fn quality_of_service(spec: &PodSpec) -> &'static str {
    let amount = |quantities: &Option<BTreeMap<String, Quantity>>, name: &str| {
        Amount::parse(&quantities.as_ref()?.get(name)?.0).filter(|amount| amount.digits > 0)
    };
    let containers = spec.containers.iter().chain(list(&spec.init_containers));
    let amounts = containers.flat_map(|Container { resources, .. }| {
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
