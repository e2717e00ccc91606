//! `TrackedController`, on the fake and on a real server.

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Service};
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::{Api, CustomResource, CustomResourceExt, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::fake::{FakeCluster, Fault};
use strategy_core::kube::{ControllerError, Handled, Observed, TrackedController};
use strategy_core::prelude::*;
use tokio::sync::{mpsc, oneshot};

use crate::cluster::{Cluster, object, on_both};

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "controller.example.com", version = "v1", kind = "Site", namespaced, status = "SiteStatus")]
pub struct SiteSpec {
    #[generation(tracks)]
    image: String,
    note: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SiteStatus {
    observed_generation: Option<i64>,
    address: Option<String>,
    #[serde(default)]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Vec<SiteCondition>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SiteCondition {
    r#type: String,
    observed_generation: i64,
}

impl Observed for Site {
    fn sets_condition(type_: &str) -> bool {
        type_ != "Audited"
    }
}

type Outcome = Result<Handled<Site>, ControllerError<kube::Error>>;

fn controller(sites: &Api<Site>) -> TrackedController<Site> {
    TrackedController::new(sites.clone(), Default::default())
}

/// The reconciler does nothing, so that each test can write the status as it likes.
fn start(controller: TrackedController<Site>) -> mpsc::UnboundedReceiver<Outcome> {
    let (sender, outcomes) = mpsc::unbounded_channel();
    let running =
        controller.run(async |_, _| Ok(Action::await_change()), |_, _, _| Action::await_change(), Arc::new(()));
    tokio::spawn(running.map(move |outcome| drop(sender.send(outcome))).count());
    outcomes
}

fn status(generation: i64, conditions: &[&str]) -> Value {
    let conditions = conditions.iter().map(|name| json!({"type": name, "observedGeneration": generation}));
    json!({"observedGeneration": generation, "conditions": Vec::from_iter(conditions)})
}

struct Watched {
    sites: Api<Site>,
    outcomes: mpsc::UnboundedReceiver<Outcome>,
}

impl Watched {
    async fn new(cluster: &Cluster) -> Self {
        cluster.install::<Site>(&Site::crd()).await;
        let site = object::<Site>("a", json!({"image": "web:1"}));
        cluster.untyped::<Site>().create(&Default::default(), &site).await.unwrap();
        let ingress = |it: &Service| it.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref().map(Vec::len);
        let controller = controller(&cluster.api()).owns(cluster.api::<ConfigMap>(), Default::default(), |_| ()).owns(
            cluster.api(),
            Default::default(),
            ingress,
        );
        let mut watched = Self { sites: cluster.api(), outcomes: start(controller) };
        assert!(matches!(watched.outcomes.recv().await, Some(Ok(Handled::Reconciled(..)))));
        watched
    }

    /// Whether it reconciled, until it has been quiet for a while.
    async fn reconciled(&mut self) -> bool {
        let mut reconciled = false;
        while let Ok(outcome) = tokio::time::timeout(Duration::from_secs(1), self.outcomes.recv()).await {
            reconciled |= matches!(outcome.unwrap().unwrap(), Handled::Reconciled(..));
        }
        reconciled
    }

    async fn edit(&mut self, patch: Value) -> bool {
        self.sites.patch("a", &PatchParams::default(), &Patch::Merge(patch)).await.unwrap();
        self.reconciled().await
    }

    /// Not forced, so it fails if the controller has taken a field.
    async fn apply_status(&self, manager: &str, status: Value) {
        let patch = Patch::Apply(json!({"apiVersion": Site::api_version(&()), "kind": "Site", "status": status}));
        self.sites.patch_status("a", &PatchParams::apply(manager), &patch).await.unwrap();
    }

