//! A namespace with a kind of its own, and a server for the webhooks that a test makes up.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::FutureExt;
use futures::future::BoxFuture;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use kube::Client;
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_tests::scenario::Reply;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::support::{CRDS, bare, create, get, send};

pub const MUTATING: &str = "Mutating";
pub const VALIDATING: &str = "Validating";

/// From the `request` of a review to its `response`.
type Handler = Arc<dyn Fn(Value) -> BoxFuture<'static, Value> + Send + Sync>;

#[derive(Clone, Default)]
struct Handlers {
    by_name: Arc<Mutex<HashMap<String, Handler>>>,
    calls: Arc<Mutex<Vec<(String, Value)>>>,
}

impl Handlers {
    async fn answer(self, path: String, body: String) -> Result<Response<String>, Infallible> {
        let (name, mut review) = (&path[1..], serde_json::from_str::<Value>(&body).unwrap());
        let Some(handler) = self.by_name.lock().unwrap().get(name).cloned() else {
            return Ok(Response::builder().status(404).body("no such webhook".into()).unwrap());
        };
        let request = review["request"].take();
        self.calls.lock().unwrap().push((name.to_owned(), request.clone()));
        review["response"] = merged(json!({"uid": request["uid"]}), handler(request).await);
        Ok(Response::builder().header("content-type", "application/json").body(review.to_string()).unwrap())
    }
}

#[derive(Clone)]
pub struct Bench {
    pub client: Client,
    pub namespace: String,
    handlers: Handlers,
    /// A `clientConfig` without a path.
    address: Value,
}

impl Bench {
    pub async fn routed() -> Self {
        Self::routed_in(&bare().build()).await
    }

    pub async fn routed_in(cluster: &FakeCluster) -> Self {
        let bench = Self::new(cluster.client(), json!({"service": {"namespace": "system", "name": "hooks"}})).await;
        let handlers = bench.handlers.clone();
        let answer =
            move |request: Request<String>| handlers.clone().answer(request.uri().path().into(), request.into_body());
        cluster.route("system", "hooks", tower::service_fn(answer));
        bench
    }

