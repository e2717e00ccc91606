//! Comparison and error paths follow what serde writes.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Service;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::Serializer;

use crate::support::*;

fn lowercase<Z: Serializer>(text: &str, serializer: Z) -> Result<Z::Ok, Z::Error> {
    serializer.serialize_str(&text.to_lowercase())
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
struct Nested {
    first_field: u8,
    #[serde(rename = "2nd")]
    second: u8,
    #[serde(serialize_with = "lowercase")]
    host_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    sparse_text: String,
    #[serde(flatten)]
    flat: Flat,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
#[serde(default, rename_all = "UPPERCASE")]
struct Flat {
    left: u8,
    right: u8,
}

#[test]
fn foreign_fields_go_by_their_wire_names() {
    #[derive(Strategy)]
    #[strategy(remote = Service, immutable(spec.cluster_ips, spec.cluster_ip, spec.ports[..].app_protocol))]
    struct Rules;
    let base = json!({"spec": {"ports": [{"port": 1}, {"port": 2}]}});
    let ports = json!([{"port": 1}, {"port": 3, "appProtocol": "h2"}]);
    let patch = json!({"spec": {"clusterIPs": ["a", "b"], "clusterIP": "a", "ports": ports}});
    assert_eq!(refused::<Rules>(&base, patch), "spec.clusterIP, spec.clusterIPs, spec.ports[1].appProtocol");
    assert_eq!(refused::<Rules>(&json!({"spec": {"clusterIP": "a"}}), json!({"spec": null})), "spec.clusterIP");
    assert_eq!(refused::<Rules>(&json!({}), json!({"spec": {"clusterIPs": []}})), "");
}

#[test]
fn nested_fields_are_found_whatever_serde_does_to_them() {
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        #[generation(tracks(first_field, second, host_name, sparse_text, flat.left))]
        #[strategy(immutable(second, host_name, flat))]
        spec: Nested,
    }
    let base = json!({"spec": {"host-name": "a"}});
    assert_eq!(raised::<Root>(&base, json!({"spec": {"host-name": "A", "RIGHT": 1}})), "");
    let all = json!({"spec": {"first-field": 1, "2nd": 1, "host-name": "b", "sparse-text": "x", "LEFT": 1}});
    assert_eq!(
        raised::<Root>(&base, all.clone()),
        "spec.2nd, spec.LEFT, spec.first-field, spec.host-name, spec.sparse-text"
    );
    assert_eq!(refused::<Root>(&base, all), "spec.2nd, spec.LEFT, spec.host-name");
}

#[test]
fn the_attributes_of_a_spec_count() {
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Thing")]
    #[serde(default, rename_all = "camelCase")]
    struct ThingSpec {
        #[strategy(immutable)]
        #[serde(rename = "podIP")]
        pod_ip: String,
        #[strategy(immutable)]
        #[serde(serialize_with = "lowercase")]
        host_name: String,
        #[generation(ignores(right))]
        #[serde(flatten)]
        flat: Flat,
        #[serde(skip_serializing)]
        cache: u8,
    }
    let base = json!({"spec": {"hostName": "a"}});
    assert_eq!(raised::<Thing>(&base, json!({"spec": {"hostName": "A", "RIGHT": 1, "cache": 1}})), "");
    let all = json!({"spec": {"podIP": "1", "hostName": "b", "LEFT": 1}});
    assert_eq!(raised::<Thing>(&base, all.clone()), "spec.LEFT, spec.hostName, spec.podIP");
    assert_eq!(refused::<Thing>(&base, all), "spec.hostName, spec.podIP");
    assert_eq!(object::<Thing>(&[&json!({"spec": {"cache": 1}})]).spec.cache, 1);
}

#[test]
fn the_attributes_of_a_root_count_and_a_custom_field_needs_no_serialize() {
    struct Opaque(u8);
    fn number<Z: Serializer>(opaque: &Opaque, serializer: Z) -> Result<Z::Ok, Z::Error> {
        serializer.serialize_u8(opaque.0)
    }
    #[derive(Strategy, Serialize)]
    #[serde(rename_all = "SCREAMING-KEBAB-CASE")]
    struct Root {
        metadata: ObjectMeta,
        #[serde(serialize_with = "number")]
        with_custom: Opaque,
        #[serde(skip)]
        _skipped: Opaque,
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }
    let root = |custom, skipped, key: &str| Root {
        metadata: ObjectMeta { name: Some(format!("{skipped}")), ..ObjectMeta::default() },
        with_custom: Opaque(custom),
        _skipped: Opaque(skipped),
        rest: [(key.to_owned(), 1)].into(),
    };
    assert!(raised_between::<Root>(&root(1, 1, "a"), root(1, 2, "a")).is_empty());
    assert_eq!(raised_between::<Root>(&root(1, 1, "a"), root(2, 1, "b")), ["WITH-CUSTOM", "a", "b"]);
}

#[test]
fn a_flattened_field_is_tracked_apart_from_its_neighbours() {
    #[derive(Serialize, Deserialize)]
    enum Source {
        Git(String),
        Image(String),
    }
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        note: Option<u8>,
        #[generation(tracks)]
        #[serde(flatten)]
        source: Source,
    }
    assert_eq!(raised::<Root>(&json!({"Git": "a"}), json!({"note": 1})), "");
    assert_eq!(raised::<Root>(&json!({"Git": "a"}), json!({"Git": null, "Image": "a"})), "Git, Image");
}

#[test]
fn enums_of_every_representation_compare() {
    #[derive(Serialize, Deserialize)]
    enum External {
        Unit,
        Other,
        Sized(Quantity),
        List(Vec<u8>),
        Tuple(u8, u8),
        Struct { a: Option<u8> },
    }
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Internal {
        A { size: Quantity },
        B { size: Quantity },
    }
    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
        Text(String),
    }
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        external: Option<External>,
        internal: Option<Internal>,
        untagged: Option<Untagged>,
    }
    let differ = |field: &str, a: Value, b: Value| {
        !raised_between::<Root>(&object(&[&json!({field: a})]), object(&[&json!({field: b})])).is_empty()
    };
    assert!(differ("external", json!("Unit"), json!("Other")));
    assert!(differ("external", json!({"List": []}), json!(null)));
    assert!(differ("external", json!({"List": []}), json!({"Struct": {}})));
    assert!(differ("external", json!({"Tuple": [1, 2]}), json!({"Tuple": [2, 1]})));
    assert!(!differ("external", json!({"Sized": "1k"}), json!({"Sized": "1000"})));
    assert!(differ("internal", json!({"type": "A", "size": "1"}), json!({"type": "B", "size": "1"})));
    assert!(!differ("internal", json!({"type": "A", "size": "1"}), json!({"type": "A", "size": "1000m"})));
    assert!(differ("untagged", json!(1), json!("1")));
}

#[test]
fn a_flattened_unit_variant_counts_by_its_name() {
    #[derive(Serialize)]
    enum Mode {
        On,
        Off,
    }
    #[derive(Strategy)]
    struct Root {
        metadata: ObjectMeta,
        #[serde(flatten)]
        mode: Mode,
    }
    let root = |mode| Root { metadata: ObjectMeta::default(), mode };
    assert_eq!(raised_between::<Root>(&root(Mode::On), root(Mode::Off)), ["Off", "On"]);
}
