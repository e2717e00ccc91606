//! One `kube::runtime::Controller`, unchanged, on the fake and on a real server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Api, DeleteParams, Patch, PatchParams, PostParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::finalizer::{self, Event, finalizer};
use kube::runtime::wait::{await_condition, conditions};
use kube::runtime::watcher;
use kube::{Client, CustomResource, CustomResourceExt, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strategy_tests::reference::Reference;
use tokio::time::{sleep, timeout};

use crate::support::{SECOND, apply, bare, merge};

const FINALIZER: &str = "controller.example.com/cleanup";

#[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "controller.example.com", version = "v1", kind = "Greeting", namespaced, status = "GreetingStatus")]
struct GreetingSpec {
    text: String,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct GreetingStatus {
    observed_generation: Option<i64>,
}

struct Shared {
    greetings: Api<Greeting>,
    maps: Api<ConfigMap>,
    reconciled: AtomicUsize,
}

/// Keeps a greeting's text in a ConfigMap. It applies on every call, and trusts the server to skip what is no change.
async fn reconcile(greeting: Arc<Greeting>, shared: Arc<Shared>) -> Result<Action, finalizer::Error<kube::Error>> {
    shared.reconciled.fetch_add(1, Ordering::Relaxed);
    let name = greeting.name_any();
    finalizer(&shared.greetings, FINALIZER, greeting, async |event| {
        let Event::Apply(greeting) = event else {
            if shared.maps.get_opt(&name).await?.is_some() {
                shared.maps.delete(&name, &DeleteParams::default()).await?;
            }
            return Ok(Action::await_change());
        };
        let map = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "ownerReferences": [greeting.controller_owner_ref(&())]},
            "data": {"text": greeting.spec.text},
        });
        apply(&shared.maps, "greeter", &map).await?;
        let status = json!({
            "apiVersion": Greeting::api_version(&()),
            "kind": "Greeting",
            "metadata": {"creationTimestamp": null},
            "status": {"observedGeneration": greeting.metadata.generation},
        });
        shared.greetings.patch_status(&name, &PatchParams::apply("greeter"), &Patch::Apply(status)).await?;
        Ok(Action::await_change())
    })
    .await
}

async fn run_through_a_life(client: Client, config: watcher::Config) {
    let definitions: Api<CustomResourceDefinition> = Api::all(client.clone());
    apply(&definitions, "test", &json!(Greeting::crd())).await.unwrap();
    await_condition(definitions, Greeting::crd_name(), conditions::is_crd_established()).await.unwrap();
    let namespace = format!("greetings-{}", fastrand::u32(..));
    let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
    apply(&Api::<Namespace>::all(client.clone()), "test", &object).await.unwrap();

    let (greetings, maps) = (Api::namespaced(client.clone(), &namespace), Api::namespaced(client, &namespace));
    let shared = Arc::new(Shared { greetings, maps, reconciled: AtomicUsize::new(0) });
    let controller = Controller::new(shared.greetings.clone(), config.clone())
        .owns(shared.maps.clone(), config)
        .run(reconcile, |_, _, _| Action::requeue(SECOND), shared.clone())
        .for_each(async |_| {});
    tokio::select! {
        () = controller => panic!("the controller stopped"),
        done = timeout(Duration::from_secs(120), act_as_a_user(&shared)) => done.expect("the controller is stuck"),
    }
}

async fn act_as_a_user(Shared { greetings, maps, reconciled }: &Shared) {
    let observed = async |generation: i64| {
        let caught_up = |greeting: Option<&Greeting>| {
            greeting.and_then(|greeting| greeting.status.as_ref()?.observed_generation) == Some(generation)
        };
        await_condition(greetings.clone(), "hello", caught_up).await.unwrap().unwrap()
    };
    greetings
        .create(&PostParams::default(), &Greeting::new("hello", GreetingSpec { text: "hi".into() }))
        .await
        .unwrap();
    assert_eq!(observed(1).await.finalizers(), [FINALIZER]);

    merge(greetings, "hello", json!({"spec": {"text": "hey"}})).await.unwrap();
    observed(2).await;
    let map = maps.get("hello").await.unwrap();
    assert_eq!(json!(map.data), json!({"text": "hey"}));

    maps.delete("hello", &DeleteParams::default()).await.unwrap();
    let replaced = |new: Option<&ConfigMap>| new.is_some_and(|new| new.uid() != map.uid());
    await_condition(maps.clone(), "hello", replaced).await.unwrap();

    // A label wakes the controller in a later second, and what it then applies must not wake it again.
    sleep(SECOND).await;
    let before = reconciled.load(Ordering::Relaxed);
    let labelled = merge(greetings, "hello", json!({"metadata": {"labels": {"a": "b"}}})).await.unwrap();
    assert_eq!(labelled.metadata.generation, Some(2));
    while reconciled.load(Ordering::Relaxed) == before {
        sleep(SECOND / 10).await;
    }
    sleep(SECOND).await;
    assert_eq!(greetings.get("hello").await.unwrap().resource_version(), labelled.resource_version());

    greetings.delete("hello", &DeleteParams::default()).await.unwrap();
    await_condition(greetings.clone(), "hello", conditions::is_deleted(&labelled.uid().unwrap())).await.unwrap();
    assert!(maps.get_opt("hello").await.unwrap().is_none());
}

fn both_ways_to_list() -> [watcher::Config; 2] {
    [watcher::Config::default(), watcher::Config::default().streaming_lists()]
}

#[tokio::test(start_paused = true)]
async fn a_controller_runs_on_the_fake() {
    for config in both_ways_to_list() {
        run_through_a_life(bare().build().client(), config).await;
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn the_same_controller_runs_on_a_real_server() {
    let reference = Reference::shared();
    run_through_a_life(reference.client().await, watcher::Config::default()).await;
}
