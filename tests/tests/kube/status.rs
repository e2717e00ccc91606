use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::json;
use strategy_core::kube::{Freshness, condition, fingerprint, is_condition_true, set_condition};
use strategy_examples::database::Database;

use crate::events::database;

#[test]
fn freshness_tells_a_tracked_change_from_an_untracked_one() {
    use Freshness::{Current, Stale, Unacknowledged};

    let observed = fingerprint::<Database>(&database(json!({}))).to_string();
    for (change, with_fingerprint, without) in [
        (json!({"metadata": {"generation": 1}}), Current, Current),
        (json!({"metadata": {"generation": 2}, "spec": {"description": "new"}}), Unacknowledged, Stale),
        (json!({"metadata": {"generation": 2}, "spec": {"size": "2Gi"}}), Stale, Stale),
        (json!({"metadata": {"generation": 1, "annotations": {"example.com/restart": "now"}}}), Stale, Current),
        (json!({"metadata": {"generation": 2, "deletionTimestamp": "2030-01-01T00:00:00Z"}}), Stale, Stale),
    ] {
        let found =
            [Some(&*observed), None].map(|it| Freshness::of::<Database>(&database(change.clone()), Some(1), it));
        assert_eq!(found, [with_fingerprint, without], "{change}");
    }
    assert_eq!(Freshness::of::<Database>(&database(json!({})), None, None), Stale);
}

#[test]
fn the_time_of_a_condition_moves_only_with_its_status() {
    let [first, second] = [1, 2].map(|generation| database(json!({"metadata": {"generation": generation}})));
    let at = |second| Timestamp::constant(second, 500);
    let since = |conditions: &[Condition]| conditions.iter().map(|it| it.last_transition_time.0).collect::<Vec<_>>();
    let mut conditions = vec![condition(&first, "Ready", true, "Up", "", at(1))];
    assert!(!is_condition_true(&second, &conditions, "Ready"));

    assert!(set_condition(&mut conditions, condition(&second, "Ready", true, "Up", "", at(2))));
    assert!(is_condition_true(&second, &conditions, "Ready") && !is_condition_true(&second, &conditions, "Other"));
    assert_eq!(since(&conditions), [Timestamp::constant(1, 0)]);

    for (holds, status, time) in [(Some(false), "False", 3), (None, "Unknown", 4)] {
        assert!(set_condition(&mut conditions, condition(&second, "Ready", holds, "Down", "", at(time))));
        assert_eq!((&*conditions[0].status, since(&conditions)), (status, vec![Timestamp::constant(time, 0)]));
        assert!(!is_condition_true(&second, &conditions, "Ready"));
    }
}
