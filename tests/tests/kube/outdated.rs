//! An object that is older than its type does not get stuck: in `before_update`, in the webhook and on our server.

use http_body_util::BodyExt;
use k8s_openapi::api::rbac::v1::Role;
use kube::api::{Patch, PatchParams, PostParams};
use kube::core::admission::AdmissionResponse;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::kube::{Webhook, WebhookAddress, Webhooks};
use strategy_core::prelude::*;
use strategy_core::registry::OwnKind;
use strategy_core::server::{Access, Server};
use strategy_core::storage::MemoryStore;
use strategy_core::{before_create, before_update};
use tower::ServiceExt;

use crate::cluster::{Cluster, eventually, object, refusal};
use crate::webhook::listen::Mounted;

const SNAPSHOTS: Gate = Gate::off("Snapshots");

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "outdated.example.com", version = "v1", kind = "Queue", namespaced, status = "QueueStatus")]
#[strategy(prepare_for_update = default_class, validate = validate, validate_update = validate_update)]
pub struct QueueSpec {
    #[strategy(immutable)]
    zone: String,
    depth: i32,
    #[strategy(immutable)]
    class: Option<String>,
    #[generation(ignores)]
    note: Option<String>,
    #[strategy(gate(SNAPSHOTS))]
    #[serde(default = "some_false")]
    snapshots: Option<bool>,
    consumers: Option<Vec<Consumer>>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Consumer {
    name: String,
    group: String,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct QueueStatus {
    phase: String,
}

fn some_false() -> Option<bool> {
    Some(false)
}

fn default_class(queue: &mut Queue, _: &Queue, _: &Context) {
    queue.spec.class.get_or_insert_with(|| "standard".into());
}

fn validate(queue: &Queue, _: &Context) -> Vec<FieldError> {
    let depth = (queue.spec.depth < 0).then(|| FieldError::invalid("spec.depth", queue.spec.depth, "is negative"));
    let is_banned = queue.metadata.labels.iter().flatten().any(|(name, _)| name == "banned");
    depth.into_iter().chain(is_banned.then(|| FieldError::forbidden("metadata.labels", "banned"))).collect()
}

fn validate_update(queue: &Queue, _: &Queue, _: &Context) -> Vec<FieldError> {
    Vec::from_iter((queue.spec.depth > 99).then(|| FieldError::forbidden("spec.depth", "is too deep")))
}

/// The same kind in an earlier release, which took anything.
#[derive(Strategy, Serialize, Deserialize, Clone)]
#[strategy(keep_status(create))]
struct Anything {
    #[serde(flatten)]
    types: kube::core::TypeMeta,
    metadata: kube::core::ObjectMeta,
    spec: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Value>,
}

fn merged(mut object: Value, patch: &Value) -> Value {
    json_patch::merge(&mut object, patch);
    object
}

fn queue(patch: Value) -> Value {
    let metadata = json!({"name": "q", "namespace": "default", "generation": 1, "finalizers": ["example.com/a"]});
    let spec = json!({"zone": "north", "depth": 1, "class": "standard", "snapshots": false});
    merged(
        json!({"apiVersion": "outdated.example.com/v1", "kind": "Queue", "metadata": metadata, "spec": spec}),
        &patch,
    )
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Judge {
    Functions,
    Webhook,
    Server,
}

const ALL: [Judge; 3] = [Judge::Functions, Judge::Webhook, Judge::Server];
/// An object that does not fit the type cannot be given to a function.
const OF_JSON: [Judge; 2] = [Judge::Webhook, Judge::Server];

/// The object to store, or the message of the refusal.
type Verdict = Result<Value, String>;

impl Judge {
    async fn update(self, old: &Value, patch: Value) -> Verdict {
        self.write(merged(old.clone(), &patch), Some(old), "").await
    }

    async fn write(self, new: Value, old: Option<&Value>, subresource: &str) -> Verdict {
        match self {
            Self::Functions => {
                let (mut new, cx) = (Queue::deserialize(new).unwrap(), Context::default());
                let verdict = match old {
                    Some(old) => before_update::<Queue>(&mut new, &Queue::deserialize(old).unwrap(), &cx),
                    None => before_create::<Queue>(&mut new, &cx),
                };
                verdict.map(|_| json!(new)).map_err(|error| error.to_string())
            }
            Self::Webhook => through_webhook(new, old, subresource),
            Self::Server => through_server(new, old, subresource).await,
        }
    }
}

fn request(kind: Value, new: &Value, old: Option<&Value>, subresource: &str) -> Value {
    json!({
        "uid": "1", "userInfo": {}, "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
        "kind": kind, "resource": {"group": "", "version": "v1", "resource": "any"},
        "subResource": subresource, "object": new, "oldObject": old,
    })
}

fn through_webhook(mut new: Value, old: Option<&Value>, subresource: &str) -> Verdict {
    let kind = json!({"group": "outdated.example.com", "version": "v1", "kind": "Queue"});
    let request = |new: &Value| serde_json::from_value(request(kind.clone(), new, old, subresource)).unwrap();
    let allowed = |it: AdmissionResponse| if it.allowed { Ok(it.patch) } else { Err(it.result.message) };
    let webhook = Webhook::<Queue>::default();
    if let Some(patch) = allowed(webhook.mutate(&request(&new)))? {
        json_patch::patch(&mut new, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
    }
    allowed(webhook.validate(&request(&new))).map(|_| new)
}

const QUEUES: &str = "/apis/outdated.example.com/v1/namespaces/default/queues";

async fn send(server: &Server, method: &str, path: &str, body: &Value) -> Verdict {
    let request = http::Request::builder().method(method).uri(format!("{QUEUES}{path}"));
    let request = request.header("authorization", "Bearer secret").header("content-type", "application/json");
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let (head, body) = server.clone().oneshot(request.body(body).unwrap()).await.unwrap().into_parts();
    let body: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap();
    if head.status.is_success() { Ok(body) } else { Err(body["message"].to_string()) }
}

/// Today's server, on the store in which an earlier one has left `old`.
async fn upgraded(old: Option<&Value>) -> Server {
    let store = MemoryStore::new();
    let server =
        |kind| Server::builder().kind(kind).store(store.clone()).access(Access::standalone().token("secret", "ann"));
    if let Some(old) = old {
        let mut lax = json!(Queue::crd());
        lax["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let earlier = OwnKind::described_by::<Anything>(&serde_json::from_value(lax).unwrap()).unwrap();
        send(&server(earlier).build(), "POST", "", old).await.unwrap();
    }
    server(OwnKind::described_by::<Queue>(&strategy_core::kube::crd::<Queue>().unwrap()).unwrap()).build()
}

async fn through_server(mut new: Value, old: Option<&Value>, subresource: &str) -> Verdict {
    let server = upgraded(old).await;
    if old.is_none() {
        return send(&server, "POST", "", &new).await;
    }
    let stored = send(&server, "GET", "/q", &Value::Null).await.unwrap();
    new["metadata"]["resourceVersion"] = stored["metadata"]["resourceVersion"].clone();
    send(&server, "PUT", format!("/q/{subresource}").trim_end_matches('/'), &new).await
}

#[track_caller]
fn assert_blames(verdict: Verdict, field: &str) {
    assert!(verdict.as_ref().is_err_and(|message| message.contains(field)), "{field}: {verdict:?}");
}

#[tokio::test]
async fn a_fault_of_the_stored_object_does_not_hold_up_its_metadata() {
    for judge in ALL {
        for spec in [json!({"depth": -1}), json!({"depth": 100}), json!({"depth": -1, "class": null})] {
            let old = queue(json!({"spec": spec}));
            judge.update(&old, json!({"metadata": {"finalizers": null}})).await.unwrap();
            judge.update(&old, json!({"metadata": {"labels": {"a": "b"}}, "status": {"phase": "x"}})).await.unwrap();
            judge.update(&old, json!({"spec": {"depth": 2}})).await.unwrap();
            assert_blames(judge.update(&old, json!({"metadata": {"labels": {"banned": "x"}}})).await, "labels");
            assert_blames(judge.update(&old, json!({"spec": {"note": "new"}})).await, "spec.depth");
            assert_blames(judge.update(&old, json!({"spec": {"depth": -2}})).await, "spec.depth");
        }
    }
}

#[tokio::test]
async fn a_hooks_default_for_an_immutable_field_is_not_the_writers_change() {
    let old = queue(json!({"spec": {"class": null}}));
    for judge in ALL {
        for patch in [json!({"metadata": {"labels": {"a": "b"}}}), json!({"spec": {"depth": 2}})] {
            let stored = judge.update(&old, patch).await.unwrap();
            // A webhook leaves the field out, or the rule in the CRD would refuse the write.
            assert_eq!(stored["spec"]["class"].as_str(), (judge != Judge::Webhook).then_some("standard"));
        }
        assert_blames(judge.update(&old, json!({"spec": {"class": "fast"}})).await, "spec.class");
        assert_blames(judge.update(&old, json!({"spec": {"zone": "south"}})).await, "spec.zone");
    }
}

#[tokio::test]
async fn an_object_that_does_not_fit_can_be_mended_finalized_and_given_a_status() {
    let consumers = |group: Value| Vec::from_iter((0..40).map(|n| json!({"name": n.to_string(), "group": group})));
    for judge in OF_JSON {
        for (fault, mend) in [
            (json!({"depth": null}), json!({"depth": 1})),
            (json!({"depth": "deep"}), json!({"depth": 1})),
            (json!({"consumers": [{"name": "a"}]}), json!({"consumers": [{"name": "a", "group": "g"}]})),
            (json!({"consumers": [{"name": "a"}]}), json!({"consumers": []})),
            (json!({"consumers": consumers(json!(1))}), json!({"consumers": consumers(json!("g"))})),
        ] {
            let old = queue(json!({"spec": fault}));
            let finalized = judge.update(&old, json!({"metadata": {"finalizers": null}})).await.unwrap();
            assert_eq!((&finalized["spec"], &finalized["metadata"]["finalizers"]), (&old["spec"], &Value::Null));
            let reported = judge.write(merged(old.clone(), &json!({"status": {"phase": "Up"}})), Some(&old), "status");
            assert_eq!(reported.await.unwrap()["status"]["phase"], "Up");
            judge.update(&old, json!({"spec": {"note": "still unfit"}})).await.unwrap_err();

            let mended = judge.update(&old, json!({"spec": mend})).await.unwrap();
            assert_eq!(mended["metadata"]["generation"], if judge == Judge::Server { 2 } else { 1 });
        }
        let old = queue(json!({"spec": {"depth": null}}));
        assert_blames(judge.update(&old, json!({"spec": {"depth": 1, "zone": "south"}})).await, "spec.zone");
        judge.update(&queue(json!({"spec": {"zone": null}})), json!({"spec": {"zone": "south"}})).await.unwrap();
    }
}

#[tokio::test]
async fn an_object_that_does_not_fit_can_be_deleted() {
    let server = upgraded(Some(&queue(json!({"spec": {"depth": null}})))).await;
    let held = send(&server, "DELETE", "/q", &Value::Null).await.unwrap();
    send(&server, "PUT", "/q", &merged(held, &json!({"metadata": {"finalizers": null}}))).await.unwrap();
    assert_blames(send(&server, "GET", "/q", &Value::Null).await, "not found");
}

#[tokio::test]
async fn what_a_write_cannot_change_need_not_fit() {
    for judge in OF_JSON {
        let old = queue(json!({"status": {"phase": "Up"}}));
        judge.write(queue(json!({"status": {}})), None, "").await.unwrap();
        judge.write(queue(json!({"status": {}})), Some(&old), "").await.unwrap();
        for spec in [Value::Null, json!({"depth": "deep"})] {
            let sent = queue(json!({"spec": spec, "status": {"phase": "Down"}}));
            assert_eq!(judge.write(sent, Some(&old), "status").await.unwrap()["status"]["phase"], "Down");
        }
        assert_blames(judge.write(queue(json!({"status": {}})), Some(&old), "status").await, "phase");

        let old = queue(json!({"status": {}}));
        assert_eq!(judge.update(&old, json!({"spec": {"depth": 2}})).await.unwrap()["status"], json!({}));
        assert_blames(judge.update(&old, json!({"spec": {"zone": "south"}})).await, "spec.zone");
        judge.write(queue(json!({"status": {"phase": "Up"}})), Some(&old), "status").await.unwrap();
    }
}

#[test]
fn the_webhook_checks_a_name_only_by_a_declared_rule() {
    #[derive(Strategy)]
    #[strategy(remote = Role)]
    struct Silent;

    #[derive(Strategy)]
    #[strategy(remote = Role, validate_name = no_colon)]
    struct Strict;

    fn no_colon(name: &str) -> Result<(), String> {
        if name.contains(':') { Err("has a colon".into()) } else { Ok(()) }
    }

    let kind = json!({"group": "rbac.authorization.k8s.io", "version": "v1", "kind": "Role"});
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "system:after"}});
    let request = serde_json::from_value(request(kind, &role, None, "")).unwrap();
    assert!(Webhook::<Silent>::default().validate(&request).allowed);
    assert!(Webhook::<Strict>::default().validate(&request).result.message.contains("has a colon"));
}

/// The object is stored under kube's plain CRD. Then come the CRD with its rules, and the webhook.
async fn an_older_object_lives_on(cluster: Cluster, address: WebhookAddress) {
    cluster.install::<Queue>(&Queue::crd()).await;
    let queues = cluster.untyped::<Queue>();
    let mut old = object::<Queue>("q", json!({"zone": "north", "depth": -1}));
    old.metadata.finalizers = Some(vec!["example.com/a".into()]);
    queues.create(&PostParams::default(), &old).await.unwrap();

    cluster.install::<Queue>(&strategy_core::kube::crd::<Queue>().unwrap()).await;
    let (dry_run, params) = (PatchParams::default().dry_run(), PatchParams::default());
    let refuses = async |spec| queues.patch("q", &dry_run, &Patch::Merge(json!({"spec": spec}))).await.err();
    eventually("the CRD has its rules", async || refuses(json!({"zone": "south"})).await).await;
    cluster.register(&Webhooks::default().strategy::<Queue>(), &address).await;
    eventually("the webhook validates", async || refuses(json!({"depth": -2})).await).await;

    let change = async |patch| queues.patch("q", &params, &Patch::Merge(patch)).await;
    assert_eq!(change(json!({"metadata": {"labels": {"a": "b"}}})).await.unwrap().metadata.generation, Some(1));
    assert!(refusal(change(json!({"spec": {"note": "new"}})).await).message.contains("is negative"));
    let mut report = queues.get("q").await.unwrap();
    report.data = json!({"status": {"phase": "Up"}});
    queues.replace_status("q", &PostParams::default(), &report).await.unwrap();
    queues.delete("q", &Default::default()).await.unwrap();
    change(json!({"metadata": {"finalizers": null}})).await.unwrap();

    let mut new = object::<Queue>("q", json!({"zone": "north", "depth": 1}));
    new.data["status"] = json!({});
    queues.create(&PostParams::default(), &new).await.unwrap();
}

#[tokio::test]
async fn an_older_object_lives_on_behind_the_webhook_on_the_fake() {
    let (cluster, address) = Cluster::fake_with(Webhooks::default().strategy::<Queue>()).await;
    an_older_object_lives_on(cluster, address).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn an_older_object_lives_on_behind_the_webhook_on_a_real_server() {
    let mounted = Mounted::serve(&Webhooks::default().strategy::<Queue>()).await;
    an_older_object_lives_on(Cluster::real().await, mounted.address()).await;
}
