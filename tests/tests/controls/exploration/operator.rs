//! All of an operator but its reconciler.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{BoxFuture, ready};
use futures::{FutureExt, StreamExt};
use kube::api::{Api, ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::reflector::{ObjectRef, Store, store::Writer};
use kube::runtime::{Controller, WatchStreamExt, watcher};
use kube::{Client, CustomResource, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::Strategy;
use strategy_core::fake::{Exploration, FakeCluster};

use crate::support::{api, typed};

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "App", namespaced, status = "AppStatus")]
#[serde(default)]
pub struct AppSpec {
    pub image: String,
    pub replicas: i64,
    pub gibibytes: i64,
    pub motto: Option<String>,
    #[generation(ignores)]
    pub note: Option<String>,
    #[strategy(immutable)]
    pub class: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mirror: Option<Mirror>,
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, JsonSchema)]
pub struct Mirror {
    pub host: String,
    pub port: i64,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
#[serde(default)]
pub struct AppStatus {
    pub done: String,
    pub checked: String,
}

pub fn app(changes: Value) -> App {
    let mut spec = json!({"image": "shop:1", "replicas": 1, "gibibytes": 1});
    json_patch::merge(&mut spec, &changes);
    App::new("shop", typed(spec))
}

pub const FINALIZER: &str = "example.com/app";

/// One reconcile.
#[derive(Clone)]
pub struct Turn {
    pub bug: bool,
    pub app: Arc<App>,
    pub client: Client,
    /// Of the kind that the operator watches.
    pub cache: Store<DynamicObject>,
    /// It lasts as long as the process.
    pub memory: Memory,
}

pub type Memory = Arc<Mutex<HashMap<String, String>>>;
type Reconciler = Arc<dyn Fn(Turn) -> BoxFuture<'static, kube::Result<()>> + Send + Sync>;

#[derive(Clone)]
pub struct Operator {
    pub bug: bool,
    /// The kinds of children that start a reconcile. The first is cached.
    pub watches: &'static [&'static str],
    /// Whether an event of a child does.
    pub heeds: fn(bool, &Memory, &watcher::Event<DynamicObject>) -> bool,
    pub after_success: Action,
    pub after_error: Action,
    pub reconcile: Reconciler,
}

pub fn operator<F>(
    bug: bool,
    watches: &'static [&'static str],
    reconcile: impl Fn(Turn) -> F + Send + Sync + 'static,
) -> Operator
where
    F: Future<Output = kube::Result<()>> + Send + 'static,
{
    let (after_success, after_error) = (Action::await_change(), Action::requeue(Duration::from_secs(20)));
    let reconcile: Reconciler = Arc::new(move |turn| reconcile(turn).boxed());
    Operator { bug, watches, heeds: |_, _, _| true, after_success, after_error, reconcile }
}

impl Operator {
    pub fn main(self) -> impl Fn(Client) -> BoxFuture<'static, ()> + Send + Sync {
        move |client| self.clone().run(client).boxed()
    }

    pub fn explored(self) -> Exploration {
        Exploration::new(|| FakeCluster::builder().crd::<App>()).controller(self.main())
    }

    pub fn explored_with_workloads(self) -> Exploration {
        Exploration::new(|| FakeCluster::builder().crd::<App>().workloads(true)).controller(self.main())
    }

    pub async fn run(self, client: Client) {
        let Self { bug, watches, heeds, after_success, after_error, reconcile } = self;
        let mut controller = Controller::new(Api::<App>::default_namespaced(client.clone()), Default::default());
        let (memory, mut caches) = (Memory::default(), Vec::new());
        for kind in watches {
            let (writer, memory) = (Writer::new(resource(kind)), memory.clone());
            caches.push(writer.as_reader());
            let events = watcher(children(&client, kind), Default::default()).default_backoff().reflect(writer);
            // A list does not name what went while the watch was down, so each one starts a reconcile too.
            let heeded = events.filter_map(move |event| ready(event.ok().filter(|event| heeds(bug, &memory, event))));
            controller = controller.reconcile_on(heeded.map(|_| ObjectRef::new("shop").within("default")));
        }
        let cache = caches.into_iter().next().unwrap_or_else(|| Writer::new(resource("ConfigMap")).as_reader());
        let reconciler = move |app, _| {
            let turn = Turn { bug, app, client: client.clone(), cache: cache.clone(), memory: memory.clone() };
            let after_success = after_success.clone();
            reconcile(turn).map(|result| result.map(|()| after_success))
        };
        controller.run(reconciler, move |_, _, _| after_error.clone(), Arc::new(())).for_each(|_| ready(())).await;
    }
}

