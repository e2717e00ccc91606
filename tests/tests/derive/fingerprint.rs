//! The fingerprint's stored form. Users keep these values, so none of them may ever change.

use std::collections::{BTreeMap, HashSet};

use strategy_core::kube::fingerprint;
use twox_hash::XxHash3_128;

use crate::equality::Semantic;
use crate::support::*;

fn of(spec: impl Serialize) -> String {
    fingerprint::<Semantic<_>>(&Semantic { metadata: ObjectMeta::default(), spec }).to_string()
}

/// The fingerprint of a root whose `spec` has these bytes.
fn hashed(parts: &[&[u8]]) -> String {
    format!("v1-{:032x}", XxHash3_128::oneshot(&[b"rspec\xff", &parts.concat()[..], b"\xfe"].concat()))
}

#[test]
fn the_encoding_is_the_one_that_the_manual_gives() {
    #[derive(Serialize)]
    struct Fields {
        b: bool,
        absent: Option<u8>,
        a: bool,
    }
    #[derive(Serialize)]
    enum Choice {
        Unit,
        Holds(Option<bool>),
    }
    assert_eq!(of("é"), hashed(&[b"s\xc3\xa9\xff"]));
    assert_eq!(of(-2), hashed(&[b"i", &(-2_i64).to_le_bytes()]));
    assert_eq!(of(u64::MAX), hashed(&[b"b18446744073709551615\xff"]));
    assert_eq!(of(0.5), hashed(&[b"d", &0.5_f64.to_le_bytes()]));
    assert_eq!(of(Quantity("-1500m".into())), hashed(&[b"q", &(-1_i64).to_le_bytes(), &15_u128.to_le_bytes(), &[1]]));
    assert_eq!(of([Some(true), None]), hashed(&[b"lt0\xfe"]));
    assert_eq!(of(HashSet::from([true, false])), hashed(&[b"lft\xfe"]));
    assert_eq!(of(BTreeMap::from([(9, Some(true)), (10, None)])), hashed(&[b"m10\xff09\xfft\xfe"]));
    assert_eq!(of(Fields { b: true, absent: None, a: false }), hashed(&[b"ra\xfffb\xfft\xfe"]));
    #[derive(Serialize, Default)]
    struct Many {
        f: bool,
        termination_b: bool,
        e: bool,
        d: bool,
        termination_a: bool,
        c: bool,
    }
    let many = b"rc\xfffd\xfffe\xffff\xffftermination_a\xffftermination_b\xfff\xfe";
    assert_eq!(of(Many::default()), hashed(&[many]));
    assert_eq!(of([Choice::Unit, Choice::Holds(None)]), hashed(&[b"lsUnit\xffrHolds\xff0\xfe\xfe"]));
}

#[test]
fn golden_values_hold() {
    let restarted = json!({"metadata": {"annotations": {"example.com/restart": "1"}}});
    let found = [
        fingerprint::<Database>(&database(json!({}))),
        fingerprint::<Database>(&database(restarted)),
        fingerprint::<Slices>(&slice(json!([{"addresses": ["10.0.0.1"], "conditions": {"ready": true}}]))),
    ];
    assert_eq!(
        json!(found),
        json!([
            "v1-b8083331cefffa556f723ad4771effdc",
            "v1-dc3da2f9d91d175de95839066dc80370",
            "v1-f47d57650e8f77e987de1991c29bb43f"
        ])
    );
}

#[test]
fn a_later_release_of_a_type_keeps_the_value_while_its_new_fields_are_absent() {
    #[derive(Strategy, Deserialize)]
    #[generation(tracks(a, b))]
    struct Before {
        metadata: ObjectMeta,
        a: u8,
        b: u8,
    }
    #[derive(Strategy, Deserialize)]
    #[generation(tracks(a, b, added, list, metadata.labels["added"]))]
    struct After {
        b: u64,
        added: Option<u8>,
        #[serde(default)]
        list: Vec<u8>,
        a: Option<u8>,
        metadata: ObjectMeta,
    }
    let fields = json!({"a": 1, "b": 2});
    let before = fingerprint::<Before>(&object(&[&fields]));
    assert_eq!(fingerprint::<After>(&object(&[&fields])), before);
    assert_ne!(fingerprint::<After>(&object(&[&fields, &json!({"added": 0})])), before);
}

#[test]
fn a_number_in_a_json_value_is_encoded_as_any_other() {
    let read = |text| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!([of(read("-2")), of(read("0.5")), of(read("18446744073709551615"))], [of(-2), of(0.5), of(u64::MAX)]);
}

#[test]
fn a_hash_set_of_any_crate_is_sorted() {
    let members: hashbrown::HashSet<u8, std::hash::RandomState> = (0..50).collect();
    assert_eq!(of(members), of(Vec::from_iter(0..50)));
}

#[test]
fn a_flattened_struct_is_encoded_as_its_fields() {
    #[derive(Serialize)]
    struct Inner {
        absent: Option<u8>,
        empty: Vec<u8>,
        set: bool,
    }
    #[derive(Serialize)]
    struct Outer {
        #[serde(flatten)]
        inner: Inner,
    }
    assert_eq!(of(Outer { inner: Inner { absent: None, empty: vec![], set: true } }), hashed(&[b"rset\xfft\xfe"]));
}

#[test]
fn a_keyed_list_is_encoded_as_the_manual_says() {
    #[derive(Serialize)]
    struct Item {
        id: bool,
        on: bool,
    }
    #[derive(Strategy)]
    struct Root {
        metadata: ObjectMeta,
        #[strategy(key(id))]
        spec: Vec<Item>,
    }
    let root = Root { metadata: ObjectMeta::default(), spec: [true, false].map(|id| Item { id, on: true }).into() };
    let items = b"krid\xfff\xferid\xfffon\xfft\xferid\xfft\xferid\xffton\xfft\xfe\xfe";
    assert_eq!(fingerprint::<Root>(&root).to_string(), hashed(&[items]));
}
