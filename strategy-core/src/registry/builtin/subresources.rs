//! The subresources other than `/status` and `/scale`. Each is the kind's strategy with a different part to write.

use k8s_openapi::api::core::v1::{Namespace, Pod};

use crate::builtin::CertificateSigningRequestStrategy;
use crate::registry::typed::{self, Run, Step};
use crate::{Context, Strategy};

/// The strategy of a subresource, and its step.
pub(super) fn strategy<'a>(name: &str, old: &'a serde_json::Value) -> Option<(Run, Step<'a>)> {
    Some(match name {
        "approval" => (typed::run::<CertificateSigningRequestStrategy>, Step::Status(old)),
        "ephemeralcontainers" => (typed::run::<EphemeralContainers>, Step::Update(old)),
        "finalize" => (typed::run::<Finalize>, Step::Update(old)),
        "resize" => (typed::run::<Resize>, Step::Update(old)),
        _ => return None,
    })
}

#[derive(Strategy)]
#[strategy(remote = Namespace, cluster_scoped, status(status))]
#[generation(none)]
struct Finalize;

#[derive(Strategy)]
#[strategy(remote = Pod, status(status), prepare_for_update = only_ephemeral_containers)]
#[generation(tracks(spec))]
struct EphemeralContainers;

fn only_ephemeral_containers(new: &mut Pod, old: &Pod, _: &Context) {
    let sent = std::mem::replace(new, old.clone()).spec.unwrap_or_default();
    new.spec.get_or_insert_default().ephemeral_containers = sent.ephemeral_containers;
}

#[derive(Strategy)]
#[strategy(remote = Pod, status(status), prepare_for_update = only_resources)]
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
