//! Seeded random selectors and continue tokens.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use fastrand::Rng;
use kube::Client;
use kube::core::{Expression, Selector, SelectorExt};
use serde_json::{Value, json};
use strategy_tests::reference::Reference;
use strategy_tests::scenario::Reply;

use crate::support::{bare, create, get, send};

const KEYS: [&str; 3] = ["a", "in", "example.com/b"];
const VALUES: [&str; 4] = ["", "x", "notin", "2"];

const LABEL_PIECES: [&str; 22] = [
    "a",
    "a",
    "in",
    "notin",
    "example.com/b",
    "x",
    "2",
    "=",
    "==",
    "!=",
    "!",
    "<",
    ">",
    "(",
    ")",
    ",",
    ",",
    " ",
    " in (",
    "é",
    "/",
    "\t",
];
const FIELD_PIECES: [&str; 13] =
    ["metadata.name", "metadata.name=", "metadata.namespace", "m0", "m1", "=", "==", "!=", "!", ",", "\\", " ", "é"];

fn pick<'a>(rng: &mut Rng, pool: &[&'a str]) -> &'a str {
    pool[rng.usize(..pool.len())]
}

fn junk(rng: &mut Rng, pieces: &[&str]) -> String {
    (0..rng.usize(1..8)).map(|_| pick(rng, pieces)).collect()
}

/// A namespace of ConfigMaps, `m0` to `m7`, with labels.
struct Maps {
    client: Client,
    path: String,
    labels: Vec<BTreeMap<String, String>>,
}

