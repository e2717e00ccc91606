//! The checks that need the Rust types.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strategy_core::prelude::*;
use strategy_core::upgrade::{Error, UpgradeCheck};

use super::{names, typed, with_field};

/// Declares version `v1` of the kind `Pot` in a module of its own.
macro_rules! pot {
    ($module:ident { $($fields:tt)* }) => {
        mod $module {
            use super::*;

            #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
            #[kube(group = "example.com", version = "v1", kind = "Pot", namespaced)]
            #[serde(rename_all = "camelCase")]
            pub struct PotSpec { $($fields)* }
        }
    };
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Source {
    Bucket { name: String },
    Volume { claim: String },
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Port {
    #[schemars(with = "i64")]
    number: u16,
}

pot!(loose {
    listen: SocketAddr,
    #[schemars(with = "i64")]
    level: u8,
    address: Option<IpAddr>,
    replicas: Option<u32>,
    #[schemars(schema_with = "either_source")]
    source: Source,
    ports: Vec<Port>,
    #[schemars(with = "BTreeMap<String, String>")]
    by_number: BTreeMap<u8, String>,
    note: Option<String>,
});

fn either_source(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let variant =
        |field: &str| json!({"type": "object", "required": [field], "properties": {field: {"type": "string"}}});
    schemars::json_schema!({"type": "object", "minProperties": 1, "properties": {"bucket": variant("name"), "volume": variant("claim")}})
}

pot!(tight {
    level: u8,
    #[schemars(range(max = 100))]
    replicas: Option<u32>,
    size: Quantity,
    ratio: f64,
    source: Source,
    labels: BTreeMap<String, String>,
    #[strategy(immutable)]
    zone: String,
});

#[test]
fn finds_what_a_cluster_stores_and_serde_cannot_read() {
    let report = UpgradeCheck::of::<loose::Pot>().against(&[]).unwrap();
    let fields = ["address", "byNumber", "level", "listen", "ports[..].number", "replicas", "source"];
    assert_eq!(names(&report), fields.map(|field| format!("unreadable:Pot:v1:spec.{field}")), "{report}");
    for finding in report.findings() {
        assert!(loose::Pot::deserialize(finding.object.as_ref().unwrap()).is_err(), "{finding}");
    }
    assert_eq!(report.findings()[0].object.as_ref().unwrap()["spec"]["listen"], "192.0.2.1:80", "{report}");
    let source = &report.findings()[6].object.as_ref().unwrap()["spec"]["source"];
    assert_eq!(source.as_object().unwrap().len(), 2);
}

#[test]
fn a_type_that_reads_all_that_its_schema_takes_has_no_finding() {
    let released = strategy_core::kube::crd::<tight::Pot>().unwrap();
    let report = UpgradeCheck::of::<tight::Pot>().against(&[released]).unwrap();
    assert_eq!(names(&report), [""; 0], "{report}");
}

#[test]
fn a_new_tag_is_a_new_rule_unless_the_plain_crd_ships() {
    let released = [tight::Pot::crd()];
    let check = UpgradeCheck::of::<tight::Pot>();
    assert_eq!(names(&check.against(&released).unwrap()), ["rule:Pot:v1:spec.zone"]);
    assert_eq!(names(&check.shipping(tight::Pot::crd()).against(&released).unwrap()), [""; 0]);
}

#[test]
fn released_crds_without_the_kind_are_an_error() {
    let mut other = typed(&with_field(&json!({"type": "string"})));
    other.spec.group = "example.org".into();
    assert!(matches!(UpgradeCheck::of::<tight::Pot>().against(&[other]), Err(Error::NotReleased(_))));
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct OldLid {
    colour: String,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct NewLid {
    colour: String,
    #[serde(default)]
    locked: bool,
}

pot!(released { size: Quantity, lids: Option<Vec<OldLid>>, #[generation(ignores)] note: Option<String> });
pot!(harmless {
    lids: Option<Vec<OldLid>>,
    size: Quantity,
    owner: Option<String>,
    #[generation(ignores)]
    note: Option<String>,
    #[generation(ignores)]
    #[serde(default)]
    verbose: bool,
});
pot!(restarting { size: Quantity, lids: Option<Vec<NewLid>>, note: Option<String>, #[serde(default)] paused: bool });

#[test]
fn finds_the_fields_that_change_an_untouched_fingerprint() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let samples = UpgradeCheck::of::<released::Pot>().samples().unwrap();
    assert_eq!(samples, UpgradeCheck::of::<released::Pot>().samples().unwrap());
    std::fs::write(&file, samples).unwrap();
    let run = |check: UpgradeCheck| check.fingerprints(file.path()).against(&[released::Pot::crd()]).unwrap();

    assert_eq!(names(&run(UpgradeCheck::of::<released::Pot>())), [""; 0]);
    assert_eq!(names(&run(UpgradeCheck::of::<harmless::Pot>())), [""; 0]);
    let report = run(UpgradeCheck::of::<restarting::Pot>());
    let fields = ["lids[..].locked", "note", "paused"];
    assert_eq!(names(&report), fields.map(|field| format!("fingerprint:Pot:v1:spec.{field}")), "{report}");
}

#[test]
fn a_missing_file_of_samples_is_an_error() {
    let error = UpgradeCheck::of::<released::Pot>().fingerprints("no-such-file.json").against(&[]).unwrap_err();
    assert!(error.to_string().starts_with("no-such-file.json: "), "{error}");
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Handle {
    name: String,
    colour: String,
}

pot!(paired {
    #[generation(ignores([..].colour))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    keyed_by_the_schema: Vec<Handle>,
    #[strategy(immutable([..].colour))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    under_a_rule: Vec<Handle>,
    #[strategy(key(name))]
    #[generation(ignores([..].colour))]
    keyed_by_a_tag: Vec<Handle>,
    #[generation(ignores([..].colour))]
    plain: Vec<Handle>,
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    untagged: Vec<Handle>,
});

#[test]
fn finds_a_list_that_the_schema_keys_and_a_tag_pairs_by_position() {
    let report = UpgradeCheck::of::<paired::Pot>().shipping(paired::Pot::crd()).against(&[]).unwrap();
    let fields = ["keyedByTheSchema", "underARule"];
    assert_eq!(names(&report), fields.map(|field| format!("paired-by-position:Pot:v1:spec.{field}")), "{report}");
}
