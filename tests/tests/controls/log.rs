//! The write log.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use strategy_core::fake::{FakeCluster, Outcome, Verb};
use strategy_core::limits::{WRITE_LOG_BYTES, WRITE_LOG_WRITES};
use strategy_core::registry::Hook;
use strategy_examples::database::Database;

use crate::support::*;

async fn story() -> FakeCluster {
    let cluster = FakeCluster::builder().crd::<Widget>().object(&map("tea")).build();
    let widgets = Api::<Widget>::default_namespaced(cluster.client_as("alice"));
    let mut gear = Widget::new("gear", WidgetSpec { size: 1 });
    widgets.create(&PostParams::default(), &gear).await.unwrap();
    widgets.create(&PostParams::default(), &gear).await.unwrap_err();
    gear.spec.size = 2;
    gear.labels_mut().insert("team".into(), "a".into());
    for _ in 0..2 {
        widgets.patch("gear", &PatchParams::apply("operator").force(), &Patch::Apply(&gear)).await.unwrap();
    }
    set_status(&widgets, &gear, json!({"count": 1})).await.unwrap();
    api::<ConfigMap>(&cluster).create(&PostParams { dry_run: true, field_manager: None }, &map("milk")).await.unwrap();
    widgets.delete_collection(&Default::default(), &Default::default()).await.unwrap();
    cluster
}

#[tokio::test]
async fn it_prints_as_a_table() {
    let table = story().await.writes().to_string();
    let expected = r#"
#  VERB    OBJECT                        MANAGER   OUTCOME  GENERATION  DETAIL
1  create  Widget default/gear           alice     written  1           created
2  create  Widget default/gear           alice     refused              409 AlreadyExists: widgets.example.com "gear" already exists
3  apply   Widget default/gear           operator  written  1 -> 2      raised by spec.size; changed metadata.labels[team]
4  apply   Widget default/gear           operator  no-op    2
5  patch   Widget default/gear (status)  alice     written  2           changed status.checked, status.count, status.parts
6  create  ConfigMap default/milk        unknown   dry run
7  delete  Widget default/gear           alice     written  2           removed
"#;
    assert_eq!(table, expected[1..], "\n{table}");
}

#[tokio::test]
async fn it_can_be_filtered_and_cleared() {
    let cluster = story().await;
    let writes = cluster.writes();
    assert_eq!((writes.of::<Widget>().len(), writes.name("milk").len(), writes.verb(Verb::Patch).len()), (6, 1, 3));
    assert_eq!(writes.manager("operator").outcomes(), [Outcome::Written, Outcome::NoOp]);
    assert_eq!(writes.filter(|write| write.subresource() == Some("status"))[0].namespace(), Some("default"));
    let raised = &writes.verb(Verb::Apply).outcome(Outcome::Written)[0];
    assert_eq!((raised.generation_before(), raised.generation_after()), (Some(1), Some(2)));
    assert_eq!(raised.changes()[1].to_string(), "spec.size: 1 -> 2");

    cluster.clear_writes();
    assert_eq!(cluster.writes().to_string(), "(no writes)\n");
    assert_eq!(writes.len(), 7, "a log is a snapshot");
}

#[tokio::test]
async fn the_rules_of_the_kind_decide_which_fields_raised_the_generation() {
    let spec = json!({"size": "1Gi", "storageClass": "fast"});
    let metadata = json!({"name": "orders", "finalizers": ["example.com/hold"]});
    let orders: Database = typed(json!({"metadata": metadata, "spec": spec}));
    let annotations = json!({"example.com/restart": "1", "note": "x"});
    let patch = json!({"metadata": {"annotations": annotations}, "spec": {"size": "2Gi", "description": "x"}});
    for (builder, expected) in [
        (FakeCluster::builder().crd::<Database>(), ["spec.description", "spec.size"]),
        (FakeCluster::builder().strategy::<Database>(), ["metadata.annotations[example.com/restart]", "spec.size"]),
    ] {
        let cluster = builder.object(&orders).build();
        let databases = api::<Database>(&cluster);
        databases.patch("orders", &PatchParams::default(), &Patch::Merge(&patch)).await.unwrap();
        databases.delete("orders", &Default::default()).await.unwrap();
        assert_eq!(cluster.writes()[0].generation_causes(), expected);
        assert_eq!(cluster.writes()[1].generation_causes(), ["metadata.deletionTimestamp"]);
    }
}