impl Maps {
    async fn new(client: Client, namespace: &str) -> Self {
        create(&client, "/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).await;
        let (path, mut rng) = (format!("/api/v1/namespaces/{namespace}/configmaps"), Rng::with_seed(0));
        let mut labels = Vec::new();
        for index in 0..8 {
            let some = KEYS.map(|key| rng.bool().then(|| (key.to_owned(), pick(&mut rng, &VALUES).to_owned())));
            labels.push(some.into_iter().flatten().collect());
            create(&client, &path, &json!({"metadata": {"name": format!("m{index}"), "labels": labels[index]}})).await;
        }
        Self { client, path, labels }
    }

    async fn list(&self, query: &[(&str, &str)]) -> Reply {
        let encoded = |text: &str| text.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>();
        let query: Vec<_> = query.iter().map(|(name, value)| format!("{name}={}", encoded(value))).collect();
        get(&self.client, &format!("{}?{}", self.path, query.join("&"))).await
    }
}

fn items(reply: &Reply) -> &[Value] {
    reply.body["items"].as_array().map_or(&[], Vec::as_slice)
}

fn names(reply: &Reply) -> Vec<String> {
    items(reply).iter().map(|item| item["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

fn expression(rng: &mut Rng) -> Expression {
    let (key, value) = (pick(rng, &KEYS).to_owned(), pick(rng, &VALUES).to_owned());
    let set = BTreeSet::from([value.clone(), pick(rng, &VALUES).to_owned()]);
    match rng.u8(..6) {
        0 => Expression::In(key, set),
        1 => Expression::NotIn(key, set),
        2 => Expression::Equal(key, value),
        3 => Expression::NotEqual(key, value),
        4 => Expression::Exists(key),
        _ => Expression::DoesNotExist(key),
    }
}

#[tokio::test]
async fn label_selectors_select_what_kube_says_they_match() {
    let (maps, mut rng) = (Maps::new(bare().build().client(), "fuzz").await, Rng::with_seed(1));
    for _ in 0..300 {
        let selector: Selector = (0..rng.usize(1..4)).map(|_| expression(&mut rng)).collect();
        let text = selector.to_string().replace(',', pick(&mut rng, &[",", " , ", ",\t"]));
        let matching = maps.labels.iter().enumerate().filter(|(_, labels)| selector.matches(labels));
        let reply = maps.list(&[("labelSelector", &text)]).await;
        assert_eq!(
            (reply.code, names(&reply)),
            (200, matching.map(|(index, _)| format!("m{index}")).collect()),
            "{text}"
        );
    }
}

fn junk_selectors(count: usize) -> impl Iterator<Item = (&'static str, String)> {
    let mut rng = Rng::with_seed(2);
    (0..count).flat_map(move |_| {
        [("labelSelector", junk(&mut rng, &LABEL_PIECES)), ("fieldSelector", junk(&mut rng, &FIELD_PIECES))]
    })
}

#[tokio::test]
async fn any_text_is_a_selector_or_a_bad_request() {
    let maps = Maps::new(bare().build().client(), "fuzz").await;
    let mut outcomes = BTreeSet::new();
    for (parameter, text) in junk_selectors(1000) {
        outcomes.insert((parameter, maps.list(&[(parameter, &text)]).await.code));
    }
    let expected = [("fieldSelector", 200), ("fieldSelector", 400), ("labelSelector", 200), ("labelSelector", 400)];
    assert_eq!(outcomes, expected.into());
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn any_text_selects_what_it_does_on_a_real_server() {
    let (reference, namespace) = (Reference::shared(), format!("fuzz-{}", fastrand::u32(..)));
    let real = Maps::new(reference.client().await, &namespace).await;
    let fake = Maps::new(bare().build().client(), &namespace).await;
    let mut mismatches = Vec::new();
    for (parameter, text) in junk_selectors(300) {
        let query = [(parameter, text.as_str())];
        let [real, fake] = [real.list(&query).await, fake.list(&query).await].map(|reply| (reply.code, names(&reply)));
        if real != fake {
            mismatches.push(format!("{parameter}={text:?}: real {real:?}, fake {fake:?}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[tokio::test]
async fn pages_add_up_to_the_first_snapshot_whatever_is_written_between_them() {
    let (maps, mut rng) = (Maps::new(bare().build().client(), "fuzz").await, Rng::with_seed(3));
    for _ in 0..40 {
        let (selector, limit) = (pick(&mut rng, &["", "a", "!a"]), rng.usize(1..4).to_string());
        let whole = maps.list(&[("labelSelector", selector)]).await;
        let (mut paged, mut token) = (Vec::new(), Some(String::new()));
        while let Some(next) = token {
            let page = maps.list(&[("labelSelector", selector), ("limit", &limit), ("continue", &next)]).await;
            paged.extend_from_slice(items(&page));
            token = page.body["metadata"]["continue"].as_str().filter(|token| !token.is_empty()).map(str::to_owned);

            let name = format!("m{}", rng.u8(..12));
            let labels = json!({pick(&mut rng, &KEYS): pick(&mut rng, &VALUES)});
            let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}});
            match rng.u8(..3) {
                0 => send(&maps.client, &format!("DELETE {}/{name}", maps.path), "json", &json!({})).await,
                _ => {
                    send(&maps.client, &format!("PATCH {}/{name}?fieldManager=m&force=true", maps.path), "apply", &map)
                        .await
                }
            };
        }
        assert_eq!(paged, items(&whole));
    }
}

#[tokio::test]
async fn no_continue_token_leads_outside_its_request() {
    let (client, mut rng) = (bare().build().client(), Rng::with_seed(4));
    let maps = Maps::new(client.clone(), "fuzz").await;
    for neighbour in ["fuz", "fuzz-a", "fuzzz"] {
        Maps::new(client.clone(), neighbour).await;
    }
    let genuine = maps.list(&[("limit", "2")]).await.body["metadata"]["continue"].as_str().unwrap().to_owned();
    let mut codes = BTreeSet::new();
    for _ in 0..1000 {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(&genuine).unwrap();
        for _ in 0..rng.usize(1..3) {
            let start = rng.usize(..=bytes.len());
            let end = (start + rng.usize(..3)).min(bytes.len());
            let pieces =
                ["", "../", "/", "\"", "0", "9", "-", "99999999999999999999", "\\u0000", "é", "null", "{", "~"];
            bytes.splice(start..end, pick(&mut rng, &pieces).bytes());
        }
        let mut token = BASE64_URL_SAFE_NO_PAD.encode(bytes);
        if rng.u8(..8) == 0 {
            token.insert(rng.usize(..token.len()), rng.char(..));
        }
        let reply = maps.list(&[("limit", "2"), ("continue", &token)]).await;
        assert!(items(&reply).iter().all(|item| item["metadata"]["namespace"] == "fuzz"), "{token}");
        codes.insert(reply.code);
    }
    // A revision that the server has not reached is a 504.
    assert_eq!(codes, [200, 400, 504].into());
}
