//! Where a container finds the volumes of its pod.

use std::collections::{HashMap, HashSet};

use k8s_openapi::api::core::v1::{Container, VolumeMount};

use super::volume::{descending, without_backsteps};
use super::{At, list, text};

/// The valid volumes of a pod by name, each with whether it can be a block device.
pub(super) type Mountable<'a> = HashMap<&'a str, bool>;

pub(super) fn check(container_at: At<'_>, container: &Container, volumes: &Mountable<'_>) {
    let (mounts, devices) = (list(&container.volume_mounts), list(&container.volume_devices));
    let (device_names, device_paths): (HashSet<_>, HashSet<_>) =
        devices.iter().map(|it| (&it.name, &it.device_path)).unzip();
    let privileged = container.security_context.as_ref().is_some_and(|context| context.privileged == Some(true));
    let (mut mount_names, mut mount_paths) = (HashSet::new(), HashSet::new());
    for (at, mount) in container_at.items("volumeMounts", mounts) {
        let (name, path) = (&mount.name, &mount.mount_path);
        at.field("name").non_empty(name);
        at.field("name").found(volumes.contains_key(name.as_str()), name, "");
        at.field("name").ensure(!device_names.contains(name), name, "must not already exist in volumeDevices");
        at.field("mountPath").non_empty(path);
        at.field("mountPath").ensure(mount_paths.insert(path), path, "must be unique");
        at.field("mountPath").ensure(!device_paths.contains(path), path, "must not already exist in volumeDevices");
        let one = text(&mount.sub_path).is_empty() || text(&mount.sub_path_expr).is_empty();
        at.field("subPathExpr").ensure(one, &mount.sub_path_expr, "subPathExpr and subPath are mutually exclusive");
        // Kubernetes leaves the index out of these.
        options(container_at.field("volumeMounts"), mount, privileged);
        if !devices.is_empty() {
            mount_names.insert(name);
        }
    }
    let (mut seen_names, mut seen_paths) = (HashSet::new(), HashSet::new());
    for (at, device) in container_at.items("volumeDevices", devices) {
        let (at_name, name, at_path, path) =
            (at.field("name"), &device.name, at.field("devicePath"), &device.device_path);
        at_name.non_empty(name);
        at_name.ensure(
            seen_names.insert(name) && !mount_names.contains(name),
            name,
            "must be unique among mounts and devices",
        );
        let is_block = volumes.get(name.as_str());
        at_name.found(is_block.is_some(), name, "");
        at_name.ensure(
            is_block != Some(&false),
            name,
            "only a persistentVolumeClaim or an ephemeral volume is a device",
        );
        at_path.required_form(path, without_backsteps);
        at_path.ensure(
            seen_paths.insert(path) && !mount_paths.contains(path),
            path,
            "must be unique among mounts and devices",
        );
    }
}

fn options(at: At<'_>, mount: &VolumeMount, privileged: bool) {
    at.field("subPath").optional_form(text(&mount.sub_path), descending);
    at.field("subPathExpr").optional_form(text(&mount.sub_path_expr), descending);
    let propagation = mount.mount_propagation.as_deref();
    at.field("mountPropagation").one_of(propagation, &["Bidirectional", "HostToContainer", "None"]);
    let detail = "Bidirectional mount propagation is available only to privileged containers";
    at.field("mountPropagation").forbid(propagation == Some("Bidirectional") && !privileged, detail);
    let (at, recursive) = (at.field("recursiveReadOnly"), mount.recursive_read_only.as_deref());
    at.one_of(recursive, &["Disabled", "Enabled", "IfPossible"]);
    if matches!(recursive, Some("Enabled" | "IfPossible")) {
        at.forbid(mount.read_only != Some(true), "may only be specified when readOnly is true");
        at.forbid(!matches!(propagation, None | Some("None")), "may only be specified when mountPropagation is None");
    }
}
