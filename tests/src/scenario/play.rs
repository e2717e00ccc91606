//! Sends a scenario's requests.

use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT, WARNING};
use http::{HeaderName, HeaderValue, Request};
use kube::Client;
use serde_json::{Map, Value, json};

use super::normalise::{Normaliser, lookup, mask};
use super::{Scenario, Step};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const PLACEHOLDER: &str = "@ID@";

/// What a server said to one request.
#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    /// The decoded body: a list of events for a watch, and a string if it is not JSON.
    pub body: Value,
    pub warnings: Vec<String>,
}

/// A reply in the form that recordings keep.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Comparable with a step's `expect`.
    pub seen: Value,
    /// The text of an error.
    pub message: Option<String>,
}

/// Sends `request`, which is a method and a path. `content_type` is a step's `type`. A null in `headers` removes one.
pub async fn send(
    client: &Client,
    request: &str,
    content_type: &str,
    body: Option<String>,
    headers: &Map<String, Value>,
) -> Result<Reply, String> {
    let failed = |error: &dyn std::error::Error| format!("{request:.200}: {error}");
    let (method, path) = request.split_once(' ').ok_or_else(|| format!("{request}: expected a method and a path"))?;
    let mut head = Request::builder().method(method).uri(path);
    head = head.header(USER_AGENT, "replay").header(ACCEPT, "application/json");
    if body.is_some() {
        head = head.header(CONTENT_TYPE, media_type(content_type));
    }
    let mut sent = head.body(body.unwrap_or_default().into_bytes().into()).map_err(|error| failed(&error))?;
    for (name, value) in headers {
        let name = HeaderName::try_from(name).map_err(|error| failed(&error))?;
        match value.as_str().map(HeaderValue::try_from).transpose().map_err(|error| failed(&error))? {
            Some(value) => sent.headers_mut().insert(name, value),
            None => sent.headers_mut().remove(name),
        };
    }

    let (head, body) = client.send(sent).await.map_err(|error| failed(&error))?.into_parts();
    let bytes = body.collect_bytes().await.map_err(|error| failed(&error))?;
    let text = String::from_utf8_lossy(&bytes);
    let watching = head.status == 200 && path.split(['?', '&']).any(|pair| pair == "watch=true" || pair == "watch=1");
    let decoded =
        if watching { text.lines().map(serde_json::from_str::<Value>).collect() } else { serde_json::from_str(&text) };
    let warnings = head.headers.get_all(WARNING).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into());
    Ok(Reply {
        code: head.status.as_u16(),
        body: decoded.unwrap_or_else(|_| text.into()),
        warnings: warnings.collect(),
    })
}

fn media_type(name: &str) -> &str {
    match name {
        "json" => "application/json",
        "yaml" => "application/yaml",
        "merge" => "application/merge-patch+json",
        "jsonpatch" => "application/json-patch+json",
        "strategic" => "application/strategic-merge-patch+json",
        "apply" => "application/apply-patch+yaml",
        literal => literal,
    }
}

impl Scenario {
    /// Runs the scenario under a fresh name, then deletes its CRDs: each holds megabytes of a real server.
    pub async fn play(&self, client: &Client) -> Result<Vec<Answer>, String> {
        let mut run = Run::new(client);
        let answers = async {
            run.set_up(&self.crds).await?;
            let mut answers = Vec::new();
            for step in &self.steps {
                answers.push(run.step(step).await?);
            }
            Ok(answers)
        };
        let answers = answers.await;
        for crd in &self.crds {
            let name = text(&crd["metadata"]["name"]).replace(PLACEHOLDER, &run.name);
            send(client, &format!("DELETE {CRDS}/{name}"), "", None, &Map::new()).await?;
        }
        answers
    }
}

/// One playing of a scenario, a step at a time.
pub struct Run<'a> {
    client: &'a Client,
    /// What `@ID@` stands for.
    name: String,
    normaliser: Normaliser,
    bodies: Vec<Value>,
}

impl<'a> Run<'a> {
    pub fn new(client: &'a Client) -> Self {
        let name = format!("r{:010x}", fastrand::Rng::new().u64(..1 << 40));
        Self { client, name, normaliser: Normaliser::default(), bodies: Vec::new() }
    }

