//! Replays recorded scenarios through a [`kube::Client`]. `tests/conformance/README.md` has the format.

mod compare;
mod normalise;
mod play;

use std::path::{Path, PathBuf};

use futures::{StreamExt, stream};
use kube::Client;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::compare::differences;
pub use self::play::{Answer, Reply, Run, send};

/// A sequence of requests, with the answers that a real server gave.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Scenario {
    /// Folder and file stem, such as `apply/finalizers-are-a-set`.
    #[serde(skip)]
    pub name: String,
    pub about: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crds: Vec<Value>,
    pub steps: Vec<Step>,
}

/// One request. The fields are the keys of the file format.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Step {
    pub request: String,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edit: Option<usize>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub headers: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mask: Vec<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub expect: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// A body of `null` is sent, which an absent one is not.
fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// The folder that holds the folders of scenarios.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("conformance/scenarios")
}

/// Every recorded scenario, sorted by name.
pub fn all() -> Vec<Scenario> {
    matching(|_| true)
}

/// The scenarios whose name passes `keep`, sorted by name. Panics if there is none.
///
/// The variable `SCENARIO` narrows them to the names that contain its value.
pub fn matching(keep: impl Fn(&str) -> bool) -> Vec<Scenario> {
    let wanted = std::env::var("SCENARIO").unwrap_or_default();
    let files = entries(&root()).into_iter().flat_map(|folder| entries(&folder));
    let scenarios: Vec<_> = files
        .filter(|file| keep(&name_of(file)) && name_of(file).contains(&wanted))
        .map(|file| Scenario::read(&file))
        .collect();
    assert!(!scenarios.is_empty(), "no scenario matches");
    scenarios
}

/// The scenarios of these folders.
pub fn in_folders(folders: &[&str]) -> Vec<Scenario> {
    matching(|name| name.split_once('/').is_some_and(|(folder, _)| folders.contains(&folder)))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = listing.map(|entry| entry.expect("a readable entry").path()).collect();
    paths.sort();
    paths
}

fn name_of(file: &Path) -> String {
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
    format!("{}/{}", folder.display(), file.file_stem().unwrap_or_default().display())
}

/// Checks each scenario, `jobs` at a time, on the client that `connect` gives it. Returns those that differ, and how.
pub async fn failures(scenarios: &[Scenario], jobs: usize, connect: impl Fn() -> Client) -> Vec<(&Scenario, String)> {
    let checks = stream::iter(scenarios).map(|scenario| {
        let client = connect();
        async move { scenario.check(&client).await.err().map(|why| (scenario, why)) }
    });
    checks.buffer_unordered(jobs).filter_map(std::future::ready).collect().await
}

/// As [`failures`], and panics with each of them.
pub async fn assert_all(scenarios: &[Scenario], jobs: usize, connect: impl Fn() -> Client) {
    let failures = failures(scenarios, jobs, connect).await;
    let lines: Vec<_> = failures.iter().map(|(scenario, why)| format!("FAIL {}: {why}", scenario.name)).collect();
    assert!(lines.is_empty(), "{}\n{} of {} scenarios differ", lines.join("\n"), lines.len(), scenarios.len());
}

impl Scenario {
    /// Reads one file. Panics if it is not a scenario.
    pub fn read(file: &Path) -> Self {
        let text = std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let scenario = serde_json::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        Self { name: name_of(file), ..scenario }
    }

    pub fn folder(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// Plays the scenario and describes the first step whose answer differs from its `expect`.
    pub async fn check(&self, client: &Client) -> Result<(), String> {
        let answers = self.play(client).await?;
        for (index, (step, answer)) in self.steps.iter().zip(answers).enumerate() {
            let found = differences(&step.expect, &answer.seen);
            if !found.is_empty() {
                let note = step.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
                let mut lines = vec![format!("step {index}, {}{note}", step.request)];
                lines.extend(found.into_iter().take(6));
                lines.extend(answer.message.map(|message| format!("message: {message}")));
                return Err(lines.join("\n    "));
            }
        }
        Ok(())
    }

    /// Plays the scenario and keeps each answer as the step's `expect`.
    pub async fn record(&mut self, client: &Client) -> Result<(), String> {
        let answers = self.play(client).await?;
        for (step, answer) in self.steps.iter_mut().zip(answers) {
            (step.expect, step.message) = (answer.seen, answer.message);
        }
        Ok(())
    }
}
