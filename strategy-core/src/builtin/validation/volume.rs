//! The volumes of a pod, and their mounts.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    Container, DownwardAPIVolumeFile, KeyToPath, ProjectedVolumeSource, Volume, VolumeProjection,
};

use super::{At, downward, list, storage, text};
use crate::strategy::names;
use crate::{FieldError, FieldErrorKind};

pub(super) fn check(at: At<'_>, volume: &Volume) {
    at.field("name").required_form(&volume.name, names::dns_label);
    // The usual sources, in the order in which Kubernetes meets them. Only the first is looked into.
    let sources = [
        ("emptyDir", volume.empty_dir.is_some()),
        ("hostPath", volume.host_path.is_some()),
        ("secret", volume.secret.is_some()),
        ("nfs", volume.nfs.is_some()),
        ("persistentVolumeClaim", volume.persistent_volume_claim.is_some()),
        ("downwardAPI", volume.downward_api.is_some()),
        ("configMap", volume.config_map.is_some()),
        ("projected", volume.projected.is_some()),
        ("csi", volume.csi.is_some()),
        ("ephemeral", volume.ephemeral.is_some()),
    ];
    let mut given = sources.into_iter().filter(|(_, given)| *given).map(|(name, _)| name);
    if let Some(first) = given.next() {
        source(at.field(first), first, volume);
    }
    given.for_each(|name| at.field(name).forbid(true, "may not specify more than 1 volume type"));
}

fn source(at: At<'_>, name: &str, volume: &Volume) {
    match (name, volume) {
        ("hostPath", Volume { host_path: Some(host), .. }) => {
            at.field("path").required_form(&host.path, without_backsteps);
            let types =
                ["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
            at.field("type").one_of(host.type_.as_deref(), &types);
        }
        ("secret", Volume { secret: Some(secret), .. }) => {
            at.field("secretName").non_empty(text(&secret.secret_name));
            mode(at.field("defaultMode"), secret.default_mode);
            keys(at, &secret.items);
        }
        ("nfs", Volume { nfs: Some(nfs), .. }) => {
            at.field("server").non_empty(&nfs.server);
            at.field("path").non_empty(&nfs.path);
            at.field("path").ensure(nfs.path.starts_with('/'), &nfs.path, "must be an absolute path");
        }
        ("persistentVolumeClaim", Volume { persistent_volume_claim: Some(claim), .. }) => {
            at.field("claimName").non_empty(&claim.claim_name);
        }
        ("downwardAPI", Volume { downward_api: Some(downward), .. }) => {
            mode(at.field("defaultMode"), downward.default_mode);
            list(&downward.items).iter().for_each(|file| downward_file(at, file));
        }
        ("configMap", Volume { config_map: Some(map), .. }) => {
            at.field("name").non_empty(&map.name);
            mode(at.field("defaultMode"), map.default_mode);
            keys(at, &map.items);
        }
        ("projected", Volume { projected: Some(sources), .. }) => projected(at, sources),
        ("csi", Volume { csi: Some(csi), .. }) => _ = at.field("driver").non_empty(&csi.driver),
        ("ephemeral", Volume { ephemeral: Some(ephemeral), .. }) => match &ephemeral.volume_claim_template {
            Some(claim) => storage::claim_spec(at.field("volumeClaimTemplate.spec"), Some(&claim.spec)),
            None => _ = at.field("volumeClaimTemplate").require(false, ""),
        },
        _ => {}
    }
}

fn projected(volume: At<'_>, projected: &ProjectedVolumeSource) {
    mode(volume.field("defaultMode"), projected.default_mode);
    for (at, source) in volume.items("sources", list(&projected.sources)) {
        let VolumeProjection { secret, config_map, downward_api, service_account_token, .. } = source;
        let secret = secret.as_ref().map(|from| ("secret", &from.name, &from.items));
        for (field, name, items) in
            secret.into_iter().chain(config_map.as_ref().map(|from| ("configMap", &from.name, &from.items)))
        {
            at.field(field).field("name").non_empty(name);
            keys(at.field(field), items);
        }
        for file in downward_api.iter().flat_map(|downward| list(&downward.items)) {
            downward_file(at.field("downwardAPI"), file);
        }
        if let Some(token) = service_account_token {
            at.field("serviceAccountToken.expirationSeconds").within(token.expiration_seconds, 600..=1 << 32);
            volume.field("path").required_form(&token.path, file_path);
        }
    }
}

fn keys(at: At<'_>, items: &Option<Vec<KeyToPath>>) {
    for (at, item) in at.items("items", list(items)) {
        at.field("key").non_empty(&item.key);
        at.field("path").required_form(&item.path, file_path);
        mode(at.field("mode"), item.mode);
    }
}

fn downward_file(at: At<'_>, file: &DownwardAPIVolumeFile) {
    at.field("path").required_form(&file.path, file_path);
    mode(at.field("mode"), file.mode);
    at.require(file.field_ref.is_some() || file.resource_field_ref.is_some(), "fieldRef or resourceFieldRef");
    downward::field(at.field("fieldRef"), file.field_ref.as_ref(), downward::IN_FILES);
    downward::resource(at.field("resourceFieldRef"), file.resource_field_ref.as_ref());
}

fn mode(at: At<'_>, mode: Option<i32>) {
    at.ensure(mode.is_none_or(|mode| (0..=0o777).contains(&mode)), mode, "must be a number between 0 and 0777 (octal)");
}

fn without_backsteps(path: &str) -> Result<(), String> {
    if path.split('/').any(|step| step == "..") { Err("must not contain '..'".into()) } else { Ok(()) }
}

fn descending(path: &str) -> Result<(), String> {
    if path.starts_with('/') { Err("must be a relative path".into()) } else { without_backsteps(path) }
}

/// The kubelet keeps names that start with two dots for itself.
fn file_path(path: &str) -> Result<(), String> {
    if path.starts_with("..") { Err("must not start with '..'".into()) } else { descending(path) }
}

/// `volumes` are the names that may be mounted.
pub(super) fn mounts(container_at: At<'_>, container: &Container, volumes: &HashSet<&str>) {
    let mut paths = HashSet::new();
    for (at, mount) in container_at.items("volumeMounts", list(&container.volume_mounts)) {
        at.field("name").non_empty(&mount.name);
        if !volumes.contains(mount.name.as_str()) {
            at.push(FieldError::new(FieldErrorKind::NotFound, at.field("name").path(), "").with_value(&mount.name));
        }
        at.field("mountPath").non_empty(&mount.mount_path);
        at.field("mountPath").ensure(paths.insert(&mount.mount_path), &mount.mount_path, "must be unique");
        // Kubernetes leaves the index out of these two.
        let at = container_at.field("volumeMounts");
        at.field("subPath").optional_form(text(&mount.sub_path), descending);
        at.field("mountPropagation")
            .one_of(mount.mount_propagation.as_deref(), &["Bidirectional", "HostToContainer", "None"]);
    }
}
