//! Nested fields that serde makes hard to find.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Serializer, ser::SerializeMap};
use strategy_core::kube::fingerprint;

use crate::support::*;

/// Declares `Root`, whose one field is `spec`.
macro_rules! root {
    ($(#[$tag:meta])* $spec:ty) => {
        #[derive(Strategy, Deserialize)]
        struct Root {
            metadata: ObjectMeta,
            $(#[$tag])*
            spec: $spec,
        }
    };
}

fn spec(fields: Value) -> Value {
    json!({"spec": fields})
}

fn as_text<Z: Serializer>(number: &Option<u8>, serializer: Z) -> Result<Z::Ok, Z::Error> {
    number.map(|number| number.to_string()).serialize(serializer)
}

#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
struct Image {
    image: String,
    tag: String,
}

#[test]
fn a_flattened_struct_is_not_taken_for_its_field_of_the_same_name() {
    #[derive(Serialize, Deserialize)]
    struct Spec {
        #[serde(flatten)]
        image: Image,
    }
    root!(
        #[generation(tracks(image.tag))]
        #[strategy(immutable(image))]
        Spec
    );
    assert_eq!(raised::<Root>(&spec(json!({})), spec(json!({"image": "a", "tag": "2"}))), "spec.tag");
    assert_eq!(refused::<Root>(&spec(json!({})), spec(json!({"tag": "2"}))), "spec.tag");
}

#[test]
fn no_key_of_a_flattened_map_passes_for_the_map() {
    #[derive(Serialize, Deserialize)]
    struct Spec {
        #[serde(flatten)]
        extra: BTreeMap<String, Value>,
    }
    root!(
        #[strategy(immutable(extra))]
        Spec
    );
    assert_eq!(refused::<Root>(&spec(json!({"Extra": 1})), spec(json!({"other": 1}))), "spec.other");
    assert_eq!(refused::<Root>(&spec(json!({})), spec(json!({"other": 1}))), "spec.other");

    let null = Root { metadata: ObjectMeta::default(), spec: Spec { extra: [("a".into(), Value::Null)].into() } };
    assert!(Root::differs(&null, &object(&[&spec(json!({}))])));
}

#[test]
fn a_skipped_empty_map_is_not_taken_for_a_neighbour_with_a_function() {
    #[derive(Serialize, Deserialize)]
    struct Spec {
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        labels: BTreeMap<String, String>,
        #[serde(serialize_with = "as_text")]
        timeout: Option<u8>,
    }
    root!(
        #[generation(tracks(labels))]
        #[strategy(gate(BACKUPS, labels))]
        Spec
    );
    let plain = spec(json!({"timeout": 1}));
    let before = fingerprint::<Root>(&object(&[&plain]));
    assert_eq!(raised::<Root>(&plain, spec(json!({"timeout": 2}))), "");
    assert_eq!(raised::<Root>(&plain, spec(json!({"labels": {"a": "b"}}))), "");
    assert_eq!(
        raised::<Root>(&spec(json!({"labels": {"a": "b"}})), spec(json!({"labels": {"a": "c"}}))),
        "spec.labels[a]"
    );
    assert_eq!(fingerprint::<Root>(&object(&[&plain])), before);
}

#[test]
fn a_renamed_field_with_a_function_is_seen_even_when_it_is_set_to_zero() {
    #[derive(Serialize, Deserialize)]
    struct Spec {
        #[serde(rename = "ttl", serialize_with = "as_text")]
        timeout: Option<u8>,
    }
    root!(
        #[strategy(immutable(timeout))]
        Spec
    );
    assert_eq!(refused::<Root>(&spec(json!({})), spec(json!({"ttl": 0}))), "spec.ttl");
}

#[test]
fn a_function_may_rename_the_keys_of_a_flattened_struct() {
    fn prefixed<Z: Serializer>(image: &Image, serializer: Z) -> Result<Z::Ok, Z::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("initTag", &image.tag)?;
        map.end()
    }
    #[derive(Serialize, Deserialize)]
    struct Spec {
        #[serde(flatten, serialize_with = "prefixed")]
        init: Image,
        note: Option<u8>,
    }
    root!(
        #[generation(tracks(init))]
        Spec
    );
    assert_eq!(raised::<Root>(&spec(json!({})), spec(json!({"tag": "2", "note": 1}))), "spec.initTag");
}

#[test]
fn a_spec_that_is_serialized_as_another_type_counts_whole() {
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Thing")]
    #[serde(into = "Other")]
    struct ThingSpec {
        #[generation(tracks)]
        storage_class: String,
    }
    #[derive(Serialize, JsonSchema)]
    struct Other {
        class: String,
    }
    impl From<ThingSpec> for Other {
        fn from(spec: ThingSpec) -> Self {
            Self { class: spec.storage_class }
        }
    }
    assert_eq!(
        raised::<Thing>(&spec(json!({"storage_class": "a"})), spec(json!({"storage_class": "b"}))),
        "spec.class"
    );
}

#[test]
fn a_field_that_serde_skips_is_never_a_change() {
    #[derive(Serialize, Deserialize)]
    struct Spec {
        #[serde(skip_serializing)]
        cache: u8,
        size: u8,
    }
    root!(
        #[generation(tracks(cache))]
        Spec
    );
    assert_eq!(raised::<Root>(&spec(json!({"cache": 1, "size": 1})), spec(json!({"cache": 2, "size": 2}))), "");
}

#[test]
fn a_gate_reaches_through_a_transparent_list() {
    #[derive(Serialize, Deserialize)]
    struct Item {
        alpha: Option<u8>,
    }
    #[derive(Serialize, Deserialize)]
    #[serde(transparent)]
    struct Spec {
        items: Vec<Item>,
    }
    root!(
        #[strategy(gate(BACKUPS, items[..].alpha))]
        Spec
    );
    assert_eq!(raised::<Root>(&spec(json!([{}])), spec(json!([{"alpha": 1}]))), "");
    assert_eq!(raised::<Root>(&spec(json!([{"alpha": 2}])), spec(json!([{"alpha": 1}]))), "spec[0].alpha");
}

#[test]
fn a_kubernetes_type_tells_its_names_without_a_value() {
    use k8s_openapi::api::core::v1::Service;

    #[derive(Strategy)]
    #[strategy(remote = Service)]
    #[generation(tracks(spec.cluster_ips, spec.session_affinity_config.client_ip.timeout_seconds))]
    struct Affinity;

    let names = "spec.clusterIPs, spec.sessionAffinityConfig.clientIP.timeoutSeconds";
    assert_eq!(Affinity::raised_by(&Service::default()), names);
}
