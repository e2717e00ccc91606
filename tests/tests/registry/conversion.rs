//! Several versions of a kind share one object, through the user's conversions.

use futures::TryStreamExt;
use kube::api::{Api, ListParams, PostParams, WatchEvent, WatchParams};
use kube::core::crd::merge_crds;
use kube::{Client, CustomResource, CustomResourceExt, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::fake::FakeClusterBuilder;
use strategy_core::prelude::*;
use strategy_core::registry::{Conversion, Hook};

use crate::support::{apply, bare, invalid_fields, merge, refusal};

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Timer", root = "Seconds", namespaced)]
struct SecondsSpec {
    seconds: Option<i64>,
    #[generation(ignores)]
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v2", kind = "Timer", root = "Millis", namespaced)]
struct MillisSpec {
    millis: Option<i64>,
    #[generation(ignores)]
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[derive(CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v3", kind = "Timer", root = "Micros", namespaced)]
struct MicrosSpec {
    micros: Option<i64>,
    #[generation(ignores)]
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

fn seconds_and_millis() -> Conversion {
    Conversion::try_between(
        |Seconds { metadata, spec }| {
            Ok(Millis { metadata, spec: MillisSpec { millis: spec.seconds.map(|n| n * 1000), note: spec.note } })
        },
        |Millis { metadata, spec }| match spec.millis {
            Some(millis) if millis % 1000 != 0 => Err("not a whole second"),
            millis => {
                Ok(Seconds { metadata, spec: SecondsSpec { seconds: millis.map(|n| n / 1000), note: spec.note } })
            }
        },
    )
}

fn millis_and_micros() -> Conversion {
    Conversion::between(
        |Millis { metadata, spec }| Micros {
            metadata,
            spec: MicrosSpec { micros: spec.millis.map(|n| n * 1000), note: spec.note },
        },
        |Micros { metadata, spec }| Millis {
            metadata,
            spec: MillisSpec { millis: spec.micros.map(|n| n / 1000), note: spec.note },
        },
    )
}

fn as_crd() -> FakeClusterBuilder {
    bare().definition(&merge_crds(vec![Seconds::crd(), Millis::crd(), Micros::crd()], "v1").unwrap())
}

fn both_ways() -> [FakeClusterBuilder; 2] {
    let as_strategies = bare().strategy::<Seconds>().strategy::<Millis>().strategy::<Micros>();
    [as_crd(), as_strategies].map(|cluster| cluster.conversion(seconds_and_millis()).conversion(millis_and_micros()))
}

fn versions(cluster: FakeClusterBuilder) -> (Api<Seconds>, Api<Millis>, Api<Micros>) {
    let client: Client = cluster.build().client();
    (Api::default_namespaced(client.clone()), Api::default_namespaced(client.clone()), Api::default_namespaced(client))
}

fn timer(version: &str, spec: Value) -> Value {
    json!({"apiVersion": format!("example.com/{version}"), "kind": "Timer", "metadata": {"name": "egg"}, "spec": spec})
}

#[tokio::test(start_paused = true)]
async fn every_read_shows_one_object_in_its_own_version() {
    for (seconds, millis, micros) in both_ways().map(versions) {
        let created = apply(&millis, "alice", &timer("v2", json!({"millis": 3000}))).await.unwrap();
        let oldest = seconds.get("egg").await.unwrap();
        assert_eq!((oldest.spec.seconds, &oldest.metadata), (Some(3), &created.metadata));
        assert_eq!(micros.list(&ListParams::default()).await.unwrap().items[0].spec.micros, Some(3_000_000));

        let changed = merge(&seconds, "egg", json!({"spec": {"seconds": 4}})).await.unwrap();
        assert_eq!(changed.metadata.generation, Some(2));
        let watch = micros.watch(&WatchParams::default().timeout(1), &created.resource_version().unwrap()).await;
        let events: Vec<_> = watch.unwrap().try_collect().await.unwrap();
        assert!(matches!(&events[..], [WatchEvent::Modified(it)] if it.spec.micros == Some(4_000_000)), "{events:?}");
    }
}

#[tokio::test]
async fn writing_an_object_back_through_another_version_is_no_write() {
    for (seconds, _, micros) in both_ways().map(versions) {
        let created = apply(&seconds, "alice", &timer("v1", json!({"seconds": 3}))).await.unwrap();
        let replaced = micros.replace("egg", &PostParams::default(), &micros.get("egg").await.unwrap()).await.unwrap();
        assert_eq!(replaced.metadata, created.metadata);
    }
}

#[tokio::test]
async fn ownership_follows_a_field_across_versions() {
    for (seconds, millis, _) in both_ways().map(versions) {
        apply(&seconds, "alice", &timer("v1", json!({"seconds": 3, "note": "soft"}))).await.unwrap();
        let conflict = refusal(apply(&millis, "bob", &timer("v2", json!({"millis": 5000}))).await);
        assert_eq!((conflict.code, conflict.details.unwrap().causes[0].field.as_str()), (409, ".spec.seconds"));

        let given_up = apply(&millis, "alice", &timer("v2", json!({"note": "soft"}))).await.unwrap();
        assert_eq!((given_up.spec.millis, given_up.spec.note.as_deref()), (None, Some("soft")));
    }
}

#[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "example.com", version = "v2", kind = "Timer", root = "Strict", namespaced)]
struct StrictSpec {
    millis: i64,
    note: Option<String>,
}

#[tokio::test]
async fn a_manager_moves_between_versions_whose_types_have_required_fields() {
    let conversion = Conversion::between(
        |Seconds { metadata, spec }| Strict {
            metadata,
            spec: StrictSpec { millis: spec.seconds.unwrap_or_default() * 1000, note: spec.note },
        },
        |Strict { metadata, spec }| Seconds {
            metadata,
            spec: SecondsSpec { seconds: Some(spec.millis / 1000), note: spec.note },
        },
    );
    let crd = merge_crds(vec![Seconds::crd(), Strict::crd()], "v1").unwrap();
    let accept = Hook::mutating(|timer: &mut Seconds, _| {
        timer.labels_mut().insert("seen".into(), "yes".into());
        Ok(())
    });
    let (seconds, ..) = versions(bare().definition(&crd).conversion(conversion).hook(accept));
    let strict: Api<Strict> = Api::default_namespaced(seconds.clone().into_client());
    assert_eq!(invalid_fields(apply(&strict, "alice", &timer("v2", json!({}))).await), ["spec.millis"]);

    apply(&strict, "alice", &timer("v2", json!({"millis": 3000, "note": "soft"}))).await.unwrap();
    let moved = apply(&seconds, "alice", &timer("v1", json!({"seconds": 4}))).await.unwrap();
    assert_eq!((moved.spec.seconds, moved.spec.note), (Some(4), None));
}

#[tokio::test]
async fn a_failed_conversion_is_a_500_with_its_text_and_stores_nothing() {
    for (seconds, millis, _) in both_ways().map(versions) {
        let created = apply(&seconds, "alice", &timer("v1", json!({"seconds": 3}))).await.unwrap();
        let status = refusal(merge(&millis, "egg", json!({"spec": {"millis": 1500}})).await);
        assert!(status.code == 500 && status.message.contains("not a whole second"), "{status:?}");
        assert_eq!(seconds.get("egg").await.unwrap().metadata, created.metadata);
    }
}

#[tokio::test]
async fn a_version_that_no_conversion_reaches_is_an_error() {
    let (seconds, _, micros) = versions(as_crd().conversion(seconds_and_millis()));
    apply(&seconds, "alice", &timer("v1", json!({"seconds": 3}))).await.unwrap();
    let status = refusal(micros.get("egg").await);
    assert!(status.message.contains("no Conversion leads from example.com/v1 to example.com/v3"), "{status:?}");
}

#[tokio::test]
async fn a_conversion_changes_no_metadata_but_labels_and_annotations() {
    let meddling = Conversion::between(
        |_: Seconds| {
            let mut timer = Millis::new("renamed", MillisSpec { millis: None, note: None });
            timer.labels_mut().insert("converted".into(), "yes".into());
            timer
        },
        |_: Millis| Seconds::new("renamed", SecondsSpec { seconds: None, note: None }),
    );
    let (seconds, millis, _) = versions(as_crd().conversion(meddling));
    let mut expected = apply(&seconds, "alice", &timer("v1", json!({"seconds": 3}))).await.unwrap();
    expected.labels_mut().insert("converted".into(), "yes".into());
    assert_eq!(millis.get("egg").await.unwrap().metadata, expected.metadata);
}

#[tokio::test]
async fn a_hook_sees_writes_through_every_version() {
    let at_most_a_minute = Hook::mutating(|timer: &mut Seconds, _| {
        timer.spec.seconds = timer.spec.seconds.min(Some(60));
        Ok(())
    });
    for cluster in both_ways() {
        let (.., micros) = versions(cluster.hook(at_most_a_minute.clone()));
        let created = apply(&micros, "alice", &timer("v3", json!({"micros": 90_000_000}))).await.unwrap();
        assert_eq!(created.spec.micros, Some(60_000_000));
    }
}

#[tokio::test]
async fn the_strategy_of_the_written_version_decides_the_generation() {
    for (cluster, generation) in both_ways().into_iter().zip([2, 1]) {
        let (seconds, millis, _) = versions(cluster);
        apply(&seconds, "alice", &timer("v1", json!({"seconds": 3}))).await.unwrap();
        let noted = merge(&millis, "egg", json!({"spec": {"note": "soft"}})).await.unwrap();
        assert_eq!(noted.metadata.generation, Some(generation));
    }
}
