//! Sends the same random requests to the fake and to a real kube-apiserver, and shrinks any mismatch to a scenario.
//!
//! `SEQUENCES` sets how many are sent of each kind, and `FIRST_SEED` where their seeds start.

mod builtin;
mod draw;
mod sequence;
mod shrink;
mod widget;

use std::time::Duration;

use futures::{StreamExt, stream};
use kube::Client;
use serde_json::{Map, Value};
use strategy_tests::reference::Reference;
use strategy_tests::scenario::{Answer, Scenario, differences, send};

use self::sequence::{Sequence, Subject};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const AT_ONCE: usize = 8;
const SHRUNK: usize = 4;

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn custom_resources_answer_as_on_a_real_server() {
    compare(&[widget::SUBJECT]).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn builtin_kinds_answer_as_on_a_real_server() {
    compare(&builtin::SUBJECTS).await;
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

async fn compare(subjects: &[Subject]) {
    let reference = Reference::shared();
    let servers = Servers {
        real: reference.client().await,
        fake: crate::support::bare().build().client(),
        group: format!("r{:08x}.example.com", fastrand::u32(..)),
    };
    let crds: Vec<_> = subjects.iter().filter_map(|subject| Some((subject.crd?)(&servers.group))).collect();
    for crd in &crds {
        servers.send_both(&format!("POST {CRDS}"), Some(crd), 201).await;
        // A real server holds back the creates of a CRD's first two seconds.
        tokio::time::sleep(Duration::from_secs(3)).await;
    }

    let first = setting("FIRST_SEED", 0);
    let seeds = first..first + setting("SEQUENCES", 50);
    let sequences = seeds.flat_map(|seed| subjects.iter().map(move |subject| Sequence::draw(subject, seed)));
    let tried = stream::iter(sequences).map(|sequence| async { (servers.mismatch(&sequence).await, sequence) });
    let tried: Vec<_> = tried.buffered(AT_ONCE).collect().await;
    let failed: Vec<_> = tried.iter().filter_map(|(mismatch, sequence)| Some((mismatch.as_ref()?, sequence))).collect();
    for (mismatch, sequence) in &failed {
        println!("{}: {}", sequence.name(), mismatch.description);
    }
    for (_, sequence) in failed.iter().take(setting("SHRUNK", SHRUNK as u64) as usize) {
        println!("{}", shrink::to_scenario(&servers, sequence).await);
    }

    for crd in &crds {
        let name = crd["metadata"]["name"].as_str().unwrap();
        servers.send_both(&format!("DELETE {CRDS}/{name}"), None, 200).await;
    }
    println!("{} of {} sequences differ", failed.len(), tried.len());
    assert!(failed.is_empty());
}

struct Servers {
    real: Client,
    fake: Client,
    /// The group of this run's CRD. Sequences share it, since a real server takes seconds to serve a new one.
    group: String,
}

struct Mismatch {
    step: usize,
    description: String,
}

impl Servers {
    async fn send_both(&self, request: &str, body: Option<&Value>, code: u16) {
        for client in [&self.real, &self.fake] {
            let reply = send(client, request, "json", body.map(Value::to_string), &Map::new()).await.unwrap();
            assert_eq!(reply.code, code, "{request}: {}", reply.body);
        }
    }

    /// A second that ends between two writes can reorder `managedFields` on one server alone, and that is a write. So
    /// a mismatch counts only if it comes again in runs that start early in a second.
    async fn mismatch(&self, sequence: &Sequence) -> Option<Mismatch> {
        let scenario = sequence.scenario(&self.group);
        let mut mismatch = self.first_difference(&scenario).await?;
        for _ in 0..2 {
            let passed = jiff::Timestamp::now().subsec_millisecond() as u64;
            if passed > 200 {
                tokio::time::sleep(Duration::from_millis(1000 - passed)).await;
            }
            mismatch = self.first_difference(&scenario).await?;
        }
        Some(mismatch)
    }

    async fn first_difference(&self, scenario: &Scenario) -> Option<Mismatch> {
        let (real, fake) = tokio::join!(scenario.play(&self.real), scenario.play(&self.fake));
        let pairs = real.unwrap().into_iter().zip(fake.unwrap());
        pairs.enumerate().find_map(|(step, (real, fake))| {
            let found = differences(&comparable(&real), &comparable(&fake));
            let messages = [("real", real.message), ("fake", fake.message)];
            let messages = messages.into_iter().filter_map(|(who, text)| Some(format!("{who}: {:.400}", text?)));
            let lines: Vec<_> = found.iter().take(4).cloned().chain(messages).collect();
            let description = format!("step {step}, {}\n    {}", scenario.steps[step].request, lines.join("\n    "));
            (!found.is_empty()).then_some(Mismatch { step, description })
        })
    }
}

/// Each server allocates cluster IPs in its own order, so each becomes its rank within the answer.
fn comparable(answer: &Answer) -> Value {
    fn mask(value: &mut Value, seen: &mut Vec<String>) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(|value| mask(value, seen)),
            Value::Array(items) => items.iter_mut().for_each(|value| mask(value, seen)),
            Value::String(text) if text.starts_with("10.") && text.parse::<std::net::Ipv4Addr>().is_ok() => {
                if !seen.contains(text) {
                    seen.push(text.clone());
                }
                *text = format!("<address {}>", seen.iter().position(|known| known == text).unwrap());
            }
            _ => {}
        }
    }
    let mut seen = answer.seen.clone();
    mask(&mut seen, &mut Vec::new());
    seen
}
