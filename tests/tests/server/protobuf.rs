//! Protobuf bodies, as Go's clients send them.

use std::collections::BTreeSet;

use fastrand::Rng;
use kube::{Client, CustomResourceExt};
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::limits;
use strategy_examples::database::Database;
use strategy_tests::reference::Reference;
use strategy_tests::scenario;

use crate::support::DATABASES;

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const JSON: &str = "application/json";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// What a real server encoded for the JSON file of the same name, and where it is created.
const SAMPLES: [(&str, &[u8], &str); 2] = [
    (include_str!("protobuf/definition.json"), include_bytes!("protobuf/definition.pb"), CRDS),
    (include_str!("protobuf/pod.json"), include_bytes!("protobuf/pod.pb"), "/api/v1/namespaces/default/pods"),
];

async fn dry_run(client: &Client, collection: &str, body: Vec<u8>, content_type: &str, accept: &str) -> (u16, Vec<u8>) {
    let request = http::Request::post(format!("{collection}?dryRun=All&fieldManager=test"));
    let request = request.header("Content-Type", content_type).header("Accept", accept).body(body.into()).unwrap();
    let (head, body) = client.send(request).await.unwrap().into_parts();
    (head.status.as_u16(), body.collect_bytes().await.unwrap().into())
}

/// The answer, less what differs between any two creations.
async fn created(client: &Client, collection: &str, body: Vec<u8>, content_type: &str) -> (u16, Value) {
    let (code, answer) = dry_run(client, collection, body, content_type, JSON).await;
    let mut object: Value = serde_json::from_slice(&answer).unwrap();
    object["metadata"]["uid"].take();
    (code, object)
}

fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for mut varint in [usize::from(number) << 3 | 2, content.len()] {
        while varint >= 0x80 {
            encoded.push(varint as u8 | 0x80);
            varint >>= 7;
        }
        encoded.push(varint as u8);
    }
    [&encoded, content].concat()
}

fn enveloped(message: &[u8]) -> Vec<u8> {
    [b"k8s\0".as_slice(), &field(2, message)].concat()
}

#[tokio::test(start_paused = true)]
async fn a_body_reads_as_its_json() {
    let client = FakeCluster::new().client();
    for (json, protobuf, collection) in SAMPLES {
        let expected = created(&client, collection, json.into(), JSON).await;
        assert_eq!(expected.0, 201, "{}", expected.1);
        assert_eq!(created(&client, collection, protobuf.into(), PROTOBUF).await, expected);
    }
}

#[tokio::test]
async fn a_custom_resource_takes_none() {
    let client = FakeCluster::builder().definition(&Database::crd()).build().client();
    let (code, status) = created(&client, DATABASES, enveloped(&field(1, &field(1, b"a"))), PROTOBUF).await;
    assert_eq!(code, 415);
    assert!(status["message"].as_str().unwrap().contains("custom resource"), "{status}");
}

#[tokio::test]
async fn depth_and_reserved_keys_are_refused() {
    let client = FakeCluster::new().client();
    let negations = (0..20 * limits::NESTING_DEPTH).fold(Vec::new(), |schema, _| field(28, &schema));
    let deep = field(2, &field(7, &field(4, &field(1, &negations))));
    let reserved = field(2, &field(1, b"$serde_json::private::RawValue"));
    for (collection, message, cause) in [(CRDS, deep, "levels deep"), (MAPS, reserved, "is reserved")] {
        let (code, status) = created(&client, collection, enveloped(&message), PROTOBUF).await;
        assert!(code == 400 && status["message"].as_str().unwrap().contains(cause), "{status}");
    }
}

#[tokio::test]
async fn no_damaged_body_is_a_server_error() {
    let (client, mut rng, mut codes) = (FakeCluster::new().client(), Rng::with_seed(3), BTreeSet::new());
    for round in 0..3000 {
        let (_, sample, collection) = SAMPLES[round % SAMPLES.len()];
        let mut body = sample.to_vec();
        for _ in 0..rng.usize(1..4) {
            let (at, other) = (rng.usize(..body.len()), rng.usize(..body.len()));
            match rng.u8(..8) {
                0 => body.truncate(at + 1),
                1 => body.swap(at, other),
                2 => body[at..].iter_mut().take(10).for_each(|byte| *byte = 0xff),
                3 | 4 => body[at] = rng.u8(..),
                _ => body[at] ^= 1 << rng.u8(..8),
            }
        }
        let (code, answer) = dry_run(&client, collection, body, PROTOBUF, JSON).await;
        assert!(code < 500, "round {round}: {}", String::from_utf8_lossy(&answer));
        codes.insert(code);
    }
    assert!(codes.is_superset(&[201, 400, 422].into()), "{codes:?}");
}

/// A real server encodes each object that a scenario creates, as JSON and as protobuf. Both must read the same here.
#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn every_kind_reads_as_a_real_server_writes_it() {
    let reference = Reference::shared();
    let (real, fake) = (reference.client().await, FakeCluster::new().client());
    let (mut kinds, mut failures) = (BTreeSet::new(), Vec::new());
    let steps = scenario::all().into_iter().flat_map(|scenario| scenario.steps);
    for step in steps.filter(|step| step.expect["code"] == 201 && json!(step.body)["metadata"]["name"].is_string()) {
        let Some(path) = step.request.strip_prefix("POST ") else { continue };
        let collection = path.split('?').next().unwrap().replace("@ID@", "default");
        let mut body = json!(step.body).to_string().replace("@ID@", "default").into_bytes();
        let (code, mut json) = dry_run(&real, &collection, body.clone(), JSON, JSON).await;
        let mut answer = serde_json::from_slice::<Value>(&json).unwrap_or_default();
        let kind = answer["kind"].clone();
        if code != 201 || kind == "Status" || kind.to_string().contains("Review") {
            continue;
        }
        if kind == "Job" {
            // A selector that a server has drawn can be sent again only as a manual one.
            answer["spec"]["manualSelector"] = true.into();
            body = answer.to_string().into_bytes();
            json = dry_run(&real, &collection, body.clone(), JSON, JSON).await.1;
        }
        let (_, protobuf) = dry_run(&real, &collection, body, JSON, PROTOBUF).await;
        let [mut expected, mut read] =
            [created(&fake, &collection, json, JSON).await.1, created(&fake, &collection, protobuf, PROTOBUF).await.1];
        [&mut expected, &mut read].into_iter().for_each(forget_what_is_drawn);
        failures.extend(scenario::differences(&expected, &read).into_iter().map(|why| format!("{collection}: {why}")));
        kinds.insert(read["kind"].to_string());
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(kinds.len() > 50, "{kinds:?}");
}

/// The real server was asked twice, and each time drew ids and ports and read its clock.
fn forget_what_is_drawn(value: &mut Value) {
    const DRAWN: [&str; 5] = ["time", "creationTimestamp", "lastTransitionTime", "lastPhaseTransitionTime", "nodePort"];
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !DRAWN.contains(&name.as_str()) && !name.ends_with("controller-uid"));
            fields.values_mut().for_each(forget_what_is_drawn);
        }
        Value::Array(items) => items.iter_mut().for_each(forget_what_is_drawn),
        _ => {}
    }
}