    pub async fn over_tls(client: Client) -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        #[allow(deprecated, reason = "rustls has no other way to take the provider that is built in")]
        let tls = rustls::ServerConfig::builder().with_no_client_auth();
        let tls = tls.with_single_cert(vec![issued.cert.der().clone()], issued.signing_key.into()).unwrap();
        let (acceptor, listener) = (TlsAcceptor::from(Arc::new(tls)), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("https://{}", listener.local_addr().unwrap());
        let bench = Self::new(client, json!({"url": url, "caBundle": BASE64_STANDARD.encode(issued.cert.pem())})).await;
        let handlers = bench.handlers.clone();
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (handlers, path) = (handlers.clone(), request.uri().path().to_owned());
            async move {
                let body = request.into_body().collect().await.unwrap().to_bytes();
                handlers.answer(path, String::from_utf8(body.into()).unwrap()).await
            }
        });
        tokio::spawn(async move {
            loop {
                let (handshake, service) = (acceptor.accept(listener.accept().await.unwrap().0), service.clone());
                tokio::spawn(async {
                    http1::Builder::new().serve_connection(TokioIo::new(handshake.await.ok()?), service).await.ok()
                });
            }
        });
        bench
    }

    async fn new(client: Client, address: Value) -> Self {
        let wanted = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "hooks-"}});
        let namespace =
            create(&client, "/api/v1/namespaces", &wanted).await["metadata"]["name"].as_str().unwrap().into();
        let bench = Self { client, namespace, handlers: Handlers::default(), address };
        bench.serve("probe", |_| deny(json!({"message": "the probe arrived"})));
        bench
    }

    pub fn serve(&self, name: &str, handler: impl Fn(Value) -> Value + Send + Sync + 'static) {
        self.serve_async(name, move |request| std::future::ready(handler(request)).boxed());
    }

    pub fn serve_async(
        &self,
        name: &str,
        handler: impl Fn(Value) -> BoxFuture<'static, Value> + Send + Sync + 'static,
    ) {
        self.handlers.by_name.lock().unwrap().insert(name.to_owned(), Arc::new(handler));
    }

    /// The names of the handlers that were called since the last look, each with its `request`.
    pub fn calls(&self) -> Vec<(String, Value)> {
        let calls = std::mem::take(&mut *self.handlers.calls.lock().unwrap());
        calls.into_iter().filter(|(name, _)| name != "probe").collect()
    }

    pub fn called(&self) -> Vec<String> {
        self.calls().into_iter().map(|(name, _)| name).collect()
    }

    pub fn client_config(&self, handler: &str) -> Value {
        let path = match self.address["url"].as_str() {
            Some(url) => json!({"url": format!("{url}/{handler}")}),
            None => json!({"service": {"path": format!("/{handler}")}}),
        };
        merged(self.address.clone(), path)
    }

    /// A webhook for all writes to `resource` in this namespace, with `changes` merged in.
    pub fn webhook(&self, handler: &str, resource: &str, changes: Value) -> Value {
        let webhook = json!({
            "name": format!("{handler}.hooks.example.com"), "clientConfig": self.client_config(handler),
            "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}},
            "rules": [{"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}],
        });
        merged(webhook, changes)
    }

    /// Creates a configuration, and waits until it is in force: a last webhook in it refuses a probe.
    pub async fn register(&self, phase: &str, name: &str, webhooks: impl IntoIterator<Item = Value>) {
        let (name, labels) = (format!("{}-{name}", self.namespace), json!({"probe": format!("{phase}-{name}")}));
        let probe = self.webhook("probe", "podtemplates", json!({"objectSelector": {"matchLabels": labels}}));
        let configuration = json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": format!("{phase}WebhookConfiguration"),
            "metadata": {"name": name}, "webhooks": Vec::from_iter(webhooks.into_iter().chain([probe])),
        });
        let path = format!("/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations", phase.to_lowercase());
        create(&self.client, &path, &configuration).await;
        let probe = json!({"metadata": {"name": "probe", "labels": labels}, "template": {"spec": pod_spec()}});
        for _ in 0..600 {
            if self.send("POST podtemplates?dryRun=All", &probe).await.body["message"].to_string().contains("arrived") {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("the configuration {name} never came into force");
    }

    pub fn group(&self) -> String {
        format!("{}.example.com", self.namespace)
    }

    /// Defines the kind `Kettle`, in a group of this namespace's name, and waits until it is served.
    pub async fn define(&self, versions: Value, conversion: Value) {
        let names = json!({"kind": "Kettle", "plural": "kettles"});
        let spec = json!({"group": self.group(), "scope": "Namespaced", "names": names, "versions": versions, "conversion": conversion});
        let metadata = json!({"name": format!("kettles.{}", self.group())});
        let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec});
        create(&self.client, CRDS, &crd).await;
        for _ in 0..600 {
            if self.get("v1/kettles").await.code == 200 {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("the kind was never served");
    }

    pub fn kettle(&self, version: &str, name: &str, spec: Value) -> Value {
        json!({"apiVersion": format!("{}/{version}", self.group()), "kind": "Kettle", "metadata": {"name": name}, "spec": spec})
    }

    /// `configmaps/tea` is in this namespace and the core group, and `v1/kettles` in this group. A whole path stays.
    fn path(&self, short: &str) -> String {
        let namespace = &self.namespace;
        match short.split_once('/') {
            Some(("", _)) => short.to_owned(),
            Some((version @ ("v1" | "v2"), rest)) => {
                format!("/apis/{}/{version}/namespaces/{namespace}/{rest}", self.group())
            }
            _ => format!("/api/v1/namespaces/{namespace}/{short}"),
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        get(&self.client, &self.path(path)).await
    }

    /// `PATCH` sends a merge patch, and `APPLY` an apply.
    pub async fn send(&self, request: &str, body: &Value) -> Reply {
        let (method, path) = request.split_once(' ').unwrap();
        let (method, content_type) = match method {
            "PATCH" => (method, "merge"),
            "APPLY" => ("PATCH", "apply"),
            _ => (method, "json"),
        };
        send(&self.client, &format!("{method} {}", self.path(path)), content_type, body).await
    }

    /// Returns the answer, which must be a success.
    pub async fn write(&self, request: &str, body: &Value) -> Value {
        let reply = self.send(request, body).await;
        assert!(reply.code < 300, "{request}: {}", reply.body);
        reply.body
    }
}

pub fn merged(mut base: Value, changes: Value) -> Value {
    json_patch::merge(&mut base, &changes);
    base
}

/// An item of a CRD's `versions`, with `/status`. `v1` is stored.
pub fn version(name: &str, spec_fields: Value) -> Value {
    let spec = json!({"type": "object", "properties": spec_fields});
    let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}});
    json!({"name": name, "served": true, "storage": name == "v1", "schema": schema, "subresources": {"status": {}}})
}

pub fn map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})
}

pub fn pod_spec() -> Value {
    json!({"containers": [{"name": "main", "image": "tea:1"}]})
}

pub fn allow(_: Value) -> Value {
    json!({"allowed": true})
}

pub fn deny(status: Value) -> Value {
    json!({"allowed": false, "status": status})
}

/// Allows the write with one `add` operation.
pub fn add(path: &str, value: Value) -> Value {
    let patch = json!([{"op": "add", "path": path, "value": value}]);
    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
}

#[track_caller]
pub fn assert_refused(reply: &Reply, code: u16, text: &str) {
    let message = reply.body["message"].as_str().unwrap_or_default();
    assert!(
        reply.code == code && message.contains(text),
        "expected {code} {text:?}, got {} {}",
        reply.code,
        reply.body
    );
}
