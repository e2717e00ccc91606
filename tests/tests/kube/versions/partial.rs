//! Parts of objects, as an API server sends them during an apply.

use std::collections::BTreeMap;
use std::net::IpAddr;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::kube::Versions;
use strategy_core::prelude::*;
use strategy_examples::share;

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "versions.example.com", version = "v1", kind = "Relay", root = "First")]
struct FirstSpec {
    millis: u64,
    host: String,
    #[serde(default = "https")]
    port: u16,
    peers: Option<Vec<Peer>>,
    source: Option<Source>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Peer {
    name: String,
    address: IpAddr,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
enum Source {
    Bucket { name: String, region: String },
    Path(String),
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "versions.example.com", version = "v2", kind = "Relay", root = "Second")]
struct SecondSpec {
    seconds: u64,
    endpoint: String,
    protocol: String,
    peers: Option<BTreeMap<String, Address>>,
    origin: Option<Source>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Address {
    ip: IpAddr,
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "versions.example.com", version = "v3", kind = "Relay", root = "Third")]
struct ThirdSpec {
    relay: SecondSpec,
}

fn https() -> u16 {
    443
}

fn to_second(First { metadata, spec }: First) -> Result<Second, String> {
    let peers = spec.peers.map(|peers| peers.into_iter().map(|it| (it.name, Address { ip: it.address })).collect());
    let endpoint = format!("{}:{}", spec.host, spec.port);
    let spec = SecondSpec { seconds: spec.millis / 1000, endpoint, protocol: "tcp".into(), peers, origin: spec.source };
    Ok(Second { metadata, spec })
}

fn to_first(Second { metadata, spec }: Second) -> Result<First, String> {
    let (host, port) = spec.endpoint.split_once(':').expect("an endpoint has a port");
    let peers = spec.peers.map(|peers| peers.into_iter().map(|(name, it)| Peer { name, address: it.ip }).collect());
    let port = port.parse().map_err(|_| "no port")?;
    Ok(First {
        metadata,
        spec: FirstSpec { millis: spec.seconds * 1000, host: host.into(), port, peers, source: spec.origin },
    })
}

fn relays() -> Versions {
    Versions::stored::<Second>().served(to_second, to_first).served(
        |third: Third| Ok::<_, String>(Second { metadata: third.metadata, spec: third.spec.relay }),
        |second| Ok(Third { metadata: second.metadata, spec: ThirdSpec { relay: second.spec } }),
    )
}

fn convert(versions: &Versions, [from, to]: [&str; 2], spec: Value) -> Result<Value, String> {
    let mut object = json!({"apiVersion": from, "kind": "Any", "metadata": {"name": "a", "unknown": 1}, "spec": spec});
    object.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    let converted = versions.convert(object.clone(), to).map_err(|error| error.to_string())?;
    assert_eq!([&converted["apiVersion"], &converted["metadata"]], [&json!(to), &object["metadata"]]);
    Ok(converted["spec"].clone())
}

const V1: &str = "versions.example.com/v1";
const V2: &str = "versions.example.com/v2";
const V3: &str = "versions.example.com/v3";

#[test]
fn each_part_of_a_share_comes_out_with_exactly_its_fields() {
    let (versions, [old, new]) = (share::versions(), ["example.com/v1alpha1", "example.com/v1"]);
    // Some of the values are those of the stand-ins, and of the defaults.
    for (size, read_only, access) in [("1", false, "ReadWrite"), ("2", true, "ReadOnly")] {
        let fields = [
            (("server", json!("1:1")), ("server", json!({"host": "1", "port": 1}))),
            (("size", json!(size)), ("capacity", json!(size))),
            (("readOnly", json!(read_only)), ("access", json!(access))),
            (("description", json!("")), ("description", json!(""))),
        ];
        for subset in 0..1 << fields.len() {
            let chosen =
                fields.iter().enumerate().filter(|(at, _)| subset >> at & 1 == 1).map(|(_, pair)| pair.clone());
            let (of_old, of_new): (Vec<_>, Vec<_>) = chosen.unzip();
            let (of_old, of_new) = (Value::from_iter(of_old), Value::from_iter(of_new));
            assert_eq!(convert(&versions, [old, new], of_old.clone()).as_ref(), Ok(&of_new));
            assert_eq!(convert(&versions, [new, old], of_new), Ok(of_old));
        }
    }
    assert_eq!(convert(&versions, [old, new], Value::Null), Ok(Value::Null));
    assert_eq!(convert(&versions, [new, old], json!({"server": null, "capacity": "5"})), Ok(json!({"size": "5"})));
}

#[test]
fn nothing_is_invented_or_lost_in_units_lists_enums_and_chains() {
    let bucket = json!({"Bucket": {"name": "b"}});
    for (route, given, expected) in [
        ([V1, V2], Value::Null, Value::Null),
        ([V1, V2], json!({"port": 80}), json!({"protocol": "tcp"})),
        ([V1, V2], json!({"millis": 0}), json!({"protocol": "tcp", "seconds": 0})),
        ([V1, V2], json!({"host": "h"}), json!({"protocol": "tcp", "endpoint": "h:443"})),
        ([V1, V2], json!({"source": bucket}), json!({"protocol": "tcp", "origin": bucket})),
        ([V1, V2], json!({"source": {}}), json!({"protocol": "tcp"})),
        ([V2, V1], json!({"seconds": 1}), json!({"millis": 1000})),
        ([V2, V1], json!({"endpoint": "h:443"}), json!({"host": "h", "port": 443})),
        (
            [V2, V1],
            json!({"peers": {"a": {}, "b": {"ip": "::1"}}}),
            json!({"peers": [{"name": "a"}, {"name": "b", "address": "::1"}]}),
        ),
        ([V1, V2], json!({"peers": [{"name": "a"}]}), json!({"protocol": "tcp", "peers": {"a": {}}})),
        ([V3, V1], json!({"relay": {"seconds": 2}}), json!({"millis": 2000})),
    ] {
        assert_eq!(convert(&relays(), route, given.clone()), Ok(expected), "{given}");
    }
}

#[test]
fn a_fault_of_what_was_given_is_an_error() {
    for (given, cause) in
        [(json!({"endpoint": "h:x"}), "no port"), (json!({"seconds": "x"}), "spec.seconds: invalid type")]
    {
        assert!(convert(&relays(), [V2, V1], given).unwrap_err().contains(cause));
    }
    assert!(convert(&relays(), [V2, "v4"], json!({})).unwrap_err().contains("is not among Versions(Relay"));
}

#[test]
fn examples_stand_in_where_no_made_up_value_does() {
    let picky = |host: &str| host.ends_with(".example").then_some(()).ok_or("not a host of ours");
    let versions = Versions::stored::<Second>().served(
        move |first: First| picky(&first.spec.host).map_err(String::from).and_then(|()| to_second(first)),
        to_first,
    );
    let part = json!({"millis": 5000});
    assert!(convert(&versions, [V1, V2], part.clone()).unwrap_err().contains("Versions::example"));

    let example =
        |host: &str, port| First::new("a", FirstSpec { millis: 0, host: host.into(), port, peers: None, source: None });
    let versions = versions.example(&example("a.example", 1)).example(&to_second(example("b.example", 2)).unwrap());
    assert_eq!(convert(&versions, [V1, V2], part), Ok(json!({"protocol": "tcp", "seconds": 5})));
}

#[test]
#[should_panic = "from a new version to a declared one"]
fn functions_in_the_wrong_order_are_named() {
    let _ = Versions::stored::<Second>().served(to_first, to_second);
}
