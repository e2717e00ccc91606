//! Strategic merge patch on random patches.

use fastrand::Rng;
use k8s_openapi::api::core::v1::PodTemplate;
use kube::Api;
use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};
use strategy_core::builtin::{BuiltinKind, StrategicMergeError};
use strategy_tests::reference::Reference;

use crate::normalize::damage;

fn templates() -> &'static BuiltinKind {
    BuiltinKind::of::<PodTemplate>().unwrap()
}

fn with_container(container: Value) -> Value {
    json!({"template": {"spec": {"containers": [container]}}})
}

/// A list with a merge key, one of which repeats, a list of scalars, a list with no key, and a map.
fn original() -> Value {
    let env = ["a", "b", "c", "d", "b"].map(|name| json!({"name": name, "value": "old"}));
    let mut object = with_container(json!({"name": "c", "image": "i", "env": env, "args": ["a", "b"]}));
    object["metadata"] = json!({"generateName": "patched-", "finalizers": ["x.io/a", "x.io/b", "x.io/c"]});
    object["template"]["spec"]["nodeSelector"] = json!({"a": "1", "b": "1"});
    object
}

fn some_names(rng: &mut Rng) -> Vec<&'static str> {
    let mut names = vec!["a", "b", "c", "d", "e", "f"];
    rng.shuffle(&mut names);
    names.truncate(rng.usize(..=names.len()));
    names
}

fn random_patch(rng: &mut Rng) -> Value {
    let (order, mut container) = (some_names(rng), json!({"name": "c"}));
    let mut env = Vec::new();
    for name in if rng.u8(..4) > 0 { order.clone() } else { some_names(rng) } {
        match rng.u8(..16) {
            0 => env.push(json!({"$patch": "replace"})),
            1..5 => env.push(json!({"name": name, "$patch": "delete"})),
            5 => env.push(json!({"name": name, "value": null})),
            6 => env.push(json!({"name": name, "$retainKeys": ["name"]})),
            7..13 => env.push(json!({"name": name, "value": "new"})),
            _ => {}
        }
    }
    let finalizers = |names: &[&str]| Value::from_iter(names.iter().map(|name| format!("x.io/{name}")));
    let mut metadata = json!({});
    // Kubernetes takes an addition and a deletion in random order, so they never name the same item.
    let mut deleted = some_names(rng);
    deleted.retain(|name| !order.contains(name));
    let parts = [
        ("env", env.into()),
        ("$setElementOrder/env", order.iter().map(|name| json!({"name": name})).collect()),
        ("args", json!(some_names(rng))),
        ("finalizers", finalizers(&order[..order.len() / 2])),
        ("$setElementOrder/finalizers", finalizers(&order)),
        ("$deleteFromPrimitiveList/finalizers", finalizers(&deleted)),
    ];
    // Where Kubernetes puts an addition that an empty order leaves out is an accident of Go's sort.
    let is_defined = |key: &str| !order.is_empty() || !key.starts_with("$setElementOrder");
    for (key, value) in parts.into_iter().filter(|(key, _)| rng.u8(..3) > 0 && is_defined(key)) {
        let holder = if key.ends_with("finalizers") { &mut metadata } else { &mut container };
        holder[key] = value;
    }
    if metadata.get("$setElementOrder/finalizers").is_none() && metadata.get("finalizers").is_some() {
        metadata.as_object_mut().unwrap().remove("$deleteFromPrimitiveList/finalizers");
    }
    let selectors =
        [json!({"a": null}), json!({"$patch": "delete"}), json!({"$patch": "replace", "c": "1"}), json!(null)];
    let mut patch = with_container(container);
    patch["template"]["spec"]["nodeSelector"] = rng.choice(selectors).unwrap();
    patch["metadata"] = metadata;
    patch
}

#[test]
fn no_patch_panics_or_touches_what_it_does_not_name() {
    let (mut rng, mut applied, mut refused) = (Rng::with_seed(3), 0, 0);
    for _ in 0..5000 {
        let (mut object, mut patch) = (original(), random_patch(&mut rng));
        let damaged = rng.bool();
        if damaged {
            damage(if rng.u8(..4) == 0 { &mut object } else { &mut patch }, &mut rng);
        }
        if templates().strategic_merge(&mut object, patch.clone()).is_err() {
            refused += 1;
        } else if !damaged {
            assert_eq!(object["template"]["spec"]["containers"][0]["image"], "i", "{patch}");
            assert_eq!(object["metadata"]["generateName"], "patched-", "{patch}");
            applied += 1;
        }
    }
    assert!(applied > 1000 && refused > 300, "{applied} applied, {refused} refused");
}

#[test]
fn an_item_without_its_key_names_the_list_and_the_key() {
    let error = templates().strategic_merge(&mut original(), with_container(json!({"image": "other"}))).unwrap_err();
    let message = "an item of containers does not contain declared merge key: name";
    assert_eq!(error, StrategicMergeError::Mismatched(message.into()));
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn random_patches_give_what_a_real_server_gives() {
    let reference = Reference::shared();
    let api: Api<PodTemplate> = Api::namespaced(reference.client().await, "default");
    let stored = api.create(&Default::default(), &serde_json::from_value(original()).unwrap()).await.unwrap();
    let (name, mut rng) = (stored.metadata.name.clone().unwrap(), Rng::with_seed(4));
    let compared = |object: PodTemplate| json!([object.metadata.finalizers, object.template]);
    let mut mismatches = Vec::new();
    for _ in 0..500 {
        let (mut object, patch) = (serde_json::to_value(&stored).unwrap(), random_patch(&mut rng));
        let real = api.patch(&name, &PatchParams::default().dry_run(), &Patch::Strategic(&patch)).await;
        let ours = templates().strategic_merge(&mut object, patch.clone()).ok().map(|()| {
            templates().normalize(&mut object).unwrap();
            serde_json::from_value(object).unwrap()
        });
        let [ours, real] = [ours, real.ok()].map(|object| json!(object.map(compared)));
        if ours != real {
            mismatches.push(format!("patch {patch}\n ours {ours}\n real {real}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
