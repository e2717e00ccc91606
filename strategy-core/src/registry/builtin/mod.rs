//! Serves the built-in kinds, each by its derived strategy.

mod autoscaling;
mod binding;
pub(crate) mod codec;
mod events;
mod eviction;
mod fields;
#[cfg(feature = "fake")]
mod match_conditions;
mod rules;
mod services;
mod step;
mod subresources;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::rules::BuiltinRules;
use super::{Dependents, Quirks, Resource, ScalePaths, Subresource, namespaces};
use crate::builtin::{self, BuiltinKind};
use crate::{StatusRules, Tracked};

/// Every built-in resource but that of CustomResourceDefinitions.
pub(crate) fn resources() -> Vec<Resource> {
    let declared = [
        serve::<builtin::ConfigMapStrategy>(),
        serve::<builtin::EndpointsStrategy>(),
        serve::<builtin::CoreEventStrategy>(),
        serve::<builtin::LimitRangeStrategy>(),
        serve::<builtin::NamespaceStrategy>(),
        serve::<builtin::NodeStrategy>(),
        serve::<builtin::PersistentVolumeStrategy>(),
        serve::<builtin::PersistentVolumeClaimStrategy>(),
        serve::<builtin::PodStrategy>(),
        serve::<builtin::PodTemplateStrategy>(),
        serve::<builtin::ReplicationControllerStrategy>(),
        serve::<builtin::ResourceQuotaStrategy>(),
        serve::<builtin::SecretStrategy>(),
        serve::<builtin::ServiceStrategy>(),
        serve::<builtin::ServiceAccountStrategy>(),
        serve::<builtin::ControllerRevisionStrategy>(),
        serve::<builtin::DaemonSetStrategy>(),
        serve::<builtin::DeploymentStrategy>(),
        serve::<builtin::ReplicaSetStrategy>(),
        serve::<builtin::StatefulSetStrategy>(),
        serve::<builtin::HorizontalPodAutoscalerStrategy>(),
        serve::<builtin::CronJobStrategy>(),
        serve::<builtin::JobStrategy>(),
        serve::<builtin::RuntimeClassStrategy>(),
        serve::<builtin::PodDisruptionBudgetStrategy>(),
        serve::<builtin::PriorityClassStrategy>(),
        serve::<builtin::EndpointSliceStrategy>(),
        serve::<builtin::IPAddressStrategy>(),
        serve::<builtin::IngressStrategy>(),
        serve::<builtin::IngressClassStrategy>(),
        serve::<builtin::NetworkPolicyStrategy>(),
        serve::<builtin::ServiceCIDRStrategy>(),
        serve::<builtin::MutatingWebhookConfigurationStrategy>(),
        serve::<builtin::ValidatingAdmissionPolicyStrategy>(),
        serve::<builtin::ValidatingAdmissionPolicyBindingStrategy>(),
        serve::<builtin::ValidatingWebhookConfigurationStrategy>(),
        serve::<builtin::CertificateSigningRequestStrategy>(),
        serve::<builtin::FlowSchemaStrategy>(),
        serve::<builtin::PriorityLevelConfigurationStrategy>(),
        serve::<builtin::ClusterRoleStrategy>(),
        serve::<builtin::ClusterRoleBindingStrategy>(),
        serve::<builtin::RoleStrategy>(),
        serve::<builtin::RoleBindingStrategy>(),
        serve::<builtin::LeaseStrategy>(),
        serve::<builtin::EventStrategy>(),
        serve::<builtin::APIServiceStrategy>(),
        serve::<builtin::CSIDriverStrategy>(),
        serve::<builtin::CSINodeStrategy>(),
        serve::<builtin::CSIStorageCapacityStrategy>(),
        serve::<builtin::StorageClassStrategy>(),
        serve::<builtin::VolumeAttachmentStrategy>(),
    ];
    declared.into_iter().chain(since_1_34()).filter_map(ErasedStrategy::resource).chain(older_autoscalers()).collect()
}

fn older_autoscalers() -> Option<Resource> {
    let declared = serve::<builtin::HorizontalPodAutoscalerStrategy>();
    let rules =
        |api_version| BuiltinKind::find(api_version, declared.kind).map(|table| BuiltinRules::new(declared, table));
    let (v1, v2) = (rules(builtin::autoscaling::V1)?, rules(declared.api_version)?);
    let resource = ErasedStrategy { version: "v1", api_version: builtin::autoscaling::V1, ..declared }.resource()?;
    Some(Resource { rules: Box::new(autoscaling::OlderRules { v1, v2 }), ..resource })
}