fn resource(kind: &str) -> ApiResource {
    let group = match kind {
        "Deployment" | "StatefulSet" => "apps",
        "Job" => "batch",
        "Lease" => "coordination.k8s.io",
        _ => "",
    };
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", kind))
}

pub fn children(client: &Client, kind: &str) -> Api<DynamicObject> {
    Api::default_namespaced_with(client.clone(), &resource(kind))
}

impl Turn {
    pub fn api(&self, kind: &str) -> Api<DynamicObject> {
        children(&self.client, kind)
    }

    pub fn done(&self) -> &str {
        self.app.status.as_ref().map_or("", |status| &status.done)
    }

    /// A name that ends in a dash is generated.
    pub fn child(&self, kind: &str, name: &str, body: Value) -> DynamicObject {
        let metadata = json!({
            if name.ends_with('-') { "generateName" } else { "name" }: name,
            "labels": {"app": "shop"},
            "ownerReferences": [self.app.controller_owner_ref(&())],
        });
        let mut child = json!({"apiVersion": resource(kind).api_version, "kind": kind, "metadata": metadata});
        json_patch::merge(&mut child, &body);
        typed(child)
    }

    pub async fn get(&self, kind: &str, name: &str) -> kube::Result<Option<DynamicObject>> {
        self.api(kind).get_opt(name).await
    }

    pub async fn list(&self, kind: &str) -> kube::Result<Vec<DynamicObject>> {
        Ok(self.api(kind).list(&ListParams::default().labels("app=shop")).await?.items)
    }

    pub async fn create(&self, kind: &str, name: &str, body: Value) -> kube::Result<DynamicObject> {
        self.api(kind).create(&Default::default(), &self.child(kind, name, body)).await
    }

    pub async fn get_or_create(&self, kind: &str, name: &str, body: Value) -> kube::Result<DynamicObject> {
        match self.get(kind, name).await? {
            Some(found) => Ok(found),
            None => self.create(kind, name, body).await,
        }
    }

    pub async fn apply(&self, kind: &str, name: &str, body: Value) -> kube::Result<DynamicObject> {
        let child = Patch::Apply(self.child(kind, name, body));
        self.api(kind).patch(name, &PatchParams::apply("shop").force(), &child).await
    }

    pub async fn merge(&self, kind: &str, name: &str, patch: Value) -> kube::Result<DynamicObject> {
        self.api(kind).patch(name, &PatchParams::default(), &Patch::Merge(patch)).await
    }

    pub async fn delete(&self, kind: &str, name: &str) -> kube::Result<()> {
        self.api(kind).delete(name, &DeleteParams::background()).await.map(drop)
    }

    pub async fn set_status(&self, status: Value) -> kube::Result<()> {
        let (apps, patch) = (Api::<App>::default_namespaced(self.client.clone()), json!({"status": status}));
        apps.patch_status("shop", &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
    }

    pub async fn set_finalizer(&self, wanted: bool) -> kube::Result<()> {
        if self.app.finalizers().is_empty() != wanted {
            return Ok(());
        }
        let finalizers = Vec::from_iter(wanted.then_some(FINALIZER));
        let patch = json!({"metadata": {"finalizers": finalizers, "resourceVersion": self.app.resource_version()}});
        let apps = Api::<App>::default_namespaced(self.client.clone());
        apps.patch("shop", &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
    }

    pub fn is_deleted(&self) -> bool {
        self.app.metadata.deletion_timestamp.is_some()
    }

    /// Returns what it had remembered.
    pub fn remember(&self, key: &str, value: String) -> Option<String> {
        self.memory.lock().unwrap().insert(key.to_owned(), value)
    }
}

pub fn password() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(16).collect()
}

pub fn unless_gone(result: kube::Result<()>) -> kube::Result<()> {
    match result {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        other => other,
    }
}

/// The steps of a user.
pub trait Steps {
    fn create(self, changes: Value) -> Self;
    fn change(self, name: &str, spec: Value) -> Self;
    fn delete(self) -> Self;
}

impl Steps for Exploration {
    fn create(self, changes: Value) -> Self {
        let app = app(changes);
        self.step("create", async move |cluster| api(&cluster).create(&Default::default(), &app).await.map(drop))
    }

    fn change(self, name: &str, spec: Value) -> Self {
        let patch = Patch::Merge(json!({"spec": spec}));
        self.step(name, async move |cluster| {
            api::<App>(&cluster).patch("shop", &Default::default(), &patch).await.map(drop)
        })
    }

    fn delete(self) -> Self {
        self.step("delete", async |cluster| api::<App>(&cluster).delete("shop", &Default::default()).await.map(drop))
    }
}
