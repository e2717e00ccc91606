//! PersistentVolumeClaims.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::resources::{self, amount};
use super::{At, check, list, report, selector, text};
use crate::builtin::quantities::nanos;
use crate::equality::equal;
use crate::strategy::names;
use crate::{Context, FieldError};

fn requested(spec: &PersistentVolumeClaimSpec) -> Option<&str> {
    amount(&spec.resources.as_ref()?.requests, "storage")
}

pub fn claim(object: &PersistentVolumeClaim, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| claim_spec(root.field("spec"), object.spec.as_ref()))
}

pub(super) fn claim_spec(at: At<'_>, spec: Option<&PersistentVolumeClaimSpec>) {
    let empty = PersistentVolumeClaimSpec::default();
    let spec = spec.unwrap_or(&empty);
    selector::check(at.field("selector"), spec.selector.as_ref());
    access_modes(at.field("accessModes"), list(&spec.access_modes));
    let size = requested(spec);
    if at.entry("resources", "storage").require(size.is_some(), "") {
        let positive = size.map(nanos) > Some(0);
        at.entry("resources", "storage").ensure(positive, size, "must be greater than zero");
    }
    at.field("storageClassName").optional_form(text(&spec.storage_class_name), names::dns_subdomain);
    at.field("volumeMode").one_of(spec.volume_mode.as_deref(), &["Block", "Filesystem"]);
    at.field("volumeAttributesClassName").optional_form(text(&spec.volume_attributes_class_name), names::dns_subdomain);
    let older = spec.data_source.as_ref().map(|source| (&source.api_group, &source.kind, &source.name));
    let newer = spec.data_source_ref.as_ref().map(|source| (&source.api_group, &source.kind, &source.name));
    for (field, source) in [("dataSource", older), ("dataSourceRef", newer)] {
        let (Some((group, kind, name)), at) = (source, at.field(field)) else { continue };
        at.field("apiGroup").optional_form(text(group), names::dns_subdomain);
        at.field("kind").non_empty(kind);
        at.field("name").non_empty(name);
        let known = !text(group).is_empty() || kind == "PersistentVolumeClaim";
        at.ensure(known, kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
    }
    match spec.data_source_ref.as_ref().map_or("", |source| text(&source.namespace)) {
        "" => at.ensure(
            older.zip(newer).is_none_or(|(a, b)| a == b),
            &spec.data_source,
            "dataSource must match dataSourceRef",
        ),
        namespace => {
            at.field("dataSourceRef.namespace").form(namespace, names::dns_label);
            at.ensure(
                older.is_none(),
                &spec.data_source,
                "dataSource may not be specified with dataSourceRef.namespace",
            );
        }
    }
}

pub(super) fn access_modes(at: At<'_>, modes: &[String]) {
    const SUPPORTED: [&str; 4] = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
    at.require(!modes.is_empty(), "at least 1 access mode is required");
    modes.iter().for_each(|mode| at.one_of(Some(mode), &SUPPORTED));
    let [shared @ .., exclusive] = SUPPORTED.map(|known| modes.iter().any(|mode| mode == known));
    at.forbid(exclusive && shared.contains(&true), "may not use ReadWriteOncePod with other access modes");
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
        if let Some(size) = requested(spec) {
            let requests = allowed.resources.get_or_insert_default().requests.get_or_insert_default();
            requests.insert("storage".into(), Quantity(size.into()));
        }
    }
    report(|root| {
        let detail = "spec is immutable after creation except resources.requests and volumeAttributesClassName for \
                      bound claims";
        root.field("spec").forbid(!equal(spec, &allowed), detail);
        let capacity = status.and_then(|status| amount(&status.capacity, "storage"));
        let [size, had, capacity] = [requested(spec), requested(before), capacity].map(|size| size.map_or(0, nanos));
        let shrunk = size < had && size <= capacity;
        let applied = status.is_some_and(|status| status.current_volume_attributes_class_name.is_some());
        let class = &spec.volume_attributes_class_name;
        let cleared = text(class).is_empty() && *class != before.volume_attributes_class_name;
        root.field("spec.volumeAttributesClassName")
            .forbid(applied && cleared, "may not be removed once it is applied");
        root.field("spec.resources.requests.storage").forbid(shrunk, "field can not be less than status.capacity");
        root.field("volumeMode").ensure(
            spec.volume_mode == before.volume_mode,
            &spec.volume_mode,
            "field is immutable",
        );
    })
}

pub fn claim_status(new: &PersistentVolumeClaim, _: &PersistentVolumeClaim, _: &Context) -> Vec<FieldError> {
    const RESIZING: [&str; 5] = [
        "ControllerResizeInProgress",
        "ControllerResizeInfeasible",
        "NodeResizeInProgress",
        "NodeResizeInfeasible",
        "NodeResizePending",
    ];
    let Some(status) = &new.status else { return Vec::new() };
    let resource = |at: At<'_>, name: &str| {
        at.form(name, names::qualified_name);
        at.one_of(
            Some(name).filter(|name| resources::is_native(name) && names::qualified_name(name).is_ok()),
            &["storage"],
        );
    };
    report(|root| {
        let at = root.field("status");
        for (field, sizes) in [("capacity", &status.capacity), ("allocatedResources", &status.allocated_resources)] {
            for (name, Quantity(size)) in sizes.iter().flatten() {
                at.entry(field, name).ensure(nanos(size) >= 0, size, "must be greater than or equal to 0");
            }
        }
        status
            .allocated_resources
            .iter()
            .flatten()
            .for_each(|(name, _)| resource(at.field("allocatedResources"), name));
        for (name, state) in status.allocated_resource_statuses.iter().flatten() {
            resource(at.field("allocatedResourceStatuses"), name);
            at.field("allocatedResourceStatuses").one_of(Some(state), &RESIZING);
        }
    })
}