#[tokio::test]
async fn no_value_of_a_secret_shows() {
    let tattler = Hook::validating(|secret: &Secret, _| match secret.labels().get("refuse") {
        Some(_) => Err("the value hunter2 is weak".into()),
        None => Ok(()),
    });
    let cluster = FakeCluster::builder().hook(tattler).build();
    let secrets = api::<Secret>(&cluster);
    secrets.create(&PostParams::default(), &typed(json!({"metadata": {"name": "key"}}))).await.unwrap();
    for patch in [
        json!({"stringData": {"pin": "hunter2"}}),
        json!({"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}}}),
        json!({"data": {"pin": "hunter2 is not base64"}}),
        json!({"data": "hunter2"}),
        json!({"metadata": {"labels": {"refuse": "yes"}}}),
        json!({"data": null}),
    ] {
        let _ = secrets.patch("key", &PatchParams::default(), &Patch::Merge(patch)).await;
    }
    let writes = cluster.writes();
    assert_eq!(writes.outcome(Outcome::Refused).len(), 3, "{writes}");
    let each = writes.iter().map(|write| format!("{write} {write:?} {:?} {:?}", write.changes(), write.refusal()));
    let all: String = each.chain([format!("{writes} {writes:?}")]).collect();
    assert!(all.contains("data.pin") && !all.contains("hunter2") && !all.contains("aHVudGVyMg"), "{all}");
}

#[tokio::test]
async fn a_line_break_in_a_name_starts_no_row() {
    let cluster = FakeCluster::new();
    api::<ConfigMap>(&cluster).create(&PostParams::default(), &map("one\ntwo")).await.unwrap_err();
    assert_eq!(cluster.writes().to_string().lines().count(), 2, "{}", cluster.writes());
}

#[tokio::test]
async fn it_forgets_the_oldest_writes_and_says_so() {
    let cluster = FakeCluster::new();
    let maps = api::<ConfigMap>(&cluster);
    for number in 0..WRITE_LOG_WRITES + 5 {
        maps.delete(&format!("map-{number}"), &Default::default()).await.unwrap_err();
    }
    let writes = cluster.writes();
    assert_eq!((writes.len(), writes.forgotten(), writes[0].name()), (WRITE_LOG_WRITES, 5, "map-5"));
    assert!(writes.name("map-0").to_string().starts_with("(5 earlier writes are forgotten)\n"));
}

#[tokio::test]
async fn large_objects_are_forgotten_sooner() {
    const SIZE: usize = 1_000_000;
    let large: ConfigMap = typed(json!({"metadata": {"name": "large"}, "data": {"filler": "x".repeat(SIZE)}}));
    let cluster = FakeCluster::builder().object(&large).build();
    let (maps, fitting) = (api::<kube::core::PartialObjectMeta<ConfigMap>>(&cluster), WRITE_LOG_BYTES / (2 * SIZE));
    for _ in 0..=fitting {
        maps.patch("large", &PatchParams::default(), &Patch::Merge(json!({}))).await.unwrap();
    }
    assert_eq!((cluster.writes().len(), cluster.writes().forgotten()), (fitting, 1));
}

#[tokio::test]
async fn leases_do_not_push_other_writes_out() {
    let cluster = FakeCluster::new();
    api(&cluster).create(&Default::default(), &map("tea")).await.unwrap();
    let leases = api::<k8s_openapi::api::coordination::v1::Lease>(&cluster);
    for _ in 0..strategy_core::limits::WRITE_LOG_WRITES {
        leases.delete("leader", &Default::default()).await.unwrap_err();
    }
    let writes = cluster.writes();
    assert_eq!((writes[0].name(), writes.forgotten()), ("tea", 1));
}
