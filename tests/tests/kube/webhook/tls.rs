//! A real API server calls the webhook.

use std::sync::Arc;

use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::{DynamicObject, Patch, PatchParams, PostParams};
use kube::{Api, CustomResourceExt};
use rustls::ServerConfig;
use serde_json::{Value, json};
use strategy_core::Context;
use strategy_core::kube::Webhook;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use super::{Engine, engine};
use crate::cluster::{Cluster, eventually, object, refusal};

async fn serve() -> WebhookClientConfig {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    #[allow(deprecated, reason = "rustls has no other way to take the provider that is built in")]
    let tls = ServerConfig::builder().with_no_client_auth();
    let tls = tls.with_single_cert(vec![issued.cert.der().clone()], issued.signing_key.into()).unwrap();
    let (acceptor, listener) = (TlsAcceptor::from(Arc::new(tls)), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("https://{}/engines", listener.local_addr().unwrap());
    tokio::spawn(async move {
        loop {
            let handshake = acceptor.accept(listener.accept().await.unwrap().0);
            tokio::spawn(async {
                let service = TowerToHyperService::new(Webhook::<Engine>::new(Context::default()));
                http1::Builder::new().serve_connection(TokioIo::new(handshake.await.ok()?), service).await.ok()
            });
        }
    });
    WebhookClientConfig { url: Some(url), ca_bundle: Some(ByteString(issued.cert.pem().into())), service: None }
}

fn sent(fields: Value) -> DynamicObject {
    object::<Engine>("e", engine(fields)["spec"].take())
}

/// Registers the webhook for the test's namespace alone, and waits until both steps are called.
async fn register(cluster: &Cluster) {
    let name = format!("{}.hooks.example.com", cluster.namespace);
    let (mut mutating, mut validating) = Webhook::<Engine>::configurations(&name, &serve().await);
    let label = ("kubernetes.io/metadata.name".to_owned(), cluster.namespace.clone());
    let selector = LabelSelector { match_labels: Some([label].into()), ..LabelSelector::default() };
    mutating.webhooks.as_mut().unwrap()[0].namespace_selector = Some(selector.clone());
    validating.webhooks.as_mut().unwrap()[0].namespace_selector = Some(selector);
    Api::all(cluster.client.clone()).create(&PostParams::default(), &mutating).await.unwrap();
    Api::all(cluster.client.clone()).create(&PostParams::default(), &validating).await.unwrap();

    let (engines, dry_run) = (cluster.untyped::<Engine>(), PostParams { dry_run: true, ..PostParams::default() });
    eventually("a dry run reaches both steps", async || {
        let mutated = engines.create(&dry_run, &sent(json!({"turbo": "on"}))).await.ok()?;
        let validated = engines.create(&dry_run, &sent(json!({"power": -1}))).await;
        (mutated.data["spec"].get("turbo").is_none() && validated.is_err()).then_some(())
    })
    .await;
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
    register(&cluster).await;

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
