//! CRDs that come, change and go while a typed client uses them.

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use kube::api::{Api, DeleteParams, ListParams, Patch, PatchParams, PostParams, WatchEvent, WatchParams};
use kube::runtime::wait::{await_condition, conditions};
use serde_json::json;
use strategy_examples::database::Database;
use tokio::time::{Instant, timeout};

use crate::support::{SECOND, apply, bare, databases, get, invalid_fields, merge, orders, refusal};

const NAME: &str = "databases.example.com";

fn definitions(api: &Api<Database>) -> Api<CustomResourceDefinition> {
    Api::all(api.clone().into_client())
}

/// As kube's examples do it, with a watch that starts after the answer.
async fn delete_and_await(api: &Api<Database>) {
    definitions(api).delete(NAME, &DeleteParams::default()).await.unwrap();
    let watch = definitions(api).watch(&WatchParams::default().timeout(1), "0").await.unwrap();
    assert!(watch.try_any(async |event| matches!(event, WatchEvent::Deleted(_))).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_kind_is_served_once_its_definition_is_established() {
    let api = databases(bare());
    assert_eq!(refusal(api.list(&ListParams::default()).await).code, 404);
    definitions(&api).create(&PostParams::default(), &Database::crd()).await.unwrap();
    let established = await_condition(definitions(&api), NAME, conditions::is_crd_established());
    timeout(SECOND, established).await.unwrap().unwrap();
    assert_eq!(apply(&api, "alice", &orders(json!({}))).await.unwrap().metadata.generation, Some(1));
}

#[tokio::test(start_paused = true)]
async fn a_new_schema_ends_watches_and_judges_later_writes() {
    let api = databases(bare().crd::<Database>());
    apply(&api, "alice", &orders(json!({"spec": {"description": "too long"}}))).await.unwrap();
    let mut watch = api.watch(&WatchParams::default().disable_bookmarks(), "0").await.unwrap().boxed();
    watch.try_next().await.unwrap();

    merge(&definitions(&api), NAME, json!({"metadata": {"labels": {"a": "b"}}})).await.unwrap();
    assert!(timeout(SECOND, watch.try_next()).await.is_err(), "a label changes nothing that is served");

    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/description/maxLength";
    let limit = Patch::Json::<()>(serde_json::from_value(json!([{"op": "add", "path": path, "value": 3}])).unwrap());
    definitions(&api).patch(NAME, &PatchParams::default(), &limit).await.unwrap();
    assert!(timeout(SECOND, watch.try_next()).await.unwrap().unwrap().is_none());

    merge(&api, "orders", json!({"spec": {"size": "2Gi"}})).await.expect("an unchanged value is excused");
    let changed = merge(&api, "orders", json!({"spec": {"description": "still long"}})).await;
    assert_eq!(invalid_fields(changed), ["spec.description"]);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_definition_waits_for_finalizers_and_leaves_nothing_behind() {
    let cluster = bare().crd::<Database>().build();
    let api = Api::<Database>::default_namespaced(cluster.client());
    let started = Instant::now();
    apply(&api, "alice", &orders(json!({"metadata": {"finalizers": ["example.com/backup"]}}))).await.unwrap();
    let watch = api.watch(&WatchParams::default().disable_bookmarks(), "0").await.unwrap();

    definitions(&api).delete(NAME, &DeleteParams::default()).await.unwrap();
    let late = apply(&api, "alice", &orders(json!({"metadata": {"name": "late"}}))).await;
    assert_eq!(refusal(late).code, 403);
    cluster.settle().await;
    assert!(api.get("orders").await.unwrap().metadata.deletion_timestamp.is_some());
    assert!(definitions(&api).get_opt(NAME).await.unwrap().is_some());

    merge(&api, "orders", json!({"metadata": {"finalizers": null}})).await.unwrap();
    assert!(definitions(&api).get_opt(NAME).await.unwrap().is_none());
    let events: Vec<_> = watch.try_collect().await.unwrap();
    assert!(
        matches!(events[..], [WatchEvent::Added(_), WatchEvent::Modified(_), WatchEvent::Deleted(_)]),
        "{events:?}"
    );
    assert!(started.elapsed() < SECOND, "the watch ended with its kind");

    definitions(&api).create(&PostParams::default(), &Database::crd()).await.unwrap();
    assert!(api.list(&ListParams::default()).await.unwrap().items.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_definition_whose_versions_are_all_unserved_still_takes_its_objects_along() {
    let api = databases(bare().crd::<Database>());
    apply(&api, "alice", &orders(json!({}))).await.unwrap();
    let unserve = json!([{"op": "replace", "path": "/spec/versions/0/served", "value": false}]);
    let unserve = Patch::Json::<()>(serde_json::from_value(unserve).unwrap());
    definitions(&api).patch(NAME, &PatchParams::default(), &unserve).await.unwrap();
    assert_eq!(refusal(api.get("orders").await).code, 404);

    delete_and_await(&api).await;
    definitions(&api).create(&PostParams::default(), &Database::crd()).await.unwrap();
    assert!(api.list(&ListParams::default()).await.unwrap().items.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_definition_neither_replaces_nor_empties_a_kind_that_a_strategy_serves() {
    let api = databases(bare().strategy::<Database>());
    apply(&api, "alice", &orders(json!({}))).await.unwrap();
    definitions(&api).create(&PostParams::default(), &Database::crd()).await.unwrap();
    let described = merge(&api, "orders", json!({"spec": {"description": "untracked"}})).await.unwrap();
    assert_eq!(described.metadata.generation, Some(1));

    delete_and_await(&api).await;
    assert!(definitions(&api).get_opt(NAME).await.unwrap().is_none());
    assert_eq!(api.get("orders").await.unwrap().metadata, described.metadata);
}

#[tokio::test]
async fn a_definition_in_a_group_of_kubernetes_shows_whether_it_is_approved() {
    let (api, mut crd) = (definitions(&databases(bare())), Database::crd());
    (crd.metadata.name, crd.spec.group) = (Some("databases.shop.k8s.io".into()), "shop.k8s.io".into());
    for (approval, status) in [("unapproved, a test", "False"), ("https://example.com/review", "True")] {
        crd.metadata.annotations = Some([("api-approved.kubernetes.io".into(), approval.into())].into());
        apply(&api, "alice", &json!(crd)).await.unwrap();
        let conditions = api.get("databases.shop.k8s.io").await.unwrap().status.unwrap().conditions.unwrap();
        let found = conditions.iter().find(|it| it.type_ == "KubernetesAPIApprovalPolicyConformant");
        assert_eq!(found.unwrap().status, status);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_given_up_goes_to_the_definition_that_waits_for_it() {
    let cluster = bare().crd::<Database>().build();
    let (api, mut rival) = (Api::<CustomResourceDefinition>::all(cluster.client()), Database::crd());
    (rival.metadata.name, rival.spec.names.plural) = (Some("stores.example.com".into()), "stores".into());
    api.create(&PostParams::default(), &rival).await.unwrap();
    let is_served = async || get(&cluster.client(), "/apis/example.com/v1/stores").await.code == 200;
    assert!(!is_served().await);
    api.delete(NAME, &DeleteParams::default()).await.unwrap();
    cluster.settle().await;
    assert!(is_served().await);
}
