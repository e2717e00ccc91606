//! Seeded properties. Values are drawn from few choices, so that many pairs are equal.

use std::collections::HashMap;

use fastrand::Rng;
use k8s_openapi::api::discovery::v1::EndpointSlice;

use crate::equality::{exactly_same, same};
use crate::support::*;

/// Spellings with their value in thousandths, or `None` for text that is no quantity.
const QUANTITIES: [(&str, Option<u64>); 6] = [
    ("1Ki", Some(1_024_000)),
    ("1024", Some(1_024_000)),
    ("0.5", Some(500)),
    ("500m", Some(500)),
    ("1kb", None),
    ("1KB", None),
];

/// Has no `PartialEq`, so that nothing but the serializer decides.
#[derive(Serialize, Clone, Debug)]
struct Tree {
    size: Option<Quantity>,
    text: Option<&'static str>,
    child: Option<Box<Tree>>,
    list: Option<Vec<Tree>>,
    map: Option<HashMap<&'static str, Tree>>,
}

fn maybe<T>(rng: &mut Rng, one_in: u8, draw: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (rng.u8(..one_in) == 0).then(|| draw(rng))
}

impl Tree {
    fn draw(rng: &mut Rng, depth: u8) -> Self {
        let spelling = |rng: &mut Rng| rng.choice(QUANTITIES).unwrap().0;
        let count = |rng: &mut Rng| if depth == 0 { 0 } else { rng.usize(..3) };
        Self {
            size: maybe(rng, 2, |rng| Quantity(spelling(rng).into())),
            text: maybe(rng, 6, spelling),
            child: (count(rng) == 2).then(|| Box::new(Self::draw(rng, depth - 1))),
            list: maybe(rng, 3, |rng| (0..count(rng)).map(|_| Self::draw(rng, depth - 1)).collect()),
            map: maybe(rng, 3, |rng| {
                ["a", "b"][..count(rng)].iter().map(|key| (*key, Self::draw(rng, depth - 1))).collect()
            }),
        }
    }

    /// A copy in which a few fields, at any depth, are drawn again.
    fn near(&self, rng: &mut Rng) -> Self {
        let mut copy = Self {
            child: self.child.as_ref().map(|child| Box::new(child.near(rng))),
            list: self.list.as_ref().map(|list| list.iter().map(|item| item.near(rng)).collect()),
            map: self
                .map
                .as_ref()
                .map(|map| ["b", "a"].into_iter().filter_map(|key| Some((key, map.get(key)?.near(rng)))).collect()),
            ..self.clone()
        };
        let other = Self::draw(rng, 0);
        match rng.u8(..10) {
            0 => copy.size = other.size,
            1 => copy.text = other.text,
            2 | 3 => copy.list = other.list,
            4 | 5 => copy.map = other.map,
            6 => copy.child = None,
            _ => {}
        }
        copy
    }

    /// The plain reference: the rules written out for this one type.
    fn meaning(&self) -> Value {
        let value = |text: &str| QUANTITIES.iter().find(|(known, _)| *known == text).unwrap().1;
        json!([
            self.size.as_ref().map(|size| value(&size.0).map_or_else(|| json!(size), Value::from)),
            self.text,
            self.child.as_deref().map(Self::meaning),
            self.list.iter().flatten().map(Self::meaning).collect::<Value>(),
            self.map.iter().flatten().map(|(key, value)| (*key, value.meaning())).collect::<Value>(),
        ])
    }
}

/// `same` also ties the generation, `changes` and the fingerprint to each answer.
#[test]
fn equality_is_an_equivalence_that_agrees_with_the_reference() {
    let mut rng = Rng::with_seed(2);
    let (mut respelt, mut different) = (0, 0);
    for _ in 0..1_000 {
        let a = Tree::draw(&mut rng, 2);
        let b = a.near(&mut rng);
        let c = b.near(&mut rng);
        let equal = same(&a, &b);
        assert_eq!(equal, a.meaning() == b.meaning(), "{a:?}\n{b:?}");
        assert_eq!(exactly_same(&a, &b), json!(a) == json!(b), "{a:?}\n{b:?}");
        assert!(same(&a, &a), "reflexive: {a:?}");
        assert_eq!(same(&b, &a), equal, "symmetric: {a:?}\n{b:?}");
        assert!(!(equal && same(&b, &c)) || same(&a, &c), "transitive: {a:?}\n{b:?}\n{c:?}");
        respelt += usize::from(equal && json!(a) != json!(b));
        different += usize::from(!equal);
    }
    assert!(respelt > 30 && different > 100, "{respelt} equal in another spelling, {different} different");
}

