//! The fake cluster's builder.

use kube::api::{Api, Patch, PatchParams};
use kube::{CustomResourceExt, Discovery};
use serde_json::json;
use strategy_core::fake::FakeCluster;
use strategy_examples::database::Database;

use crate::support::{DATABASES, create, database, get};

async fn generation_after_an_untracked_change(cluster: &FakeCluster) -> Option<i64> {
    create(&cluster.client(), DATABASES, database("orders")).await;
    let databases: Api<Database> = Api::default_namespaced(cluster.client());
    let patch = Patch::Merge(json!({"spec": {"description": "new"}}));
    databases.patch("orders", &PatchParams::default(), &patch).await.unwrap().metadata.generation
}

#[tokio::test]
async fn a_crd_ignores_the_strategy_and_a_strategy_decides() {
    let (as_crd, as_strategy) =
        (FakeCluster::builder().crd::<Database>(), FakeCluster::builder().strategy::<Database>());
    assert_eq!(generation_after_an_untracked_change(&as_crd.build()).await, Some(2));
    assert_eq!(generation_after_an_untracked_change(&as_strategy.build()).await, Some(1));
}

#[tokio::test]
async fn clusters_share_nothing() {
    let [first, second] = [(); 2].map(|()| FakeCluster::builder().crd::<Database>().build().client());
    create(&first, DATABASES, database("orders")).await;
    assert_eq!(get(&second, DATABASES).await.body["items"], json!([]));
    assert_eq!(get(&FakeCluster::new().client(), DATABASES).await.code, 404);
}

#[tokio::test]
async fn a_crd_comes_from_text() {
    let cluster = FakeCluster::builder().yaml(&format!("# ours\n---\n{}", json!(Database::crd()))).build();
    assert_eq!(generation_after_an_untracked_change(&cluster).await, Some(2));
}

#[test]
fn a_refused_crd_is_reported_with_its_line() {
    let mut crd = Database::crd();
    crd.metadata.name = Some("other".into());
    let error = FakeCluster::builder().yaml(&format!("\n\n---\n{}", json!(crd))).try_build().err().unwrap().to_string();
    assert!(error.contains('4') && error.contains("metadata.name"), "{error}");
}

#[tokio::test]
async fn both_forms_of_discovery_agree() {
    let client = FakeCluster::builder().crd::<Database>().build().client();
    let plain = Discovery::new(client.clone()).run().await.unwrap();
    let aggregated = Discovery::new(client).run_aggregated().await.unwrap();
    let [plain, aggregated] = [plain, aggregated].map(|discovery| {
        let resources = discovery.groups_alphabetical().into_iter().flat_map(|group| group.recommended_resources());
        let describe = |(resource, can): (kube::api::ApiResource, kube::discovery::ApiCapabilities)| {
            format!("{} {} {:?} {}", resource.api_version, resource.kind, can.scope, can.subresources.len())
        };
        resources.map(describe).collect::<std::collections::BTreeSet<_>>()
    });
    assert_eq!(plain, aggregated);
    assert!(
        plain.contains("example.com/v1 Database Namespaced 1") && plain.contains("apps/v1 Deployment Namespaced 2")
    );
}
