//! Numbers in free-form fields. `.ci/run` repeats these with serde_json's `arbitrary_precision`, under which a number
//! serializes as a struct.

use k8s_openapi::api::apps::v1::ControllerRevision;
use kube::api::{Api, Patch, PatchParams, PostParams};
use serde_json::{Map, json};
use strategy_core::fake::FakeCluster;
use strategy_tests::scenario;

#[tokio::test]
async fn a_controller_revision_keeps_the_numbers_in_its_data() {
    let revisions: Api<ControllerRevision> = Api::default_namespaced(FakeCluster::new().client());
    let data = json!({"replicas": 3, "weights": [-1, 0.25], "bytes": i64::MAX});
    let sent = serde_json::from_value(json!({"metadata": {"name": "web-1"}, "revision": 1, "data": data})).unwrap();
    let created = revisions.create(&PostParams::default(), &sent).await.unwrap();
    assert_eq!(json!(created.data), data);

    let same = revisions.replace("web-1", &PostParams::default(), &created).await.unwrap();
    assert_eq!(same, created);

    let patch = async |patch| revisions.patch("web-1", &PatchParams::default(), &Patch::Merge(patch)).await;
    assert_eq!(json!(patch(json!({"revision": 2})).await.unwrap().data), data);
    let refused = patch(json!({"data": {"weights": [-1, 0.5]}})).await.unwrap_err();
    assert!(matches!(&refused, kube::Error::Api(status) if status.code == 422), "{refused}");
}

#[tokio::test]
async fn a_number_past_the_largest_float_is_refused() {
    let body = r#"{"metadata": {"name": "web-1"}, "revision": 1, "data": {"weight": 1e999}}"#;
    let (client, request) = (FakeCluster::new().client(), "POST /apis/apps/v1/namespaces/default/controllerrevisions");
    let refused = scenario::send(&client, request, "json", Some(body.into()), &Map::new()).await.unwrap();
    assert_eq!(refused.code, 400, "{}", refused.body);
    assert!(refused.body["message"].as_str().unwrap().contains("number out of range"), "{}", refused.body);
}
