//! The strategies on Rust types, with no server.

use k8s_openapi::api::apps::v1::{Deployment, StatefulSet};
use k8s_openapi::api::batch::v1::CronJob;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::Api;
use serde_json::{Value, json};
use strategy_core::builtin::{
    CONTAINER_STOP_SIGNALS, COORDINATED_LEADER_ELECTION, CronJobStrategy, DeploymentStrategy, ENDPOINT_SLICE_NODE_NAME,
    ENDPOINT_SLICE_TERMINATING_CONDITION, EndpointSliceStrategy, IMAGE_VOLUME, StatefulSetStrategy,
};
use strategy_core::fake::FakeCluster;
use strategy_core::{Context, before_create, before_update};

fn slice(endpoint: Value) -> EndpointSlice {
    serde_json::from_value(json!({"metadata": {"name": "web"}, "addressType": "IPv4", "endpoints": [endpoint]}))
        .unwrap()
}

fn plain() -> EndpointSlice {
    slice(json!({"addresses": ["192.0.2.1"]}))
}

fn gated() -> EndpointSlice {
    slice(json!({"addresses": ["192.0.2.1"], "nodeName": "n", "conditions": {"serving": true, "terminating": false}}))
}

fn gates_off() -> Context {
    Context::default().with_gate(ENDPOINT_SLICE_NODE_NAME, false).with_gate(ENDPOINT_SLICE_TERMINATING_CONDITION, false)
}

fn created(mut slice: EndpointSlice, cx: &Context) -> EndpointSlice {
    before_create::<EndpointSliceStrategy>(&mut slice, cx).unwrap();
    slice
}

#[test]
fn an_endpoint_slice_keeps_its_gated_fields_by_default() {
    assert_eq!(created(gated(), &Context::default()).endpoints, gated().endpoints);
}

#[test]
fn a_dropped_field_is_warned_of_and_raises_nothing() {
    let (old, mut new) = (created(plain(), &gates_off()), gated());
    let warnings = before_update::<EndpointSliceStrategy>(&mut new, &old, &gates_off()).unwrap();
    assert_eq!(new, old);
    assert_eq!(warnings.len(), 3, "{warnings:?}");
}

#[test]
fn a_field_in_use_outlives_its_gate() {
    let (old, mut new) = (created(gated(), &Context::default()), gated());
    before_update::<EndpointSliceStrategy>(&mut new, &old, &gates_off()).unwrap();
    assert_eq!(new, old);
}

#[tokio::test]
async fn the_fake_obeys_the_gates() {
    let cluster = FakeCluster::builder().context(gates_off()).build();
    let slices: Api<EndpointSlice> = Api::default_namespaced(cluster.client());
    let stored = slices.create(&Default::default(), &plain()).await.unwrap();
    assert_eq!(slices.replace("web", &Default::default(), &gated()).await.unwrap().endpoints, stored.endpoints);
    assert_eq!(slices.get("web").await.unwrap().metadata.generation, Some(1));
}

#[tokio::test]
async fn a_gate_that_is_off_by_default_can_be_switched_on() {
    let lease = json!({"metadata": {"name": "leader"}, "spec": {"strategy": "OldestEmulationVersion"}});
    let lease: Lease = serde_json::from_value(lease).unwrap();
    let on = Context::default().with_gate(COORDINATED_LEADER_ELECTION, true);
    for (cx, kept) in [(Context::default(), false), (on, true)] {
        let leases: Api<Lease> = Api::default_namespaced(FakeCluster::builder().context(cx).build().client());
        let stored = leases.create(&Default::default(), &lease).await.unwrap();
        assert_eq!(stored.spec.unwrap().strategy.is_some(), kept);
    }
}

#[test]
fn a_deployment_needs_no_defaults_and_reports_every_error() {
    let mut deployment: Deployment = serde_json::from_value(json!({
        "metadata": {"name": "web"},
        "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}},
        },
    }))
    .unwrap();
    before_create::<DeploymentStrategy>(&mut deployment, &Context::default()).unwrap();

    let mut new = deployment.clone();
    let spec = new.spec.as_mut().unwrap();
    spec.replicas = Some(-1);
    spec.selector.match_labels = Some([("app".into(), "other".into())].into());
    let error = before_update::<DeploymentStrategy>(&mut new, &deployment, &Context::default()).unwrap_err();
    let mut paths: Vec<_> = error.field_errors().iter().map(|error| error.path.as_str()).collect();
    paths.sort_unstable();
    assert_eq!(paths, ["spec.replicas", "spec.selector", "spec.template.metadata.labels"]);
}

#[test]
fn the_gates_of_a_pod_reach_into_a_template() {
    let pod = json!({
        "restartPolicy": "Never",
        "containers": [{"name": "c", "image": "i", "lifecycle": {"stopSignal": "SIGINT"}}],
        "volumes": [{"name": "v", "image": {"reference": "data:1"}}],
    });
    let spec = json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": {"spec": pod}}}});
    let sent: CronJob = serde_json::from_value(json!({"metadata": {"name": "nightly"}, "spec": spec})).unwrap();

    let on = Context::default().with_gate(CONTAINER_STOP_SIGNALS, true).with_gate(IMAGE_VOLUME, true);
    let mut kept = sent.clone();
    assert_eq!(before_create::<CronJobStrategy>(&mut kept, &on).unwrap(), [""; 0]);
    assert_eq!(kept.spec, sent.spec);

    let mut dropped = sent.clone();
    let warnings =
        before_create::<CronJobStrategy>(&mut dropped, &on.with_gate(CONTAINER_STOP_SIGNALS, false)).unwrap();
    let place = "spec.jobTemplate.spec.template.spec.containers[0].lifecycle.stopSignal";
    assert_eq!(warnings, [format!("{place}: dropped, because the feature gate ContainerStopSignals is off")]);
}

#[test]
fn what_is_checked_only_on_create_lets_a_stored_object_be_updated() {
    let stored: StatefulSet = serde_json::from_value(json!({
        "metadata": {"name": "db"},
        "spec": {
            "serviceName": "Not.A.Label",
            "selector": {"matchLabels": {"app": "db"}},
            "template": {"metadata": {"labels": {"app": "db"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}},
        },
    }))
    .unwrap();
    let error = before_create::<StatefulSetStrategy>(&mut stored.clone(), &Context::default()).unwrap_err();
    assert_eq!(Vec::from_iter(error.field_errors().iter().map(|error| error.path.as_str())), ["spec.serviceName"]);

    let mut scaled = stored.clone();
    scaled.spec.as_mut().unwrap().replicas = Some(3);
    before_update::<StatefulSetStrategy>(&mut scaled, &stored, &Context::default()).unwrap();
}
