//! Merging, conflicts, updates and reset fields.

use serde_json::{Value, json};
use strategy_core::apply::{FieldManager, FieldSet, Operation, Path};
use strategy_core::schema::Schema;

use crate::widget::{Stored, V1, V2, VERSIONS, manager, openapi, widget};

#[test]
fn two_appliers_merge_or_conflict_by_the_sort_of_field() {
    // Alice's spec, Bob's spec, the field in conflict, and the spec once Bob has had his way.
    let table = json!([
        [{"field_v1": "a"}, {"field_v1": "a"}, null, {"field_v1": "a"}],
        [{"field_v1": "a"}, {"field_v1": "b"}, "field_v1", {"field_v1": "b"}],
        [{"field_v1": "a"}, {"field_v1": null}, "field_v1", {"field_v1": null}],
        [{"free_v1": 1}, {"free_v1": 1.0}, null, {"free_v1": 1}],
        [{"free_v1": 1}, {"free_v1": "1"}, "free_v1", {"free_v1": "1"}],
        [{"map_v1": {"a": "x"}}, {"map_v1": {"b": "y"}}, null, {"map_v1": {"a": "x", "b": "y"}}],
        [{"map_v1": {"a": "x"}}, {"map_v1": {}}, null, {"map_v1": {"a": "x"}}],
        [{"selector_v1": {"a": "x"}}, {"selector_v1": {"b": "y"}}, "selector_v1", {"selector_v1": {"b": "y"}}],
        [{"args_v1": ["a"]}, {"args_v1": ["b"]}, "args_v1", {"args_v1": ["b"]}],
        [{"set_v1": ["a"]}, {"set_v1": ["b"]}, null, {"set_v1": ["a", "b"]}],
        [{"set_v1": ["a", "b", "c", "x", "y"]}, {"set_v1": ["c", "b", "a"]}, null, {"set_v1": ["c", "x", "y", "b", "a"]}],
        [
            {"ports_v1": [{"port": 1}]},
            {"ports_v1": [{"port": 1, "protocol": "UDP"}]},
            null,
            {"ports_v1": [{"port": 1, "protocol": "TCP"}, {"port": 1, "protocol": "UDP"}]},
        ],
        [
            {"ports_v1": [{"port": 1, "field_v1": "a"}]},
            {"ports_v1": [{"port": 1, "protocol": "TCP", "field_v1": "b"}]},
            r#"ports_v1[port=1,protocol="TCP"].field_v1"#,
            {"ports_v1": [{"port": 1, "protocol": "TCP", "field_v1": "b"}]},
        ],
    ]);
    for row in table.as_array().unwrap() {
        for bobs_version in VERSIONS {
            let mut stored = Stored::default();
            stored.apply("alice", V1, &row[0]);
            let expected = Vec::from_iter(row[2].as_str().map(|field| format!("alice .spec.{field}")));
            assert_eq!(stored.conflicts("bob", bobs_version, &row[1]), expected, "{row}");

            stored.try_apply("bob", bobs_version, &row[1], true).unwrap();
            assert_eq!(stored.spec(), row[3], "{row}");
            assert!(row[2].as_str().is_none_or(|field| !stored.owned_by("alice").contains(field)), "{row}");
        }
    }
}

#[test]
fn a_long_list_is_owned_like_a_short_one() {
    let spec = |names: &mut dyn Iterator<Item = u32>, value: &str| {
        let item = |index| json!({"name": format!("{}-a-long-common-middle-{index}", index % 2), "field_v1": value});
        json!({"items_v1": names.map(item).collect::<Value>()})
    };
    let mut stored = Stored::default();
    stored.apply("alice", V1, &spec(&mut (0..200), "a")).apply("bob", V1, &spec(&mut (150..200), "a"));
    assert_eq!(stored.conflicts("alice", V1, &spec(&mut (0..200).rev(), "b")).len(), 50);

    stored.apply("alice", V1, &spec(&mut (0..100).rev(), "a"));
    let (merged, mut expected) = (stored.spec(), (99..100).chain(150..200).chain((0..99).rev()));
    assert_eq!(merged, spec(&mut expected, "a"));
}

