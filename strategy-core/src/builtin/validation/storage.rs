//! Claims and storage classes.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec};
use k8s_openapi::api::storage::v1::StorageClass;

use super::{At, check, list, report, selector, text};
use crate::equality::equal;
use crate::equality::quantity::Amount;
use crate::strategy::names;
use crate::{Context, FieldError};

fn requested(spec: &PersistentVolumeClaimSpec) -> Option<&str> {
    Some(&spec.resources.as_ref()?.requests.as_ref()?.get("storage")?.0)
}

pub fn claim(object: &PersistentVolumeClaim, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| claim_spec(root.field("spec"), object.spec.as_ref()))
}

pub(super) fn claim_spec(at: At<'_>, spec: Option<&PersistentVolumeClaimSpec>) {
    let empty = PersistentVolumeClaimSpec::default();
    let spec = spec.unwrap_or(&empty);
    selector::check(at.field("selector"), spec.selector.as_ref());
    let modes = list(&spec.access_modes);
    at.field("accessModes").require(!modes.is_empty(), "at least 1 access mode is required");
    for mode in modes {
        let supported = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
        at.field("accessModes").one_of(Some(mode), &supported);
    }
    let size = requested(spec);
    if at.entry("resources", "storage").require(size.is_some(), "") {
        let positive = size.and_then(Amount::parse) > Amount::parse("0");
        at.entry("resources", "storage").ensure(positive, size, "must be greater than zero");
    }
    at.field("storageClassName").optional_form(text(&spec.storage_class_name), names::dns_subdomain);
    at.field("volumeMode").one_of(spec.volume_mode.as_deref(), &["Block", "Filesystem"]);
}

pub fn claim_update(new: &PersistentVolumeClaim, old: &PersistentVolumeClaim, _: &Context) -> Vec<FieldError> {
    let (Some(spec), Some(before)) = (&new.spec, &old.spec) else { return Vec::new() };
    let status = old.status.as_ref();
    let mut allowed = before.clone();
    if text(&before.volume_name).is_empty() {
        allowed.volume_name.clone_from(&spec.volume_name);
    }
    if before.storage_class_name.is_none() {
        allowed.storage_class_name.clone_from(&spec.storage_class_name);
    }
    if status.is_some_and(|status| text(&status.phase) == "Bound") {
        allowed.volume_attributes_class_name.clone_from(&spec.volume_attributes_class_name);
        allowed.resources.get_or_insert_default().requests = spec.resources.as_ref().and_then(|r| r.requests.clone());
    }
    report(|root| {
        let detail = "spec is immutable after creation except resources.requests and volumeAttributesClassName for \
                      bound claims";
        root.field("spec").forbid(!equal(spec, &allowed), detail);
        let size = requested(spec).and_then(Amount::parse);
        let capacity = status.and_then(|status| Amount::parse(&status.capacity.as_ref()?.get("storage")?.0));
        let shrunk = size < requested(before).and_then(Amount::parse) && size <= capacity;
        root.field("spec.resources.requests.storage").forbid(shrunk, "field can not be less than status.capacity");
        root.field("volumeMode").ensure(
            spec.volume_mode == before.volume_mode,
            &spec.volume_mode,
            "field is immutable",
        );
    })
}

pub fn class(object: &StorageClass, _: &Context) -> Vec<FieldError> {
    check(&object.metadata, |root| {
        root.field("provisioner").required_form(&object.provisioner.to_lowercase(), names::qualified_name);
        root.field("reclaimPolicy").one_of(object.reclaim_policy.as_deref(), &["Delete", "Retain"]);
        let modes = ["Immediate", "WaitForFirstConsumer"];
        root.field("volumeBindingMode").one_of(object.volume_binding_mode.as_deref(), &modes);
    })
}

fn fixed(unchanged: &[(&str, bool)]) -> Vec<FieldError> {
    report(|root| unchanged.iter().for_each(|(name, same)| root.field(name).forbid(!same, "may not be changed")))
}

pub fn class_update(new: &StorageClass, old: &StorageClass, _: &Context) -> Vec<FieldError> {
    fixed(&[
        ("parameters", equal(&new.parameters, &old.parameters)),
        ("provisioner", new.provisioner == old.provisioner),
        ("reclaimPolicy", new.reclaim_policy == old.reclaim_policy),
    ])
}

k8s_openapi::k8s_if_ge_1_34! {
    use k8s_openapi::api::storage::v1::VolumeAttributesClass;

    pub fn attributes_update(new: &VolumeAttributesClass, old: &VolumeAttributesClass, _: &Context) -> Vec<FieldError> {
        fixed(&[("driverName", new.driver_name == old.driver_name), ("parameters", new.parameters == old.parameters)])
    }
}
