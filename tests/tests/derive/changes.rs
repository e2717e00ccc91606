//! Why did the generation move?

use crate::support::*;

fn explained<S: Strategy>(new: &S::Object, old: &S::Object) -> Vec<String> {
    S::changes(new, old).iter().map(ToString::to_string).collect()
}

#[test]
fn each_tracked_leaf_is_listed_with_both_values_as_they_were_written() {
    let old = database(json!({"spec": {"size": "1024Mi", "backupSchedule": "@daily"}}));
    let annotations = json!({"example.com/restart": "1", "other": "1"});
    let new = database(json!({"metadata": {"annotations": annotations}, "spec": {"size": "2Gi", "description": "x"}}));
    assert_eq!(
        explained::<Database>(&new, &old),
        [
            r#"metadata.annotations[example.com/restart]: (absent) -> "1""#,
            r#"spec.backupSchedule: "@daily" -> (absent)"#,
            r#"spec.size: "1024Mi" -> "2Gi""#,
        ]
    );
    let size = Database::changes(&new, &old).pop().unwrap();
    assert_eq!((size.old, size.new), (Some(json!("1024Mi")), Some(json!("2Gi"))));
}

#[test]
fn lists_are_compared_by_position_and_an_empty_struct_is_a_leaf() {
    let old = slice(json!([{"addresses": ["a", "b"]}]));
    let new = slice(json!([{"addresses": ["b"], "conditions": {}}]));
    assert_eq!(
        explained::<Slices>(&new, &old),
        [
            r#"endpoints[0].addresses[0]: "a" -> "b""#,
            r#"endpoints[0].addresses[1]: "b" -> (absent)"#,
            "endpoints[0].conditions: (absent) -> {}",
        ]
    );
}
