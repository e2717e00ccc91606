//! Nested types that carry tags of their own.

use std::collections::BTreeMap;

use strategy_examples::cluster::Disk;

use crate::support::*;

const FAST: Gate = Gate::off("Fast");

/// Tracked if its holder tracks it, less the note.
#[derive(Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Volume {
    #[strategy(immutable)]
    storage_class: Option<String>,
    size: Option<u8>,
    #[generation(ignores)]
    note: Option<String>,
    #[strategy(gate(FAST))]
    fast: Option<bool>,
}

/// Says itself what is tracked.
#[derive(Strategy, Serialize, Deserialize, Clone)]
struct Image {
    #[generation(tracks)]
    tag: Option<String>,
    mirror: Option<String>,
}

#[derive(Strategy, Serialize, Deserialize, Clone)]
struct Holder {
    metadata: ObjectMeta,
    volume: Option<Volume>,
    boxed: Option<Box<Volume>>,
    #[serde(default)]
    named: BTreeMap<String, Volume>,
    #[serde(default)]
    images: Vec<Image>,
}

#[test]
fn a_part_is_found_through_options_boxes_lists_and_maps() {
    let base = json!({"volume": {}, "boxed": {}, "named": {"a": {}}, "images": [{}]});
    let everywhere = |volume: Value| json!({"volume": volume, "boxed": volume, "named": {"a": volume}});
    assert_eq!(raised::<Holder>(&base, everywhere(json!({"note": "n"}))), "");
    assert_eq!(raised::<Holder>(&base, everywhere(json!({"size": 1}))), "boxed.size, named[a].size, volume.size");
    assert_eq!(
        refused::<Holder>(&base, everywhere(json!({"storageClass": "ssd"}))),
        "boxed.storageClass, named[a].storageClass, volume.storageClass"
    );
    assert_eq!(raised::<Holder>(&base, json!({"images": [{"mirror": "m"}]})), "");
    assert_eq!(raised::<Holder>(&base, json!({"images": [{"tag": "2"}]})), "images[0].tag");
}

#[test]
fn a_whole_part_may_come_and_go_and_that_is_a_change() {
    let (none, some) = (json!({}), json!({"volume": {"storageClass": "ssd"}, "named": {"a": {"storageClass": "ssd"}}}));
    assert_eq!(refused::<Holder>(&none, some.clone()), "");
    assert_eq!(refused::<Holder>(&some, json!({"volume": null, "named": null})), "");
    assert_eq!(raised::<Holder>(&none, json!({"volume": {"note": "n"}})), "volume");
    assert_eq!(raised::<Holder>(&none, json!({"images": [{"mirror": "m"}]})), "images[0]");
}

#[test]
fn the_gates_of_parts_are_the_roots() {
    assert_eq!(Holder::GATES, [FAST]);
    let mut holder: Holder = object(&[&json!({"volume": {"fast": true}, "named": {"a": {"fast": true, "size": 1}}})]);
    let dropped = Holder::prepare_for_create(&mut holder, &Context::default());
    assert_eq!(dropped.iter().map(|it| it.path.as_str()).collect::<Vec<_>>(), ["volume.fast", "named[a].fast"]);
    assert!(holder.volume.is_none() && holder.named["a"].fast.is_none());

    let used = json!({"boxed": {"fast": false}});
    assert_eq!(raised::<Holder>(&used, json!({"volume": {"fast": true}})), "volume.fast");
}

#[test]
fn only_the_holders_ignores_switches_off_what_a_part_tracks() {
    #[derive(Strategy, Deserialize)]
    struct Selective {
        metadata: ObjectMeta,
        #[generation(tracks)]
        replicas: Option<u8>,
        image: Image,
        volume: Volume,
        #[generation(ignores)]
        sidecar: Image,
    }
    let base = json!({"image": {}, "volume": {}, "sidecar": {}});
    let all =
        json!({"replicas": 1, "image": {"tag": "2", "mirror": "m"}, "volume": {"size": 1}, "sidecar": {"tag": "2"}});
    assert_eq!(raised::<Selective>(&base, all), "image.tag, replicas");
    assert_eq!(Selective::raised_by(&object(&[&base])), "replicas, image.tag, sidecar.tag, except sidecar");
}

