//! Field sets, and `FieldsV1` as their written form.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use strategy_core::apply::{FieldSet, Path};

use crate::draw::{self, Draw};

fn read(fields: Value) -> FieldSet {
    FieldSet::from_fields_v1(&fields).unwrap()
}

#[test]
fn fields_v1_is_written_in_one_spelling() {
    let table = json!([
        [{"f:a": {".": {}}}, {"f:a": {}}],
        [{"f:a": {".": {}, "f:b": {}}}, {"f:a": {".": {}, "f:b": {}}}],
        [{"f:a": null}, {"f:a": {}}],
        [{"f:a": {"z:later": {}}, "z:later": {}}, {"f:a": {}}],
        [{r#"k:{"b": 1.0, "a": "\u0078"}"#: {}}, {r#"k:{"a":"x","b":1}"#: {}}],
        [{r#"k:{"b":1,"a":2}"#: {}, r#"k:{"a":2,"b":1}"#: {}}, {r#"k:{"a":2,"b":1}"#: {}}],
        [{"v:\"<é>\"": {}, "i:+3": {}}, {r#"v:"\u003cé\u003e""#: {}, "i:3": {}}],
    ]);
    for row in table.as_array().unwrap() {
        assert_eq!(read(row[0].clone()).to_fields_v1(), row[1], "{row}");
    }
}

#[test]
fn a_set_displays_as_kubernetes_names_fields() {
    let set = read(json!({"f:a": {".": {}, r#"k:{"n":"x","p":1}"#: {"f:b": {}}, "v:true": {}, "i:2": {}}}));
    assert_eq!(set.to_string(), r#".a, .a[2], .a[=true], .a[n="x",p=1].b"#);
}

fn paths(draw: &mut Draw) -> BTreeSet<Path> {
    let names = ["a", "b", "", ".", "a.b", "f:", "é", "\"\\\n<", "\u{2028}"];
    let values = json!([1, -1, 0.5, 1e30, 1e-9, u64::MAX, true, "a", "a,b:c", "\"\\\n<\u{0}"]);
    let step = |path: Path, draw: &mut Draw| {
        // Most steps are alike, so that sets overlap.
        let variety = draw.one(&[2, 2, names.len()]);
        let (name, value) = (draw.one(&names[..variety]), draw.one(&values.as_array().unwrap()[..variety]));
        match draw.rng.u8(..6) {
            0 => path.item(value),
            1 => path.item(json!({"b": 1, name: value})),
            _ => path.field(name),
        }
    };
    (0..draw.rng.usize(..20))
        .map(|_| (0..draw.rng.usize(1..5)).fold(Path::default(), |path, _| step(path, draw)))
        .collect()
}

#[test]
fn fields_v1_round_trips() {
    for mut draw in draw::seeded(500) {
        let paths = paths(&mut draw);
        let set = FieldSet::from_iter(paths.clone());
        let text = serde_json::to_string(&set).unwrap();
        assert_eq!(set.paths().collect::<BTreeSet<_>>(), paths);
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), set.to_fields_v1());
        assert_eq!(serde_json::from_str::<FieldSet>(&text).unwrap(), set);
    }
}

#[test]
fn set_operations_agree_with_plain_sets() {
    for mut draw in draw::seeded(500) {
        let (a, b) = (paths(&mut draw), paths(&mut draw));
        let (left, right) = (FieldSet::from_iter(a.clone()), FieldSet::from_iter(b.clone()));
        assert_eq!(left.union(&right), FieldSet::from_iter(&a | &b));
        assert_eq!(left.difference(&right), FieldSet::from_iter(&a - &b));
        assert_eq!(left.intersection(&right), FieldSet::from_iter(&a & &b));
        assert!(b.iter().all(|path| left.contains(path) == a.contains(path)));
    }
}

/// A key is read as serde_json reads its JSON, or is refused.
#[test]
fn fuzzed_keys_are_refused_or_respelled() {
    let seeds = [r#"k:{"a":"x","b":10}"#, r#"k:{"a":"x,y"}"#, r#"v:"x""#, "v:1.5", "i:1", "f:a", "."];
    let pieces =
        ["\"", "\\", ",", ":", "{", "}", "0", "-", "e9", "a", "c", " ", "<", "é", "\u{7f}", "99999999999999999999"];
    let (mut accepted, mut refused) = (0, 0);
    for mut draw in draw::seeded(10_000) {
        let mut key: Vec<_> = draw.one(&seeds).chars().map(String::from).collect();
        for _ in 0..draw.rng.usize(1..3) {
            let start = draw.rng.usize(..=key.len());
            let end = key.len().min(start + draw.rng.usize(..2));
            key.splice(start..end, draw.rng.bool().then(|| draw.one(&pieces).to_owned()));
        }
        let key = key.concat();
        let parsed = FieldSet::from_fields_v1(&json!({&key: {}})).ok();
        if let Some(keys) = key.strip_prefix("k:") {
            let keys = serde_json::from_str(keys).ok().filter(Value::is_object);
            assert_eq!(parsed, keys.map(|keys| FieldSet::from_iter([Path::default().item(keys)])), "{key}");
        }
        match parsed {
            Some(set) => {
                assert_eq!(read(set.to_fields_v1()).to_string(), set.to_string(), "{key}");
                accepted += 1;
            }
            None => refused += 1,
        }
    }
    assert!(accepted > 1000 && refused > 1000, "{accepted} accepted, {refused} refused");
}
