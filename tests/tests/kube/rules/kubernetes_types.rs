//! `immutable` on Kubernetes' own types, where the CRD may fall back to CEL's `==`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, EnvVar, PersistentVolumeClaimSpec, ResourceRequirements, Toleration};
use k8s_openapi::apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::LabelSelector};
use kube::CustomResource;
use kube::api::{Patch, PatchParams, PostParams};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strategy_core::kube::{CaveatKind, CrdBuilder, crd};
use strategy_core::prelude::*;

use crate::cluster::{Cluster, object, on_both, refusal};

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "rules.example.com", version = "v1", kind = "Workload", namespaced)]
#[strategy(immutable(spec.selector, spec.resources, spec.env, spec.claim, spec.limits, spec.affinity, spec.tolerations))]
struct WorkloadSpec {
    selector: LabelSelector,
    resources: Option<ResourceRequirements>,
    env: Vec<EnvVar>,
    claim: Option<PersistentVolumeClaimSpec>,
    limits: BTreeMap<String, Quantity>,
    affinity: Option<Affinity>,
    tolerations: Option<Vec<Toleration>>,
    replicas: Option<i32>,
}

#[test]
fn each_plain_comparison_is_listed() {
    let caveats = CrdBuilder::<Workload>::new().caveats().unwrap();
    assert!(caveats.iter().all(|caveat| caveat.kind == CaveatKind::PlainComparison), "{caveats:?}");
    let fields: Vec<_> = caveats.iter().map(|caveat| caveat.field.as_str()).collect();
    assert_eq!(fields, ["spec.selector", "spec.resources", "spec.env", "spec.claim", "spec.limits", "spec.affinity"]);
}

on_both!(a_change_is_refused_and_what_rust_sends_back_passes);

async fn a_change_is_refused_and_what_rust_sends_back_passes(cluster: Cluster) {
    cluster.install::<Workload>(&crd::<Workload>().unwrap()).await;
    let spec = json!({
        "selector": {"matchLabels": {}, "matchExpressions": [{"key": "a", "operator": "Exists", "values": []}]},
        "resources": {"limits": {"cpu": "1000m"}, "requests": {}},
        "env": [{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": null}}}],
        "claim": {"resources": {"requests": {"storage": "1Gi"}}},
        "limits": {"memory": "1024Mi"},
        "affinity": {"nodeAffinity": {}},
        "tolerations": [{"operator": "Exists"}],
    });
    cluster.untyped::<Workload>().create(&PostParams::default(), &object::<Workload>("w", spec)).await.unwrap();
    let workloads = cluster.api::<Workload>();
    let mut read = workloads.get("w").await.unwrap();
    read.spec.replicas = Some(2);
    workloads.replace("w", &PostParams::default(), &read).await.unwrap();

    let changes = json!({
        "selector": {"matchLabels": {"a": "1"}},
        "resources": {"limits": {"cpu": "2"}},
        "env": [{"name": "A", "value": ""}],
        "claim": null,
        "limits": {"memory": "2Gi"},
        "affinity": {"nodeAffinity": null},
        "tolerations": [{"operator": "Equal"}],
    });
    for (field, change) in changes.as_object().unwrap() {
        let patch = Patch::Merge(json!({"spec": {field: change}}));
        let message = refusal(workloads.patch("w", &PatchParams::default(), &patch).await).message;
        assert!(message.contains(&format!("spec.{field}: ")) && message.ends_with("field is immutable"), "{message}");
    }
}