#[test]
fn a_part_never_untracks_a_field_that_its_holder_names() {
    #[derive(Strategy, Deserialize)]
    #[generation(tracks(image.mirror, volume.note))]
    struct Naming {
        metadata: ObjectMeta,
        image: Image,
        volume: Volume,
    }
    let base = json!({"image": {}, "volume": {}});
    let all = json!({"image": {"tag": "2", "mirror": "m"}, "volume": {"size": 1, "note": "n"}});
    assert_eq!(raised::<Naming>(&base, all), "image.mirror, image.tag, volume.note");
}

#[test]
fn a_marker_sees_no_tags_of_parts() {
    #[derive(Strategy)]
    #[strategy(remote = Holder)]
    struct Everything;
    let base = json!({"volume": {}});
    assert_eq!(raised::<Everything>(&base, json!({"volume": {"note": "n"}})), "volume.note");
    assert_eq!(refused::<Everything>(&base, json!({"volume": {"storageClass": "ssd"}})), "");
    assert_eq!(Everything::GATES, []);
}

#[test]
fn a_part_may_be_generic_flattened_or_of_another_crate() {
    #[derive(Strategy, Serialize, Deserialize)]
    struct Labelled<T> {
        #[generation(ignores)]
        label: Option<String>,
        #[strategy(part)]
        #[serde(flatten)]
        inner: T,
    }
    #[derive(Strategy, Deserialize)]
    struct Mixed {
        metadata: ObjectMeta,
        image: Labelled<Image>,
        disk: Labelled<Disk>,
    }
    let base = json!({"image": {}, "disk": {"name": "a", "class": "ssd", "size": "2Gi"}});
    let untracked = json!({"image": {"label": "l", "mirror": "m"}, "disk": {"label": "l", "note": "n"}});
    assert_eq!(raised::<Mixed>(&base, untracked), "");
    assert_eq!(raised::<Mixed>(&base, json!({"image": {"tag": "2"}, "disk": {"size": "3Gi"}})), "disk.size, image.tag");
    assert_eq!(refused::<Mixed>(&base, json!({"disk": {"class": "hdd", "size": "1Gi"}})), "disk.class, disk.size");
}

#[test]
fn a_part_may_hold_itself() {
    #[derive(Strategy, Serialize, Deserialize)]
    struct Route {
        #[strategy(immutable)]
        host: Option<String>,
        #[generation(ignores)]
        note: Option<String>,
        next: Option<Box<Route>>,
    }
    #[derive(Strategy, Deserialize)]
    struct Router {
        metadata: ObjectMeta,
        first: Route,
    }
    let deep = |leaf: Value| json!({"first": (0..30).fold(leaf, |inner, _| json!({"next": inner}))});
    assert_eq!(raised::<Router>(&deep(json!({})), deep(json!({"note": "n"}))), "");
    assert_eq!(
        refused::<Router>(&deep(json!({})), deep(json!({"host": "h"}))),
        format!("first{}.host", ".next".repeat(30))
    );
}

