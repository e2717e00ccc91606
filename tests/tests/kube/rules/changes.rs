//! The CRD alone allows exactly the changes that the strategy allows.

use kube::api::{Patch, PatchParams, PostParams};
use serde_json::{Value, json};
use strategy_core::kube::crd;
use strategy_core::prelude::*;

use super::vault::Vault;
use crate::cluster::{Cluster, object, on_both, refusal};

const ABSENT: &str = "<absent>";

/// For each field, groups of values. One may become another of its group, and no other.
fn groups() -> Vec<(&'static str, Value)> {
    let text = || json!([[ABSENT, null], [""], ["a"], ["b"]]);
    let mount = |path: &str, mode: Value| json!({"path": path, "mode": mode});
    let port = |port: i32, target: Value| json!({"port": port, "targetPort": target});
    let awkward = |[namespace, dash, space]: [i32; 3]| json!([{"namespace": namespace, "x-y": dash, "a b": space}]);
    vec![
        ("zone", json!([["a"], ["b"]])),
        ("size", json!([["1Gi", "1024Mi", 1_073_741_824], ["1G", "1e9"]])),
        ("free", json!([[ABSENT, null, "a", "b"]])),
        ("text", text()),
        ("flag", json!([[ABSENT, null], [false], [true]])),
        ("ratio", json!([[ABSENT], [0], [1], [1.5]])),
        ("quota", json!([[ABSENT, null], [0, "0"], [1, "1000m"], ["2"]])),
        ("quota_as_text", json!([[ABSENT], ["1", "1000m"], ["2"]])),
        ("port", json!([[ABSENT], [80], ["80"], ["http"]])),
        (
            "since",
            json!([
                [ABSENT],
                ["2024-01-01T00:00:00Z", "2024-01-01T01:00:00+01:00", "2024-01-01T00:00:00.5Z"],
                ["2024-01-01T00:00:01Z"]
            ]),
        ),
        ("key", json!([[ABSENT], ["YQ=="], ["Yg=="]])),
        ("tier", json!([[ABSENT], ["Hot"], ["Cold"]])),
        ("defaulted", json!([[ABSENT, 0], [1]])),
        ("defaulted_option", json!([[ABSENT, 0], [null], [1]])),
        ("skipped", json!([[ABSENT, ""], ["a"]])),
        ("skipped_tier", json!([[ABSENT, "Cold"], ["Hot"]])),
        ("list", json!([[ABSENT, null, []], [["a"]], [["a", "b"]], [["b", "a"]]])),
        ("ordered", json!([[ABSENT, []], [[1]], [[1, 2]], [[2, 1]]])),
        ("set", json!([[ABSENT, []], [["a"], ["a", "a"]], [["a", "b"], ["b", "a"]]])),
        ("declared_set", json!([[ABSENT, []], [["a"]], [["a", "b"], ["b", "a"]]])),
        ("triple", json!([[ABSENT], [[1, 2, 3]], [[3, 2, 1]]])),
        ("map", json!([[ABSENT, {}], [{"a": "1"}], [{"a": "2"}], [{"b": "1"}], [{"a": "1", "b": "1"}]])),
        ("limits", json!([[ABSENT, {}], [{"cpu": 1}, {"cpu": "1000m"}], [{"cpu": 2}], [{"gpu": 1}]])),
        (
            "mounts",
            json!([[ABSENT, []], [[{"path": "a"}], [mount("a", Value::Null)]], [[mount("a", json!(1))]], [[{"path": "a"}, {"path": "b"}]]]),
        ),
        (
            "mount",
            json!([[ABSENT, null], [{"path": "a"}, mount("a", Value::Null)], [mount("a", json!(0))], [{"path": "b"}]]),
        ),
        ("foreign", json!([[ABSENT], [{"name": "a"}], [{"name": "b"}]])),
        ("marker", json!([[ABSENT], [{}]])),
        (
            "source",
            json!([[ABSENT], [{"image": "a"}], [{"backup": "a"}], [{"disk": {"id": 1}}], [{"disk": {"id": 2}}]]),
        ),
        (
            "parent",
            json!([
                [ABSENT, null, {"tags": []}, {"tags": [], "inner": {"path": "a"}, "onByDefault": true}],
                [{"tags": [], "inner": mount("a", json!(1))}, {"tags": [], "inner": mount("b", json!(1))}],
                [{"tags": [], "count": 0}], [{"tags": ["a"]}], [{"tags": [], "onByDefault": false}],
            ]),
        ),
        (
            "ports",
            json!([
                [ABSENT, [], [{"port": 1}]],
                [[port(1, json!(80))], [port(2, json!(80)), {"port": 3}]],
                [[port(1, json!("http"))]], [[{"port": 3}, port(1, json!(80))]],
            ]),
        ),
        (
            "by_name",
            json!([
                [ABSENT, {"a": {"path": "a"}}],
                [{"a": mount("a", json!(1))}, {"a": mount("b", json!(1)), "b": {"path": "b"}}],
                [{"a": mount("a", json!(2))}], [{"b": mount("a", json!(1))}],
            ]),
        ),
        (
            "keys",
            json!([[ABSENT, {"other": "1"}], [{"a.b/c": "1"}, {"a.b/c": "1", "other": "2"}], [{"a.b/c": ""}], [{"it's \"\\\n|| true": "1"}]]),
        ),
        (
            "flat",
            json!([[ABSENT], [{"image": "a"}, {"image": "a", "note": "b"}], [{"backup": "a"}], [{"backup": "b"}], [{"disk": {"id": 1}}], [{"disk": {"id": 2}}]]),
        ),
        ("namespace", text()),
        ("x-y", text()),
        ("a.b", text()),
        ("a/b__c", text()),
        ("1st class", json!([["a"], ["b"]])),
        ("awkward", json!([[ABSENT], awkward([0, 0, 0]), awkward([1, 0, 0]), awkward([0, 1, 0]), awkward([0, 0, 1])])),
        ("underscores", json!([[ABSENT], [{"a__b__c": 1}], [{"a__b__c": 2}]])),
    ]
}