    /// Creates the namespace and the CRDs, and waits until each version is served.
    pub async fn set_up(&self, crds: &[Value]) -> Result<(), String> {
        let (client, crds) = (self.client, replaced(&crds.to_vec(), PLACEHOLDER, &self.name));
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}});
        for (path, body) in [("/api/v1/namespaces", &namespace)].into_iter().chain(crds.iter().map(|crd| (CRDS, crd))) {
            let reply = send(client, &format!("POST {path}"), "json", Some(body.to_string()), &Map::new()).await?;
            if reply.code != 201 {
                return Err(format!("POST {path} answered {}: {:.600}", reply.code, reply.body.to_string()));
            }
        }
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let (group, plural) = (text(&spec["group"]), text(&spec["names"]["plural"]));
            for version in spec["versions"].as_array().into_iter().flatten().filter(|v| v["served"] == true) {
                let list = format!("GET /apis/{group}/{}/{plural}", text(&version["name"]));
                for _ in 0..500 {
                    if send(client, &list, "", None, &Map::new()).await?.code == 200 {
                        break;
                    }
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            }
        }
        Ok(())
    }

    pub async fn step(&mut self, step: &Step) -> Result<Answer, String> {
        if let Some(seconds) = step.wait {
            tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
        }
        let step = replaced(step, PLACEHOLDER, &self.name);
        let body = match (step.edit, &step.body) {
            (Some(index), edit) => {
                let earlier = self.bodies.get(index).ok_or_else(|| format!("step {index} has no answer to edit"))?;
                Some(merge(earlier, edit.as_ref().unwrap_or(&json!({}))).to_string())
            }
            (None, Some(body)) => Some(valid_as_yaml(body)),
            (None, None) => step.text.clone(),
        };
        let (request, body) = (fill(&step.request, &self.bodies), body.map(|body| fill(&body, &self.bodies)));
        let content_type = step.content_type.as_deref().unwrap_or("json");
        let reply = send(self.client, &request, content_type, body, &step.headers).await?;
        let message = reply.body["message"].as_str().filter(|_| reply.code >= 400);
        let answer = Answer {
            seen: replaced(&seen(&step, &reply, &mut self.normaliser), &self.name, PLACEHOLDER),
            message: message.map(|message| message.replace(&self.name, PLACEHOLDER)),
        };
        self.bodies.push(reply.body);
        Ok(answer)
    }
}

fn seen(step: &Step, reply: &Reply, normaliser: &mut Normaliser) -> Value {
    let mut body = normaliser.normalise(&reply.body, "");
    mask(&mut body, &step.mask);
    let body = match &step.only {
        _ if body.is_string() => "<not JSON>".into(),
        Some(fields) if reply.code < 300 => fields.iter().map(|field| (field.clone(), lookup(&body, field))).collect(),
        _ => body,
    };
    let mut seen = json!({"code": reply.code, "body": body});
    if !reply.warnings.is_empty() && step.only.is_none() {
        seen["warned"] = true.into();
    }
    seen
}

/// An apply is read as YAML, which refuses or folds some characters that JSON lets stand.
fn valid_as_yaml(body: &Value) -> String {
    let spell = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    body.to_string().chars().map(spell).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn replaced<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T, from: &str, to: &str) -> T {
    let text = serde_json::to_string(value).expect("JSON encodes").replace(from, to);
    serde_json::from_str(&text).expect("a name keeps JSON valid")
}

/// Replaces each `${2.metadata.uid}` with that value of an earlier answer.
fn fill(template: &str, bodies: &[Value]) -> String {
    let mut pieces = template.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let resolved = piece.split_once('}').and_then(|(reference, rest)| {
            let (step, path) = reference.split_once('.')?;
            let value = lookup(bodies.get(step.parse::<usize>().ok()?)?, path);
            Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned) + rest)
        });
        filled += &resolved.unwrap_or_else(|| format!("${{{piece}"));
    }
    filled
}

/// RFC 7386, except that the string `<null>` writes a literal null.
fn merge(target: &Value, patch: &Value) -> Value {
    let Value::Object(patch) = patch else {
        return if patch == "<null>" { Value::Null } else { patch.clone() };
    };
    let mut merged = target.as_object().cloned().unwrap_or_default();
    for (key, value) in patch {
        match value {
            Value::Null => merged.remove(key),
            _ => merged.insert(key.clone(), merge(&target[key], value)),
        };
    }
    merged.into()
}
