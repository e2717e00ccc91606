//! Semantic and exact equality.

use std::collections::{BTreeMap, HashMap, HashSet};

use k8s_openapi::api::core::v1::{PodSpec, Volume};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, Time};

use crate::support::*;

#[derive(Strategy)]
pub struct Semantic<T> {
    pub metadata: ObjectMeta,
    pub spec: T,
}

#[derive(Strategy)]
#[generation(exact)]
pub struct Exact<T> {
    metadata: ObjectMeta,
    spec: T,
}

pub fn same<T: Serialize>(a: T, b: T) -> bool {
    let [a, b] = [a, b].map(|spec| Semantic { metadata: ObjectMeta::default(), spec });
    raised_between::<Semantic<T>>(&a, b).is_empty()
}

pub fn exactly_same<T: Serialize>(a: T, b: T) -> bool {
    let [a, b] = [a, b].map(|spec| Exact { metadata: ObjectMeta::default(), spec });
    raised_between::<Exact<T>>(&a, b).is_empty()
}

fn pod(container: Value) -> PodSpec {
    serde_json::from_value(json!({"containers": [container]})).unwrap()
}

#[test]
fn quantities_compare_by_value() {
    let classes: &[&[&str]] = &[
        &["1Gi", "1024Mi", "1073741824", "+1Gi", "1.0Gi", "1048576Ki", "1073741824000m", "1.073741824e9"],
        &["1G", "1e9", "1E9", "1000M", "0.001T"],
        &["0", "-0", "0Gi", "0.0", "0e5", "000"],
        &["0.5", ".5", "500m", "5e-1"],
        &["-500m"],
        &["1.5Ki", "1536"],
        &["1Ei", "1152921504606846976"],
        &["1E", "1e18"],
        &["9007199254740992"],
        &["9007199254740993"],
        &["1n", "0.1n", "1e-30", "0.000000001"],
        &["8Ei", "9Ei", "9223372036854775807"],
        &["1e2147483647"],
        &["lots"],
        &["Lots"],
        &["1GiB"],
        &["1gi"],
        &["1 Gi"],
        &[""],
    ];
    let all: Vec<_> =
        (0..).zip(classes).flat_map(|(class, texts)| texts.iter().map(move |text| (class, *text))).collect();
    for (class, text) in &all {
        for (other_class, other) in &all {
            let equal = same(Quantity((*text).into()), Quantity((*other).into()));
            assert_eq!(equal, class == other_class, "{text:?} and {other:?}");
        }
    }
}

#[test]
fn a_string_is_not_a_quantity() {
    assert!(!same("1Gi", "1024Mi"));
}

#[test]
fn the_rules_reach_inside_foreign_types() {
    let plain = || pod(json!({"name": "a", "resources": {"limits": {"memory": "1Gi"}}}));
    let respelt =
        || pod(json!({"name": "a", "env": [], "resources": {"limits": {"memory": "1024Mi"}, "requests": {}}}));
    assert!(same(plain(), respelt()));
    assert!(!exactly_same(plain(), respelt()));
    assert!(exactly_same(respelt(), respelt()));
}

#[test]
fn absent_equals_an_empty_list_or_map_and_nothing_else() {
    assert!(same(None, Some(Vec::<u8>::new())));
    assert!(same(None, Some(BTreeMap::<u8, u8>::new())));
    assert!(!exactly_same(None, Some(Vec::<u8>::new())));
    assert!(!exactly_same(None, Some(BTreeMap::<u8, u8>::new())));
    assert!(!same(None, Some("")) && !same(None, Some(0)) && !same(None, Some(false)));
    let volume = |empty_dir| Volume { empty_dir, ..Volume::default() };
    assert!(!same(volume(None), volume(Some(Default::default()))));
}

#[test]
fn an_item_or_a_key_counts_even_if_its_value_is_empty() {
    assert!(!same(vec![], vec![Vec::<u8>::new()]));
    assert!(!same(vec![None, Some(1)], vec![Some(1), None]));
    assert!(!same(BTreeMap::new(), BTreeMap::from([("a", Vec::<u8>::new())])));
    assert!(same(BTreeMap::from([("a", None)]), BTreeMap::from([("a", Some(Vec::<u8>::new()))])));
}

#[test]
fn an_empty_struct_with_a_flattened_field_is_not_absent() {
    #[derive(Serialize, Default)]
    struct Open {
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }
    assert!(!same(None, Some(Open::default())));
}

#[test]
fn the_order_of_a_hash_map_or_set_never_counts_and_that_of_a_list_does() {
    let map = |last| (0..50).map(|key| (key, key.min(last))).collect::<HashMap<_, _>>();
    let set = |count| (0..count).map(|item: u8| item.to_string()).collect::<HashSet<_>>();
    assert!(same(map(50), map(50)) && exactly_same(map(50), map(50)) && !same(map(50), map(48)));
    assert!(same(set(50), set(50)) && !same(set(50), set(49)));
    assert!(!same([1, 2], [2, 1]));
}

