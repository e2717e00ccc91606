//! Changes to one field's schema. A server confirms each object that a finding shows.

use futures::future::join_all;
use kube::api::{Api, DynamicObject, GroupVersionKind, PostParams};
use kube::discovery::ApiResource;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use strategy_core::manifest;
use strategy_core::upgrade::Finding;

use super::{compare, names, typed, with_field};
use crate::cluster::{Cluster, eventually, on_both};

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Change {
    about: String,
    both: Map<String, Value>,
    old: Map<String, Value>,
    new: Map<String, Value>,
    finds: Option<String>,
    shows: Option<Shown>,
}

#[derive(Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Shown {
    Refused,
    Changed,
}

impl Change {
    fn all() -> Vec<Self> {
        let file = manifest::parse(include_str!("changes.yaml")).unwrap().remove(0).into_value();
        Vec::deserialize(&file["changes"]).unwrap()
    }

    fn crds(&self) -> [Value; 2] {
        [&self.old, &self.new].map(|own| with_field(&self.both.clone().into_iter().chain(own.clone()).collect()))
    }
}

#[test]
fn each_change_has_its_finding_or_none() {
    for change in Change::all() {
        let [old, new] = change.crds();
        let report = compare(&old, &new);
        let expected = change.finds.as_deref().map(|finds| finds.split_once(' ').unwrap_or((finds, "")));
        let expected = Vec::from_iter(expected.map(|(check, rest)| format!("{check}:Pot:v1:spec.a{rest}")));
        assert_eq!(names(&report), expected, "{}: {report}", change.about);
        let has_object = report.findings().iter().any(|finding| finding.object.is_some());
        assert_eq!(has_object, change.shows.is_some(), "{}: {report}", change.about);
        assert_eq!(names(&compare(&new, &new)), [""; 0], "{}", change.about);
    }
}

on_both!(a_server_takes_each_object_before_the_change_and_not_after);

async fn a_server_takes_each_object_before_the_change_and_not_after(cluster: Cluster) {
    let confirm = async |(index, change): (usize, Change)| {
        let [old, new] = change.crds();
        let finding = compare(&old, &new).findings()[0].clone();
        let before = write(&cluster, old, &format!("old{index}.example.com"), &finding).await;
        let after = write(&cluster, new, &format!("new{index}.example.com"), &finding).await;
        assert!(before.is_some(), "{}: {finding}", change.about);
        let shown = if after.is_none() { Some(Shown::Refused) } else { (after != before).then_some(Shown::Changed) };
        assert_eq!(shown, change.shows, "{}: {finding}", change.about);
    };
    // A real server holds back the first writes to each new CRD for seconds, so they wait together.
    join_all(Change::all().into_iter().filter(|change| change.shows.is_some()).enumerate().map(confirm)).await;
}

/// The spec that is stored for the finding's object, unless it is refused as invalid.
async fn write(cluster: &Cluster, mut crd: Value, group: &str, finding: &Finding) -> Option<Value> {
    (crd["metadata"]["name"], crd["spec"]["group"]) = (format!("pots.{group}").into(), group.into());
    let options = PostParams::default();
    Api::all(cluster.client.clone()).create(&options, &typed(&crd)).await.unwrap();
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "v1", "Pot"));
    let pots = Api::<DynamicObject>::namespaced_with(cluster.client.clone(), &cluster.namespace, &resource);
    eventually("the CRD is served", async || pots.list(&Default::default()).await.ok()).await;
    let spec = |object: &Value| json!({"spec": object["spec"]});
    let object = DynamicObject::new("a", &resource).data(spec(finding.object.as_ref().unwrap()));
    let written = match &finding.stored {
        None => pots.create(&options, &object).await,
        Some(stored) => {
            let stored = pots.create(&options, &object.clone().data(spec(stored))).await.unwrap();
            pots.replace("a", &options, &stored.data(object.data)).await
        }
    };
    match written {
        Err(kube::Error::Api(status)) if status.code == 422 => None,
        other => Some(other.unwrap().data["spec"].take()),
    }
}

#[test]
fn a_pattern_that_is_too_costly_to_compare_counts_as_narrower() {
    let [old, new] =
        ["^[ab]*a[ab]{24}$", "^[ab]*a[ab]{24}c?$"].map(|it| with_field(&json!({"type": "string", "pattern": it})));
    assert_eq!(names(&compare(&old, &new)), ["pattern:Pot:v1:spec.a"]);
}

#[test]
fn a_new_limit_on_the_name_is_found_but_not_a_described_metadata() {
    let old = with_field(&json!({"type": "string"}));
    let with_metadata = |metadata: Value| {
        let mut new = old.clone();
        let fields = &mut new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
        (fields["metadata"], fields["kind"]) = (metadata, json!({"type": "string"}));
        new
    };
    let described = with_metadata(json!({"type": "object"}));
    assert_eq!([compare(&old, &described), compare(&described, &old)].map(|it| it.findings().len()), [0, 0]);
    let report = compare(
        &old,
        &with_metadata(json!({"type": "object", "properties": {"name": {"type": "string", "maxLength": 7}}})),
    );
    assert_eq!(names(&report), ["maxLength:Pot:v1:metadata.name"]);
    assert_eq!(report.findings()[0].object.as_ref().unwrap()["metadata"]["name"], "aaaaaaaa");
}