    /// The generation of the status, and then of each condition by its name.
    async fn observed(&self) -> Vec<i64> {
        let mut status = self.sites.get("a").await.unwrap().status.unwrap();
        status.conditions.sort_by_key(|it| it.r#type.clone());
        status
            .observed_generation
            .into_iter()
            .chain(status.conditions.iter().map(|it| it.observed_generation))
            .collect()
    }

    async fn owners(&self) -> Value {
        let entries = self.sites.get("a").await.unwrap().metadata.managed_fields.unwrap();
        let of_status = entries.into_iter().filter(|it| it.subresource.is_some());
        of_status.map(|it| (format!("{:?} {:?}", it.manager, it.operation), json!(it.fields_v1))).collect()
    }
}

on_both!(
    only_a_tracked_change_a_finalizer_and_a_deletion_are_reconciled,
    an_applied_status_is_acknowledged_and_keeps_its_owners,
    a_patched_status_is_acknowledged_but_never_past_a_tracked_change,
    an_owner_hears_what_matters_of_a_child,
);

async fn only_a_tracked_change_a_finalizer_and_a_deletion_are_reconciled(cluster: Cluster) {
    let mut watched = Watched::new(&cluster).await;
    watched.apply_status("sites", status(1, &["Ready"])).await;
    for (patch, reconciled) in [
        (json!({"spec": {"note": "new"}, "metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}}}), false),
        (json!({"spec": {"image": "web:2"}}), true),
        (json!({"metadata": {"finalizers": ["example.com/site"]}}), true),
    ] {
        assert_eq!(watched.edit(patch.clone()).await, reconciled, "{patch}");
    }
    watched.apply_status("sites", status(3, &["Ready"])).await;
    let held = watched.sites.delete("a", &Default::default()).await.unwrap().unwrap_left();
    assert!(watched.reconciled().await);
    assert_eq!((held.metadata.generation, watched.observed().await), (Some(4), vec![3, 3]));
    assert!(!watched.edit(json!({"metadata": {"finalizers": null}})).await, "it is gone, which is no error");
}

async fn an_applied_status_is_acknowledged_and_keeps_its_owners(cluster: Cluster) {
    let mut watched = Watched::new(&cluster).await;
    watched.apply_status("sites", status(1, &["Ready"])).await;
    watched.apply_status("probes", json!({"conditions": status(1, &["Healthy"])["conditions"]})).await;
    watched.apply_status("audit", json!({"address": "x", "conditions": status(1, &["Audited"])["conditions"]})).await;
    let owners = watched.owners().await;

    assert!(!watched.edit(json!({"spec": {"note": "new"}})).await);
    assert_eq!((watched.observed().await, watched.owners().await), (vec![2, 1, 2, 2], owners));
    assert!(watched.edit(json!({"spec": {"image": "web:2"}})).await);
    watched.apply_status("sites", status(3, &["Ready"])).await;
}

async fn a_patched_status_is_acknowledged_but_never_past_a_tracked_change(cluster: Cluster) {
    let mut watched = Watched::new(&cluster).await;
    let (sites, params) =
        (watched.sites.clone(), PatchParams { field_manager: Some("sites".into()), ..Default::default() });
    let report =
        async |status| sites.patch_status("a", &params, &Patch::Merge(json!({"status": status}))).await.unwrap();
    report(status(1, &["Ready"])).await;
    assert!(watched.edit(json!({"spec": {"image": "web:2"}})).await);
    assert!(!watched.edit(json!({"spec": {"note": "new"}})).await);
    assert_eq!(watched.observed().await, [1, 1]);

    // A slow reconcile of the tracked change ends only now, and leaves the condition as it was.
    report(json!({"observedGeneration": 2})).await;
    assert!(!watched.reconciled().await);
    assert_eq!(watched.observed().await, [3, 1]);
    assert_eq!(watched.owners().await.as_object().unwrap().len(), 1);
}

async fn an_owner_hears_what_matters_of_a_child(cluster: Cluster) {
    let mut watched = Watched::new(&cluster).await;
    let owners = json!([watched.sites.get("a").await.unwrap().controller_owner_ref(&())]);
    let metadata = json!({"name": "child", "ownerReferences": owners});
    let (maps, params) = (cluster.api::<ConfigMap>(), PatchParams::default());
    maps.create(&Default::default(), &serde_json::from_value(json!({"metadata": metadata})).unwrap()).await.unwrap();
    assert!(watched.reconciled().await);
    for (patch, heard) in [
        (json!({"metadata": {"annotations": {"a": "b"}}}), false),
        (json!({"data": {"a": "b"}}), true),
        (json!({"metadata": {"ownerReferences": null}}), true),
        (json!({"data": {"a": "c"}}), false),
        (json!({"metadata": metadata}), true),
    ] {
        maps.patch("child", &params, &Patch::Merge(&patch)).await.unwrap();
        assert_eq!(watched.reconciled().await, heard, "{patch}");
    }
    maps.delete("child", &Default::default()).await.unwrap();
    assert!(watched.reconciled().await);

    let service = json!({"metadata": metadata, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}});
    let services = cluster.api::<Service>();
    services.create(&Default::default(), &serde_json::from_value(service).unwrap()).await.unwrap();
    assert!(watched.reconciled().await);
    for (address, heard) in [("192.0.2.1", true), ("192.0.2.2", false)] {
        let patch = Patch::Merge(json!({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}}));
        services.patch_status("child", &params, &patch).await.unwrap();
        assert_eq!(watched.reconciled().await, heard, "{address}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_acknowledgement_is_reported_and_tried_again_and_a_shutdown_ends_the_stream() {
    let site = json!({"metadata": {"name": "a"}, "spec": {"image": "web:1"}, "status": status(1, &[])});
    let cluster = FakeCluster::builder().crd::<Site>().object(&serde_json::from_value::<Site>(site).unwrap()).build();
    let (sites, (stop, stopped)) = (Api::default_namespaced(cluster.client()), oneshot::channel::<()>());
    let mut outcomes = start(controller(&sites).configure(|it| it.graceful_shutdown_on(stopped.map(drop))));
    assert!(matches!(outcomes.recv().await, Some(Ok(Handled::Reconciled(..)))));

    cluster.inject(Fault::error(403).subresource("status"));
    let site = sites.patch("a", &Default::default(), &Patch::Merge(json!({"spec": {"note": "new"}}))).await.unwrap();
    let error = outcomes.recv().await.unwrap().unwrap_err().to_string();
    assert!(error.starts_with("cannot acknowledge the generation of Site.v1.controller.example.com/a"), "{error}");
    assert!(matches!(outcomes.recv().await, Some(Ok(Handled::Acknowledged(it))) if it.name == site.name_any()));
    assert_eq!(sites.get("a").await.unwrap().status.unwrap().observed_generation, Some(2));

    drop(stop);
    assert!(outcomes.recv().await.is_none());
}
