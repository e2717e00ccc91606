//! Kinds that are served by their strategy.

use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::{CustomResource, CustomResourceExt, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::prelude::*;
use strategy_core::registry::OwnKind;
use strategy_examples::database::{BACKUPS, Database};

use crate::support::{DATABASES, apply, bare, databases, invalid_fields, merge, merge_status, orders, refusal, send};

async fn with_orders(backups: bool) -> Api<Database> {
    let api = databases(bare().strategy::<Database>().context(Context::default().with_gate(BACKUPS, backups)));
    apply(&api, "alice", &orders(json!({}))).await.unwrap();
    api
}

/// The generation after `change`, sent in each of the four ways to update.
async fn generations(backups: bool, change: Value) -> Vec<i64> {
    let mut merged = orders(change.clone());
    let mut generations = Vec::new();
    for way in ["merge", "apply", "jsonpatch", "replace"] {
        let api = with_orders(backups).await;
        let changed = match way {
            "merge" => merge(&api, "orders", change.clone()).await,
            "apply" => apply(&api, "alice", &merged).await,
            "jsonpatch" => {
                let patch = Patch::Json::<()>(json_patch::diff(&orders(json!({})), &merged));
                api.patch("orders", &PatchParams::default(), &patch).await
            }
            _ => {
                merged["metadata"]["resourceVersion"] = json!(api.get("orders").await.unwrap().resource_version());
                api.replace("orders", &PostParams::default(), &Database::deserialize(&merged).unwrap()).await
            }
        };
        generations.push(changed.unwrap().metadata.generation.unwrap());
    }
    generations
}

#[tokio::test]
async fn only_tracked_changes_raise_the_generation() {
    let table = [
        (json!({"spec": {"size": "2Gi"}}), 2),
        (json!({"metadata": {"annotations": {"example.com/restart": "now"}}}), 2),
        (json!({"spec": {"size": "2Gi", "description": "both"}}), 2),
        (json!({"spec": {"size": "1024Mi"}}), 1),
        (json!({"spec": {"description": "new"}}), 1),
        (json!({"metadata": {"annotations": {"example.com/other": "x"}, "labels": {"a": "b"}}}), 1),
        (json!({"metadata": {"generation": 7}}), 1),
        (json!({"status": {"observedGeneration": 1}}), 1),
    ];
    for (change, generation) in table {
        assert_eq!(generations(false, change.clone()).await, [generation; 4], "{change}");
    }
}

#[tokio::test]
async fn an_untracked_change_is_still_stored() {
    let api = with_orders(false).await;
    let before = api.get("orders").await.unwrap();
    merge(&api, "orders", json!({"spec": {"description": "new"}})).await.unwrap();
    let after = api.get("orders").await.unwrap();
    assert_eq!(after.spec.description.as_deref(), Some("new"));
    assert_ne!(after.resource_version(), before.resource_version());
}

#[tokio::test]
async fn a_gated_field_counts_only_with_its_gate_on_and_is_dropped_with_a_warning() {
    let change = json!({"spec": {"backupSchedule": "@daily"}});
    assert_eq!(generations(true, change.clone()).await, [2; 4]);
    assert_eq!(generations(false, change.clone()).await, [1; 4]);

    let client = with_orders(false).await.into_client();
    let reply = send(&client, &format!("PATCH {DATABASES}/orders"), "merge", &change).await;
    assert_eq!(reply.body["spec"].get("backupSchedule"), None);
    assert!(matches!(&reply.warnings[..], [only] if only.contains("spec.backupSchedule") && only.contains("Backups")));
}

#[tokio::test]
async fn an_immutable_field_is_refused_by_name() {
    let api = with_orders(false).await;
    let change = json!({"spec": {"storageClass": "slow", "size": "2Gi"}});
    assert_eq!(invalid_fields(merge(&api, "orders", change.clone()).await), ["spec.storageClass"]);
    assert_eq!(invalid_fields(apply(&api, "alice", &orders(change)).await), ["spec.storageClass"]);
    assert_eq!(api.get("orders").await.unwrap().spec.size.0, "1Gi");
}

#[tokio::test]
async fn status_is_written_and_owned_only_through_its_subresource() {
    let api = databases(bare().strategy::<Database>());
    let created = apply(&api, "alice", &orders(json!({"status": {"observedGeneration": 5}}))).await.unwrap();
    assert_eq!(created.status, None);

    let whole = orders(json!({
        "metadata": {"labels": {"a": "b"}},
        "spec": {"size": "9Gi", "storageClass": "slow"},
        "status": {"observedGeneration": 1},
    }));
    let written = api.patch_status("orders", &PatchParams::apply("controller"), &Patch::Apply(&whole)).await.unwrap();
    assert_eq!((json!(written.spec), &written.metadata.labels), (json!(created.spec), &None));
    assert_eq!(written.metadata.generation, Some(1));
    let owned: Vec<_> = written.managed_fields().iter().map(|entry| json!(entry.fields_v1)).collect();
    let expected =
        [json!({"f:spec": {"f:size": {}, "f:storageClass": {}}}), json!({"f:status": {"f:observedGeneration": {}}})];
    assert_eq!(owned, expected);

    let resized = merge(&api, "orders", json!({"spec": {"size": "2Gi"}, "status": null})).await.unwrap();
    assert_eq!(json!(resized.status), json!({"observedGeneration": 1}));
}

#[tokio::test]
async fn the_schema_names_a_field_that_does_not_fit_the_type() {
    let api = with_orders(false).await;
    assert_eq!(
        invalid_fields(merge(&api, "orders", json!({"spec": {"storageClass": 1}})).await),
        ["spec.storageClass"]
    );
    assert_eq!(invalid_fields(merge(&api, "orders", json!({"spec": {"size": null}})).await), ["spec.size"]);
    let status = json!({"status": {"observedGeneration": "one"}});
    assert_eq!(invalid_fields(merge_status(&api, "orders", status).await), ["status.observedGeneration"]);
}

#[tokio::test]
async fn a_finalizer_holds_a_deleted_object() {
    let api = with_orders(false).await;
    merge(&api, "orders", json!({"metadata": {"finalizers": ["example.com/backup"]}})).await.unwrap();
    let held = api.delete("orders", &DeleteParams::default()).await.unwrap().unwrap_left();
    assert_eq!((held.metadata.deletion_timestamp.is_some(), held.metadata.generation), (true, Some(2)));
    merge(&api, "orders", json!({"metadata": {"finalizers": null}})).await.unwrap();
    assert!(api.get_opt("orders").await.unwrap().is_none());
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Pool", status = "PoolStatus", selectable = ".spec.zone")]
#[kube(scale(spec_replicas_path = ".spec.workers", status_replicas_path = ".status.workers"))]
struct PoolSpec {
    #[schemars(range(max = 9))]
    workers: u8,
    #[generation(ignores)]
    zone: String,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct PoolStatus {
    workers: u8,
}

#[tokio::test]
async fn scope_scale_limits_and_selectable_fields_come_from_the_definition() {
    let api: Api<Pool> = Api::all(bare().strategy::<Pool>().build().client());
    for (name, zone) in [("a", "north"), ("b", "south")] {
        api.create(&PostParams::default(), &Pool::new(name, PoolSpec { workers: 1, zone: zone.into() })).await.unwrap();
    }
    let scale = |replicas: i32| {
        let spec = json!({"replicas": replicas});
        Patch::Apply(json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "b"}, "spec": spec}))
    };
    let scaler = PatchParams::apply("scaler").force();
    api.patch_scale("b", &scaler, &scale(3)).await.unwrap();
    assert_eq!(invalid_fields(api.patch_scale("b", &scaler, &scale(10)).await), ["spec.workers"]);

    let south = api.list(&ListParams::default().fields("spec.zone=south")).await.unwrap();
    let found: Vec<_> =
        south.iter().map(|pool| (pool.namespace(), pool.spec.workers, pool.metadata.generation)).collect();
    assert_eq!(found, [(None, 3, Some(2))]);
    assert_eq!(refusal(api.list(&ListParams::default().fields("spec.workers=3")).await).code, 400);
}

#[test]
fn a_malformed_definition_is_refused_with_the_place_of_its_fault() {
    let with_size = |schema: Value| {
        let mut crd = json!(Database::crd());
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"] = schema;
        OwnKind::described_by::<Database>(&serde_json::from_value(crd).unwrap()).unwrap_err().to_string()
    };
    let faults = [
        (json!({"type": "text"}), "properties[size].type"),
        (json!({"type": "array"}), "properties[size].items"),
        (json!({"type": "string", "pattern": "("}), "properties[size].pattern"),
        (json!({"type": "string", "x-kubernetes-validations": [{"rule": "self +"}]}), "validations[0].rule"),
    ];
    for (schema, place) in faults {
        let error = with_size(schema);
        assert!(error.starts_with("cannot serve the kind Database") && error.contains(place), "{error}");
    }

    let mut versionless = Database::crd();
    versionless.spec.versions.clear();
    assert!(OwnKind::described_by::<Database>(&versionless).unwrap_err().to_string().contains("no version"));
}
