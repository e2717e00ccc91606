//! The checks of a kind with several versions.

use std::convert::Infallible;

use kube::{CustomResource, CustomResourceExt, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use strategy_core::kube::Versions;
use strategy_core::prelude::*;
use strategy_core::upgrade::{Report, UpgradeCheck};

use super::names;

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Timer", root = "Old", namespaced)]
struct OldSpec {
    #[schemars(range(max = 3600))]
    seconds: u16,
    #[strategy(immutable)]
    #[schemars(pattern("^[a-z]+-[0-9]$"))]
    zone: String,
    tags: Option<Vec<String>>,
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v2", kind = "Timer", root = "Next", namespaced)]
struct NextSpec {
    #[schemars(range(max = 3600))]
    length: u16,
    #[strategy(immutable)]
    #[schemars(pattern("^[a-z]+-[0-9]$"))]
    region: String,
    #[serde(default)]
    tags: Vec<String>,
    sound: Option<String>,
}

const SOUND: &str = "example.com/sound";

fn up(mut old: Old) -> Next {
    let sound = old.annotations_mut().remove(SOUND);
    let OldSpec { seconds, zone, tags } = old.spec;
    Next {
        metadata: old.metadata,
        spec: NextSpec { length: seconds, region: zone, tags: tags.unwrap_or_default(), sound },
    }
}

fn down(Next { metadata, spec }: Next) -> Old {
    let mut old = Old { metadata, spec: OldSpec { seconds: spec.length, zone: spec.region, tags: Some(spec.tags) } };
    old.annotations_mut().extend(spec.sound.map(|sound| (SOUND.to_owned(), sound)));
    old
}

/// The right conversions, each followed by a mistake.
fn versions(after_up: fn(&mut Next) -> Result<(), String>, after_down: fn(&mut Old)) -> Versions {
    Versions::stored::<Next>().served(
        move |old| {
            let mut new = up(old);
            after_up(&mut new).map(|()| new)
        },
        move |new| {
            let mut old = down(new);
            after_down(&mut old);
            Ok(old)
        },
    )
}

fn check(versions: &Versions) -> Report {
    UpgradeCheck::of_versions(versions).against(&[strategy_core::kube::crd::<Old>().unwrap()]).unwrap()
}

#[test]
fn conversions_that_lose_nothing_have_no_finding() {
    let report = check(&versions(|_| Ok(()), |_| {}));
    assert_eq!(names(&report), [""; 0], "{report}");
}

#[test]
fn a_lost_field_is_shown_by_a_shrunk_object() {
    let report = check(&versions(|_| Ok(()), |old| old.annotations_mut().clear()));
    assert_eq!(names(&report), ["round-trip:Timer:v2-to-v1:spec.sound"], "{report}");
    let spec = &report.findings()[0].object.as_ref().unwrap()["spec"];
    assert_eq!((&spec["length"], spec.get("tags")), (&json!(0), None), "{report}");
}

#[test]
fn a_lost_value_is_found_again_by_its_seed() {
    let check = UpgradeCheck::of_versions(&versions(|_| Ok(()), |old| old.spec.seconds = old.spec.seconds.min(100)));
    let report = check.clone().seed(7).against(&[]).unwrap();
    assert_eq!(names(&report), ["round-trip:Timer:v2-to-v1:spec.length", "round-trip:Timer:v1-to-v2:spec.seconds"]);
    assert_eq!(report.findings()[0].reason, "101 comes back from v1 as 100 (seed 7)");
    assert_eq!(report, check.seed(7).against(&[]).unwrap());
}

#[test]
fn an_invalid_result_a_failure_and_a_panic_are_found() {
    let found = |versions, name: &str| {
        let report = check(&versions);
        report.findings().iter().find(|it| it.name == name).unwrap_or_else(|| panic!("{report}")).reason.clone()
    };
    let invalid = versions(|_| Ok(()), |old| old.spec.zone.make_ascii_uppercase());
    assert!(found(invalid, "converts-to-invalid:Timer:v2-to-v1:spec.zone").contains("should match"));
    let failing = versions(|new| if new.spec.tags.len() > 1 { Err("two tags".into()) } else { Ok(()) }, |_| {});
    assert!(found(failing, "conversion-fails:Timer:v1-to-v2").contains("two tags"));
    let panicking = versions(|_| Ok(()), |old| assert!(old.spec.seconds < 3600, "an hour"));
    assert!(found(panicking, "conversion-fails:Timer:v2-to-v1").contains("panicked"));
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1alpha1", kind = "Timer", root = "Lax", namespaced)]
struct LaxSpec {
    #[schemars(range(max = 3600))]
    seconds: u16,
    #[schemars(pattern("^[a-z]+-[0-9]$"))]
    zone: String,
    tags: Option<Vec<String>>,
}

#[test]
fn a_rule_that_one_served_version_lacks_is_found() {
    let versions = Versions::stored::<Old>().served::<_, _, Infallible>(
        |Lax { metadata, spec: LaxSpec { seconds, zone, tags } }| {
            Ok(Old { metadata, spec: OldSpec { seconds, zone, tags } })
        },
        |Old { metadata, spec: OldSpec { seconds, zone, tags } }| {
            Ok(Lax { metadata, spec: LaxSpec { seconds, zone, tags } })
        },
    );
    assert_eq!(names(&check(&versions)), ["missing-rule:Timer:v1alpha1:spec.zone"]);
}

#[test]
fn a_key_that_one_served_version_lacks_is_found() {
    #[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
    struct Alarm {
        name: String,
    }

    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Clock", root = "Plain")]
    struct PlainSpec {
        alarms: Vec<Alarm>,
    }

    #[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
    #[kube(group = "example.com", version = "v2", kind = "Clock", root = "Keyed")]
    struct KeyedSpec {
        #[strategy(key(name))]
        alarms: Vec<Alarm>,
    }

    let versions = Versions::stored::<Keyed>().served::<_, _, Infallible>(
        |Plain { metadata, spec }| Ok(Keyed { metadata, spec: KeyedSpec { alarms: spec.alarms } }),
        |Keyed { metadata, spec }| Ok(Plain { metadata, spec: PlainSpec { alarms: spec.alarms } }),
    );
    let report = UpgradeCheck::of_versions(&versions).against(&[]).unwrap();
    let mut found = names(&report);
    found.retain(|name| !name.starts_with("converts-to-invalid:Clock:v1-to-v2:"));
    assert_eq!(found, ["missing-rule:Clock:v1:spec.alarms"], "{report}");
}

#[test]
fn fingerprints_follow_an_object_into_the_stored_version() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, UpgradeCheck::of::<Old>().samples().unwrap()).unwrap();
    let check = UpgradeCheck::of_versions(&versions(|_| Ok(()), |_| {})).fingerprints(file.path());
    let report = check.accept("rule:*").against(&[Old::crd()]).unwrap();
    let fields = ["length", "region", "seconds", "zone"];
    assert_eq!(names(&report), fields.map(|field| format!("fingerprint:Timer:v2:spec.{field}")), "{report}");
}

#[test]
fn the_example_needs_its_webhook() {
    use strategy_examples::share;

    let released = strategy_core::kube::crd::<share::v1alpha1::Share>().unwrap();
    let report = UpgradeCheck::of_versions(&share::versions()).against(&[released]).unwrap();
    let found = [
        "conversion-fails:Share:v1alpha1-to-v1",
        "missing-rule:Share:v1alpha1:spec.capacity",
        "missing-rule:Share:v1alpha1:spec.server.host",
    ];
    assert_eq!(names(&report), found, "{report}");
}