fn draw_slice(rng: &mut Rng) -> EndpointSlice {
    let flag = |rng: &mut Rng| maybe(rng, 3, Rng::bool);
    let endpoint = |rng: &mut Rng| {
        let conditions = maybe(
            rng,
            2,
            |rng| json!({"ready": maybe(rng, 6, Rng::bool), "serving": flag(rng), "terminating": flag(rng)}),
        );
        json!({"addresses": ["a"], "nodeName": maybe(rng, 3, |_| "n"), "conditions": conditions})
    };
    let mut slice = slice((0..rng.usize(1..3)).map(|_| endpoint(rng)).collect());
    slice.metadata.generation = maybe(rng, 2, |rng| rng.i64(1..9));
    slice.metadata.labels = maybe(rng, 2, |rng| maybe(rng, 6, |_| ("a".into(), "b".into())).into_iter().collect());
    slice
}

#[test]
fn preparing_twice_equals_preparing_once_and_changes_explain_the_generation() {
    let mut rng = Rng::with_seed(3);
    let (mut stayed, mut dropped) = (0, 0);
    for _ in 0..2_000 {
        let mut gates =
            || Context::default().with_gate(NODE_NAME, rng.u8(..4) == 0).with_gate(TERMINATING, rng.u8(..4) == 0);
        let (then, now) = (gates(), gates());
        let (mut old, mut new) = (draw_slice(&mut rng), draw_slice(&mut rng));

        Slices::prepare_for_create(&mut old, &then);
        let mut again = old.clone();
        assert_eq!((Slices::prepare_for_create(&mut again, &then), &again), (vec![], &old));

        dropped += Slices::prepare_for_update(&mut new, &old, &now).len();
        let mut again = new.clone();
        assert_eq!((Slices::prepare_for_update(&mut again, &old, &now), &again), (vec![], &new));

        let stays = Slices::changes(&new, &old).is_empty();
        assert_eq!(new.metadata.generation, Some(if stays { 1 } else { 2 }), "{old:?}\n{new:?}");
        stayed += usize::from(stays);
    }
    assert!(stayed > 50 && dropped > 500, "{stayed} stayed, {dropped} dropped");
}

#[test]
fn any_text_may_stand_as_a_quantity_and_a_shifted_point_keeps_its_value() {
    const PIECES: [&str; 18] = [
        "0",
        "1",
        "9",
        "999999999999999999999",
        ".",
        "-",
        "+",
        "e",
        "E",
        "i",
        "Ki",
        "Ei",
        "m",
        "n",
        "2147483647",
        " ",
        "é",
        "e-",
    ];
    let mut rng = Rng::with_seed(4);
    for _ in 0..3_000 {
        let text: String = (0..rng.usize(..7)).map(|_| rng.choice(PIECES).unwrap()).collect();
        assert!(same(Quantity(text.clone()), Quantity(text.clone())), "{text:?}");
        assert!(!same(Quantity(text.clone()), Quantity(format!("{text}?"))), "{text:?}");

        let (digits, exponent) = (rng.u64(..), rng.i32(-6..40));
        let shifted = format!("{}.{:03}e{}", digits / 1000, digits % 1000, exponent + 3);
        assert!(same(Quantity(format!("{digits}e{exponent}")), Quantity(shifted.clone())), "{shifted}");
        assert!(!same(Quantity(format!("{}e{exponent}", digits ^ 1)), Quantity(shifted.clone())), "{shifted}");
    }
}
