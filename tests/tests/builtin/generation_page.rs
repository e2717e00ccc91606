//! `docs/generation.md` is written from the declarations. `UPDATE_DOCS=1` rewrites it.

use std::collections::BTreeSet;
use std::path::Path;

use k8s_openapi::Resource;
use strategy_core::builtin::*;
use strategy_core::fake::FakeCluster;
use strategy_core::{Context, Tracked};

const INTRODUCTION: &str = "\
# What raises a generation

`metadata.generation` for each built-in kind of Kubernetes 1.34. A write that changes anything under **Raised by** adds
1, however many fields it changes. A write to `/status` never does. Setting `deletionTimestamp` adds 1 to any
generation that is set. Where **On create** is `unset`, the server adds no generation and keeps one that the client sent.

Equal quantities, and an empty list or map in place of an absent one, are no change. NetworkPolicy and the two webhook
configurations are the exception: each write that sends them an empty list raises the generation.

This page is generated from the declarations in `strategy_core::builtin`. To rewrite it, run
`UPDATE_DOCS=1 cargo test --workspace --test builtin generation_page`.

| Kind | API version | On create | Raised by |
| --- | --- | --- | --- |
";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    kind: &'static str,
    api_version: &'static str,
    on_create: Option<i64>,
    raised_by: &'static str,
}

fn row<S: Tracked<Object: Resource + Default>>() -> Row {
    let mut object = S::Object::default();
    S::prepare_for_create(&mut object, &Context::default());
    let on_create = S::object_meta(&object).generation;
    Row { kind: S::Object::KIND, api_version: S::Object::API_VERSION, on_create, raised_by: S::RAISED_BY }
}

fn rows() -> BTreeSet<Row> {
    BTreeSet::from([
        row::<APIServiceStrategy>(),
        row::<CSIDriverStrategy>(),
        row::<CSINodeStrategy>(),
        row::<CSIStorageCapacityStrategy>(),
        row::<CertificateSigningRequestStrategy>(),
        row::<ClusterRoleBindingStrategy>(),
        row::<ClusterRoleStrategy>(),
        row::<ConfigMapStrategy>(),
        row::<ControllerRevisionStrategy>(),
        row::<CoreEventStrategy>(),
        row::<CronJobStrategy>(),
        row::<CustomResourceDefinitionStrategy>(),
        row::<DaemonSetStrategy>(),
        row::<DeploymentStrategy>(),
        row::<DeviceClassStrategy>(),
        row::<EndpointSliceStrategy>(),
        row::<EndpointsStrategy>(),
        row::<EventStrategy>(),
        row::<FlowSchemaStrategy>(),
        row::<HorizontalPodAutoscalerStrategy>(),
        row::<IPAddressStrategy>(),
        row::<IngressClassStrategy>(),
        row::<IngressStrategy>(),
        row::<JobStrategy>(),
        row::<LeaseStrategy>(),
        row::<LimitRangeStrategy>(),
        row::<MutatingWebhookConfigurationStrategy>(),
        row::<NamespaceStrategy>(),
        row::<NetworkPolicyStrategy>(),
        row::<NodeStrategy>(),
        row::<PersistentVolumeClaimStrategy>(),
        row::<PersistentVolumeStrategy>(),
        row::<PodDisruptionBudgetStrategy>(),
        row::<PodStrategy>(),
        row::<PodTemplateStrategy>(),
        row::<PriorityClassStrategy>(),
        row::<PriorityLevelConfigurationStrategy>(),
        row::<ReplicaSetStrategy>(),
        row::<ReplicationControllerStrategy>(),
        row::<ResourceClaimStrategy>(),
        row::<ResourceClaimTemplateStrategy>(),
        row::<ResourceQuotaStrategy>(),
        row::<ResourceSliceStrategy>(),
        row::<RoleBindingStrategy>(),
        row::<RoleStrategy>(),
        row::<RuntimeClassStrategy>(),
        row::<SecretStrategy>(),
        row::<ServiceAccountStrategy>(),
        row::<ServiceCIDRStrategy>(),
        row::<ServiceStrategy>(),
        row::<StatefulSetStrategy>(),
        row::<StorageClassStrategy>(),
        row::<ValidatingAdmissionPolicyBindingStrategy>(),
        row::<ValidatingAdmissionPolicyStrategy>(),
        row::<ValidatingWebhookConfigurationStrategy>(),
        row::<VolumeAttachmentStrategy>(),
        row::<VolumeAttributesClassStrategy>(),
    ])
}

#[test]
fn the_page_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for Row { kind, api_version, on_create, raised_by } in rows() {
        let on_create = on_create.map_or("unset".to_owned(), |first| first.to_string());
        let raised_by = match raised_by {
            "" | "nothing" => "nothing".to_owned(),
            paths => format!("`{}`", paths.replace(", ", "`, `")),
        };
        page += &format!("| {kind} | {api_version} | {on_create} | {raised_by} |\n");
    }
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/generation.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, &page).unwrap();
    }
    assert_eq!(std::fs::read_to_string(file).unwrap().replace('\r', ""), page, "run this test with UPDATE_DOCS=1");
}

#[tokio::test]
async fn the_page_has_each_kind_that_the_fake_serves() {
    let discovery = kube::Discovery::new(FakeCluster::new().client()).run().await.unwrap();
    let resources = discovery.groups().flat_map(|group| group.recommended_resources());
    let served: BTreeSet<_> = resources.map(|(resource, _)| (resource.kind, resource.api_version)).collect();
    let listed: BTreeSet<_> = rows().iter().map(|row| (row.kind.to_owned(), row.api_version.to_owned())).collect();
    assert_eq!(served, listed);
    assert_eq!(listed.len(), 57);
}
