//! Changes to a whole kind or version, and the report.

use serde_json::{Value, json};
use strategy_core::upgrade::UpgradeCheck;

use super::{compare, definition, names, typed, version, with_field};

fn text_field(name: &str) -> Value {
    json!({"properties": {name: {"type": "string"}}})
}

fn two_versions() -> Value {
    definition(&[version("v1beta1", false, text_field("a")), version("v1", true, text_field("a"))])
}

fn edited(mut crd: Value, pointer: &str, patch: Value) -> Value {
    json_patch::merge(crd.pointer_mut(pointer).unwrap(), &patch);
    crd
}

#[test]
fn scope_and_names_must_stay() {
    for (patch, found) in [
        (json!({"scope": "Cluster"}), "scope:Pot"),
        (json!({"names": {"kind": "Kettle"}}), "kind:Pot"),
        (json!({"group": "example.org"}), "removed-kind:Pot"),
    ] {
        assert_eq!(names(&compare(&two_versions(), &edited(two_versions(), "/spec", patch))), [found]);
    }
}

#[test]
fn a_version_may_go_once_it_is_neither_served_nor_stored() {
    let only = |name| definition(&[version(name, true, text_field("a"))]);
    let unserved = edited(two_versions(), "/spec/versions/0", json!({"served": false}));
    let once_stored = edited(unserved.clone(), "", json!({"status": {"storedVersions": ["v1beta1", "v1"]}}));
    assert_eq!(names(&compare(&two_versions(), &only("v1"))), ["removed-version:Pot:v1beta1"]);
    assert_eq!(names(&compare(&two_versions(), &unserved)), ["removed-version:Pot:v1beta1"]);
    assert_eq!(names(&compare(&two_versions(), &only("v1beta1"))), ["removed-stored-version:Pot:v1"]);
    assert_eq!(names(&compare(&once_stored, &only("v1"))), ["removed-stored-version:Pot:v1beta1"]);
    assert_eq!(names(&compare(&unserved, &only("v1"))), [""; 0]);
    assert_eq!(names(&compare(&only("v1beta1"), &two_versions())), [""; 0]);
}

#[test]
fn subresources_and_selectable_fields_must_stay_but_not_columns() {
    let with = |patch| edited(two_versions(), "/spec/versions/1", patch);
    let scale = json!({"specReplicasPath": ".spec.n", "statusReplicasPath": ".status.n"});
    let old = with(json!({
        "subresources": {"status": {}, "scale": scale},
        "selectableFields": [{"jsonPath": ".spec.a"}],
        "additionalPrinterColumns": [{"name": "A", "type": "string", "jsonPath": ".spec.a"}],
    }));
    assert_eq!(
        names(&compare(&old, &two_versions())),
        ["status:Pot:v1", "scale:Pot:v1", "selectable-field:Pot:v1:spec.a"]
    );
    assert_eq!(names(&compare(&two_versions(), &old)), [""; 0]);
}

#[test]
fn versions_that_nothing_converts_must_agree() {
    let old = definition(&[version("v1", true, text_field("a"))]);
    let new = definition(&[version("v1", true, text_field("a")), version("v2", false, text_field("b"))]);
    let report = compare(&old, &new);
    assert_eq!(names(&report), ["removed-field:Pot:v1-to-v2:spec.a", "removed-field:Pot:v2-to-v1:spec.b"]);
    assert_eq!(names(&compare(&new, &new)), [""; 0]);
    let converted = edited(new.clone(), "/spec", json!({"conversion": {"strategy": "Webhook"}}));
    assert_eq!(names(&compare(&old, &converted)), [""; 0]);
    assert_eq!(names(&compare(&converted, &new)), names(&report));
}

#[test]
fn findings_are_accepted_by_name_and_a_name_that_fits_none_is_one() {
    let [old, new] = [json!({"a": {"type": "string"}, "ab": {"type": "string"}}), json!({})]
        .map(|fields| typed(&definition(&[version("v1", true, json!({"properties": fields}))])));
    let accepting =
        |name| UpgradeCheck::of_crds(vec![new.clone()]).accept(name).against(std::slice::from_ref(&old)).unwrap();
    let report = accepting("removed-field:Pot:v1:spec.a");
    assert_eq!(names(&report), ["removed-field:Pot:v1:spec.ab"]);
    assert_eq!(report.accepted()[0].field, "spec.a");
    assert_eq!(accepting("removed-field:Pot:v1:spec.*").to_string(), "no findings, and 2 accepted");
    assert_eq!(names(&accepting("type:Pot:v1:spec.a")).last(), Some(&"unused-accept:type:Pot:v1:spec.a"));
}

#[test]
fn a_report_names_the_field_the_reason_and_the_remedy() {
    let report =
        compare(&with_field(&json!({"type": "string"})), &with_field(&json!({"type": "string", "pattern": "\n"})));
    let expected = r#"pattern:Pot:v1:spec.a
  reason: pattern `\n` is new, so a write that passed may be refused
  remedy: keep the released limit, or accept this if no manifest and no stored object breaks the new one
  object: {"apiVersion":"example.com/v1","kind":"Pot","metadata":{"name":"sample"},"spec":{"a":""}}

1 finding"#;
    assert_eq!(report.to_string(), expected);
}
