//! Each thing that the derive can stand on.

use std::marker::PhantomData;

use kube::CustomResource;
use schemars::JsonSchema;

use crate::support::*;

#[test]
fn a_spec_may_derive_strategy_first_and_have_no_status() {
    #[derive(Strategy, CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Zone")]
    struct ZoneSpec {
        size: u8,
        #[generation(ignores)]
        note: Option<String>,
    }
    let base = json!({"spec": {"size": 1}});
    assert_eq!(raised::<Zone>(&base, json!({"spec": {"size": 2, "note": "x"}})), "spec.size");
    assert_eq!((Zone::NAMESPACED, Zone::STATUS), (false, None));
}

#[test]
fn a_spec_may_name_its_root() {
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Zone", root = "ZoneCrd")]
    #[kube(namespaced, status = "String")]
    #[generation(tracks(spec))]
    struct ZoneSpec {
        size: u8,
    }
    let patch = json!({"spec": {"size": 2}, "status": "new"});
    assert_eq!(raised::<ZoneCrd>(&json!({"spec": {"size": 1}}), patch), "spec.size");
    assert_eq!((ZoneCrd::NAMESPACED, ZoneCrd::STATUS.map(|rules| rules.path)), (true, Some(&["status"][..])));
}

#[test]
fn a_root_needs_metadata_and_fields_that_serialize() {
    #[derive(Serialize)]
    struct Bare(u8);
    #[derive(Clone, Debug, PartialEq, Serialize)]
    struct State(u8);
    #[derive(Strategy)]
    struct Root {
        metadata: ObjectMeta,
        spec: Bare,
        status: Option<State>,
    }
    let root = |spec, status| Root { metadata: ObjectMeta::default(), spec: Bare(spec), status: Some(State(status)) };
    assert_eq!(raised_between::<Root>(&root(1, 1), root(2, 2)), ["spec"]);
    assert!(raised_between::<Root>(&root(1, 1), root(1, 2)).is_empty());
    const { assert!(Root::NAMESPACED && !Root::CREATE_ON_UPDATE && !Root::UNCONDITIONAL_UPDATE) };
}

#[test]
fn options_set_scope_and_what_a_put_may_do() {
    #[derive(Strategy)]
    #[strategy(cluster_scoped, create_on_update, unconditional_update)]
    struct Root {
        metadata: ObjectMeta,
    }
    assert_eq!([Root::NAMESPACED, Root::CREATE_ON_UPDATE, Root::UNCONDITIONAL_UPDATE], [false, true, true]);
}

#[test]
fn a_root_may_be_generic() {
    #[derive(Strategy)]
    struct Root<'a, T, S, M, const N: usize>
    where
        T: Copy,
    {
        metadata: ObjectMeta,
        spec: [T; 2],
        name: &'a str,
        status: Option<S>,
        marker: PhantomData<M>,
    }
    struct NoTraits;
    fn root<T: Copy>(item: T, name: &str) -> Root<'_, T, u8, NoTraits, 1> {
        Root { metadata: ObjectMeta::default(), spec: [item; 2], name, status: None, marker: PhantomData }
    }
    assert_eq!(raised_between::<Root<_, _, _, 1>>(&root(1, "a"), root(2, "a")), ["spec[0]", "spec[1]"]);
    assert_eq!(raised_between::<Root<_, _, _, 1>>(&root(true, "a"), root(true, "b")), ["name"]);
}

#[test]
fn a_marker_may_be_generic() {
    use kube::core::Object;

    #[derive(Strategy)]
    #[strategy(remote = Object<T, u8>, status(status))]
    #[generation(tracks(spec))]
    struct Rules<T: Clone>(PhantomData<T>);
    assert_eq!(raised::<Rules<String>>(&json!({"spec": "a"}), json!({"spec": "b", "status": 1})), "spec");
}

