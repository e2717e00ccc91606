//! PersistentVolumes.

use k8s_openapi::api::core::v1::{CSIPersistentVolumeSource, PersistentVolume, PersistentVolumeSpec};

use super::volume::{self, without_backsteps};
use super::{At, check, list, placement, report, storage, text};
use crate::builtin::quantities::nanos;
use crate::equality::equal;
use crate::strategy::names;
use crate::{Context, FieldError};

pub fn volume(object: &PersistentVolume, cx: &Context) -> Vec<FieldError> {
    check(&object.metadata, cx, |root| {
        let (at, empty) = (root.field("spec"), PersistentVolumeSpec::default());
        let spec = object.spec.as_ref().unwrap_or(&empty);
        storage::access_modes(at.field("accessModes"), list(&spec.access_modes));
        let resources = Vec::from_iter(spec.capacity.iter().flatten().map(|(name, _)| name.as_str()));
        at.field("capacity").require(!resources.is_empty(), "");
        at.field("capacity").one_of(Some(&resources.join(", ")), &["storage"]);
        for (name, size) in spec.capacity.iter().flatten() {
            at.entry("capacity", name).ensure(nanos(&size.0) > 0, &size.0, "must be greater than zero");
        }
        let policy = spec.persistent_volume_reclaim_policy.as_deref();
        at.field("persistentVolumeReclaimPolicy").one_of(policy, &["Delete", "Recycle", "Retain"]);
        let wipes_host = policy == Some("Recycle") && spec.host_path.as_ref().is_some_and(|host| host.path == "/");
        at.field("persistentVolumeReclaimPolicy")
            .forbid(wipes_host, "may not be 'Recycle' for a hostPath mount of '/'");
        at.field("storageClassName").optional_form(text(&spec.storage_class_name), names::dns_subdomain);
        at.field("volumeMode").one_of(spec.volume_mode.as_deref(), &["Block", "Filesystem"]);
        if let Some(class) = &spec.volume_attributes_class_name {
            at.field("volumeAttributesClassName").required_form(class, names::dns_subdomain);
            at.field("csi").require(spec.csi.is_some(), "has to be specified when using volumeAttributesClassName");
        }
        match spec.node_affinity.as_ref().map(|affinity| &affinity.required) {
            Some(Some(nodes)) => placement::node_selector(at.field("nodeAffinity.required"), nodes),
            Some(None) => {
                _ = at.field("nodeAffinity.required").require(false, "must specify required node constraints")
            }
            None => {}
        }
        source(at, spec);
    })
}

fn source(spec_at: At<'_>, spec: &PersistentVolumeSpec) {
    let sources = volume::sources!(spec:
        host_path "hostPath", gce_persistent_disk "gcePersistentDisk", aws_elastic_block_store "awsElasticBlockStore",
        glusterfs "glusterfs", flocker "flocker", nfs "nfs", rbd "rbd", quobyte "quobyte", cephfs "cephFS",
        iscsi "iscsi", cinder "cinder", fc "fc", flex_volume "flexVolume", azure_file "azureFile",
        vsphere_volume "vsphereVolume", photon_persistent_disk "photonPersistentDisk",
        portworx_volume "portworxVolume", azure_disk "azureDisk", scale_io "scaleIO", local "local",
        storageos "storageos", csi "csi"
    );
    let Some(name) = volume::only_source(spec_at, &sources) else {
        spec_at.require(false, "must specify a volume type");
        return;
    };
    let at = spec_at.field(name);
    match (name, spec) {
        ("hostPath", PersistentVolumeSpec { host_path: Some(host), .. }) => volume::host_path(at, host),
        ("nfs", PersistentVolumeSpec { nfs: Some(nfs), .. }) => volume::nfs(at, nfs),
        ("csi", PersistentVolumeSpec { csi: Some(source), .. }) => csi(at, source),
        ("local", PersistentVolumeSpec { local: Some(local), .. }) => {
            at.field("path").required_form(&local.path, without_backsteps);
            spec_at.field("nodeAffinity").require(spec.node_affinity.is_some(), "Local volume requires node affinity");
        }
        _ => {}
    }
}

fn csi(at: At<'_>, csi: &CSIPersistentVolumeSource) {
    volume::driver_name(at.field("driver"), &csi.driver);
    at.field("volumeHandle").non_empty(&csi.volume_handle);
    let secrets = [
        ("controllerPublishSecretRef", &csi.controller_publish_secret_ref),
        ("controllerExpandSecretRef", &csi.controller_expand_secret_ref),
        ("nodePublishSecretRef", &csi.node_publish_secret_ref),
        ("nodeExpandSecretRef", &csi.node_expand_secret_ref),
    ];
    for (field, secret) in secrets.into_iter().filter_map(|(field, secret)| Some((field, secret.as_ref()?))) {
        at.field(field).field("name").required_form(text(&secret.name), names::dns_subdomain);
        at.field(field).field("namespace").required_form(text(&secret.namespace), names::dns_label);
    }
}

pub fn volume_update(new: &PersistentVolume, old: &PersistentVolume, _: &Context) -> Vec<FieldError> {
    let (Some(spec), Some(before)) = (&new.spec, &old.spec) else { return Vec::new() };
    let [mut source, had] = [spec, before].map(|spec| PersistentVolumeSpec {
        access_modes: None,
        capacity: None,
        claim_ref: None,
        mount_options: None,
        node_affinity: None,
        persistent_volume_reclaim_policy: None,
        storage_class_name: None,
        volume_attributes_class_name: None,
        volume_mode: None,
        ..spec.clone()
    });
    if let (Some(csi), Some(CSIPersistentVolumeSource { controller_expand_secret_ref: None, .. })) =
        (&mut source.csi, &had.csi)
    {
        csi.controller_expand_secret_ref = None;
    }
    report(|root| {
        root.field("spec.persistentvolumesource").forbid(!equal(&source, &had), "is immutable after creation");
        root.field("volumeMode").ensure(
            spec.volume_mode == before.volume_mode,
            &spec.volume_mode,
            "field is immutable",
        );
        let kept = before.node_affinity.is_none() || equal(&spec.node_affinity, &before.node_affinity);
        root.field("nodeAffinity").ensure(kept, &spec.node_affinity, "field is immutable");
        let cleared = before.volume_attributes_class_name.is_some() && spec.volume_attributes_class_name.is_none();
        root.field("spec.volumeAttributesClassName").forbid(cleared, "may not be removed once set");
    })
}
