//! Random requests about two objects of one kind.

use serde_json::{Value, json};
use strategy_tests::scenario::{Scenario, Step};

use super::draw::Draw;

/// Stands for the group of a CRD.
pub const GROUP: &str = "@GROUP@";

/// A kind that sequences are drawn for.
#[derive(Clone, Copy)]
pub struct Subject {
    pub kind: &'static str,
    pub plural: &'static str,
    pub api_versions: &'static [&'static str],
    /// Makes its CRD for a group. A kind without one takes strategic merge patches.
    pub crd: Option<fn(&str) -> Value>,
    /// All but the type, metadata and status.
    pub payload: fn(&mut Draw) -> Value,
    pub status: Option<fn(&mut Draw) -> Value>,
    pub scale: bool,
}

/// Steps that stand or fall together: one request, or a read and the write that edits its answer.
pub type Action = Vec<Step>;

#[derive(Clone)]
pub struct Sequence {
    pub subject: Subject,
    pub seed: u64,
    pub actions: Vec<Action>,
}

impl Sequence {
    pub fn draw(subject: &Subject, seed: u64) -> Self {
        let mut author = Author { subject, draw: Draw::new(seed), api_version: subject.api_versions[0], name: "a" };
        let first = if author.draw.percent(50) { author.create() } else { author.apply("") };
        let mut actions = vec![vec![step(format!("GET {}", author.collection()), "", None)], vec![first]];
        for _ in 0..6 + author.draw.below(12) {
            author.api_version = author.draw.pick(subject.api_versions);
            author.name = if author.draw.percent(90) { "a" } else { "b" };
            actions.push(author.action());
        }
        actions.push(vec![step(format!("GET {}", author.collection()), "", None)]);
        if author.draw.percent(15) {
            let query = "watch=true&timeoutSeconds=1&resourceVersion=${0.metadata.resourceVersion}";
            let selector = author.draw.pick(&["", "&labelSelector=app%3Dx"]);
            actions.push(vec![step(format!("GET {}?{query}{selector}", author.collection()), "", None)]);
        }
        Self { subject: *subject, seed, actions }
    }

    pub fn name(&self) -> String {
        format!("{}-{}", self.subject.plural, self.seed)
    }

    /// Gives back the addresses of Services, since each new one is compared with all that are taken.
    pub fn clean_up(&self) -> Vec<Step> {
        let names = ["a", "b"].into_iter().filter(|_| self.subject.kind == "Service");
        let steps = names.map(|name| format!("/api/v1/namespaces/@ID@/services/{name}")).flat_map(|path| {
            let release = step(format!("PATCH {path}"), "merge", Some(json!({"metadata": {"finalizers": null}})));
            [release, step(format!("DELETE {path}"), "", None)]
        });
        steps.collect()
    }

    /// The steps alone, for a server that has the CRD in `group`.
    pub fn scenario(&self, group: &str) -> Scenario {
        let steps = self.actions.iter().flatten().enumerate();
        let steps: Vec<_> =
            steps.map(|(index, step)| Step { edit: step.edit.map(|_| index - 1), ..step.clone() }).collect();
        let steps = serde_json::from_str(&json!(steps).to_string().replace(GROUP, group)).unwrap();
        Scenario { about: format!("Shrunk from the random sequence {}.", self.name()), steps, ..Scenario::default() }
    }
}

fn step(request: String, content_type: &str, body: Option<Value>) -> Step {
    let content_type = (!content_type.is_empty()).then(|| content_type.to_owned());
    Step { request, content_type, body, ..Step::default() }
}

struct Author<'a> {
    subject: &'a Subject,
    draw: Draw,
    api_version: &'static str,
    name: &'static str,
}

