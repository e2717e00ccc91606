//! The engine's part of each recorded write: from the object that Kubernetes held to the one that it answered with.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use strategy_core::apply::{Error, FieldManager, FieldSet, ManagedObject, Path};
use strategy_core::schema::Schema;
use strategy_tests::scenario::{self, Scenario, Step, differences};

/// What stands for the recordings' `<time>`, and the time of each replayed write.
const EARLIER: &str = "2030-01-01T00:00:00Z";
const NOW: &str = "2030-01-01T00:00:09Z";

/// Whether these write depends on what a recording does not show: the order of times, and an empty list in storage.
const UNFORESEEABLE: [&str; 3] = [
    "new-time-writes-only-if-it-reorders",
    "dropped-change-writes-when-it-reorders-entries",
    "empty-metadata-maps-write-a-new-time",
];

#[test]
fn each_write_gives_the_recorded_object_and_owners() {
    let mut failures = Vec::new();
    for scenario in scenario::in_folders(&["apply"]) {
        let (mut stored, mut replayed) = (HashMap::<String, Value>::new(), 0);
        for (index, step) in scenario.steps.iter().enumerate() {
            let request = Request::of(step);
            let (live, answer) = (stored.get(&request.name), &step.expect["body"]);
            if let Some(faults) = replay(&scenario, step, &request, live) {
                failures.extend(faults.iter().map(|fault| format!("{} step {index}: {fault}", scenario.name)));
                replayed += 1;
            }
            if is_object(answer) && request.option("dryRun").is_none() {
                stored.insert(request.name, answer.clone());
            } else if answer["status"] == "Success" || (step.expect["code"] == 404 && request.subresource.is_empty()) {
                stored.remove(&request.name);
            }
        }
        assert!(replayed > 0, "no step of {} reached the engine", scenario.name);
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn is_object(answer: &Value) -> bool {
    answer["metadata"]["uid"].is_string()
}

struct Request<'a> {
    method: &'a str,
    group: &'a str,
    version: &'a str,
    name: String,
    subresource: &'a str,
    query: &'a str,
}

impl<'a> Request<'a> {
    fn of(step: &'a Step) -> Self {
        let (method, url) = step.request.split_once(' ').unwrap();
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let part = |index| path.split('/').nth(index);
        let name = part(7).or_else(|| step.body.as_ref()?["metadata"]["name"].as_str()).unwrap_or_default().to_owned();
        let [group, version, subresource] = [2, 3, 8].map(|index| part(index).unwrap_or_default());
        Self { method, group, version, name, subresource, query }
    }

    fn option(&self, name: &str) -> Option<&'a str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

/// How the engine differs from the recording. `None` if the step is not the engine's: a read, YAML text, the scale
/// subresource, or a refusal by another part of the server.
fn replay(scenario: &Scenario, step: &Step, request: &Request, stored: Option<&Value>) -> Option<Vec<String>> {
    let is_write = !matches!(request.method, "GET" | "DELETE") && step.expect["code"] != 404;
    if !is_write || request.subresource == "scale" || step.text.is_some() {
        return None;
    }
    let crd = &scenario.crds[0];
    let schema = Schema::from_crd(&serde_json::from_value(crd.clone()).unwrap(), request.version).unwrap();
    let (api_version, name) = (format!("{}/{}", request.group, request.version), request.option("fieldManager")?);
    let reset = match request.subresource {
        "status" => Some("spec"),
        _ => crd["spec"]["versions"][0]["subresources"].get("status").map(|_| "status"),
    };
    let (name, reset) = (name.replace("%20", " "), FieldSet::from_iter(reset.map(|field| Path::of([field]))));
    let manager = FieldManager::new(&name, &schema, &api_version).at(NOW.parse().unwrap());
    let manager =
        manager.subresource(request.subresource).resetting(&reset).force(request.option("force") == Some("true"));

    let live = stored.map(|stored| ManagedObject::new(dated(stored)).unwrap());
    let sent = sent(scenario, step, live.as_ref());
    let is_apply = step.content_type.as_deref() == Some("apply");
    let outcome =
        if is_apply { manager.apply(live.as_ref(), sent.clone()) } else { manager.update(live.as_ref(), sent.clone()) };

    let (answer, message) = (&step.expect["body"], step.message.as_deref().unwrap_or_default());
    let fault = match outcome {
        Ok(written) if is_object(answer) => {
            let mut faults = compare(answer, written, stored.filter(|_| request.subresource == "status"));
            let is_foreseeable = is_apply && !UNFORESEEABLE.iter().any(|name| scenario.name.ends_with(name));
            if let Some(stored) = stored.filter(|_| is_foreseeable && request.option("dryRun").is_none()) {
                let wrote = answer["metadata"]["resourceVersion"] != stored["metadata"]["resourceVersion"];
                // A new time is no write within the same second, so only a step that waited is sure to show it.
                let is_wrong =
                    (wrote || step.wait.is_some()) && manager.preview(live.as_ref(), sent).unwrap().writes != wrote;
                faults.extend(is_wrong.then(|| format!("the preview says the opposite of writes: {wrote}")));
            }
            return Some(faults);
        }
        Ok(_) if REFUSALS.iter().any(|start| message.starts_with(start)) => Some("accepted".to_owned()),
        Ok(_) => return None,
        Err(error) => (!is_recorded(&error, message)).then(|| error.to_string()),
    };
    Some(Vec::from_iter(fault.map(|fault| format!("want {message:?}, got {fault:?}"))))
}

const REFUSALS: [&str; 4] =
    ["Apply failed", "failed to create typed", "invalid object type", "metadata.managedFields must"];

fn is_recorded(error: &Error, message: &str) -> bool {
    match error {
        // Kubernetes prints the offending value in Go's syntax.
        Error::Mismatch { problems, .. } => problems.iter().all(|problem| {
            let text = problem.to_string();
            message.contains(text.split(", got").next().unwrap())
        }),
        _ => error.to_string().lines().collect::<BTreeSet<_>>() == message.lines().collect(),
    }
}

fn dated(recorded: &Value) -> Value {
    serde_json::from_str(&recorded.to_string().replace("<time>", EARLIER)).unwrap()
}

/// The configuration of an apply, or the whole new object of another write.
fn sent(scenario: &Scenario, step: &Step, live: Option<&ManagedObject>) -> Value {
    let mut body = step.body.clone().unwrap_or(json!({}));
    for key in ["uid", "resourceVersion"] {
        let reference = body["metadata"][key].as_str().and_then(|text| text.strip_prefix("${")?.split_once('.'));
        if let Some(index) = reference.map(|(index, _)| index.parse::<usize>().unwrap()) {
            body["metadata"][key] = scenario.steps[index].expect["body"]["metadata"][key].clone();
        }
    }
    let mut object = match (step.edit, step.content_type.as_deref(), live) {
        (Some(index), ..) => dated(&scenario.steps[index].expect["body"]),
        (None, Some("merge" | "jsonpatch"), Some(live)) => live.clone().into_value(),
        _ => return body,
    };
    match body {
        Value::Array(_) => {
            json_patch::patch(&mut object, &serde_json::from_value::<json_patch::Patch>(body).unwrap()).unwrap()
        }
        _ => json_patch::merge(&mut object, &body),
    }
    // A patch applies to the object as its own version shows it.
    object["apiVersion"] = json!(format!("{}/{}", Request::of(step).group, Request::of(step).version));
    object
}

/// A write to the status subresource keeps the labels of `labels_from`, although it owns those that it sent.
fn compare(recorded: &Value, written: ManagedObject, labels_from: Option<&Value>) -> Vec<String> {
    let [want, mut got] = [dated(recorded), written.into_value()].map(|object| {
        let mut object: Value = serde_json::from_str(&object.to_string().replace(NOW, EARLIER)).unwrap();
        let metadata = object["metadata"].as_object_mut().unwrap();
        let of_the_server = ["namespace", "uid", "resourceVersion", "generation", "creationTimestamp"];
        let is_empty = |value: &Value| [json!(null), json!({}), json!([])].contains(value);
        metadata.retain(|key, value| !of_the_server.contains(&key.as_str()) && !is_empty(value));
        if let Some(Value::Array(entries)) = metadata.get_mut("managedFields") {
            entries.sort_by_key(|entry| {
                ["manager", "operation", "subresource", "apiVersion"].map(|key| entry[key].to_string())
            });
        }
        object
    });
    if let Some(stored) = labels_from {
        json_patch::merge(&mut got, &json!({"metadata": {"labels": null}}));
        json_patch::merge(&mut got, &json!({"metadata": {"labels": stored["metadata"]["labels"]}}));
    }
    differences(&want, &got)
}
