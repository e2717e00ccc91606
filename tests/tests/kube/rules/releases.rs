//! Objects that were stored under an earlier CRD.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strategy_core::kube::{crd, crd_with};
use strategy_core::prelude::*;

use crate::cluster::{Cluster, eventually, object, on_both, refusal};

const SNAPSHOTS: Gate = Gate::off("Snapshots");

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "rules.example.com", version = "v1", kind = "Locker", namespaced)]
struct LockerSpec {
    #[strategy(immutable)]
    storage: Storage,
    note: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Storage {
    size: Quantity,
    class: String,
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "rules.example.com", version = "v1", kind = "Archive", namespaced)]
struct ArchiveSpec {
    #[strategy(gate(SNAPSHOTS))]
    #[serde(default = "some_false")]
    snapshots: Option<bool>,
    #[strategy(gate(SNAPSHOTS))]
    schedule: Option<String>,
}

fn some_false() -> Option<bool> {
    Some(false)
}

on_both!(an_immutable_struct_may_gain_a_required_field, a_gate_that_is_off_refuses_only_new_use);

async fn an_immutable_struct_may_gain_a_required_field(cluster: Cluster) {
    let mut earlier = json!(Locker::crd());
    let storage = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/storage/required";
    *earlier.pointer_mut(storage).unwrap() = json!(["size"]);
    cluster.install::<Locker>(&serde_json::from_value(earlier).unwrap()).await;
    let lockers = cluster.untyped::<Locker>();
    lockers
        .create(&PostParams::default(), &object::<Locker>("old", json!({"storage": {"size": "1Gi"}})))
        .await
        .unwrap();

    cluster.install::<Locker>(&crd::<Locker>().unwrap()).await;
    let write = async |patch, options| lockers.patch("old", &options, &Patch::Merge(patch)).await;
    let (grown, for_real) = (json!({"spec": {"storage": {"size": "2Gi", "class": "ssd"}}}), PatchParams::default);
    eventually("the rule holds", async || write(grown.clone(), for_real().dry_run()).await.err()).await;
    write(json!({"metadata": {"labels": {"a": "1"}}}), for_real()).await.unwrap();
    write(json!({"spec": {"note": "n"}}), for_real()).await.unwrap();
    write(json!({"spec": {"storage": {"class": "ssd"}}}), for_real()).await.unwrap();
    let message = refusal(write(json!({"spec": {"storage": {"class": "hdd"}}}), for_real()).await).message;
    assert!(message.ends_with("field is immutable"), "{message}");
}

async fn a_gate_that_is_off_refuses_only_new_use(cluster: Cluster) {
    let on = crd_with::<Archive>(&Context::default().with_gate(SNAPSHOTS, true)).unwrap();
    assert_eq!(on, Archive::crd());
    cluster.install::<Archive>(&on).await;
    let archives = cluster.untyped::<Archive>();
    let create = async |name, spec| archives.create(&PostParams::default(), &object::<Archive>(name, spec)).await;
    create("using", json!({"snapshots": true})).await.unwrap();
    create("unused", json!({})).await.unwrap();

    cluster.install::<Archive>(&crd_with::<Archive>(&Context::default()).unwrap()).await;
    let write = async |name, spec| {
        archives.patch(name, &PatchParams::default().dry_run(), &Patch::Merge(json!({"spec": spec}))).await
    };
    let error = eventually("the rule holds", async || write("unused", json!({"snapshots": true})).await.err()).await;
    let message = refusal(Err::<(), _>(error)).message;
    assert!(message.contains("spec.snapshots") && message.ends_with("the feature gate Snapshots is off"), "{message}");
    refusal(create("new", json!({"schedule": "@daily"})).await);
    create("defaulted", json!({})).await.unwrap();
    write("using", json!({"schedule": "@daily"})).await.unwrap();
}
