//! From a request to its response.

use kube::core::admission::AdmissionResponse;
use serde_json::{Value, json};
use strategy_core::Context;
use strategy_core::kube::Webhook;

use super::{Engine, TURBO, engine, request};

fn answers(request: &Value) -> [AdmissionResponse; 2] {
    let (webhook, request) =
        (Webhook::<Engine>::new(Context::default()), serde_json::from_value(request.clone()).unwrap());
    [webhook.mutate(&request), webhook.validate(&request)]
}

fn patch(request: &Value) -> Value {
    let [response, _] = answers(request);
    assert!(response.allowed, "{:?}", response.result);
    response.patch.map_or(json!([]), |patch| serde_json::from_slice(&patch).unwrap())
}

fn mutated(new: &Value, old: Option<&Value>) -> Value {
    let operations: json_patch::Patch = serde_json::from_value(patch(&request(new, old))).unwrap();
    let mut object = new.clone();
    json_patch::patch(&mut object, &operations).unwrap();
    object
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object[key] = value;
    object
}

fn refused_fields(response: &AdmissionResponse) -> Vec<&str> {
    assert_eq!((response.allowed, response.result.code, &*response.result.reason), (false, 422, "Invalid"));
    response.result.details.as_ref().unwrap().causes.iter().map(|cause| &*cause.field).collect()
}

#[test]
fn the_patch_holds_the_drop_and_nothing_else() {
    let sent = with(engine(json!({"turbo": "on", "unknown": 1, "stages": null})), "status", json!({"phase": "Hot"}));
    for old in [None, Some(&engine(json!({"power": 2})))] {
        for dry_run in [false, true] {
            let request = with(request(&sent, old), "dryRun", dry_run.into());
            assert_eq!(patch(&request), json!([{"op": "remove", "path": "/spec/turbo"}]));
            let [response, _] = answers(&request);
            assert_eq!(response.warnings.unwrap(), ["spec.turbo: dropped, because the feature gate Turbo is off"]);
        }
    }
}

#[test]
fn a_gated_field_stays_if_its_gate_is_on_or_it_is_in_use() {
    let sent = engine(json!({"turbo": "high"}));
    assert_eq!(patch(&request(&sent, Some(&engine(json!({"turbo": "low"}))))), json!([]));
    let open = Webhook::<Engine>::new(Context::default().with_gate(TURBO, true));
    let response = open.mutate(&serde_json::from_value(request(&sent, None)).unwrap());
    assert_eq!((response.allowed, response.patch, response.warnings), (true, None, None));
}

#[test]
fn a_drop_leaves_the_spec_exactly_as_it_is_stored() {
    let part = |tuning| json!({"name": "a", "tuning": tuning});
    for (stored, sent) in [
        (json!({}), json!({"turbo": "on"})),
        (json!({"turbo": null}), json!({"turbo": "on"})),
        (json!({"stages": []}), json!({"stages": [1]})),
        (json!({"parts": [{"name": "a"}]}), json!({"parts": [part(json!({"boost": 1}))]})),
        (json!({"parts": [part(json!(null))]}), json!({"parts": [part(json!({"boost": 1}))]})),
        (json!({"parts": [part(json!({}))]}), json!({"parts": [part(json!({"boost": 1}))]})),
        (json!({"parts": [part(json!({"boost": null}))]}), json!({"parts": [part(json!({"boost": 1}))]})),
    ] {
        let stored = engine(stored);
        assert_eq!(mutated(&engine(sent), Some(&stored)), stored);
    }
}

#[test]
fn unknown_fields_outlive_a_drop_beside_them() {
    let spares = |tuning| engine(json!({"spares": {"a/b~[c]": {"name": "a", "tuning": tuning}}}));
    assert_eq!(mutated(&spares(json!({"boost": 1, "unknown": 2})), None), spares(json!({"unknown": 2})));
}

#[test]
fn unknown_fields_follow_an_item_that_is_changed_and_moved() {
    let parts = ["valve", "axle", "crank"].map(|name| json!({"name": name, "maker": name, "tuning": {"boost": 1}}));
    let kept = |name| json!({"name": name, "maker": name});
    assert_eq!(
        mutated(&engine(json!({"parts": parts})), None)["spec"]["parts"],
        json!([kept("axle"), {"name": "belt"}, kept("crank"), kept("valve")])
    );
}

#[test]
fn a_long_list_keeps_its_unknown_fields() {
    let part = |n: i32| json!({"name": format!("p{n:05}"), "unknown": n});
    let sent: Vec<_> = (0..3000).map(|n| with(part(n), "tuning", json!({"boost": n}))).collect();
    let expected: Vec<_> = [json!({"name": "belt"})].into_iter().chain((0..3000).map(part)).collect();
    assert!(mutated(&engine(json!({"parts": sent})), None)["spec"]["parts"] == json!(expected));
}

