//! The rules beside `immutable`, as Rust enforces them.

use std::collections::{BTreeMap, BTreeSet};

use strategy_core::{before_create, before_update};

use crate::support::*;

#[derive(Strategy, Serialize, Deserialize, Clone, Default)]
#[serde(default, rename_all = "camelCase")]
#[strategy(at_most_one_of(bucket, volumes), grows(status.restarts))]
struct Ruled {
    metadata: ObjectMeta,
    #[strategy(set_once)]
    source: Option<String>,
    #[strategy(grows, min = "1Gi", max = "1Ti")]
    size: Option<Quantity>,
    #[strategy(min = -1.5, max = max_replicas)]
    min_replicas: Option<i32>,
    max_replicas: Option<i32>,
    #[strategy(append_only)]
    log: Vec<u8>,
    #[strategy(append_only)]
    members: BTreeSet<u8>,
    #[strategy(append_only, message = "a zone stays")]
    zones: BTreeMap<String, u8>,
    bucket: Option<String>,
    volumes: Vec<String>,
    #[strategy(requires(bucket))]
    bucket_region: Option<String>,
    target: Option<Target>,
    status: Option<Status>,
}

#[derive(Strategy, Serialize, Deserialize, Clone)]
#[strategy(one_of(host, socket))]
#[strategy(at_least_one_of(user, token))]
struct Target {
    host: Option<String>,
    socket: Option<String>,
    user: Option<String>,
    token: Option<String>,
}

#[derive(Strategy, Serialize, Deserialize, Clone)]
struct Status {
    restarts: Option<u8>,
    #[strategy(max = 100)]
    percent: Option<u8>,
}

fn errors(outcome: Result<Vec<String>, strategy_core::Error>) -> String {
    outcome.err().iter().flat_map(|error| error.field_errors()).map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

fn on_create(fields: Value) -> String {
    errors(before_create::<Ruled>(&mut object(&[&fields]), &Context::default()))
}

fn on_update<S: Strategy<Object = Ruled>>(base: &Value, patch: Value) -> String {
    errors(before_update::<S>(&mut object(&[base, &patch]), &object(&[base]), &Context::default()))
}

/// Whether `field` may go from one value to the other.
fn allows(field: &str, old: Value, new: Value) -> bool {
    let without_null = |value: Value| if value.is_null() { json!({}) } else { json!({field: value}) };
    let (old, mut new): (Ruled, _) = (object(&[&without_null(old)]), object(&[&without_null(new)]));
    before_update::<Ruled>(&mut new, &old, &Context::default()).is_ok()
}

#[test]
fn each_rule_on_changes_allows_what_it_says() {
    let cases = json!({
        "source": [[null, "a", true], ["a", "a", true], ["a", "b", false], ["a", null, false], ["", "a", false]],
        "size": [
            [null, "2Gi", true], ["2Gi", "2048Mi", true], ["2Gi", "3G", true], ["2Gi", "2G", false],
            ["2Gi", null, false], ["2Gi", "big", false], ["big", "2Gi", true],
        ],
        "log": [[null, [1], true], [[1], [1, 2], true], [[1], [2, 1], false], [[1, 2], [1], false], [[1], null, false]],
        "members": [[[2], [1, 2], true], [[1, 2], [2, 3], false]],
        "zones": [[{"a": 1}, {"a": 2, "b": 1}, true], [{"a": 1}, {"b": 1}, false], [{"a": 1}, {}, false]],
    });
    for (field, cases) in cases.as_object().unwrap() {
        for (old, new, expected) in serde_json::from_value::<Vec<(Value, Value, bool)>>(cases.clone()).unwrap() {
            assert_eq!(allows(field, old.clone(), new.clone()), expected, "{field}: {old} -> {new}");
        }
    }
}

#[test]
fn an_error_names_the_field_and_says_what_is_allowed() {
    let too_long = format!("{}1Gi", "0".repeat(64));
    let cases = [
        (json!({"size": "1G"}), r#"size: Invalid value: "1G": must be a quantity of at least 1Gi"#),
        (json!({"size": "2Ti"}), r#"size: Invalid value: "2Ti": must be a quantity of at most 1Ti"#),
        (json!({"size": too_long}), "must be a quantity of at most 64 characters"),
        (json!({"minReplicas": -2}), "minReplicas: Invalid value: -2: must be at least -1.5"),
        (json!({"minReplicas": 2, "maxReplicas": 1}), "minReplicas: Invalid value: 2: must be at most maxReplicas"),
        (json!({"bucket": "", "volumes": ["v"]}), "must have at most one of bucket, volumes"),
        (json!({"bucketRegion": "eu"}), r#"bucketRegion: Invalid value: "eu": may be set only together with bucket"#),
        (json!({"target": {"user": "u"}}), "target: Invalid value: must have exactly one of host, socket"),
        (json!({"target": {"host": "h"}}), "target: Invalid value: must have at least one of user, token"),
    ];
    for (fields, message) in cases {
        let error = on_create(fields);
        assert!(error.ends_with(message) && !error.contains("; "), "{error}");
    }
    let error = on_update::<Ruled>(&json!({"zones": {"a": 1}}), json!({"zones": {"a": null}}));
    assert!(error.starts_with("zones: ") && error.ends_with(": a zone stays"), "{error}");
}

#[test]
fn an_absent_side_passes_and_an_empty_list_is_not_set() {
    assert_eq!(on_create(json!({"minReplicas": 5, "bucket": "b", "volumes": [], "bucketRegion": "eu"})), "");
    assert_eq!(on_create(json!({"maxReplicas": -5, "size": "1024Mi"})), "");
}

#[test]
fn a_stored_value_that_breaks_a_rule_may_stay_while_other_fields_change() {
    let outdated = json!({"size": "1Mi", "minReplicas": 3, "maxReplicas": 2, "bucketRegion": "eu", "target": {}});
    assert_eq!(refused::<Ruled>(&outdated, json!({"source": "a", "size": "1024Ki"})), "");
    assert_eq!(refused::<Ruled>(&outdated, json!({"size": "2Mi", "maxReplicas": 1})), "minReplicas, size");
    assert_eq!(refused::<Ruled>(&outdated, json!({"target": {"host": "h", "socket": "s"}})), "target");
}

#[test]
fn rules_hold_in_the_status() {
    let base = json!({"status": {"restarts": 2}});
    let write = |status| on_update::<StatusOf<Ruled>>(&base, json!({"status": status}));
    assert_eq!(write(json!({"restarts": 3, "percent": 100})), "");
    assert!(write(json!({"restarts": 1})).starts_with("status.restarts: Invalid value: 1: may only grow"));
    assert_eq!(write(json!({"percent": 101})), "status.percent: Invalid value: 101: must be at most 100");
    assert_eq!(on_create(json!({"status": {"percent": 101}})), "", "a create drops the status first");
}

#[test]
fn in_a_list_without_a_key_a_value_may_stay_only_while_the_list_does() {
    #[derive(Strategy, Deserialize)]
    struct Listed {
        metadata: ObjectMeta,
        note: Option<String>,
        steps: Vec<Status>,
    }
    let outdated = json!({"steps": [{"percent": 200}]});
    assert_eq!(refused::<Listed>(&outdated, json!({"note": "n"})), "");
    assert_eq!(refused::<Listed>(&outdated, json!({"steps": [{"percent": 200}, {}]})), "steps[0].percent");
}
