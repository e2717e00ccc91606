//! The volumes of a pod.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    DownwardAPIVolumeFile, HostPathVolumeSource, KeyToPath, NFSVolumeSource, PersistentVolumeClaimTemplate,
    ProjectedVolumeSource, Volume, VolumeProjection,
};

use super::mount::Mountable;
use super::{At, downward, list, storage, text};
use crate::builtin::quantities::nanos;
use crate::strategy::names;

/// The name of each source with whether it is given, in the order in which Kubernetes meets them.
macro_rules! sources {
    ($volume:ident: $($field:ident $name:literal),*) => { [$(($name, $volume.$field.is_some())),*] };
}
pub(super) use sources;

/// Returns the first source, which alone is looked into, and refuses the others.
pub(super) fn only_source(at: At<'_>, sources: &[(&'static str, bool)]) -> Option<&'static str> {
    let mut given = sources.iter().filter(|(_, given)| *given).map(|(name, _)| *name);
    let first = given.next();
    given.for_each(|name| at.field(name).forbid(true, "may not specify more than 1 volume type"));
    first
}

/// `added` come first, and replace the pod's own volumes of their names.
pub(super) fn check_all<'a>(spec_at: At<'_>, added: &'a [Volume], own: &'a [Volume]) -> Mountable<'a> {
    let replaced: HashSet<_> = added.iter().map(|volume| &volume.name).collect();
    let own = own.iter().filter(|volume| !replaced.contains(&volume.name));
    let mut mountable = Mountable::new();
    for (index, volume) in added.iter().chain(own).enumerate() {
        let at = spec_at.item("volumes", index);
        let is_valid = at.passes(|| {
            check(at, volume);
            if mountable.contains_key(volume.name.as_str()) {
                at.field("name").duplicate(&volume.name);
            }
        });
        if is_valid {
            mountable.insert(&volume.name, volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some());
        }
    }
    mountable
}

fn check(at: At<'_>, volume: &Volume) {
    at.field("name").required_form(&volume.name, names::dns_label);
    let sources = sources!(volume:
        empty_dir "emptyDir", host_path "hostPath", git_repo "gitRepo", gce_persistent_disk "gcePersistentDisk",
        aws_elastic_block_store "awsElasticBlockStore", secret "secret", nfs "nfs", iscsi "iscsi",
        glusterfs "glusterfs", flocker "flocker", persistent_volume_claim "persistentVolumeClaim", rbd "rbd",
        cinder "cinder", cephfs "cephFS", quobyte "quobyte", downward_api "downwardAPI", fc "fc",
        flex_volume "flexVolume", config_map "configMap", azure_file "azureFile", vsphere_volume "vsphereVolume",
        photon_persistent_disk "photonPersistentDisk", portworx_volume "portworxVolume", azure_disk "azureDisk",
        storageos "storageos", projected "projected", scale_io "scaleIO", csi "csi", ephemeral "ephemeral", image "image"
    );
    if let Some(name) = only_source(at, &sources) {
        source(at.field(name), name, volume);
    }
}

fn source(at: At<'_>, name: &str, volume: &Volume) {
    match (name, volume) {
        ("emptyDir", Volume { empty_dir: Some(dir), .. }) => {
            let negative = dir.size_limit.as_ref().is_some_and(|size| nanos(&size.0) < 0);
            at.field("sizeLimit").forbid(negative, "must not be negative");
        }
        ("hostPath", Volume { host_path: Some(host), .. }) => host_path(at, host),
        ("secret", Volume { secret: Some(secret), .. }) => {
            at.field("secretName").non_empty(text(&secret.secret_name));
            mode(at.field("defaultMode"), secret.default_mode);
            keys(at, &secret.items);
        }
        ("nfs", Volume { nfs: Some(export), .. }) => nfs(at, export),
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
        ("csi", Volume { csi: Some(csi), .. }) => {
            driver_name(at.field("driver"), &csi.driver);
            if let Some(secret) = &csi.node_publish_secret_ref
                && at.field("nodePublishSecretRef.name").non_empty(&secret.name)
            {
                at.field("name").form(&secret.name, names::dns_subdomain);
            }
        }
        ("ephemeral", Volume { ephemeral: Some(ephemeral), .. }) => match &ephemeral.volume_claim_template {
            Some(claim) => claim_template(at.field("volumeClaimTemplate"), claim),
            None => _ = at.field("volumeClaimTemplate").require(false, ""),
        },
        _ => {}
    }
}

