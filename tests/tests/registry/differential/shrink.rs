//! Makes a sequence that the two servers answer differently as small as it will go.

use std::path::Path;

use serde_json::Value;

use super::Servers;
use super::sequence::Sequence;

/// Writes the shrunk sequence, with the real server's answers, as a scenario. Returns what to tell the reader.
pub async fn to_scenario(servers: &Servers, sequence: &Sequence) -> String {
    let sequence = shrink(servers, sequence.clone()).await;
    let description = servers.mismatch(&sequence).await.map(|mismatch| mismatch.description).unwrap_or_default();
    let group = "@ID@.example.com";
    let mut scenario = sequence.scenario(group);
    let steps: Vec<_> = scenario.steps.iter().map(|step| serde_json::to_string(step).unwrap()).collect();
    scenario.crds.extend(sequence.subject.crd.map(|crd| crd(group)));
    scenario.record(&servers.real).await.unwrap();
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(sequence.name()).with_extension("json");
    std::fs::write(&file, serde_json::to_string_pretty(&scenario).unwrap()).unwrap();
    format!("\n{}\n{}\n{description}", file.display(), steps.join("\n"))
}

async fn shrink(servers: &Servers, mut sequence: Sequence) -> Sequence {
    if let Some(mismatch) = servers.mismatch(&sequence).await {
        let mut steps = 0;
        sequence.actions.retain(|action| {
            let reached = steps <= mismatch.step;
            steps += action.len();
            reached
        });
    }
    // The first action is the list that a watch starts from.
    for action in (1..sequence.actions.len().saturating_sub(1)).rev() {
        let mut smaller = sequence.clone();
        smaller.actions.remove(action);
        keep_if_differing(servers, &mut sequence, smaller).await;
    }
    for action in 0..sequence.actions.len() {
        for step in 0..sequence.actions[action].len() {
            let mut places = Vec::new();
            fields_of(sequence.actions[action][step].body.as_ref().unwrap_or(&Value::Null), "", &mut places);
            for (parent, field) in places {
                let mut smaller = sequence.clone();
                let map = smaller.actions[action][step].body.as_mut().and_then(|body| body.pointer_mut(&parent));
                if map.and_then(Value::as_object_mut).and_then(|map| map.remove(&field)).is_some() {
                    keep_if_differing(servers, &mut sequence, smaller).await;
                }
            }
        }
    }
    sequence
}

async fn keep_if_differing(servers: &Servers, sequence: &mut Sequence, smaller: Sequence) {
    if servers.mismatch(&smaller).await.is_some() {
        *sequence = smaller;
    }
}

/// The fields of the first two levels that a request can do without, each after its parent.
fn fields_of(value: &Value, pointer: &str, found: &mut Vec<(String, String)>) {
    for (name, child) in value.as_object().into_iter().flatten() {
        if !["apiVersion", "kind", "metadata", "name"].contains(&name.as_str()) {
            found.push((pointer.to_owned(), name.clone()));
        }
        if pointer.is_empty() {
            fields_of(child, &format!("/{name}"), found);
        }
    }
}
