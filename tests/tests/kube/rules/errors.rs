//! Fields that a CRD cannot guard.

use std::collections::{BTreeMap, HashSet};
use std::net::SocketAddr;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::PostParams;
use kube::{Api, CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::kube::{CrdError, add_immutability_rules, crd};
use strategy_core::prelude::*;

use crate::cluster::{Cluster, refusal};

#[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "rules.example.com", version = "v1", kind = "Shed", namespaced)]
struct ShedSpec {
    #[serde(rename = "1st")]
    first: Option<String>,
    #[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
    open: Option<Tool>,
    #[schemars(extend("format" = "date-time"))]
    stamp: Option<String>,
    tools: Vec<Tool>,
    racks: Option<BTreeMap<String, Rack>>,
    #[schemars(extend("x-kubernetes-list-type" = "set"))]
    sizes: Option<Vec<i32>>,
    limits: BTreeMap<String, Quantity>,
    names: HashSet<String>,
    peer: Option<Peer>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Tool {
    name: Option<String>,
    weight: i32,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Rack {
    #[schemars(length(max = 20))]
    label: Option<String>,
    #[schemars(length(max = 3))]
    tools: Vec<Tool>,
    checked: Option<Time>,
    side: Option<Side>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
enum Side {
    Left,
    Right,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Peer {
    #[serde(skip_serializing_if = "Option::is_none")]
    socket_address: Option<SocketAddr>,
}

/// `add_immutability_rules` for a strategy with these immutable paths.
macro_rules! guarding {
    ($($path:tt)*) => {{
        #[derive(Strategy)]
        #[strategy(remote = Shed, immutable($($path)*))]
        struct Rules;
        add_immutability_rules::<Rules> as Guard
    }};
}

type Guard = fn(CustomResourceDefinition, Option<&Shed>) -> Result<CustomResourceDefinition, CrdError>;

/// Rules that cost too much, unless the field gets this bound.
fn costly() -> Vec<(Guard, &'static str, &'static str)> {
    vec![
        (guarding!(spec.tools), "tools", "maxItems"),
        (guarding!(spec.tools[..].name), "tools", "maxItems"),
        (guarding!(spec.sizes), "sizes", "maxItems"),
        (guarding!(spec.racks), "racks", "maxProperties"),
        (guarding!(spec.racks[..].tools[..].weight), "racks", "maxProperties"),
        (guarding!(spec.limits[..]), "limits", "maxProperties"),
        (guarding!(spec.names), "names", "maxItems"),
    ]
}

#[test]
fn the_error_names_the_field_the_cause_and_the_webhook() {
    let inexpressible = [
        (guarding!(metadata.labels["team"]), "metadata.labels[team]".to_owned(), "cannot read metadata"),
        (guarding!(spec.first), "spec.1st".to_owned(), "cannot spell"),
        (guarding!(spec.open), "spec.open".to_owned(), "unknown fields"),
        (guarding!(spec.stamp), "spec.stamp".to_owned(), "an instant to CEL"),
    ];
    let costly = costly().into_iter().map(|(guard, field, bound)| (guard, format!("spec.{field}"), bound));
    for (guard, field, cause) in inexpressible.into_iter().chain(costly) {
        let error = guard(Shed::crd(), None).unwrap_err().to_string();
        assert!(
            error.contains(&format!("keep {field}")) && error.contains(cause) && error.contains("webhook"),
            "{error}"
        );
    }
}

#[test]
fn a_field_that_cannot_be_made_up_needs_an_example_and_is_never_skipped() {
    let guard = guarding!(spec.peer.socket_address);
    let error = guard(Shed::crd(), None).unwrap_err();
    assert!(
        matches!(&error, CrdError::NeedsExample { cause, .. } if cause.contains("spec.peer.socketAddress")),
        "{error}"
    );

    let spec = json!({"tools": [], "limits": {}, "names": [], "peer": {"socketAddress": "192.0.2.1:80"}});
    let example = Shed::new("example", serde_json::from_value(spec).unwrap());
    let guarded = guard(Shed::crd(), Some(&example)).unwrap();
    assert!(json!(guarded).to_string().contains("self.peer.socketAddress == oldSelf.peer.socketAddress"));
    assert_eq!(guard(guarded.clone(), Some(&example)), Ok(guarded), "a rule is added once");
}

#[test]
fn without_immutable_fields_the_crd_is_kubes() {
    #[derive(Strategy)]
    #[strategy(remote = Shed)]
    struct Rules;
    assert_eq!(crd::<Rules>(), Ok(Shed::crd()));
}

#[test]
fn the_version_of_the_type_must_be_there() {
    let mut crd = Shed::crd();
    crd.spec.versions[0].name = "v2".into();
    let error = guarding!(spec.tools)(crd, None).unwrap_err();
    assert!(matches!(&error, CrdError::NoSchema { version, .. } if version == "v1"), "{error}");
}

fn with_bound(crd: &CustomResourceDefinition, field: &str, keyword: &str, bound: Value) -> CustomResourceDefinition {
    let mut crd = json!(crd);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"][field][keyword] = bound;
    serde_json::from_value(crd).unwrap()
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn a_real_server_takes_the_costliest_rule_that_is_written_and_refuses_an_unbounded_one() {
    let cluster = Cluster::real().await;
    let dry_run = PostParams { dry_run: true, ..PostParams::default() };
    let definitions = Api::<CustomResourceDefinition>::all(cluster.client.clone());
    let costliest_accepted = async |guard: Guard, field, keyword| {
        let guarded = |bound: u32| guard(with_bound(&Shed::crd(), field, keyword, bound.into()), None);
        let bounds: Vec<_> = (1..1 << 21).collect();
        let highest = bounds[bounds.partition_point(|bound| guarded(*bound).is_ok()) - 1];
        let costliest = guarded(highest).unwrap();
        definitions.create(&dry_run, &costliest).await.unwrap_or_else(|error| panic!("{field}, {highest}: {error}"));
        costliest
    };
    for (guard, field, keyword) in costly() {
        let unbounded = with_bound(&costliest_accepted(guard, field, keyword).await, field, keyword, Value::Null);
        let message = refusal(definitions.create(&dry_run, &unbounded).await).message;
        assert!(message.contains("estimated rule cost exceeds budget"), "{field}: {message}");
    }
    for guard in [guarding!(spec.racks[..].label), guarding!(spec.racks[..].checked), guarding!(spec.racks[..].side)] {
        costliest_accepted(guard, "racks", "maxProperties").await;
    }
}