impl Author<'_> {
    fn action(&mut self) -> Action {
        let status = if self.subject.status.is_some() && self.draw.percent(25) { "/status" } else { "" };
        let single = match self.draw.below(100) {
            0..5 => self.create(),
            5..42 => self.apply(status),
            42..54 => return self.replace(status),
            54..68 => self.merge(status),
            68..76 => self.json_patch(status),
            76..84 if self.subject.scale => return self.scale(),
            76..86 => self.merge(status),
            86..94 => self.delete(),
            94..96 => self.release(),
            _ => self.read(),
        };
        vec![single]
    }

    fn collection(&self) -> String {
        let root = if self.api_version == "v1" { "api" } else { "apis" };
        format!("/{root}/{}/namespaces/@ID@/{}", self.api_version, self.subject.plural)
    }

    fn path(&self, subresource: &str) -> String {
        format!("{}/{}{subresource}", self.collection(), self.name)
    }

    fn query(&mut self) -> String {
        let dry_run = if self.draw.percent(6) { "&dryRun=All" } else { "" };
        format!("?fieldManager={}{dry_run}", self.draw.pick(&["alice", "bob", "carol"]))
    }

    /// An apply holds only the part that its endpoint writes, since the answer to any other depends on the clock.
    fn object(&mut self, subresource: &str, applying: bool) -> Value {
        self.draw.applying = applying;
        let to_status = !subresource.is_empty();
        let crosses = !applying && self.draw.percent(20);
        let mut object = json!({"metadata": {"name": self.name}});
        if !to_status || crosses {
            object = (self.subject.payload)(&mut self.draw);
            object["metadata"] = self.draw.metadata(self.name);
        }
        if let Some(status) = self.subject.status.filter(|_| to_status || crosses) {
            object["status"] = status(&mut self.draw);
        }
        object
    }

    fn typed(&self, mut object: Value) -> Option<Value> {
        (object["apiVersion"], object["kind"]) = (self.api_version.into(), self.subject.kind.into());
        Some(object)
    }

    /// Now and then names the object as it was after the first write.
    fn with_precondition(&mut self, mut body: Value) -> Value {
        if self.draw.percent(6) {
            let field = self.draw.pick(&["resourceVersion", "uid"]);
            body["metadata"][field] = format!("${{1.metadata.{field}}}").into();
        }
        body
    }

    fn create(&mut self) -> Step {
        let object = self.object("", false);
        step(format!("POST {}{}", self.collection(), self.query()), "", self.typed(object))
    }

    fn apply(&mut self, subresource: &str) -> Step {
        let object = self.object(subresource, true);
        let object = self.with_precondition(object);
        step(self.apply_request(subresource), "apply", self.typed(object))
    }

    fn apply_request(&mut self, subresource: &str) -> String {
        let force = if self.draw.percent(50) { "&force=true" } else { "" };
        format!("PATCH {}{}{force}", self.path(subresource), self.query())
    }

    fn patch_body(&mut self, subresource: &str) -> Value {
        let mut object = self.object(subresource, false);
        object["metadata"].as_object_mut().unwrap().remove("name");
        let patch = self.draw.thin(object, 0);
        self.with_precondition(patch)
    }

    fn replace(&mut self, subresource: &str) -> Action {
        let request = format!("PUT {}{}", self.path(subresource), self.query());
        if self.draw.percent(25) {
            let object = self.object(subresource, false);
            let object = self.with_precondition(object);
            return vec![step(request, "", self.typed(object))];
        }
        let mut edit = self.patch_body(subresource);
        if self.draw.percent(10) {
            edit["metadata"]["managedFields"] = self.draw.one(json!([null, null, [], [{}]]));
        }
        let edit = self.typed(edit);
        vec![step(format!("GET {}", self.path("")), "", None), Step { edit: Some(0), ..step(request, "", edit) }]
    }

    fn merge(&mut self, subresource: &str) -> Step {
        let content_type = if self.subject.crd.is_none() && self.draw.percent(60) { "strategic" } else { "merge" };
        let patch = self.patch_body(subresource);
        step(format!("PATCH {}{}", self.path(subresource), self.query()), content_type, Some(patch))
    }

    /// Operations on places of a random object, which the stored one may or may not have.
    fn json_patch(&mut self, subresource: &str) -> Step {
        let object = self.object(subresource, false);
        let mut operation = || {
            let (mut path, mut value) = (String::new(), &object);
            while path.matches('/').count() < 2 || self.draw.percent(50) {
                let children: Vec<_> = match value {
                    Value::Object(fields) => {
                        fields.iter().map(|(name, child)| (name.replace('/', "~1"), child)).collect()
                    }
                    Value::Array(items) => {
                        items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect()
                    }
                    _ => Vec::new(),
                };
                if children.is_empty() {
                    break;
                }
                let (name, child) = self.draw.pick(&children);
                (path, value) = (format!("{path}/{name}"), child);
            }
            json!({"op": self.draw.pick(&["add", "add", "add", "replace", "remove", "test"]), "path": path, "value": value})
        };
        let mut operations = vec![operation(), operation()];
        operations.truncate(1 + usize::from(self.draw.percent(25)));
        step(format!("PATCH {}{}", self.path(subresource), self.query()), "jsonpatch", Some(operations.into()))
    }

    fn scale(&mut self) -> Action {
        let spec = json!({"replicas": self.draw.one(json!([0, 1, 1, 2, 2, 3, -1]))});
        let whole =
            json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": self.name}, "spec": spec});
        let (path, query) = (self.path("/scale"), self.query());
        let write = match self.draw.below(3) {
            0 => step(format!("PUT {path}{query}"), "", Some(self.with_precondition(whole))),
            1 => step(format!("PATCH {path}{query}"), "merge", Some(json!({"spec": spec}))),
            _ => step(self.apply_request("/scale"), "apply", Some(whole)),
        };
        vec![write, step(format!("GET {}", self.path("")), "", None)]
    }

    fn delete(&mut self) -> Step {
        let optional = json!({
            "propagationPolicy": self.draw.pick(&["Orphan", "Foreground", "Background"]),
            "dryRun": ["All"],
            "gracePeriodSeconds": 30,
            "preconditions": {"resourceVersion": "${1.metadata.resourceVersion}"},
        });
        let options = self.draw.fields(json!({}), 15, optional);
        let selected = format!("{}{}", self.collection(), self.draw.pick(&["", "?labelSelector=app"]));
        step(format!("DELETE {}", if self.draw.percent(80) { self.path("") } else { selected }), "", Some(options))
    }

    fn release(&mut self) -> Step {
        let patch = json!({"metadata": {"finalizers": null}});
        step(format!("PATCH {}{}", self.path(""), self.query()), "merge", Some(patch))
    }

    fn read(&mut self) -> Step {
        let queries =
            ["?limit=1", "?labelSelector=app%3Dx", "?labelSelector=%21tier&limit=1", "/a", "/a/status", "/a/scale"];
        let served = 4 + usize::from(self.subject.status.is_some()) + usize::from(self.subject.scale);
        step(format!("GET {}{}", self.collection(), self.draw.pick(&queries[..served])), "", None)
    }
}