pub(super) fn host_path(at: At<'_>, host: &HostPathVolumeSource) {
    if at.field("path").non_empty(&host.path) {
        at.field("path").form(&host.path, without_backsteps);
        let types =
            ["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
        at.field("type").one_of(host.type_.as_deref(), &types);
    }
}

pub(super) fn nfs(at: At<'_>, nfs: &NFSVolumeSource) {
    at.field("server").non_empty(&nfs.server);
    at.field("path").non_empty(&nfs.path);
    at.field("path").ensure(nfs.path.starts_with('/'), &nfs.path, "must be an absolute path");
}

pub(super) fn driver_name(at: At<'_>, name: &str) {
    at.required_form(&name.to_lowercase(), names::dns_subdomain);
    at.at_most_bytes(name.len(), 63);
}

fn claim_template(at: At<'_>, claim: &PersistentVolumeClaimTemplate) {
    storage::claim_spec(at.field("spec"), Some(&claim.spec));
    let (Some(meta), at) = (&claim.metadata, at.field("metadata")) else { return };
    at.field("labels").labels(&meta.labels);
    at.field("annotations").annotations(&meta.annotations);
    let others = [
        ("name", meta.name.is_some()),
        ("generateName", meta.generate_name.is_some()),
        ("namespace", meta.namespace.is_some()),
        ("finalizers", !list(&meta.finalizers).is_empty()),
        ("ownerReferences", !list(&meta.owner_references).is_empty()),
    ];
    others.into_iter().for_each(|(field, given)| at.field(field).forbid(given, "cannot be set"));
}

fn projected(volume: At<'_>, projected: &ProjectedVolumeSource) {
    mode(volume.field("defaultMode"), projected.default_mode);
    let mut paths = Vec::new();
    for (at, source) in volume.items("sources", list(&projected.sources)) {
        let VolumeProjection { secret, config_map, downward_api, service_account_token, .. } = source;
        let objects = [
            secret.as_ref().map(|from| ("secret", &from.name, &from.items)),
            config_map.as_ref().map(|from| ("configMap", &from.name, &from.items)),
        ];
        for (field, name, items) in objects.into_iter().flatten() {
            at.field(field).field("name").non_empty(name);
            keys(at.field(field), items);
            paths.extend(list(items).iter().map(|item| &item.path));
        }
        for file in downward_api.iter().flat_map(|downward| list(&downward.items)) {
            downward_file(at.field("downwardAPI"), file);
            paths.push(&file.path);
        }
        if let Some(token) = service_account_token {
            at.field("serviceAccountToken.expirationSeconds").within(token.expiration_seconds, 600..=1 << 32);
            volume.field("path").required_form(&token.path, file_path);
        }
        let given = [secret.is_some(), config_map.is_some(), downward_api.is_some(), service_account_token.is_some()];
        at.forbid(
            given.into_iter().filter(|given| *given).count() > 1,
            "may not specify more than 1 volume type per source",
        );
    }
    let mut seen = HashSet::new();
    for path in paths.into_iter().filter(|path| !path.is_empty()) {
        volume.ensure(seen.insert(path), path, "conflicting duplicate paths");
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
    match &file.resource_field_ref {
        Some(_) if file.field_ref.is_some() => {
            at.invalid(&file.path, "may not have both fieldRef and resourceFieldRef")
        }
        Some(resource) if at.field("resourceFieldRef.containerName").non_empty(text(&resource.container_name)) => {
            downward::resource(at.field("resourceFieldRef"), Some(resource));
        }
        _ => {}
    }
}

fn mode(at: At<'_>, mode: Option<i32>) {
    at.ensure(mode.is_none_or(|mode| (0..=0o777).contains(&mode)), mode, "must be a number between 0 and 0777 (octal)");
}

pub(super) fn without_backsteps(path: &str) -> Result<(), String> {
    if path.split('/').any(|step| step == "..") { Err("must not contain '..'".into()) } else { Ok(()) }
}

pub(super) fn descending(path: &str) -> Result<(), String> {
    if path.starts_with('/') { Err("must be a relative path".into()) } else { without_backsteps(path) }
}

/// The kubelet keeps names that start with two dots for itself.
fn file_path(path: &str) -> Result<(), String> {
    if path.starts_with("..") { Err("must not start with '..'".into()) } else { descending(path) }
}
