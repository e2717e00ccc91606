//! Gated fields.

use std::collections::BTreeMap;

use k8s_openapi::api::discovery::v1::EndpointSlice;
use strategy_core::before_create;

use crate::support::*;

fn update(old: &EndpointSlice, endpoints: Value, cx: &Context) -> (Value, Option<i64>, Vec<String>) {
    let mut new = slice(endpoints);
    let dropped = Slices::prepare_for_update(&mut new, old, cx);
    (json!(new.endpoints), new.metadata.generation, dropped.iter().map(|it| it.path.to_string()).collect())
}

#[test]
fn create_drops_a_field_and_warns_unless_its_gate_is_on() {
    let mut db = database(json!({"spec": {"backupSchedule": "@daily"}}));
    let warnings = before_create::<Database>(&mut db.clone(), &Context::default().with_gate(BACKUPS, true)).unwrap();
    assert!(warnings.is_empty());
    let warnings = before_create::<Database>(&mut db, &Context::default()).unwrap();
    assert_eq!(warnings, ["spec.backupSchedule: dropped, because the feature gate Backups is off"]);
    assert_eq!(db.spec.backup_schedule, None);
}

#[test]
fn a_dropped_field_leaves_no_trace_and_raises_nothing() {
    let plain = json!([{"addresses": ["a"]}, {"addresses": ["b"]}]);
    let sent = json!([{"addresses": ["a"], "conditions": {"serving": false}}, {"addresses": ["b"], "nodeName": "n"}]);
    let (stored, generation, dropped) = update(&slice(plain.clone()), sent, &Context::default());
    assert_eq!((stored, generation), (plain, Some(7)));
    assert_eq!(dropped, ["endpoints[1].nodeName", "endpoints[0].conditions.serving"]);
}

#[test]
fn a_parent_stays_if_it_holds_more_or_was_stored_or_was_sent_empty() {
    let with = |conditions| json!([{"addresses": ["a"], "conditions": conditions}]);
    let (plain, cx) = (slice(json!([{"addresses": ["a"]}])), Context::default());
    assert_eq!(update(&plain, with(json!({"ready": true, "serving": true})), &cx).0, with(json!({"ready": true})));
    assert_eq!(update(&plain, with(json!({})), &cx), (with(json!({})), Some(8), vec![]));
    let (stored, generation, _) = update(&slice(with(json!({}))), with(json!({"serving": true})), &cx);
    assert_eq!((stored, generation), (with(json!({})), Some(7)));
}

#[test]
fn any_use_in_the_stored_object_keeps_every_field_of_that_gate() {
    let old = slice(json!([{"addresses": ["a"]}, {"addresses": ["b"], "conditions": {"serving": false}}]));
    let sent = json!([{"addresses": ["a"], "conditions": {"terminating": true}, "nodeName": "n"}]);
    let (stored, generation, dropped) = update(&old, sent, &Context::default());
    assert_eq!(stored, json!([{"addresses": ["a"], "conditions": {"terminating": true}}]));
    assert_eq!((generation, dropped), (Some(8), vec!["endpoints[0].nodeName".to_owned()]));
}

#[test]
fn a_gate_spans_its_attributes_and_drops_lists_maps_and_keys() {
    const ALPHA: Gate = Gate::off("Alpha");
    #[derive(Strategy, Serialize, Deserialize, Default)]
    #[strategy(gate(ALPHA, metadata.annotations["alpha"]))]
    #[serde(default)]
    struct Root {
        metadata: ObjectMeta,
        #[strategy(gate(ALPHA))]
        list: Vec<u8>,
        #[strategy(gate(ALPHA, ["alpha"]))]
        map: BTreeMap<String, u8>,
    }
    let sent = json!({"metadata": {"annotations": {"alpha": ""}}, "list": [1], "map": {"alpha": 1, "beta": 2}});
    let update = |stored: Value| {
        let mut new: Root = object(&[&sent]);
        let dropped = Root::prepare_for_update(&mut new, &object(&[&stored]), &Context::default());
        (json!([new.metadata.annotations, new.list, new.map]), dropped.len())
    };
    assert_eq!(update(json!({"map": {"beta": 2}})), (json!([null, [], {"beta": 2}]), 3));
    assert_eq!(update(json!({"map": {"alpha": 0}})), (json!([{"alpha": ""}, [1], {"alpha": 1, "beta": 2}]), 0));
    assert_eq!(Root::GATES, [ALPHA]);
}

