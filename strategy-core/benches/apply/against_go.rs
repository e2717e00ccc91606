//! The same writes on both sides.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde_json::{Map, Value, json};
use strategy_core::apply::Operation::{Apply, Update};
use strategy_core::schema::Schema;

use super::{Job, objects, race};

const TARGET: f64 = 3.0;

/// Prints each ratio, and returns whether all meet the target.
pub fn compare() -> bool {
    let path = std::env::var_os("GO_DRIVER").expect("GO_DRIVER is set by benches/apply/run");
    let driver = Command::new(path).env("GOMAXPROCS", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut driver = driver.unwrap();
    let mut met = true;
    for object in [objects::pod(), objects::node()] {
        let openapi = objects::schema("", &[&object]);
        for (name, job) in jobs(&object, &Schema::from_openapi(&openapi).unwrap()) {
            let name = format!("{}: {name}", object["kind"].as_str().unwrap());
            let (ours, theirs) = (job.write(job.sent.clone()), ask(&mut driver, &openapi, &job, 0));
            let owners = ours.managed.iter().map(|entry| (entry.manager().to_owned(), entry.fields().to_fields_v1()));
            assert_eq!(unordered(&ours.object), unordered(&theirs["object"]), "{name}");
            assert_eq!(Value::Object(owners.collect()), theirs["owners"], "{name}");

            let mut time_go = |n| ask(&mut driver, &openapi, &job, n)["seconds"].as_f64().unwrap() / f64::from(n);
            let [ours, theirs] = race([&mut |n| job.time(n), &mut time_go]);
            let ratio = theirs / ours;
            println!("{name:46} {ours:6.1} µs, Go {theirs:6.1} µs: {ratio:4.1} times as fast (needs {TARGET}, aim 10)");
            met &= ratio >= TARGET;
        }
    }
    driver.wait().unwrap();
    met
}

fn jobs(object: &Value, schema: &Schema) -> Vec<(&'static str, Job)> {
    let job =
        |live, manager, operation, sent| Job { schema: schema.clone(), live, manager, operation, force: false, sent };
    let after = |job: Job| Some(job.write(job.sent.clone()));
    let edited = |edit: fn(&mut Value)| {
        let mut object = object.clone();
        edit(&mut object);
        object
    };
    let changed = edited(|object| object["status"]["conditions"][1]["status"] = json!("False"));
    let reduced = edited(|object| {
        object["status"]["conditions"].as_array_mut().unwrap().remove(0);
        object["metadata"].as_object_mut().unwrap().remove("annotations");
    });
    let labelled = edited(|object| object["metadata"]["labels"]["team"] = json!("shop"));
    let in_v2 = edited(|object| {
        object["apiVersion"] = json!("v2");
        object["metadata"]["labels"]["team"] = json!("web");
    });
    let one_label = json!({
        "apiVersion": "v1", "kind": object["kind"],
        "metadata": {"name": object["metadata"]["name"], "labels": {"tenant": "a"}},
    });

    let applied = after(job(None, "controller", Apply, object.clone()));
    let live = after(job(applied, "editor", Update, labelled));
    vec![
        ("apply creates it", job(None, "controller", Apply, object.clone())),
        ("apply changes nothing", job(live.clone(), "controller", Apply, object.clone())),
        ("apply changes a field", job(live.clone(), "controller", Apply, changed.clone())),
        ("apply omits an item and a map", job(live.clone(), "controller", Apply, reduced)),
        ("another manager applies one label", job(live.clone(), "labeller", Apply, one_label)),
        ("update creates it", job(None, "kubelet", Update, object.clone())),
        ("update changes a field", job(live.clone(), "kubelet", Update, changed)),
        ("update in another version", job(live, "kubelet", Update, in_v2)),
    ]
}

fn ask(driver: &mut Child, openapi: &Value, job: &Job, iterations: u32) -> Value {
    let mut live = job.live.as_ref().map_or(json!({}), |live| live.object.clone());
    if job.live.is_some() {
        live["apiVersion"] = job.sent["apiVersion"].clone();
    }
    let request = json!({
        "schema": openapi, "live": live, "entries": job.live.as_ref().map(|live| &live.managed),
        "manager": job.manager, "operation": job.operation, "sent": job.sent, "iterations": iterations,
    });
    driver.stdin.as_mut().unwrap().write_all(format!("{request}\n").as_bytes()).unwrap();
    let mut answer = String::new();
    BufReader::new(driver.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
    serde_json::from_str(&answer).expect("the driver answers")
}

/// Debian's version of the library predates today's order of merged lists.
fn unordered(value: &Value) -> Value {
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(unordered).collect();
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| (key.clone(), unordered(value))).collect::<Map<_, _>>().into()
        }
        _ => value.clone(),
    }
}
