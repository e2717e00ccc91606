//! StorageClasses, VolumeAttributesClasses and CSIDrivers.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use k8s_openapi::api::core::v1::TopologySelectorTerm;
use k8s_openapi::api::storage::v1::{CSIDriver, StorageClass};

use super::{At, check, list, report};
use crate::equality::equal;
use crate::order::InsertAll;
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn class(object: &StorageClass, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        root.field("provisioner").required_form(&object.provisioner.to_lowercase(), names::qualified_name);
        let policy = object.reclaim_policy.as_deref().filter(|policy| !policy.is_empty());
        root.field("reclaimPolicy").one_of(policy, &["Delete", "Retain"]);
        let modes = ["Immediate", "WaitForFirstConsumer"];
        root.field("volumeBindingMode").one_of(object.volume_binding_mode.as_deref(), &modes);
        let mut keys = object.parameters.iter().flat_map(BTreeMap::keys);
        root.field("parameters").ensure(!keys.any(String::is_empty), "", "a key may not be empty");
        topologies(root, list(&object.allowed_topologies));
    })
}

fn topologies(root: At<'_>, terms: &[TopologySelectorTerm]) {
    // Kubernetes calls an empty term a duplicate, even the first.
    let mut seen = HashSet::from([BTreeMap::new()]);
    for (at, term) in root.items("allowedTopologies", terms) {
        let mut labels = BTreeMap::new();
        for (at, label) in at.items("matchLabelExpressions", list(&term.match_label_expressions)) {
            at.field("values").require(!label.values.is_empty(), "");
            let mut values = HashSet::new();
            at.items("values", &label.values).for_each(|(at, value)| at.unique(value, &mut values));
            at.field("key").form(&label.key, names::qualified_name);
            if labels.insert(&label.key, values.into_iter().insert_all::<BTreeSet<_>>()).is_some() {
                at.field("key").duplicate(&label.key);
            }
        }
        if !seen.insert(labels) {
            at.field("matchLabelExpressions").duplicate(&term.match_label_expressions);
        }
    }
}

pub fn driver(object: &CSIDriver, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let (at, spec, mut seen) = (root.field("spec"), &object.spec, HashSet::new());
        at.field("fsGroupPolicy").one_of(spec.fs_group_policy.as_deref(), &["File", "None", "ReadWriteOnceWithFSType"]);
        for mode in list(&spec.volume_lifecycle_modes) {
            at.field("volumeLifecycleModes").one_of(Some(mode), &["Persistent", "Ephemeral"]);
        }
        for (at, request) in at.items("tokenRequests", list(&spec.token_requests)) {
            if seen.insert(&request.audience) {
                at.field("expirationSeconds").within(request.expiration_seconds, 600..=1 << 32);
            } else {
                at.field("audience").duplicate(&request.audience);
            }
        }
    })
}

pub fn driver_update(new: &CSIDriver, old: &CSIDriver, _: &Context) -> Vec<FieldError> {
    let (attaches, attached) = (new.spec.attach_required, old.spec.attach_required);
    // Kubernetes misspells the field.
    report(|root| root.field("spec.attachedRequired").ensure(attaches == attached, attaches, "field is immutable"))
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
