//! A write that changes nothing keeps the `resourceVersion` and sends no event, whichever step undid its change.

use futures::TryStreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;
use kube::api::{Api, PostParams, WatchParams};
use serde_json::{Value, json};
use strategy_core::fake::FakeClusterBuilder;
use strategy_core::prelude::*;
use strategy_core::registry::Hook;
use strategy_examples::database::{BACKUPS, Database};
use tokio::time::sleep;

use crate::support::{Object, SECOND, apply, bare, databases, merge, merge_status, orders};

fn both_ways() -> [FakeClusterBuilder; 2] {
    [bare().crd::<Database>(), bare().strategy::<Database>()]
}

async fn events_since<K: Object>(api: &Api<K>, object: &K) -> usize {
    let watch = api.watch(&WatchParams::default().timeout(1), &object.resource_version().unwrap()).await.unwrap();
    watch.try_collect::<Vec<_>>().await.unwrap().len()
}

/// Applies `object`, and again in each of the next two seconds.
async fn assert_repeats_write_nothing<K: Object>(api: &Api<K>, object: &Value) -> K {
    let first = apply(api, "controller", object).await.unwrap();
    for _ in 0..2 {
        sleep(SECOND).await;
        assert_eq!(apply(api, "controller", object).await.unwrap().meta(), first.meta());
    }
    assert_eq!(events_since(api, &first).await, 0);
    first
}

#[tokio::test(start_paused = true)]
async fn a_real_change_a_second_later_is_a_write_with_a_new_time() {
    for api in both_ways().map(databases) {
        let first = assert_repeats_write_nothing(&api, &orders(json!({}))).await;
        let changed = apply(&api, "controller", &orders(json!({"spec": {"size": "2Gi"}}))).await.unwrap();
        assert_ne!(changed.resource_version(), first.resource_version());
        assert!(changed.managed_fields()[0].time > first.managed_fields()[0].time);
        assert_eq!(events_since(&api, &first).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_null_creation_timestamp_is_no_write() {
    for api in both_ways().map(databases) {
        assert_repeats_write_nothing(&api, &orders(json!({"metadata": {"creationTimestamp": null}}))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_null_creation_timestamp_in_a_built_in_kind_is_no_write() {
    let labels = json!({"app": "web"});
    let deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web", "creationTimestamp": null},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels, "creationTimestamp": null},
                "spec": {"containers": [{"name": "web", "image": "web:1"}]},
            },
        },
    });
    assert_repeats_write_nothing(&Api::<Deployment>::default_namespaced(bare().build().client()), &deployment).await;
}

#[tokio::test(start_paused = true)]
async fn a_change_that_a_hook_undoes_is_no_write() {
    let shout = Hook::mutating(|database: &mut Database, _| {
        database.spec.description = database.spec.description.as_deref().map(str::to_uppercase);
        Ok(())
    });
    for cluster in both_ways() {
        let api = databases(cluster.hook(shout.clone()));
        let stored = assert_repeats_write_nothing(&api, &orders(json!({"spec": {"description": "quiet"}}))).await;
        assert_eq!(stored.spec.description.as_deref(), Some("QUIET"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_gated_field_is_no_write() {
    let object = orders(json!({"spec": {"backupSchedule": "@daily"}}));
    for (enabled, kept) in [(false, None), (true, Some("@daily"))] {
        let api = databases(bare().strategy::<Database>().context(Context::default().with_gate(BACKUPS, enabled)));
        let stored = assert_repeats_write_nothing(&api, &object).await;
        assert_eq!((stored.spec.backup_schedule.as_deref(), stored.metadata.generation), (kept, Some(1)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_time_that_reorders_the_entries_is_a_write() {
    let managers = |database: &Database| -> Vec<_> {
        database.managed_fields().iter().map(|entry| entry.manager.clone().unwrap()).collect()
    };
    let with_null = orders(json!({"metadata": {"creationTimestamp": null}}));
    for api in both_ways().map(databases) {
        apply(&api, "controller", &with_null).await.unwrap();
        sleep(SECOND).await;
        let shared = apply(&api, "other", &orders(json!({"spec": {"description": "ours"}}))).await.unwrap();
        assert_eq!(managers(&shared), ["controller", "other"]);

        sleep(SECOND).await;
        let reordered = assert_repeats_write_nothing(&api, &with_null).await;
        assert_eq!(managers(&reordered), ["other", "controller"]);
        assert_eq!(events_since(&api, &shared).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn no_verb_writes_what_is_there_already() {
    for api in both_ways().map(databases) {
        apply(&api, "controller", &orders(json!({}))).await.unwrap();
        let status = json!({"status": {"observedGeneration": 1}});
        let stored = merge_status(&api, "orders", status.clone()).await.unwrap();
        sleep(SECOND).await;

        let answers = [
            api.replace("orders", &PostParams::default(), &stored).await,
            merge(&api, "orders", json!({"spec": {"size": "1Gi"}})).await,
            merge(&api, "orders", json!({"status": {"observedGeneration": 9}, "metadata": {"generation": 9}})).await,
            merge_status(&api, "orders", status).await,
            merge_status(&api, "orders", json!({"spec": {"size": "9Gi"}})).await,
        ];
        for answer in answers {
            assert_eq!(answer.unwrap().metadata, stored.metadata);
        }
        assert_eq!(events_since(&api, &stored).await, 0);
    }
}
