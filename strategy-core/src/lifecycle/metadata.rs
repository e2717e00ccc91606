//! The rules for `metadata` that all kinds share.

use std::collections::{BTreeMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::Serialize;

use super::field_errors::KEPT;
use crate::{FieldError, FieldErrorKind, FieldPath, limits::ANNOTATION_BYTES, strategy::names};

/// The finalizer that has the garbage collector release an object's dependents.
pub(crate) const ORPHAN: &str = "orphan";
/// The finalizer that has the garbage collector delete an object's dependents first.
pub(crate) const FOREGROUND: &str = "foregroundDeletion";

pub(crate) type NameValidator<'a> = &'a dyn Fn(&str) -> Result<(), String>;

/// Kubernetes cannot tell an empty string from a missing one.
pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

pub(crate) fn finalizers(meta: &ObjectMeta) -> &[String] {
    meta.finalizers.as_deref().unwrap_or_default()
}

pub(crate) fn validate_create(meta: &ObjectMeta, check_name: NameValidator) -> Vec<FieldError> {
    let mut errors = Vec::new();
    if let Some(prefix) = given(&meta.generate_name) {
        // A suffix will follow, so a prefix may end in a dash.
        let completed = prefix.strip_suffix('-').filter(|stem| !stem.is_empty()).map(|stem| format!("{stem}a"));
        errors.extend(refusal("metadata.generateName", prefix, check_name(completed.as_deref().unwrap_or(prefix))));
    }
    errors.extend(match given(&meta.name) {
        Some(name) => refusal("metadata.name", name, check_name(name).and_then(|()| names::path_segment(name))),
        None => Some(FieldError::required("metadata.name", "name or generateName is required")),
    });
    if let Some(namespace) = given(&meta.namespace) {
        errors.extend(refusal("metadata.namespace", namespace, names::dns_label(namespace)));
    }
    validate_contents(meta, &mut errors);
    errors
}

pub(crate) fn validate_update(meta: &ObjectMeta, stored: &ObjectMeta) -> Vec<FieldError> {
    fn fixed<T: PartialEq + Serialize>(path: &str, new: &Option<T>, old: &Option<T>) -> Option<FieldError> {
        (new != old).then(|| FieldError::immutable(path, new))
    }
    let changed = [
        fixed("metadata.name", &meta.name, &stored.name),
        fixed("metadata.namespace", &given(&meta.namespace), &given(&stored.namespace)),
        fixed("metadata.uid", &meta.uid, &stored.uid),
        fixed("metadata.creationTimestamp", &meta.creation_timestamp, &stored.creation_timestamp),
        fixed("metadata.deletionTimestamp", &meta.deletion_timestamp, &stored.deletion_timestamp),
        fixed(
            "metadata.deletionGracePeriodSeconds",
            &meta.deletion_grace_period_seconds,
            &stored.deletion_grace_period_seconds,
        ),
    ];
    let mut errors: Vec<_> = changed.into_iter().flatten().collect();
    if stored.deletion_timestamp.is_some() {
        let added = added_finalizers(meta, Some(stored));
        if !added.is_empty() {
            let detail = format!("no new finalizers can be added if the object is being deleted, found {added:?}");
            errors.push(FieldError::forbidden("metadata.finalizers", detail));
        }
    }
    validate_contents(meta, &mut errors);
    errors
}

fn refusal(path: impl Into<FieldPath>, value: &str, check: Result<(), String>) -> Option<FieldError> {
    check.err().map(|why| FieldError::invalid(path, value, why))
}

fn validate_contents(meta: &ObjectMeta, errors: &mut Vec<FieldError>) {
    if let Some(generation @ ..0) = meta.generation {
        errors.push(FieldError::invalid("metadata.generation", generation, "must be greater than or equal to 0"));
    }
    if let Some(labels) = &meta.labels {
        validate_labels("metadata.labels", labels, errors);
    }
    if let Some(annotations) = &meta.annotations {
        validate_annotations("metadata.annotations", annotations, errors);
    }
    validate_owners(meta.owner_references.as_deref().unwrap_or_default(), errors);
    let finalizers = finalizers(meta);
    let malformed =
        finalizers.iter().filter_map(|name| refusal("metadata.finalizers", name, names::qualified_name(name)));
    errors.extend(malformed.take(KEPT));
    if [ORPHAN, FOREGROUND].iter().all(|wanted| finalizers.iter().any(|name| name == wanted)) {
        let detail = format!("finalizer {ORPHAN} and {FOREGROUND} cannot be both set");
        errors.push(FieldError::invalid("metadata.finalizers", finalizers, detail));
    }
}

pub(crate) fn validate_labels(path: &str, labels: &BTreeMap<String, String>, errors: &mut Vec<FieldError>) {
    let malformed = labels.iter().flat_map(|(key, value)| {
        [refusal(path, key, names::qualified_name(key)), refusal(path, value, names::label_value(value))]
    });
    errors.extend(malformed.flatten().take(KEPT));
}

pub(crate) fn validate_annotations(path: &str, annotations: &BTreeMap<String, String>, errors: &mut Vec<FieldError>) {
    let malformed = annotations.keys().filter_map(|key| refusal(path, key, names::qualified_name(&key.to_lowercase())));
    errors.extend(malformed.take(KEPT));
    if annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > ANNOTATION_BYTES {
        let detail = format!("may not be more than {ANNOTATION_BYTES} bytes");
        errors.push(FieldError::new(FieldErrorKind::TooLong, path, detail));
    }
}

fn validate_owners(owners: &[OwnerReference], errors: &mut Vec<FieldError>) {
    const PATH: &str = "metadata.ownerReferences";
    for owner in owners {
        if errors.len() >= KEPT {
            break;
        }
        let version = owner.api_version.split_once('/').map_or(&*owner.api_version, |(_, version)| version);
        if version.is_empty() || version.contains('/') {
            let detail = "version must not be empty";
            errors.push(FieldError::invalid(format!("{PATH}.apiVersion"), &owner.api_version, detail));
        }
        for (field, value) in [("kind", &owner.kind), ("name", &owner.name), ("uid", &owner.uid)] {
            if value.is_empty() {
                errors.push(FieldError::invalid(format!("{PATH}.{field}"), value, "must not be empty"));
            }
        }
        if owner.api_version == "v1" && owner.kind == "Event" {
            errors.push(FieldError::invalid(PATH, owner, "an Event cannot be an owner"));
        }
    }
    let controllers = owners.iter().filter(|owner| owner.controller == Some(true));
    if controllers.clone().count() > 1 {
        let names: Vec<_> = controllers.map(|owner| format!("{}/{}", owner.kind, owner.name)).collect();
        errors.push(FieldError::invalid(PATH, names, "only one reference can have controller set to true"));
    }
}

/// Removes owner references that repeat an earlier one in full, and returns the warning about it.
pub(crate) fn drop_duplicate_owners(meta: &mut ObjectMeta) -> Option<String> {
    let owners = meta.owner_references.as_mut().filter(|owners| owners.len() > 1)?;
    let (mut seen, mut repeated) = (HashSet::new(), Vec::new());
    owners.retain(|owner| {
        let OwnerReference { api_version, block_owner_deletion, controller, kind, name, uid } = owner.clone();
        let first = seen.insert((api_version, block_owner_deletion, controller, kind, name, uid));
        if !first {
            repeated.push(owner.uid.clone());
        }
        first
    });
    (!repeated.is_empty()).then(|| format!("metadata.ownerReferences: duplicate entries were removed: {repeated:?}"))
}

fn added_finalizers<'a>(meta: &'a ObjectMeta, stored: Option<&'a ObjectMeta>) -> Vec<&'a String> {
    let mut known: HashSet<_> = stored.into_iter().flat_map(finalizers).collect();
    finalizers(meta).iter().filter(|name| known.insert(name)).collect()
}

/// Whether a finalizer has a domain, or is one of Kubernetes' own three.
pub(crate) fn is_qualified_finalizer(name: &str) -> bool {
    name.contains('/') || [ORPHAN, FOREGROUND, "kubernetes"].contains(&name)
}

pub(super) fn finalizer_warnings(meta: &ObjectMeta, stored: Option<&ObjectMeta>) -> Vec<String> {
    added_finalizers(meta, stored)
        .into_iter()
        .filter(|name| !is_qualified_finalizer(name))
        .map(|name| format!("metadata.finalizers: {name:?}: prefer a name with a domain, such as example.com/{name}"))
        .collect()
}