/// The same tags under each way in which serde writes an enum.
macro_rules! enum_test {
    ($(#[$serde:meta])? $test:ident, $wrap:expr, $prefix:literal) => {
        #[test]
        fn $test() {
            #[derive(Strategy, Serialize, Deserialize)]
            $(#[$serde])?
            enum Source {
                Git {
                    #[strategy(immutable)]
                    url: String,
                    #[generation(ignores)]
                    note: Option<String>,
                },
                Bucket {
                    name: String,
                    note: Option<String>,
                },
            }
            #[derive(Strategy, Deserialize)]
            struct Build {
                metadata: ObjectMeta,
                source: Source,
            }
            let wrap: fn(&str, Value) -> Value = $wrap;
            let source = |variant, fields| json!({"source": wrap(variant, fields)});
            let (git, bucket) = (source("Git", json!({"url": "a"})), source("Bucket", json!({"name": "a"})));
            let field = |variant, name| format!("source.{}{name}", $prefix.replace('@', variant));
            assert_eq!(raised::<Build>(&git, source("Git", json!({"note": "n"}))), "");
            assert_eq!(raised::<Build>(&bucket, source("Bucket", json!({"note": "n"}))), field("Bucket", "note"));
            assert_eq!(refused::<Build>(&git, source("Git", json!({"url": "b"}))), field("Git", "url"));

            let (old, mut new) = (object(&[&git]), object(&[&bucket]));
            strategy_core::before_update::<Build>(&mut new, &old, &Context::default()).unwrap();
            assert_eq!(new.metadata.generation, Some(8), "another variant is a change, and no rule forbids it");
        }
    };
}

fn with_type(variant: &str, mut fields: Value) -> Value {
    fields["type"] = variant.into();
    fields
}

enum_test!(an_externally_tagged_enum, |variant, fields| json!({variant: fields}), "@.");
enum_test!(
    #[serde(tag = "type")]
    an_internally_tagged_enum,
    with_type,
    ""
);
enum_test!(
    #[serde(tag = "type", content = "of")]
    an_adjacently_tagged_enum,
    |variant, of| with_type(variant, json!({"of": of})),
    "of."
);
enum_test!(
    #[serde(untagged)]
    an_untagged_enum,
    |_, fields| fields,
    ""
);

#[test]
fn a_kube_spec_may_be_an_enum() {
    #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Store")]
    #[serde(rename_all = "camelCase")]
    enum StoreSpec {
        Local(Volume),
        Remote {
            #[strategy(set_once)]
            url: Option<String>,
        },
    }
    let (local, remote) = (json!({"spec": {"local": {}}}), json!({"spec": {"remote": {"url": "a"}}}));
    assert_eq!(raised::<Store>(&local, json!({"spec": {"local": {"note": "n", "size": 1}}})), "spec.local.size");
    assert_eq!(refused::<Store>(&remote, json!({"spec": {"remote": {"url": "b"}}})), "spec.remote.url");
    assert!(json!(strategy_core::kube::crd::<Store>().unwrap()).to_string().contains("may be set once"));
}

#[test]
fn the_tags_of_an_embedded_spec_hold_once_the_field_says_part() {
    use strategy_examples::database::DatabaseSpec;

    #[derive(Strategy, Deserialize)]
    struct Fleet {
        metadata: ObjectMeta,
        #[strategy(part)]
        adopted: DatabaseSpec,
        #[strategy(opaque)]
        plain: DatabaseSpec,
    }
    let both = |spec: Value| json!({"adopted": spec, "plain": spec});
    let base = both(json!({"size": "1Gi", "storageClass": "fast"}));
    assert_eq!(raised::<Fleet>(&base, both(json!({"description": "d"}))), "plain.description");
    assert_eq!(refused::<Fleet>(&base, both(json!({"storageClass": "slow"}))), "adopted.storageClass");
}

#[test]
fn a_struct_with_metadata_may_be_a_part() {
    #[derive(Strategy, Serialize, Deserialize)]
    #[strategy(part)]
    struct Template {
        #[generation(ignores(annotations))]
        metadata: ObjectMeta,
    }
    #[derive(Strategy, Serialize, Deserialize)]
    struct Unmistakable {
        metadata: Option<ObjectMeta>,
    }
    #[derive(Strategy, Deserialize)]
    struct Set {
        metadata: ObjectMeta,
        account: Option<Unmistakable>,
        template: Template,
    }
    let patch = json!({"template": {"metadata": {"labels": {"a": "1"}, "annotations": {"a": "1"}}}});
    assert_eq!(raised::<Set>(&json!({"template": {"metadata": {}}}), patch), "template.metadata.labels[a]");
}

#[test]
fn a_set_keeps_its_fingerprint_when_an_ignored_field_of_a_foreign_type_appears() {
    #[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Foreign {
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    }

    #[derive(Strategy, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Member {
        name: String,
        #[generation(ignores(note))]
        extra: Option<Foreign>,
    }

    #[derive(Strategy, Deserialize)]
    struct Team {
        metadata: ObjectMeta,
        members: std::collections::BTreeSet<Member>,
    }

    let members = |extra| json!({"members": [{"name": "a", "extra": extra}, {"name": "ab", "extra": {}}]});
    assert_eq!(raised::<Team>(&members(json!({})), members(json!({"note": "new"}))), "");
}
