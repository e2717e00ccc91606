//! What holds for every apply, on random histories in one version and in three.

use serde_json::{Value, json};
use strategy_core::apply::{Entry, Operation};

use crate::draw::{self, APPLIERS, Draw};
use crate::widget::{Stored, V1, V2, VERSIONS, manager, rename};

const CASES: u64 = 200;

fn versions(draw: &Draw) -> &'static [&'static str] {
    if draw.seed.is_multiple_of(2) { &[V1] } else { &VERSIONS }
}

#[test]
fn applying_twice_equals_applying_once_unless_a_map_or_list_is_empty() {
    for mut draw in draw::seeded(CASES) {
        let mut stored = draw.history(4, versions(&draw));
        draw.blanks = false;
        let (name, version, spec) = (draw.one(&APPLIERS), draw.one(versions(&draw)), draw.spec());
        let once = stored.try_apply(name, version, &spec, true).unwrap().get().clone();
        assert_eq!(stored.apply(name, version, &spec).get(), &once, "seed {}", draw.seed);
    }
}

#[test]
fn an_unforced_apply_changes_no_value_of_another_except_by_omitting_what_holds_it() {
    let (mut kept, mut taken_along) = (0, 0);
    for mut draw in draw::seeded(CASES * 2) {
        let before = draw.history(4, versions(&draw));
        let (name, version, spec) = (draw.one(&APPLIERS), draw.one(versions(&draw)), draw.spec());
        let mut after = before.clone();
        if after.try_apply(name, version, &spec, false).is_err() {
            continue;
        }
        let entries = || before.get().managed.iter();
        let held = entries().find(|entry| entry.manager() == name).map_or(Vec::new(), paths);
        let [old, new, sent] = [before.spec(), after.spec(), spec].map(|spec| json!({"spec": spec}));
        for other in entries().filter(|entry| entry.manager() != name) {
            let owned = paths(other);
            for path in &owned {
                let Some(value) = find(&old, path).filter(|value| is_leaf(path, value)) else { continue };
                if find(&new, path) == Some(value) {
                    kept += 1;
                    continue;
                }
                let mut holders = (1..path.len()).map(|end| path[..end].to_vec());
                let is_lost_by_omission = holders.any(|holder| {
                    // The scenario `shared-field-of-an-item-is-lost-across-versions` shows the second case.
                    let is_omitted =
                        find(&sent, &holder).is_none() || (versions(&draw).len() > 1 && held.contains(path));
                    held.contains(&holder) && !owned.contains(&holder) && is_omitted
                });
                let case = format!("seed {}: {path:?} of {}", draw.seed, other.manager());
                assert!(find(&new, path).is_none_or(|_| path.last().unwrap() == "f:level_v1"), "{case} changed");
                assert!(is_lost_by_omission && other.operation() == Operation::Update, "{case} was removed");
                taken_along += 1;
            }
        }
    }
    assert!(kept > 500 && taken_along > 3, "{kept} kept, {taken_along} taken along");
}

#[test]
fn the_versions_that_appliers_use_make_no_difference() {
    for mut draw in draw::seeded(CASES / 2) {
        let (mut in_one, mut in_three) = (Stored::default(), Stored::default());
        for _ in 0..6 {
            let (name, version, spec, force) = (draw.one(&APPLIERS), draw.one(&VERSIONS), draw.spec(), draw.rng.bool());
            let accepted = in_one.try_apply(name, V1, &spec, force).is_ok();
            assert_eq!(in_three.try_apply(name, version, &spec, force).is_ok(), accepted, "seed {}", draw.seed);
            assert_eq!(in_three.spec(), in_one.spec(), "seed {}", draw.seed);
        }
    }
}

/// With all entries in one version, only the omitted part of an object is examined.
#[test]
fn a_bystander_in_another_version_makes_no_difference() {
    for mut draw in draw::seeded(CASES) {
        let mut alone = draw.history(5, &[V1]);
        let mut watched = alone.clone();
        let label = json!({"apiVersion": V2, "kind": "Widget", "metadata": {"labels": {"a": "b"}}});
        watched.write(manager("bystander", V2), |bystander, live| bystander.apply(live, label)).unwrap();

        let (name, spec) = (draw.one(&APPLIERS), draw.spec());
        let [alone, watched] =
            [&mut alone, &mut watched].map(|stored| stored.try_apply(name, V1, &spec, true).unwrap().spec());
        assert_eq!(alone, watched, "seed {}", draw.seed);
    }
}

#[test]
fn an_extracted_configuration_is_the_one_that_was_applied() {
    for mut draw in draw::seeded(CASES) {
        let mut stored = draw.history(3, versions(&draw));
        draw.blanks = false;
        let (name, version, spec) = (draw.one(&APPLIERS), draw.one(versions(&draw)), draw.spec());
        stored.try_apply(name, version, &spec, true).unwrap();

        let applier = manager(name, version);
        let extracted = applier.extract(stored.get()).unwrap();
        assert_eq!(rename(&extracted["spec"], V1), spec, "seed {}", draw.seed);
        assert!(!applier.preview(stored.live.as_ref(), extracted).unwrap().writes, "seed {}", draw.seed);
    }
}

/// The members of an entry as `FieldsV1` keys with the names of v1, read without the library's help.
fn paths(entry: &Entry) -> Vec<Vec<String>> {
    fn visit(node: &Value, path: Vec<String>, paths: &mut Vec<Vec<String>>) {
        let children = node.as_object().unwrap();
        for (step, child) in children.iter().filter(|(step, _)| *step != ".") {
            visit(child, [&path[..], std::slice::from_ref(step)].concat(), paths);
        }
        if children.is_empty() || children.contains_key(".") {
            paths.push(path);
        }
    }
    let mut paths = Vec::new();
    visit(&rename(&entry.fields().to_fields_v1(), V1), Vec::new(), &mut paths);
    paths
}

fn find<'a>(object: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(object, |value, step| {
        let (kind, rest) = step.split_at(2);
        if kind == "f:" {
            return value.get(rest);
        }
        let wanted: Value = serde_json::from_str(rest).unwrap();
        value.as_array()?.iter().find(|item| match wanted.as_object() {
            Some(keys) => keys.iter().all(|(name, key)| item.get(name).unwrap_or(&json!("TCP")) == key),
            None => **item == wanted,
        })
    })
}

fn is_leaf(path: &[String], value: &Value) -> bool {
    value.is_string() || value.is_number() || ["f:args_v1", "f:other"].contains(&path.last().unwrap().as_str())
}