#[test]
fn a_dropped_field_does_not_break_immutability() {
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        #[strategy(immutable, gate(BACKUPS))]
        field: Option<u8>,
    }
    assert_eq!(refused::<Root>(&json!({}), json!({"field": 1})), "");
    assert_eq!(refused::<Root>(&json!({"field": 1}), json!({"field": 2})), "field");
}

#[test]
fn gates_parse_from_text() {
    let parse = |text| Context::default().with_gates(text, Slices::GATES).map_err(|error| error.to_string());
    let cx = parse(" NodeName = true, Terminating=True,Terminating=false,").unwrap();
    assert!(cx.is_enabled(NODE_NAME) && !cx.is_enabled(TERMINATING));
    assert!(!parse("").unwrap().is_enabled(NODE_NAME));
    assert_eq!(parse("Node=true").unwrap_err(), r#"unknown feature gate "Node"; known gates: NodeName, Terminating"#);
    for malformed in ["NodeName", "NodeName=", "NodeName=yes"] {
        assert!(parse(malformed).unwrap_err().contains("must read `Name=true`"), "{malformed}");
    }
}

#[test]
fn parents_that_cannot_be_absent_leave_with_the_one_that_can() {
    #[derive(Serialize, Deserialize)]
    struct Bucket {
        name: Option<String>,
        versioned: Option<Box<Bucket>>,
    }
    #[derive(Serialize, Deserialize)]
    struct Backup {
        bucket: Bucket,
    }
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        #[strategy(gate(BACKUPS, bucket.name))]
        backup: Option<Backup>,
    }
    assert_eq!(raised::<Root>(&json!({}), json!({"backup": {"bucket": {"name": "a"}}})), "");
    let more = json!({"backup": {"bucket": {"name": "a", "versioned": {}}}});
    assert_eq!(raised::<Root>(&json!({}), more), "backup.bucket.versioned");
}

#[test]
fn an_empty_list_is_no_use_of_a_gate_and_no_change_under_exact() {
    #[derive(Strategy, Deserialize)]
    #[generation(exact)]
    struct Root {
        metadata: ObjectMeta,
        #[strategy(gate(BACKUPS))]
        list: Option<Vec<u8>>,
        #[strategy(gate(BACKUPS))]
        other: Option<u8>,
    }
    assert_eq!(raised::<Root>(&json!({"list": []}), json!({})), "");
    assert_eq!(raised::<Root>(&json!({"list": []}), json!({"list": null, "other": 1})), "list");
    assert_eq!(raised::<Root>(&json!({"list": []}), json!({"list": [1]})), "");
    assert_eq!(raised::<Root>(&json!({}), json!({"list": [1]})), "");
}

#[test]
fn a_dropped_field_spares_the_empty_list_of_its_gate() {
    #[derive(Strategy, Deserialize)]
    #[generation(exact)]
    #[strategy(gate(BACKUPS, list, other))]
    struct Root {
        metadata: ObjectMeta,
        list: Option<Vec<u8>>,
        other: Option<u8>,
    }
    assert_eq!(raised::<Root>(&json!({"list": []}), json!({"list": [], "other": 1})), "");
}

#[test]
fn a_gate_that_nothing_uses_allocates_nothing() {
    let (old, cx) = (slice(json!([{"addresses": ["a"]}])), Context::default());
    let mut new = old.clone();
    assert_eq!(allocation_counter::measure(|| drop(Slices::prepare_for_update(&mut new, &old, &cx))).count_total, 0);
}

#[test]
fn a_default_is_no_use_of_a_gate() {
    fn some_false() -> Option<bool> {
        Some(false)
    }
    #[derive(Serialize, Deserialize)]
    struct Underived {
        #[serde(default = "some_false")]
        snapshots: Option<bool>,
    }
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        #[strategy(gate(BACKUPS))]
        #[serde(default = "some_false")]
        snapshots: Option<bool>,
        #[strategy(gate(BACKUPS, snapshots))]
        inner: Underived,
    }
    let (mut stored, cx): (Root, _) = (object(&[&json!({"inner": {}})]), Context::default());
    assert_eq!(Root::prepare_for_create(&mut stored, &cx), []);

    let mut new: Root = object(&[&json!({"snapshots": true, "inner": {"snapshots": true}})]);
    assert_eq!(Root::prepare_for_update(&mut new, &stored, &cx).len(), 2);
    assert_eq!((new.snapshots, new.inner.snapshots, new.metadata.generation), (Some(false), Some(false), Some(1)));
}
