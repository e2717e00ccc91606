//! The kinds that hold the spec of a pod, and what gates take from it that no tag can name.

use std::collections::HashSet;

use k8s_openapi::api::apps::v1::{
    DaemonSet, DaemonSetSpec, Deployment, DeploymentSpec, ReplicaSet, ReplicaSetSpec, StatefulSet, StatefulSetSpec,
};
use k8s_openapi::api::batch::v1::{CronJob, CronJobSpec, Job, JobSpec, JobTemplateSpec};
use k8s_openapi::api::core::v1::{
    Pod, PodSpec, PodTemplate, PodTemplateSpec, ReplicationController, ReplicationControllerSpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::validation::{list, present};
use super::{CONTAINER_RESTART_RULES, IMAGE_VOLUME};
use crate::Context;

pub(super) trait PodHolder: k8s_openapi::Metadata<Ty = ObjectMeta> {
    fn pod(&self) -> Option<&PodSpec>;
    fn pod_mut(&mut self) -> Option<&mut PodSpec>;
}

fn present_mut<'a, T>(field: impl Into<Option<&'a mut T>>) -> Option<&'a mut T> {
    field.into()
}

/// Each field on the way has its type, since k8s-openapi's versions differ in which are optional.
macro_rules! pod_holders {
    ($($kind:ty { $($field:ident: $held:ty),* })*) => {$(
        impl PodHolder for $kind {
            fn pod(&self) -> Option<&PodSpec> {
                let holder = self;
                $(let holder = present::<$held>(&holder.$field)?;)*
                holder.spec.as_ref()
            }

            fn pod_mut(&mut self) -> Option<&mut PodSpec> {
                let holder = self;
                $(let holder = present_mut::<$held>(&mut holder.$field)?;)*
                holder.spec.as_mut()
            }
        }
    )*};
}

pod_holders! {
    CronJob { spec: CronJobSpec, job_template: JobTemplateSpec, spec: JobSpec, template: PodTemplateSpec }
    DaemonSet { spec: DaemonSetSpec, template: PodTemplateSpec }
    Deployment { spec: DeploymentSpec, template: PodTemplateSpec }
    Job { spec: JobSpec, template: PodTemplateSpec }
    Pod {}
    PodTemplate { template: PodTemplateSpec }
    ReplicaSet { spec: ReplicaSetSpec, template: PodTemplateSpec }
    ReplicationController { spec: ReplicationControllerSpec, template: PodTemplateSpec }
    StatefulSet { spec: StatefulSetSpec, template: PodTemplateSpec }
}

pub(super) fn on_create<K: PodHolder>(new: &mut K, cx: &Context) {
    drop_gated(new.pod_mut(), None, cx);
}

pub(super) fn on_update<K: PodHolder>(new: &mut K, old: &K, cx: &Context) {
    drop_gated(new.pod_mut(), old.pod(), cx);
}

fn drop_gated(new: Option<&mut PodSpec>, old: Option<&PodSpec>, cx: &Context) {
    let Some(new) = new else { return };
    if !cx.is_enabled(IMAGE_VOLUME) && old.is_none_or(|old| list(&old.volumes).iter().all(|it| it.image.is_none())) {
        drop_image_volumes(new);
    }
    // A sidecar's policy is older than the gate.
    let is_gated = |policy: &str| policy != "Always";
    let mut stored = old.into_iter().flat_map(|old| list(&old.init_containers));
    if !cx.is_enabled(CONTAINER_RESTART_RULES) && !stored.any(|it| it.restart_policy.as_deref().is_some_and(is_gated)) {
        for container in new.init_containers.iter_mut().flatten() {
            container.restart_policy.take_if(|policy| is_gated(policy.as_str()));
        }
    }
}

/// The whole volume goes, and its mounts with it.
fn drop_image_volumes(spec: &mut PodSpec) {
    let images = list(&spec.volumes).iter().filter(|volume| volume.image.is_some());
    let names: HashSet<String> = images.map(|volume| volume.name.clone()).collect();
    if names.is_empty() {
        return;
    }
    spec.volumes.iter_mut().for_each(|volumes| volumes.retain(|volume| volume.image.is_none()));
    let lasting = spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten());
    let ephemeral = spec.ephemeral_containers.iter_mut().flatten().map(|container| &mut container.volume_mounts);
    for mounts in lasting.map(|container| &mut container.volume_mounts).chain(ephemeral).flatten() {
        mounts.retain(|mount| !names.contains(&mount.name));
    }
}
