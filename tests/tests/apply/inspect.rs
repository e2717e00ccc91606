//! Preview, extract, and who owns a path.

use serde_json::json;
use strategy_core::apply::Path;

use crate::widget::{Stored, V1, V2, V3, VERSIONS, manager, widget};

fn shared() -> Stored {
    let mut stored = Stored::default();
    stored.apply("alice", V1, &json!({"name": "a", "args_v1": ["x"], "ports_v1": [{"port": 1, "field_v1": "a"}]}));
    stored.apply("bob", V2, &json!({"name": "a", "field_v1": "b", "ports_v1": [{"port": 1}, {"port": 2}]}));
    stored
}

#[test]
fn a_preview_gives_the_result_the_conflicts_and_the_changes() {
    let configuration = widget(V1, &json!({"field_v1": "c", "ports_v1": [{"port": 1}]}));
    let preview = manager("alice", V1).preview(shared().live.as_ref(), configuration).unwrap();

    assert_eq!(preview.result.object["spec"]["field_v1"], "c");
    assert_eq!(preview.conflicts.to_string(), r#"Apply failed with 1 conflict: conflict with "bob": .spec.field_v2"#);
    assert_eq!(preview.changed.to_string(), ".spec.field_v1");
    assert_eq!(preview.removed.to_string(), r#".spec.args_v1, .spec.ports_v1[port=1,protocol="TCP"].field_v1"#);
    assert!(preview.writes);
}

#[test]
fn a_preview_counts_ownership_and_order_as_a_write() {
    let mut stored = Stored::default();
    stored.apply("alice", V1, &json!({"set_v1": ["a", "b"], "tuned_v1": {"note": "n"}}));
    let writes = |name, set: [&str; 2]| {
        let configuration = widget(V1, &json!({"set_v1": set, "tuned_v1": {"note": "n"}}));
        let preview = manager(name, V1).preview(stored.live.as_ref(), configuration).unwrap();
        assert!(preview.changed.is_empty() && preview.removed.is_empty());
        preview.writes
    };
    assert!(!writes("alice", ["a", "b"]));
    assert!(writes("alice", ["b", "a"]));
    assert!(writes("bob", ["a", "b"]));
    assert!(manager("alice", V1).preview(None, widget(V1, &json!({}))).unwrap().writes);
}

#[test]
fn a_configuration_is_extracted_in_any_version() {
    let stored = shared();
    for version in VERSIONS {
        let extract = |name| manager(name, version).extract(stored.get()).unwrap();
        let alices = json!({"name": "a", "args_v1": ["x"], "ports_v1": [{"port": 1, "field_v1": "a"}]});
        assert_eq!(extract("alice"), widget(version, &alices));
        assert_eq!(extract("carol"), json!({"apiVersion": version, "kind": "Widget", "metadata": {"name": "w"}}));
    }
}

#[test]
fn owners_are_found_in_every_version() {
    let stored = shared();
    let port = |number: u32| Path::of(["spec", "ports_v3"]).item(json!({"port": number, "protocol": "TCP"}));
    let table = [
        (Path::default(), "alice bob"),
        (Path::of(["spec"]), "alice bob"),
        (Path::of(["spec", "name"]), "alice bob"),
        (Path::of(["spec", "field_v3"]), "bob"),
        (Path::of(["spec", "args_v3"]).item("x"), "alice"),
        (Path::of(["spec", "other"]), ""),
        (Path::of(["no", "such", "field"]), ""),
        (port(1), "alice bob"),
        (port(1).field("field_v3"), "alice"),
        (port(2).field("port"), "bob"),
        (port(3), ""),
    ];
    for (path, expected) in table {
        let owners = manager("asker", V3).owners(stored.get(), &path).unwrap();
        assert_eq!(owners.iter().map(|entry| entry.manager()).collect::<Vec<_>>().join(" "), expected, "{path}");
    }
}