#[test]
fn conflicts_name_each_field_and_its_manager() {
    let mut stored = Stored::default();
    stored.apply("alice", V1, &json!({"name": "a", "other": "a"}));
    stored.update("editor", V2, &json!({"name": "a", "other": "a", "field_v1": "a"}));

    let error = stored.try_apply("bob", V1, &json!({"name": "b", "other": "b", "field_v1": "b"}), false).unwrap_err();
    let expected = "Apply failed with 3 conflicts: conflicts with \"alice\":\n- .spec.name\n- .spec.other\n\
                    conflicts with \"editor\" using example.com/v2:\n- .spec.field_v2";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_updater_takes_what_it_changes_and_frees_what_it_removes() {
    let mut stored = Stored::default();
    stored.apply("alice", V1, &json!({"name": "a", "other": "a", "field_v1": "a"}));
    stored.update("editor", V1, &json!({"name": "a", "other": "b", "map_v1": {"k": "v"}}));
    assert_eq!(stored.owned_by("alice"), ".spec.name");
    assert_eq!(stored.owned_by("editor"), ".spec.map_v1, .spec.other, .spec.map_v1.k");
}

#[test]
fn items_that_share_a_key_are_one_field_until_an_apply_replaces_them() {
    let mut stored = Stored::default();
    stored.update("editor", V1, &json!({"items_v1": [{"name": "a", "other": "x"}, {"name": "a", "other": "y"}]}));
    assert_eq!(stored.owned_by("editor"), r#".spec, .spec.items_v1, .spec.items_v1[name="a"]"#);

    let single = json!({"items_v1": [{"name": "a"}]});
    assert_eq!(stored.conflicts("alice", V1, &single), [r#"editor .spec.items_v1[name="a"]"#]);
    assert_eq!(stored.try_apply("alice", V1, &single, true).unwrap().spec(), single);
}

#[test]
fn entries_are_kept_by_manager_operation_subresource_and_an_updaters_version() {
    let mut stored = Stored::default();
    stored.apply("m", V1, &json!({"name": "a"})).apply("m", V2, &json!({"name": "a"}));
    stored.update("m", V1, &json!({"name": "a", "other": "b"}));
    stored.update("m", V2, &json!({"name": "a", "other": "b", "field_v1": "c"}));
    let through_status = manager("m", V1).subresource("status");
    stored.write(through_status, |manager, live| manager.apply(live, widget(V1, &json!({"name": "a"})))).unwrap();

    let entries: Vec<_> =
        stored.get().managed.iter().map(|e| (e.operation(), e.api_version(), e.subresource())).collect();
    let (apply, update) = (Operation::Apply, Operation::Update);
    assert_eq!(entries, [(apply, V1, "status"), (apply, V2, ""), (update, V1, ""), (update, V2, "")]);
}

#[test]
fn the_oldest_updaters_merge_into_ancient_changes() {
    let (mut stored, mut spec) = (Stored::default(), json!({"map_v1": {"first": "x"}}));
    stored.apply("alice", V1, &spec);
    for name in "lkjihgfedcba".chars().map(String::from) {
        spec["map_v1"][&name] = json!("x");
        stored.update(&name, V1, &spec);
    }
    let names: Vec<_> = stored.get().managed.iter().map(|entry| entry.manager()).collect();
    assert_eq!(names.join(" "), "alice ancient-changes i h g f e d c b a");
    assert_eq!(stored.owned_by("ancient-changes"), ".spec.map_v1.j, .spec.map_v1.k, .spec.map_v1.l");
}

#[test]
fn reset_fields_are_neither_written_nor_owned_nor_in_conflict() {
    let [spec, status] = ["spec", "status"].map(|name| FieldSet::from_iter([Path::of([name])]));
    let object =
        |name: &str| json!({"apiVersion": V1, "kind": "Widget", "spec": {"name": name}, "status": {"name": name}});
    let (user, controller) = (manager("user", V1).resetting(&status), manager("controller", V1).subresource("status"));

    let mut stored = Stored::default();
    stored.write(user, |user, live| user.apply(live, object("a"))).unwrap();
    assert_eq!(stored.get().object.get("status"), None);
    stored.write(controller.resetting(&spec), |controller, live| controller.apply(live, object("b"))).unwrap();
    stored.write(user, |user, live| user.apply(live, object("c"))).unwrap();
    stored.write(user, |user, live| user.update(live, object("c"))).unwrap();

    assert_eq!((stored.spec(), &stored.get().object["status"]), (json!({"name": "c"}), &json!({"name": "b"})));
    assert_eq!([stored.owned_by("user"), stored.owned_by("controller")], [".spec.name", ".status.name"]);
}

#[test]
fn the_owner_of_a_part_owns_the_whole_once_the_schema_makes_it_atomic() {
    let mut stored = Stored::default();
    stored.apply("alice", V1, &json!({"map_v1": {"a": "x"}}));
    let mut document = openapi();
    document["$defs"]["node"]["properties"]["map_v1"]["x-kubernetes-map-type"] = json!("atomic");
    let schema = Schema::from_openapi(&document).unwrap();

    let configuration = widget(V1, &json!({"map_v1": {"b": "y"}}));
    let error = FieldManager::new("bob", &schema, V1).apply(stored.live.as_ref(), configuration).unwrap_err();
    assert_eq!(error.to_string(), r#"Apply failed with 1 conflict: conflict with "alice": .spec.map_v1"#);
}

#[test]
fn kubectl_takes_over_the_fields_of_its_last_client_side_apply() {
    const LAST: &str = "kubectl.kubernetes.io/last-applied-configuration";
    let mut object = widget(V1, &json!({"name": "a", "other": "edited"}));
    object["metadata"]["annotations"][LAST] = json!(widget(V1, &json!({"name": "a", "other": "a"})).to_string());
    let mut stored = Stored::default();
    stored.write(manager("client", V1), |client, live| client.update(live, object)).unwrap();

    let both = json!({"name": "b", "other": "b"});
    assert_eq!(stored.conflicts("alice", V1, &both), ["client .spec.name", "client .spec.other"]);
    assert_eq!(stored.conflicts("kubectl", V1, &both), ["client .spec.other"]);
    stored.apply("kubectl", V1, &json!({"name": "b"}));
    assert_eq!(
        stored.get().object["metadata"]["annotations"][LAST],
        format!("{}\n", widget(V1, &json!({"name": "b"})))
    );
}
