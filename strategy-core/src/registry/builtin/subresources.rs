//! The subresources other than `/status` and `/scale`. Each is the kind's strategy with a different part to write.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::{Namespace, Pod};

use super::step::{BuiltinRunner, run};
use crate::builtin::CertificateSigningRequestStrategy;
use crate::builtin::prepare::quality_of_service;
use crate::equality::equal;
use crate::registry::typed::StrategyStep;
use crate::{Context, FieldError, Strategy};

/// The strategy of a subresource, and its step.
pub(super) fn strategy<'a>(name: &str, old: &'a serde_json::Value) -> Option<(BuiltinRunner, StrategyStep<'a>)> {
    Some(match name {
        "approval" => (run::<CertificateSigningRequestStrategy>, StrategyStep::Status(old)),
        "ephemeralcontainers" => (run::<EphemeralContainers>, StrategyStep::Update(old)),
        "finalize" => (run::<Finalize>, StrategyStep::Update(old)),
        "resize" => (run::<Resize>, StrategyStep::Update(old)),
        _ => return None,
    })
}

#[derive(Strategy)]
#[strategy(remote = Namespace, __built_in, cluster_scoped, status(status))]
#[generation(none)]
struct Finalize;

#[derive(Strategy)]
#[strategy(remote = Pod, __built_in)]
#[strategy(status(status), prepare_for_update = only_ephemeral_containers, validate_update = only_additions)]
#[generation(tracks(spec))]
struct EphemeralContainers;

fn only_ephemeral_containers(new: &mut Pod, old: &Pod, _: &Context) {
    let sent = std::mem::replace(new, old.clone()).spec.unwrap_or_default();
    new.spec.get_or_insert_default().ephemeral_containers = sent.ephemeral_containers;
}

fn only_additions(new: &Pod, old: &Pod, _: &Context) -> Vec<FieldError> {
    let [new, old] = [new, old].map(|pod| pod.spec.iter().flat_map(|spec| spec.ephemeral_containers.iter().flatten()));
    let by_name: HashMap<_, _> = new.map(|container| (&container.name, container)).collect();
    let lost = old.filter(|old| !by_name.get(&old.name).is_some_and(|new| equal(*new, *old)));
    let detail = |name| format!("existing ephemeral container {name:?} may not be changed or removed");
    lost.map(|container| FieldError::forbidden("spec.ephemeralContainers", detail(container.name.clone()))).collect()
}

#[derive(Strategy)]
#[strategy(remote = Pod, __built_in, status(status), prepare_for_update = only_resources, validate_update = same_class)]
#[generation(tracks(spec))]
struct Resize;

fn only_resources(new: &mut Pod, old: &Pod, _: &Context) {
    let sent = std::mem::replace(new, old.clone()).spec.unwrap_or_default();
    let spec = new.spec.get_or_insert_default();
    let sidecars = spec.init_containers.iter_mut().flatten().zip(sent.init_containers.into_iter().flatten());
    for (container, sent) in spec.containers.iter_mut().zip(sent.containers).chain(sidecars) {
        (container.resources, container.resize_policy) = (sent.resources, sent.resize_policy);
    }
}

fn same_class(new: &Pod, old: &Pod, _: &Context) -> Vec<FieldError> {
    let [class, before] = [new, old].map(|pod| pod.spec.as_ref().map(quality_of_service));
    let refusal = || FieldError::invalid("spec", before, "Pod QOS Class may not change as a result of resizing");
    Vec::from_iter((class != before).then(refusal))
}
