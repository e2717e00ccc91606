//! Sends the same random requests to the fake and to a real kube-apiserver, and shrinks any mismatch to a scenario.
//!
//! `SEQUENCES` sets how many are sent of each kind, `FIRST_SEED` where their seeds start, and `SHRUNK` how many
//! mismatches are shrunk. `KIND` keeps one kind, such as `Service`.

mod builtin;
mod draw;
mod sequence;
mod shrink;
mod widget;

use std::time::Duration;

use futures::{StreamExt, stream};
use kube::Client;
use serde_json::{Map, Value};
use strategy_tests::reference::{Reference, setting};
use strategy_tests::scenario::{Answer, Run, differences, send};

use self::sequence::{Sequence, Subject};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const AT_ONCE: usize = 8;

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn random_sequences_get_the_answers_of_a_real_server() {
    let wanted = |subject: &Subject| std::env::var("KIND").map_or(true, |kind| kind == subject.kind);
    let subjects: Vec<_> = [widget::SUBJECT].into_iter().chain(builtin::SUBJECTS).filter(wanted).collect();
    assert!(!subjects.is_empty(), "KIND names no kind that is drawn");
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
    let seeds = first..first + setting("SEQUENCES", 25);
    let sequences = seeds.flat_map(|seed| subjects.iter().map(move |subject| Sequence::draw(subject, seed)));
    let mut tried = stream::iter(sequences)
        .map(|sequence| async { (servers.mismatch(&sequence).await, sequence) })
        .buffer_unordered(AT_ONCE);
    let (mut count, mut failed) = (0, Vec::new());
    while let Some((mismatch, sequence)) = tried.next().await {
        count += 1;
        if let Some(mismatch) = mismatch {
            println!("{}: {}", sequence.name(), mismatch.description);
            failed.push(sequence);
        }
    }
    for sequence in failed.iter().take(setting("SHRUNK", 2) as usize) {
        println!("{}", shrink::to_scenario(&servers, sequence).await);
    }

    for crd in &crds {
        let name = crd["metadata"]["name"].as_str().unwrap();
        servers.send_both(&format!("DELETE {CRDS}/{name}"), None, 200).await;
    }
    println!("{} of {count} sequences differ", failed.len());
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

    /// A new time can reorder `managedFields`, and that is a write. The two servers get each request in one second
    /// unless the real one is slow, so a mismatch counts only if it comes three times.
    async fn mismatch(&self, sequence: &Sequence) -> Option<Mismatch> {
        self.first_difference(sequence).await?;
        self.first_difference(sequence).await?;
        self.first_difference(sequence).await
    }

    async fn first_difference(&self, sequence: &Sequence) -> Option<Mismatch> {
        let (mut real, mut fake) = (Run::new(&self.real), Run::new(&self.fake));
        tokio::try_join!(real.set_up(&[]), fake.set_up(&[])).unwrap();
        let mut mismatch = None;
        for (index, step) in sequence.scenario(&self.group).steps.iter().enumerate() {
            let passed = jiff::Timestamp::now().subsec_millisecond() as u64;
            if passed > 900 {
                tokio::time::sleep(Duration::from_millis(1000 - passed)).await;
            }
            let (real, fake) = tokio::try_join!(real.step(step), fake.step(step)).unwrap();
            let found = differences(&comparable(&real), &comparable(&fake));
            if !found.is_empty() {
                let messages = [("real", real.message), ("fake", fake.message)];
                let messages = messages.into_iter().filter_map(|(who, text)| Some(format!("{who}: {:.400}", text?)));
                let lines: Vec<_> = found.into_iter().take(4).chain(messages).collect();
                let description = format!("step {index}, {}\n    {}", step.request, lines.join("\n    "));
                mismatch = Some(Mismatch { step: index, description });
                break;
            }
        }
        for step in sequence.clean_up() {
            tokio::try_join!(real.step(&step), fake.step(&step)).unwrap();
        }
        mismatch
    }
}

/// Each server allocates cluster IPs in its own order, so each becomes its rank within the answer. Only the fake gives
/// a released address out again, so the events of a watch are ranked one by one.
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
    match &mut seen["body"] {
        Value::Array(events) => events.iter_mut().for_each(|event| mask(event, &mut Vec::new())),
        body => mask(body, &mut Vec::new()),
    }
    seen
}
