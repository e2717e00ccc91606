//! What the tests share.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, FakeClusterBuilder};

/// Runs an `async fn` as three tests, one on each kind of runtime.
macro_rules! on_each_runtime {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn on_one_thread() {
                super::$name().await;
            }

            #[tokio::test(start_paused = true)]
            async fn under_paused_time() {
                super::$name().await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 4)]
            async fn on_many_threads() {
                super::$name().await;
            }
        }
    )*};
}
pub(crate) use on_each_runtime;

#[derive(CustomResource, Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Widget", namespaced, status = "WidgetStatus")]
pub struct WidgetSpec {
    pub size: i64,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
#[serde(default)]
pub struct WidgetStatus {
    pub count: i64,
    pub checked: String,
    pub parts: Vec<String>,
}

/// For a test that does much in one `settle`, which an overloaded machine may take minutes over.
pub fn patient() -> FakeClusterBuilder {
    FakeCluster::builder().settle_timeout(Duration::from_secs(600))
}

pub fn with_widget() -> FakeClusterBuilder {
    patient().crd::<Widget>().object(&Widget::new("gear", WidgetSpec::default()))
}

pub fn typed<K: DeserializeOwned>(object: Value) -> K {
    serde_json::from_value(object).unwrap()
}

pub fn map(name: &str) -> ConfigMap {
    typed(json!({"metadata": {"name": name}}))
}

pub fn api<K>(cluster: &FakeCluster) -> Api<K>
where
    K: kube::Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
{
    Api::default_namespaced(cluster.client())
}

pub async fn put(maps: &Api<ConfigMap>, name: &str, value: &str) -> kube::Result<ConfigMap> {
    maps.patch(name, &PatchParams::default(), &Patch::Merge(json!({"data": {"key": value}}))).await
}

pub async fn set_status(widgets: &Api<Widget>, widget: &Widget, status: Value) -> kube::Result<Action> {
    widgets.patch_status(&widget.name_any(), &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await?;
    Ok(Action::await_change())
}

/// Runs kube's controller over the widgets, as the client `name`. It retries after a minute.
pub fn control<F>(cluster: &FakeCluster, name: &str, reconcile: impl Fn(Api<Widget>, Arc<Widget>) -> F + Send + 'static)
where
    F: Future<Output = kube::Result<Action>> + Send + 'static,
{
    let widgets = Api::<Widget>::default_namespaced(cluster.client_as(name));
    let results = Controller::new(widgets.clone(), watcher::Config::default()).run(
        move |widget, _| reconcile(widgets.clone(), widget),
        |_, _, _| Action::requeue(Duration::from_secs(60)),
        Arc::new(()),
    );
    tokio::spawn(results.for_each(|_| async {}));
}

pub async fn panic_of<T>(future: impl Future<Output = T>) -> String {
    *AssertUnwindSafe(future).catch_unwind().await.err().expect("a panic").downcast().expect("a message")
}

pub fn status_of<T>(result: kube::Result<T>) -> kube::core::Status {
    match result.err().expect("an error") {
        kube::Error::Api(status) => *status,
        other => panic!("not a status: {other}"),
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

pub async fn new_namespace(client: &kube::Client) -> String {
    let wanted: k8s_openapi::api::core::v1::Namespace = typed(json!({"metadata": {"generateName": "controls-"}}));
    Api::all(client.clone()).create(&Default::default(), &wanted).await.unwrap().name_any()
}