fn spec(field: &str, value: &Value) -> Value {
    let mut spec = json!({"zone": "a", "size": "1", "1st class": "a"});
    if value != ABSENT {
        spec[field] = value.clone();
    }
    spec
}

fn strategy_allows(specs: [&Value; 2]) -> bool {
    let [old, new]: [Vault; 2] =
        specs.map(|spec| serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap());
    Vault::validate_update(&new, &old, &Context::default()).is_empty()
}

on_both!(each_change_gets_the_verdict_of_the_strategy, status_is_guarded_and_own_rules_stay);

async fn each_change_gets_the_verdict_of_the_strategy(cluster: Cluster) {
    cluster.install::<Vault>(&crd::<Vault>().unwrap()).await;
    let (vaults, dry_run) = (cluster.untyped::<Vault>(), PostParams { dry_run: true, ..PostParams::default() });
    let mut faults = Vec::new();
    // The fake puts the old items of a declared set in the order of the new ones, so no rule sees them move.
    for (field, groups) in groups().into_iter().filter(|(field, _)| cluster.reference.is_some() || *field != "ordered")
    {
        let groups: Vec<Vec<Value>> = serde_json::from_value(groups).unwrap();
        let values = || groups.iter().enumerate().flat_map(|(group, values)| values.iter().map(move |it| (group, it)));
        for (old_group, old) in values() {
            let mut stored = vaults.create(&Default::default(), &object::<Vault>("v", spec(field, old))).await.unwrap();
            for (new_group, new) in values() {
                let allowed = old_group == new_group;
                if strategy_allows([&spec(field, old), &spec(field, new)]) != allowed {
                    faults.push(format!("{field}: {old} -> {new}: the strategy disagrees"));
                }
                stored.data["spec"] = spec(field, new);
                match vaults.replace("v", &dry_run, &stored).await {
                    Ok(_) if allowed => {}
                    Err(kube::Error::Api(status)) if !allowed && names_only(&status, field) => {}
                    outcome => {
                        faults.push(format!("{field}: {old} -> {new}: {:?}", outcome.err().map(|it| it.to_string())))
                    }
                }
            }
            vaults.delete("v", &Default::default()).await.unwrap();
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A rule that fails to evaluate also refuses, but under another message.
fn names_only(status: &kube::core::Status, field: &str) -> bool {
    let causes = status.details.as_ref().map_or(&[][..], |details| &details.causes);
    !causes.is_empty()
        && causes.iter().all(|cause| {
            cause.field.starts_with(&format!("spec.{field}"))
                && cause.message.ends_with(": field is immutable")
                && !cause.message.contains("evaluating")
        })
}

async fn status_is_guarded_and_own_rules_stay(cluster: Cluster) {
    cluster.install::<Vault>(&crd::<Vault>().unwrap()).await;
    let vaults = cluster.untyped::<Vault>();
    let create =
        async |zone| vaults.create(&Default::default(), &object::<Vault>("v", spec("zone", &json!(zone)))).await;
    assert!(refusal(create("mars").await).message.contains("too far"));
    create("a").await.unwrap();

    let write = async |status| {
        vaults.patch_status("v", &PatchParams::default(), &Patch::Merge(json!({"status": status}))).await
    };
    write(json!({"phase": "Open"})).await.unwrap();
    let message = refusal(write(json!({"serial": "1"})).await).message;
    assert!(message.contains("status.serial: Invalid value") && message.ends_with("field is immutable"), "{message}");
}