#[test]
fn a_write_to_the_status_is_judged_by_its_status_alone() {
    let old = with(engine(json!({"power": -1})), "status", json!({"phase": "Cold"}));
    let write = |status| {
        let new = with(engine(json!({"power": -1, "turbo": "ignored"})), "status", status);
        with(request(&new, Some(&old)), "subResource", json!("status"))
    };
    assert_eq!(
        patch(&write(json!({"boost": 1}))),
        json!([{"op": "add", "path": "/status/phase", "value": "Idle"}, {"op": "remove", "path": "/status/boost"}])
    );
    assert!(answers(&write(json!({"phase": "Hot"})))[1].allowed);
    assert_eq!(refused_fields(&answers(&write(json!({"phase": ""})))[1]), ["status.phase"]);
}

#[test]
fn validation_reports_every_error() {
    let [_, response] = answers(&request(&engine(json!({"fuel": "gas", "power": -1})), Some(&engine(json!({})))));
    assert_eq!(refused_fields(&response), ["spec.power", "spec.fuel"]);
    assert_eq!(response.uid, "42");
    assert!(response.result.message.starts_with(r#"Engine.hooks.example.com "e" is invalid: [spec.power: "#));
}

#[test]
fn a_warning_is_fit_for_a_header() {
    let [_, response] = answers(&request(&engine(json!({"fuel": "coal\r\nX: y"})), None));
    assert_eq!((response.allowed, response.warnings.unwrap()), (true, vec!["coal  X: y is deprecated".to_owned()]));
}

#[test]
fn deletes_and_other_subresources_pass() {
    let invalid = engine(json!({"power": -1, "turbo": "on"}));
    let delete = with(request(&Value::Null, Some(&invalid)), "operation", json!("DELETE"));
    for request in [delete, with(request(&invalid, Some(&invalid)), "subResource", json!("scale"))] {
        assert!(answers(&request).iter().all(|response| response.allowed && response.patch.is_none()));
    }
}

#[test]
fn an_object_that_does_not_fit_is_refused_unless_it_is_stored_already() {
    let broken = engine(json!({"power": "much", "turbo": "on"}));
    let worse = engine(json!({"power": "more"}));
    for request in [request(&broken, None), request(&broken, Some(&engine(json!({})))), request(&worse, Some(&broken))]
    {
        for response in answers(&request) {
            assert_eq!(refused_fields(&response), ["spec.power"]);
        }
    }
    let (finalized, mended) = (with(broken.clone(), "metadata", json!({"name": "e"})), engine(json!({"turbo": "on"})));
    for new in [finalized, mended] {
        let [mutation, validation] = answers(&request(&new, Some(&broken)));
        assert!(mutation.allowed && mutation.patch.is_none() && validation.allowed);
        assert!(validation.warnings.unwrap()[0].contains("nothing was compared"));
    }
}

#[test]
fn a_request_that_contradicts_itself_is_refused_with_a_reason() {
    let create = request(&engine(json!({})), None);
    for (key, value, reason) in [
        ("object", Value::Null, "has no object"),
        ("operation", json!("UPDATE"), "has no oldObject"),
        ("kind", json!({"group": "", "version": "v1", "kind": "Pod"}), "not v1 Pod"),
    ] {
        for response in answers(&with(create.clone(), key, value)) {
            assert!(!response.allowed && response.result.code == 400 && response.result.message.contains(reason));
        }
    }
}

#[test]
fn a_hook_that_takes_an_item_out_of_a_set_keeps_the_others() {
    use serde::{Deserialize, Serialize};

    #[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
    struct User {
        name: String,
    }
    #[derive(
        kube::CustomResource, strategy_core::Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema,
    )]
    #[kube(group = "hooks.example.com", version = "v1", kind = "Engine", root = "Crew", namespaced)]
    #[strategy(prepare_for_create = dismiss_root)]
    struct CrewSpec {
        users: std::collections::BTreeSet<User>,
    }
    fn dismiss_root(crew: &mut Crew, _: &Context) {
        crew.spec.users.retain(|user| user.name != "root");
    }
    let mut object = engine(json!({"users": [{"name": "web"}, {"name": "root"}]}));
    let request = serde_json::from_value(request(&object, None)).unwrap();
    let patch = Webhook::<Crew>::new(Context::default()).mutate(&request).patch.unwrap();
    json_patch::patch(&mut object, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
    assert_eq!(object["spec"]["users"], json!([{"name": "web"}]));
}