#[test]
fn a_dynamic_object_has_its_fields_flattened() {
    #[derive(Strategy)]
    #[strategy(remote = kube::core::DynamicObject)]
    struct Rules;
    let base = json!({"apiVersion": "v1", "kind": "A", "spec": {"a": 1}});
    assert_eq!(raised::<Rules>(&base, json!({"status": {"a": 1}, "apiVersion": "v2"})), "");
    assert_eq!(raised::<Rules>(&base, json!({"spec": {"a": 2}, "data": "x"})), "data, spec[a]");
}

#[test]
fn raw_names_boxes_and_cfg_work() {
    #[derive(Serialize, Deserialize)]
    struct Inner {
        r#match: Option<Box<u8>>,
        other: Option<u8>,
    }
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        #[generation(tracks)]
        r#type: Option<String>,
        #[generation(tracks(r#match))]
        boxed: Option<Box<Inner>>,
        #[cfg(any())]
        #[generation(tracks)]
        gone: NoSuchType,
        #[cfg_attr(all(), generation(tracks))]
        kept: Option<u8>,
        #[cfg_attr(any(), generation(tracks))]
        untagged: Option<u8>,
    }
    let patch = json!({"type": "a", "boxed": {"match": 1, "other": 1}, "kept": 1, "untagged": 1});
    assert_eq!(raised::<Root>(&json!({}), patch), "boxed.match, kept, type");
}

#[test]
fn a_macro_may_write_the_declaration() {
    macro_rules! declare {
        ($name:ident, $type:ty, $field:ident, $gate:expr) => {
            #[derive(Strategy)]
            #[strategy(remote = $type, gate($gate, immutable))]
            #[generation(tracks($field))]
            struct $name;
        };
    }
    declare!(Rules, k8s_openapi::api::core::v1::ConfigMap, data, BACKUPS);
    assert_eq!(raised::<Rules>(&json!({}), json!({"data": {"a": "b"}})), "data[a]");
    assert_eq!(Rules::GATES, [BACKUPS]);
}

#[test]
fn a_root_may_hold_itself() {
    #[derive(Strategy, Serialize, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        child: Option<Box<Self>>,
    }
    assert_eq!(raised::<Root>(&json!({}), json!({"child": {"metadata": {"name": "a"}}})), "child.metadata.name");
}

#[test]
fn a_root_may_name_itself_to_serde_and_flatten_its_type() {
    #[derive(Strategy, Deserialize)]
    struct Root {
        #[serde(flatten)]
        types: Option<kube::core::TypeMeta>,
        metadata: ObjectMeta,
        #[serde(default, skip_serializing_if = "Self::is_zero")]
        ratio: f32,
    }
    impl Root {
        fn is_zero(ratio: &f32) -> bool {
            *ratio == 0.0
        }
    }
    let new = object(&[&json!({"apiVersion": "v1", "kind": "Root", "ratio": 0.2})]);
    let changes: Vec<_> = Root::changes(&new, &object(&[])).iter().map(ToString::to_string).collect();
    assert_eq!(changes, ["ratio: (absent) -> 0.2"]);
}

#[test]
fn a_field_may_be_an_associated_type() {
    #[derive(Strategy)]
    struct Root<T: Iterator> {
        metadata: ObjectMeta,
        short: T::Item,
        long: Option<<T as Iterator>::Item>,
    }
    let root = |item| Root::<std::iter::Empty<u8>> { metadata: ObjectMeta::default(), short: item, long: Some(item) };
    assert_eq!(raised_between::<Root<_>>(&root(1), root(2)), ["long", "short"]);
}

#[test]
fn a_parameter_beside_a_phantom_one_gets_its_bound() {
    struct Unserializable;
    #[derive(Strategy)]
    struct Root<A, B> {
        metadata: ObjectMeta,
        pair: (std::marker::PhantomData<A>, B),
    }
    let root = |b| Root::<Unserializable, u8> { metadata: ObjectMeta::default(), pair: (std::marker::PhantomData, b) };
    assert_eq!(raised_between::<Root<_, _>>(&root(1), root(2)), ["pair[1]"]);
}
