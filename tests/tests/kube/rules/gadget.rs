//! A kind with every rule, alone and combined, and values for each of its fields.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::HostAlias;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::prelude::*;
use strategy_examples::cluster::{Backup, Disk};

const TURBO: Gate = Gate::off("Turbo");

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "rules.example.com", version = "v1", kind = "Gadget", namespaced, status = "GadgetStatus")]
#[strategy(at_most_one_of(spec.bucket, spec.volumes), grows(status.restarts))]
#[serde(rename_all = "camelCase")]
pub struct GadgetSpec {
    #[strategy(immutable)]
    zone: Option<String>,
    #[strategy(set_once, message = "it's \"restored\" once \\ only")]
    restore_from: Option<String>,
    #[strategy(set_once)]
    #[schemars(length(max = 4))]
    seeds: Option<Vec<i32>>,
    #[strategy(set_once, max = "10")]
    quota: Option<Quantity>,
    #[strategy(grows, min = -1, max = 10)]
    count: Option<i64>,
    #[strategy(grows, min = 0.5, max = count)]
    ratio: Option<f64>,
    #[strategy(grows, min = "1Gi", max = limit)]
    size: Option<Quantity>,
    limit: Option<Quantity>,
    #[strategy(append_only)]
    #[schemars(length(max = 4))]
    #[serde(default)]
    log: Vec<i32>,
    #[strategy(append_only)]
    #[schemars(length(max = 4))]
    members: Option<BTreeSet<i32>>,
    #[strategy(append_only)]
    #[schemars(extend("maxProperties" = 4))]
    owners: Option<BTreeMap<String, i32>>,
    bucket: Option<String>,
    volumes: Option<Vec<String>>,
    #[strategy(requires(bucket, zone))]
    region: Option<String>,
    backup: Option<Backup>,
    #[strategy(key(name), append_only)]
    #[schemars(length(max = 8))]
    disks: Option<Vec<Disk>>,
    #[strategy(key(ip), set_once([..].hostnames))]
    hosts: Option<Vec<HostAlias>>,
    #[schemars(length(max = 8))]
    steps: Option<Vec<Step>>,
    #[schemars(extend("maxProperties" = 4))]
    pools: Option<BTreeMap<String, Pool>>,
    source: Option<Source>,
    #[serde(flatten)]
    access: Access,
    #[strategy(gate(TURBO))]
    turbo: Option<bool>,
}

#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Step {
    #[strategy(min = 0, max = 100)]
    percent: i32,
    #[strategy(gate(TURBO))]
    turbo: Option<bool>,
}

#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Pool {
    #[strategy(grows, max = 5)]
    nodes: Option<i32>,
}

#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Source {
    Git {
        #[strategy(immutable)]
        url: String,
        #[strategy(min = 1)]
        depth: Option<i32>,
    },
    Pool(Pool),
}

#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[strategy(at_least_one_of(user, token))]
struct Access {
    #[strategy(set_once)]
    user: Option<String>,
    #[serde(rename = "x-token")]
    token: Option<String>,
}

#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct GadgetStatus {
    restarts: Option<i32>,
    #[strategy(max = 100)]
    percent: Option<i32>,
}

pub const ABSENT: &str = "<absent>";

/// The values of each field of the spec. An object of first values is valid.
pub fn spec_values() -> Value {
    let disk = |name: &str, class: &str, size: Value| json!({"name": name, "class": class, "size": size});
    let [a, b] = ["a", "b"].map(|name| disk(name, "ssd", json!("2Gi")));
    let host = |ip: &str, names: Value| json!({"ip": ip, "hostnames": names});
    let long = format!("{}2Gi", "0".repeat(64));
    json!({
        "zone": ["a", ABSENT, null, "", "b"],
        "restoreFrom": [ABSENT, null, "", "a", "b"],
        "seeds": [ABSENT, null, [], [1], [1, 2], [2, 1]],
        "quota": [ABSENT, null, 1, "1", "1000m", "2", 11, "many", ""],
        "count": [ABSENT, null, -2, -1, 0, 1, 10, 11, i64::MAX],
        "ratio": [ABSENT, null, 0, 0.5, 1, 1.5, 12],
        "size": [ABSENT, null, "1Mi", "1Gi", "1024Mi", 1_073_741_824, "2Gi", "3G", "1e12", "-2Gi", "1GB", " 2Gi", "Gi", long],
        "limit": [ABSENT, null, "2Gi", 2_147_483_648_u32, "1Ti", "1k", "none"],
        "log": [ABSENT, [], [1], [1, 2], [2, 1], [1, 1]],
        "members": [ABSENT, null, [], [1], [2], [1, 2], [2, 1]],
        "owners": [ABSENT, null, {}, {"a": 1}, {"a": 2}, {"b": 1}, {"a": 1, "b": 1}],
        "bucket": [ABSENT, null, "", "b"],
        "volumes": [ABSENT, null, [], ["v"], [""]],
        "region": [ABSENT, null, "", "eu"],
        "backup": [
            ABSENT, null, {}, {"bucket": "b"}, {"volume": ""}, {"bucket": "b", "volume": "v"}, {"bucket": "c", "volume": "v"},
            {"bucket": "b", "region": "eu"}, {"volume": "v", "region": "eu"}, {"volume": "v", "region": "us", "bucket": null},
        ],
        "disks": [
            ABSENT, null, [], [a], [b], [a, b], [b, a], [a, a], [disk("a", "hdd", json!("2Gi")), b],
            [b, disk("a", "ssd", json!("3Gi"))], [disk("a", "ssd", json!(2_147_483_648_u32))], [disk("a", "ssd", json!("1Mi"))],
            [b, disk("a", "ssd", json!("1024Ki"))], [disk("a", "ssd", json!("big"))],
        ],
        "hosts": [
            ABSENT, [], [{"ip": "1"}], [host("1", json!([]))], [host("1", json!(["a"]))], [host("1", json!(["b"]))],
            [host("2", json!(["b"])), host("1", json!(["a"]))], [{"ip": "2"}],
        ],
        "steps": [
            ABSENT, [], [{"percent": 1}], [{"percent": 101}], [{"percent": 101}, {"percent": 1}], [{"percent": -1}],
            [{"percent": 1, "turbo": false}], [{"percent": 1, "turbo": null}],
        ],
        "pools": [
            ABSENT, {}, {"a": {}}, {"a": {"nodes": 1}}, {"a": {"nodes": 2}}, {"a": {"nodes": 6}}, {"b": {"nodes": 1}},
            {"a": {"nodes": 6}, "b": {"nodes": 1}},
        ],
        "source": [
            ABSENT, {"git": {"url": "a"}}, {"git": {"url": "b"}}, {"git": {"url": "a", "depth": 0}},
            {"git": {"url": "a", "depth": 1}}, {"pool": {"nodes": 1}}, {"pool": {"nodes": 7}}, {"pool": {}},
        ],
        "user": [ABSENT, null, "u", "v"],
        "x-token": ["t", ABSENT, null, ""],
        "turbo": [ABSENT, null, false, true],
    })
}

pub fn status_values() -> Value {
    json!({"restarts": [ABSENT, null, 0, 1, 2], "percent": [ABSENT, 100, 101, 102]})
}
