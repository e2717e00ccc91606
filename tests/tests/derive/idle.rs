//! Tags that would do nothing, and that only a running program can see. Those that rustc sees are in `misuse`.

use kube::CustomResource;
use schemars::JsonSchema;
use strategy_core::kube::{CaveatKind, CrdBuilder, CrdError, crd};

use crate::support::*;

#[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Disk {
    #[strategy(immutable)]
    class: String,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
struct Underived {
    disk: Option<Disk>,
    #[serde(skip_serializing, default)]
    secret: u8,
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Cut")]
struct CutSpec {
    storage: Vec<Underived>,
}

#[track_caller]
fn idle_tag<T: std::fmt::Debug>(outcome: Result<T, CrdError>) -> String {
    match outcome {
        Err(error @ CrdError::IdleTag { .. }) => error.to_string(),
        other => panic!("no idle tag: {other:?}"),
    }
}

#[test]
fn the_crd_reports_a_part_behind_a_struct_that_does_not_derive() {
    let error = idle_tag(crd::<Cut>());
    assert!(error.starts_with("a tag at spec.storage does nothing: the tags of `Disk` are cut off"), "{error}");
}

#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "the tags of `Disk` are cut off")]
fn so_does_a_write_in_a_debug_build() {
    Cut::prepare_for_create(
        &mut object(&[&json!({"spec": {"storage": [{"disk": {"class": "a"}}]}})]),
        &Context::default(),
    );
}

#[test]
fn a_part_is_also_cut_off_by_a_pointer_and_by_a_type_parameter() {
    #[derive(Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    struct Wrapper<T> {
        inner: T,
    }
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Generic")]
    struct GenericSpec {
        disk: Wrapper<Disk>,
    }
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Shared")]
    struct SharedSpec {
        disk: std::borrow::Cow<'static, Disk>,
    }
    assert!(idle_tag(crd::<Generic>()).starts_with("a tag at spec.disk.inner "));
    assert!(idle_tag(crd::<Shared>()).starts_with("a tag at spec.disk "));
}

#[test]
fn a_flattened_part_is_known_only_by_its_fields_and_so_gets_a_warning() {
    #[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
    struct Flattening {
        #[serde(flatten)]
        disk: Disk,
    }
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Flat")]
    struct FlatSpec {
        storage: Flattening,
    }
    let caveats = CrdBuilder::<Flat>::new().caveats().unwrap();
    assert!(caveats[0].kind == CaveatKind::IdleTag && caveats[0].detail.contains("the tags of `Disk` are cut off"));
}

#[test]
fn opaque_says_that_the_tags_are_left_out_on_purpose() {
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Sealed")]
    struct SealedSpec {
        #[strategy(opaque)]
        storage: Underived,
    }
    crd::<Sealed>().unwrap();
    let class = |class| json!({"spec": {"storage": {"disk": {"class": class}}}});
    assert_eq!(refused::<Sealed>(&class("a"), class("b")), "");
}

#[test]
fn a_path_to_a_field_that_serde_never_writes_is_reported() {
    #[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Vault")]
    struct VaultSpec {
        inner: Underived,
    }
    #[derive(Strategy)]
    #[strategy(remote = Vault, grows(spec.inner.secret))]
    struct Rule;
    #[derive(Strategy)]
    #[strategy(remote = Vault)]
    #[generation(tracks(spec.inner.secret))]
    struct Tracking;

    assert!(idle_tag(crd::<Rule>()).contains("serde does not write spec.inner.secret"));
    // This one has always compiled and run, so it is only a warning.
    let caveats = CrdBuilder::<Tracking>::new().caveats().unwrap();
    assert_eq!(
        caveats.iter().map(|it| (it.kind, it.field.as_str())).collect::<Vec<_>>(),
        [(CaveatKind::IdleTag, "spec.inner.secret")]
    );
    assert_eq!(
        raised::<Tracking>(&json!({"spec": {"inner": {"secret": 1}}}), json!({"spec": {"inner": {"secret": 2}}})),
        ""
    );
}

#[test]
fn a_part_whose_serialize_is_written_by_hand_is_reported() {
    #[derive(Strategy, Deserialize, Clone, Debug, JsonSchema)]
    struct Setting {
        #[strategy(immutable)]
        value: u8,
    }
    impl Serialize for Setting {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.value.serialize(serializer)
        }
    }
    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Tuned")]
    struct TunedSpec {
        setting: Option<Setting>,
    }
    assert!(idle_tag(crd::<Tuned>()).contains("does not write `value` as its attributes say"));
}
