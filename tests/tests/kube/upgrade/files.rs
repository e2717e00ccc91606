//! Files of CRDs.

use std::process::Command;

use serde_json::{Value, json};
use strategy_core::upgrade::read_crds;
use strategy_tests::reference::example;

use super::with_field;

fn read(text: &str) -> Result<usize, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let without_name = |error: String| error.replace(file.path().to_str().unwrap(), "FILE");
    read_crds(&file).map(|crds| crds.len()).map_err(|error| without_name(error.to_string()))
}

#[test]
fn other_kinds_are_passed_over_but_one_crd_is_needed() {
    let (crd, namespace) = (with_field(&json!({"type": "string"})), "apiVersion: v1\nkind: Namespace\n");
    assert_eq!(read(&format!("{namespace}---\n{crd}\n")), Ok(1));
    assert_eq!(read(namespace), Err("FILE:1: there is no CustomResourceDefinition in it".into()));
    assert_eq!(read(&format!("{crd}\n{crd}\n")), Err("FILE:2: the CRD pots.example.com stands twice".into()));
}

#[test]
fn a_crd_that_cannot_be_compared_is_an_error_with_its_line() {
    for (pointer, value, error) in [
        ("/apiVersion", json!("apiextensions.k8s.io/v1beta1"), "FILE:1: a CRD must be of apiextensions.k8s.io/v1"),
        ("/spec/scope", Value::Null, "FILE:1: the CRD has no spec.scope"),
        ("/spec/versions", json!([]), "FILE:1: the CRD has no version with `storage: true`"),
        ("/spec/versions/0/schema", Value::Null, "FILE:1: the CRD has no spec.versions[0].schema.openAPIV3Schema"),
        ("/spec/group", json!(7), "FILE:8: spec.group: invalid type: integer `7`"),
    ] {
        let mut crd = with_field(&json!({"type": "string"}));
        *crd.pointer_mut(pointer).unwrap() = value;
        let found = read(&format!("{crd:#}")).unwrap_err();
        assert!(found.starts_with(error), "{found}");
    }
}

#[test]
#[ignore = "needs cargo to build the examples"]
fn crd_check_tells_by_its_exit_code() {
    let (program, folder) = (example("crd-check"), tempfile::tempdir().unwrap());
    for (name, text) in [
        ("loose.json", with_field(&json!({"type": "string"})).to_string()),
        ("tight.json", with_field(&json!({"type": "string", "maxLength": 3})).to_string()),
        ("broken.yaml", "apiVersion: v1\nkind: a: b\n".into()),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    for (arguments, code, start) in [
        ("tight.json loose.json", 0, "no findings"),
        ("loose.json tight.json", 1, "maxLength:Pot:v1:spec.a\n"),
        ("loose.json tight.json --accept maxLength:Pot:v1:spec.a", 0, "no findings, and 1 accepted"),
        ("loose.json broken.yaml", 2, "broken.yaml:2: "),
        ("missing.yaml loose.json", 2, "missing.yaml: "),
    ] {
        let output = Command::new(&program).args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        let text = String::from_utf8(if code == 2 { output.stderr } else { output.stdout }).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}: {text}");
        assert!(text.starts_with(start), "{arguments}: {text}");
    }
}
