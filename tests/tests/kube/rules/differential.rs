//! Rust and the CRD give one verdict on random writes, also to objects that are older than the rules.

use fastrand::Rng;
use kube::CustomResourceExt;
use kube::api::{DynamicObject, PostParams};
use serde_json::{Value, json};
use strategy_core::kube::CrdBuilder;
use strategy_core::{before_create, before_update, prelude::*};

use super::gadget::{ABSENT, Gadget, spec_values, status_values};
use crate::cluster::{Cluster, eventually, object, refusal};

#[tokio::test(start_paused = true)]
async fn on_the_fake() {
    compare(Cluster::fake().await, 40, 600).await;
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn on_a_real_server_and_on_the_fake_in_the_long_run() {
    for cluster in [Cluster::real().await, Cluster::fake().await] {
        compare(cluster, 500, 10_000).await;
    }
}

fn set(fields: &mut Value, name: &str, value: &Value) {
    fields[name] = value.clone();
    fields.as_object_mut().unwrap().retain(|_, value| value != ABSENT);
}

/// Gives `count` fields another of their values. One that is set is chosen more often, since rules look at those.
fn redraw(fields: &mut Value, values: &Value, count: usize, rng: &mut Rng) {
    let mut names: Vec<_> = values.as_object().unwrap().keys().cloned().collect();
    names.extend(fields.as_object().unwrap().keys().flat_map(|name| [name.clone(), name.clone()]));
    for _ in 0..count {
        let name = rng.choice(&names).unwrap();
        set(fields, name, rng.choice(values[name].as_array().unwrap()).unwrap());
    }
}

fn draw(values: &Value, rng: &mut Rng) -> Value {
    let mut fields = json!({});
    values.as_object().unwrap().iter().for_each(|(name, all)| set(&mut fields, name, &all[0]));
    redraw(&mut fields, values, rng.usize(..values.as_object().unwrap().len()), rng);
    fields
}

fn typed(object: &DynamicObject) -> Gadget {
    serde_json::from_value(json!(object)).unwrap()
}

#[derive(Default)]
struct Tally {
    allowed: usize,
    refused: usize,
    faults: Vec<String>,
}

impl Tally {
    /// Where Rust drops a gated field and warns, the CRD refuses it.
    fn add(
        &mut self,
        rust: Result<Vec<String>, strategy_core::Error>,
        server: kube::Result<DynamicObject>,
        write: String,
    ) {
        match (rust.as_ref().is_ok_and(Vec::is_empty), &server) {
            (true, Ok(_)) => self.allowed += 1,
            (false, Err(kube::Error::Api(status))) if status.code == 422 && !status.message.contains("evaluating") => {
                self.refused += 1
            }
            _ => self.faults.push(format!(
                "{write}\n  Rust: {:?}\n  CRD: {:?}",
                rust.map_err(|error| error.to_string()),
                server.is_err().then(|| refusal(server).message)
            )),
        }
    }
}

async fn compare(cluster: Cluster, objects: usize, updates: usize) {
    let (mut rng, cx, mut tally) = (Rng::with_seed(14), Context::default(), Tally::default());
    let (specs, statuses, gadgets) = (spec_values(), status_values(), cluster.untyped::<Gadget>());
    let (for_real, dry_run) = (PostParams::default(), PostParams { dry_run: true, ..PostParams::default() });

    cluster.install::<Gadget>(&Gadget::crd()).await;
    let mut stored = Vec::new();
    for index in 0..objects {
        let name = format!("gadget-{index}");
        let mut gadget = gadgets.create(&for_real, &object::<Gadget>(&name, draw(&specs, &mut rng))).await.unwrap();
        gadget.data["status"] = draw(&statuses, &mut rng);
        stored.push(gadgets.replace_status(&name, &for_real, &gadget).await.unwrap());
    }
    let builder = CrdBuilder::<Gadget>::new().gates(&cx).bound("spec.hosts", 4).bound("spec.hosts[..].hostnames", 4);
    assert_eq!(builder.caveats(), Ok(vec![]));
    cluster.install::<Gadget>(&builder.build().unwrap()).await;
    let invalid = object::<Gadget>("invalid", json!({}));
    eventually("the rules hold", async || gadgets.create(&dry_run, &invalid).await.err()).await;

    for _ in 0..updates / 5 {
        let new = object::<Gadget>("new", draw(&specs, &mut rng));
        let rust = before_create::<Gadget>(&mut typed(&new), &cx);
        tally.add(rust, gadgets.create(&dry_run, &new).await, format!("create {}", new.data));
    }
    for _ in 0..updates {
        let old = rng.choice(&stored).unwrap();
        let (mut new, name) = (old.clone(), old.metadata.name.as_deref().unwrap());
        let (rust, server) = if rng.u8(..10) == 0 {
            redraw(&mut new.data["status"], &statuses, 1, &mut rng);
            let rust = before_update::<StatusOf<Gadget>>(&mut typed(&new), &typed(old), &cx);
            (rust, gadgets.replace_status(name, &dry_run, &new).await)
        } else {
            redraw(&mut new.data["spec"], &specs, rng.usize(1..3), &mut rng);
            (before_update::<Gadget>(&mut typed(&new), &typed(old), &cx), gadgets.replace(name, &dry_run, &new).await)
        };
        tally.add(rust, server, format!("{}\n  patched by {}", old.data, json_patch::diff(&old.data, &new.data)));
    }
    let Tally { allowed, refused, faults } = tally;
    assert!(faults.is_empty(), "{} differ:\n{}", faults.len(), faults[..faults.len().min(12)].join("\n"));
    assert!(allowed > updates / 4 && refused > updates / 4, "{allowed} allowed, {refused} refused");
}
