//! The fake's call for a CRD with its rules.

use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use strategy_core::fake::FakeCluster;
use strategy_examples::database::Database;

#[tokio::test]
async fn the_tagged_crd_enforces_the_tags_and_the_plain_one_does_not() {
    let orders =
        "{apiVersion: example.com/v1, kind: Database, metadata: {name: a}, spec: {size: 1Gi, storageClass: a}}";
    let (tagged, plain) = (FakeCluster::builder().tagged_crd::<Database>(), FakeCluster::builder().crd::<Database>());
    for (builder, is_refused) in [(tagged, true), (plain, false)] {
        let databases = Api::<Database>::default_namespaced(builder.yaml(orders).build().client());
        let change = Patch::Merge(json!({"spec": {"storageClass": "b"}}));
        let error = databases.patch("a", &PatchParams::default(), &change).await.err();
        assert_eq!(error.map(|it| it.to_string().contains("immutable")), is_refused.then_some(true));
    }
}

#[test]
fn a_tag_that_no_crd_can_hold_fails_the_build() {
    #[derive(strategy_core::Strategy)]
    #[strategy(remote = Database, immutable(metadata.labels["team"]))]
    struct Labelled;

    let error = FakeCluster::builder().tagged_crd::<Labelled>().try_build().unwrap_err().to_string();
    assert!(error.starts_with("databases.example.com: ") && error.contains("labels"), "{error}");
}