k8s_openapi::k8s_if_ge_1_34! {
    fn since_1_34() -> [ErasedStrategy; 5] {
        [
            serve::<builtin::DeviceClassStrategy>(),
            serve::<builtin::ResourceClaimStrategy>(),
            serve::<builtin::ResourceClaimTemplateStrategy>(),
            serve::<builtin::ResourceSliceStrategy>(),
            serve::<builtin::VolumeAttributesClassStrategy>(),
        ]
    }
}

k8s_openapi::k8s_if_le_1_33! {
    fn since_1_34() -> [ErasedStrategy; 0] {
        []
    }
}

/// A strategy with its type erased, so that what follows is compiled once.
#[derive(Clone, Copy)]
struct ErasedStrategy {
    group: &'static str,
    version: &'static str,
    api_version: &'static str,
    kind: &'static str,
    namespaced: bool,
    create_on_update: bool,
    unconditional_update: bool,
    /// Whether the strategy tells an empty list from an absent one.
    exact: bool,
    status: Option<StatusRules>,
    run: step::BuiltinRunner,
}

const fn serve<S>() -> ErasedStrategy
where
    S: Tracked<Object: k8s_openapi::Resource + Clone + Serialize + DeserializeOwned>,
{
    use k8s_openapi::Resource as _;
    ErasedStrategy {
        group: S::Object::GROUP,
        version: S::Object::VERSION,
        api_version: S::Object::API_VERSION,
        kind: S::Object::KIND,
        namespaced: S::NAMESPACED,
        create_on_update: S::CREATE_ON_UPDATE,
        unconditional_update: S::UNCONDITIONAL_UPDATE,
        exact: S::EXACT,
        status: S::STATUS,
        run: step::run::<S>,
    }
}

const RETURNED_WHEN_DELETED: &[&str] = &[
    "CSIDriver",
    "CSINode",
    "DeviceClass",
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodTemplate",
    "ResourceClaim",
    "ResourceClaimTemplate",
    "ResourceQuota",
    "ResourceSlice",
    "Service",
    "ServiceAccount",
    "StorageClass",
    "VolumeAttachment",
    "VolumeAttributesClass",
];

impl ErasedStrategy {
    fn resource(self) -> Option<Resource> {
        let Self { group, version, kind, namespaced, create_on_update, unconditional_update, .. } = self;
        let table = BuiltinKind::find(self.api_version, kind)?;
        // The table lists what can be updated.
        let actions = ["binding", "eviction"].into_iter().filter(|_| kind == "Pod");
        let subresources = Vec::from_iter(table.listed("sub").chain(actions).map(|name| match name {
            "status" => Subresource::Status,
            "scale" => Subresource::Scale,
            other => Subresource::Other(other),
        }));
        let mut resource = Resource {
            short_names: table.listed("short").map(str::to_owned).collect(),
            categories: table.listed("categories").map(str::to_owned).collect(),
            namespaced,
            scale: subresources.contains(&Subresource::Scale).then(|| ScalePaths {
                spec_replicas: ".spec.replicas".into(),
                status_replicas: ".status.replicas".into(),
                selector: Some(".spec.selector".into()),
            }),
            subresources,
            deprecation: (kind == "Endpoints")
                .then(|| "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice".into()),
            create_on_update,
            unconditional_update,
            delete_collection: kind != "Namespace",
            returns_deleted_object: RETURNED_WHEN_DELETED.contains(&kind),
            strategic_merge: true,
            dependents: match kind {
                "Job" | "ReplicationController" => Dependents::Orphaned,
                "Event" => Dependents::Unsupported,
                _ => Dependents::Deleted,
            },
            quirks: match kind {
                "Namespace" => namespaces::QUIRKS,
                "Service" => services::QUIRKS,
                _ => Quirks::BUILTIN,
            },
            ..Resource::new(group, version, kind, table.plural(), Box::new(BuiltinRules::new(self, table)))
        };
        if kind == "Event" {
            resource.collection.clone_from(&resource.plural);
            resource.versions = Some(Arc::new(events::Events));
        }
        if kind == autoscaling::KIND {
            resource.versions = Some(Arc::new(autoscaling::Autoscalers));
        }
        Some(resource)
    }
}