#[test]
fn neighbouring_values_do_not_run_together() {
    for length in (0..40).chain([1_020, 5_000]) {
        let text =
            |changed| (0..=length).map(|index| if Some(index) == changed { 'b' } else { 'a' }).collect::<String>();
        let differs_at = |index| !same(text(None), text(Some(index)));
        assert!(same(text(None), text(None)) && (0..=length).rev().take(41).all(differs_at), "{length}");
    }
    assert!(!same(["ab", "c"], ["a", "bc"]));
    assert!(!same(vec![vec![1], vec![2]], vec![vec![1, 2]]));
    assert!(!same(json!({"a": {"b": 1}}), json!({"a": {}, "b": 1})));
}

#[test]
fn numbers_compare_as_json_would_carry_them() {
    assert!(same(json!(1), json!(1.0)) && same(0.0, -0.0) && same(f64::NAN, f64::NAN));
    assert!(!same(u64::MAX, u64::MAX - 1) && !same(0.1 + 0.2, 0.3) && !same(i128::MIN, i128::MAX));
}

#[test]
fn times_compare_at_the_precision_of_the_wire() {
    let at = |nanoseconds| jiff::Timestamp::new(1_700_000_000, nanoseconds).unwrap();
    assert!(same(Time(at(0)), Time(at(900_000_000))));
    assert!(same(MicroTime(at(1_000)), MicroTime(at(1_900))));
    assert!(!same(MicroTime(at(1_000)), MicroTime(at(2_000))));
}

#[test]
fn a_value_that_cannot_be_serialized_counts_as_changed() {
    struct Broken;
    impl Serialize for Broken {
        fn serialize<Z: serde::Serializer>(&self, _: Z) -> Result<Z::Ok, Z::Error> {
            Err(serde::ser::Error::custom("broken"))
        }
    }
    let root = || Semantic { metadata: ObjectMeta::default(), spec: vec![Broken] };
    assert!(Semantic::differs(&root(), &root()));
    assert_eq!(Semantic::changes(&root(), &root())[0].path, "spec[0]");
}

#[test]
fn an_equality_that_overlooks_a_field_is_not_believed() {
    #[derive(Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
    struct Term {
        until: Option<u8>,
    }
    impl PartialEq for Term {
        fn eq(&self, other: &Self) -> bool {
            self.until.is_none() || self.until == other.until
        }
    }
    #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, PartialEq, schemars::JsonSchema)]
    #[kube(group = "example.com", version = "v1", kind = "Lease")]
    struct LeaseSpec {
        #[strategy(immutable)]
        term: Term,
        terms: Option<Vec<Term>>,
    }
    let until = |until: Value| json!({"spec": {"term": {"until": until}, "terms": [{"until": until}]}});
    assert_eq!(raised::<Lease>(&until(json!(1)), until(Value::Null)), "spec.term.until, spec.terms[0].until");
    assert_eq!(refused::<Lease>(&until(json!(1)), until(Value::Null)), "spec.term");
    let rules = json!(strategy_core::kube::crd::<Lease>().unwrap()).to_string();
    assert!(
        rules.contains("(has(self.until) ? has(oldSelf.until) && self.until == oldSelf.until : !has(oldSelf.until))"),
        "{rules}"
    );
}

#[test]
fn each_key_of_a_flattened_map_counts_whatever_its_value() {
    #[derive(Serialize, Deserialize)]
    struct Open {
        known: Option<u8>,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    #[derive(Strategy, Deserialize)]
    struct Root {
        metadata: ObjectMeta,
        #[strategy(immutable)]
        volume: Open,
    }
    let open = |fields| serde_json::from_value::<Open>(fields).unwrap();
    for blank in [json!({}), json!([]), Value::Null] {
        assert!(!same(open(json!({})), open(json!({"tls": blank}))), "{blank}");
    }
    assert!(same(open(json!({})), open(json!({"known": null}))));
    let swapped = json!({"volume": {"emptyDir": null, "hostPath": {}}});
    assert_eq!(refused::<Root>(&json!({"volume": {"emptyDir": {}}}), swapped), "volume");
}

/// `.ci/run` repeats this with the features of serde_json that change how a `Value` is written.
#[test]
fn a_json_value_counts_by_its_meaning() {
    let read = |text| serde_json::from_str::<Value>(text).unwrap();
    assert!(same(read(r#"{"a": 1, "b": 1e2}"#), read(r#"{"b": 100, "a": 1.0}"#)));
    assert!(same(read("0.10"), read("0.1")));
    assert!(!same(read("1"), read("1.5")));
}
