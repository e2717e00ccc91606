//! The instructions for ten times the items, and for ten times the managers.

use std::hint::black_box;

use serde_json::{Value, json};
use strategy_core::apply::{FieldManager, ManagedObject, Operation};
use strategy_core::schema::Schema;

use super::{Job, instructions, objects};

const LIMIT: f64 = 15.0;

/// Prints each ratio, and returns whether all are within the limit.
pub fn compare() -> bool {
    let mut counts = instructions::of_each_call().into_iter();
    let mut met = true;
    for (name, _) in cases() {
        let [small, large] = [(); 2].map(|()| counts.next().unwrap() / 1e3);
        let ratio = large / small;
        println!("{name:58} {large:6.0} and {small:5.0} thousand instructions: {ratio:4.1} times (at most {LIMIT})");
        met &= ratio <= LIMIT;
    }
    met
}

pub fn write_each() {
    for job in cases().iter().flat_map(|(_, jobs)| jobs) {
        let mut sent = job.sent.clone();
        instructions::counted(&mut || drop(black_box(job.write(sent.take()))));
    }
}

/// Each with its small and its large job.
fn cases() -> Vec<(String, [Job; 2])> {
    let schema = Schema::from_openapi(&objects::schema("", &[&object([0], "")])).unwrap();
    let mut cases = Vec::new();
    for (unit, size, jobs) in
        [("items", 1000, many_items as fn(&Schema, u32) -> Jobs), ("managers", 100, many_managers)]
    {
        for ((name, small), (_, large)) in jobs(&schema, size).into_iter().zip(jobs(&schema, size * 10)) {
            cases.push((format!("{} against {size} {unit}: {name}", size * 10), [small, large]));
        }
    }
    cases
}

type Jobs = Vec<(&'static str, Job)>;

/// The names are scattered, so that the list is not already in the order of its keys.
fn object(items: impl IntoIterator<Item = u32>, value: &str) -> Value {
    let item = |index: u32| json!({"name": format!("{:08x}", index.wrapping_mul(0x9e37_79b9)), "value": value});
    json!({"apiVersion": "v1", "kind": "List", "env": items.into_iter().map(item).collect::<Value>()})
}

fn job(schema: &Schema, live: &ManagedObject, operation: Operation, sent: Value) -> Job {
    Job { schema: schema.clone(), live: Some(live.clone()), manager: "0", operation, force: true, sent }
}

fn many_items(schema: &Schema, count: u32) -> Jobs {
    let live = FieldManager::new("0", schema, "v1").apply(None, object(0..count, "old")).unwrap();
    vec![
        ("apply changes nothing", job(schema, &live, Operation::Apply, object(0..count, "old"))),
        ("apply reverses and changes all", job(schema, &live, Operation::Apply, object((0..count).rev(), "new"))),
        ("apply omits half", job(schema, &live, Operation::Apply, object((0..count).step_by(2), "old"))),
        ("update changes all", job(schema, &live, Operation::Update, object(0..count, "new"))),
    ]
}

/// Each manager owns one item.
fn many_managers(schema: &Schema, count: u32) -> Jobs {
    let join = |live: Option<ManagedObject>, index: u32| {
        FieldManager::new(&index.to_string(), schema, "v1").apply(live.as_ref(), object([index], "old")).ok()
    };
    let live = (0..count).fold(None, join).unwrap();
    vec![
        ("one swaps its item", job(schema, &live, Operation::Apply, object([count], "new"))),
        ("one forces every item", job(schema, &live, Operation::Apply, object(0..count, "new"))),
        ("update changes all", job(schema, &live, Operation::Update, object(0..count, "new"))),
    ]
}
