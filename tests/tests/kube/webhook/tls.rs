//! A real API server calls the webhook.

use kube::CustomResourceExt;
use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use serde_json::{Value, json};
use strategy_core::kube::Webhooks;

use super::listen::Mounted;
use super::{Engine, engine};
use crate::cluster::{Cluster, eventually, object, refusal};

fn sent(fields: Value) -> DynamicObject {
    object::<Engine>("e", engine(fields)["spec"].take())
}

/// Waits until both steps are called.
async fn register(cluster: &Cluster) -> Mounted {
    let webhooks = Webhooks::default().strategy::<Engine>();
    let mounted = Mounted::serve(&webhooks).await;
    cluster.register(&webhooks, &mounted.address()).await;

    let (engines, dry_run) = (cluster.untyped::<Engine>(), PostParams { dry_run: true, ..PostParams::default() });
    eventually("a dry run reaches both steps", async || {
        let mutated = engines.create(&dry_run, &sent(json!({"turbo": "on"}))).await.ok()?;
        let validated = engines.create(&dry_run, &sent(json!({"power": -1}))).await;
        (mutated.data["spec"].get("turbo").is_none() && validated.is_err()).then_some(())
    })
    .await;
    mounted
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn a_real_server_runs_the_strategy_over_tls() {
    let cluster = Cluster::real().await;
    // A later release of the CRD, with a field that the webhook's type does not know.
    let mut crd = json!(Engine::crd());
    let schema = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["properties"]["spec"]["properties"]["newer"] = json!({"type": "string"});
    cluster.install::<Engine>(&serde_json::from_value(crd).unwrap()).await;
    let _serving = register(&cluster).await;

    let (engines, options) = (cluster.untyped::<Engine>(), PatchParams::default());
    let fields = json!({"turbo": "on", "stages": null, "newer": "kept", "parts": []});
    let created = engines.create(&PostParams::default(), &sent(fields)).await.unwrap();
    assert_eq!(created.data, sent(json!({"stages": null, "newer": "kept", "parts": [{"name": "belt"}]})).data);

    let change = async |spec| engines.patch("e", &options, &Patch::Merge(json!({"spec": spec}))).await;
    let tuned = json!([{"name": "belt", "tuning": {"boost": 1}}]);
    let dropped = change(json!({"turbo": "on", "stages": [1], "parts": tuned})).await.unwrap();
    assert_eq!((dropped.metadata.generation, &dropped.data), (Some(1), &created.data));
    assert_eq!(change(json!({"turbo": "on", "power": 2})).await.unwrap().metadata.generation, Some(2));

    let refused = refusal(change(json!({"fuel": "gas", "power": -1})).await);
    let fields: Vec<_> = refused.details.unwrap().causes.into_iter().map(|cause| cause.field).collect();
    assert_eq!((refused.code, fields), (422, vec!["spec.power".to_owned(), "spec.fuel".to_owned()]));

    let report = async |status| engines.patch_status("e", &options, &Patch::Merge(json!({"status": status}))).await;
    report(json!({"phase": "Cold"})).await.unwrap();
    assert_eq!(report(json!({"phase": null, "boost": 1})).await.unwrap().data["status"], json!({"phase": "Idle"}));
    assert!(refusal(report(json!({"phase": ""})).await).message.contains("status.phase: Required value"));
    engines.delete("e", &Default::default()).await.unwrap();

    let request = kube::core::Request::new(engines.resource_url());
    let body = serde_json::to_vec(&sent(json!({"fuel": "coal", "turbo": "on"}))).unwrap();
    let answer =
        cluster.client.send(request.create(&PostParams::default(), body).unwrap().map(Into::into)).await.unwrap();
    assert_eq!(
        answer.headers().get_all("warning").iter().collect::<Vec<_>>(),
        [r#"299 - "spec.turbo: dropped, because the feature gate Turbo is off""#, r#"299 - "coal is deprecated""#]
    );
}
