//! What happened in a run: the life of each object, the writes, and the state after each step.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::ignored::Ignored;
use super::tidy::tidy_at;
use crate::FieldPath;
use crate::fake::Verb;
use crate::fake::display::describe;
use crate::fake::log::{decode_secret, differences, is_secret, list_paths};
use crate::fake::stored::Stored;
use crate::json::{items, text};
use crate::order::Order;
use crate::registry::{ObservedWrite, RequestTarget, WriteOutcome};

/// The maps of `metadata` in which a controller may leave notes on an object that is not its own.
const NOTES: [&str; 2] = ["labels", "annotations"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Actor {
    /// A step, or the builder.
    Test,
    /// By its place among the exploration's controllers.
    Controller(usize),
    Cluster,
    Disturbance,
}

/// One object, from its creation to its removal.
pub(super) struct Life {
    pub target: RequestTarget,
    pub uid: String,
    pub maker: Actor,
    /// The field manager, if an apply made it.
    pub applier: Option<String>,
    /// Empty unless the name was generated.
    pub prefix: String,
    pub addresses: BTreeSet<String>,
    /// The checkpoints that came next.
    pub born: usize,
    pub died: Option<usize>,
    /// Whether its owner was gone when it was made. A stale cache leads any controller to that.
    pub stillborn: bool,
    /// Whether a step has written to it since it was made.
    pub edited: bool,
    pub terminating: bool,
    /// Those that a controller under test added.
    pub finalizers: BTreeSet<String>,
    pub notes: BTreeSet<(&'static str, String)>,
}

impl Life {
    /// Of what the cluster's own controllers make, the rest is bookkeeping that depends on the way to a state.
    pub fn is_compared(&self, ignored: &Ignored) -> bool {
        !ignored.object(&self.target)
            && (self.maker != Actor::Cluster || matches!(self.collection(), "pods" | "persistentvolumeclaims"))
    }

    pub fn is_child(&self) -> bool {
        matches!(self.maker, Actor::Controller(_) | Actor::Cluster)
    }

    pub fn collection(&self) -> &str {
        &self.target.resource.collection
    }
}

/// The cluster at rest.
pub(super) struct Checkpoint {
    pub step: usize,
    /// Each with its place among the lives.
    pub objects: Vec<(usize, Stored)>,
    pub outside: Vec<(String, Value)>,
}

/// A write or a disturbance, for the report.
pub(super) struct Line {
    pub step: usize,
    pub text: String,
    pub is_disturbance: bool,
}

/// A disturbance that deleted an object.
pub(super) struct Loss {
    pub life: usize,
    pub checkpoint: usize,
}

#[derive(Default)]
pub(super) struct History {
    pub step: usize,
    pub lives: Vec<Life>,
    pub checkpoints: Vec<Checkpoint>,
    pub lines: Vec<Line>,
    pub losses: Vec<Loss>,
    /// Each value that a Secret has held, encoded and not.
    pub secrets: BTreeSet<String>,
    by_uid: HashMap<String, usize>,
}

impl History {
    pub fn find(&self, object: &Value) -> Option<usize> {
        self.by_uid.get(text(&object["metadata"]["uid"])).copied()
    }

    pub fn add(&mut self, target: &RequestTarget, object: &Value, maker: Actor) -> usize {
        let metadata = &object["metadata"];
        let is_gone = |owner: &Value| {
            let owner = self.by_uid.get(text(&owner["uid"])).map(|&index| &self.lives[index]);
            owner.is_some_and(|owner| owner.died.is_some() || owner.terminating || owner.stillborn)
        };
        let prefix = Some(text(&metadata["generateName"])).filter(|prefix| target.name.starts_with(prefix));
        let life = Life {
            target: RequestTarget { subresource: None, ..target.clone() },
            uid: text(&metadata["uid"]).to_owned(),
            maker,
            applier: None,
            prefix: prefix.unwrap_or_default().to_owned(),
            addresses: BTreeSet::new(),
            born: self.checkpoints.len(),
            died: None,
            stillborn: items(&metadata["ownerReferences"]).iter().any(is_gone),
            edited: false,
            terminating: false,
            finalizers: BTreeSet::new(),
            notes: BTreeSet::new(),
        };
        let index = self.lives.len();
        self.by_uid.insert(life.uid.clone(), index);
        self.lives.push(life);
        self.follow(index, &Value::Null, object, maker);
        index
    }

    /// Returns whether it changed more than times and what is ignored.
    pub fn record(&mut self, write: &ObservedWrite, actor: Actor, client: &str, ignored: &Ignored) -> bool {
        let target = &write.target;
        let [old, new] = [&write.old, &write.new].map(|object| object.as_ref().map(|object| object.content()));
        let known = old.map(|old| self.find(old).unwrap_or_else(|| self.add(target, old, Actor::Test)));
        let (detail, counts) = match (&write.outcome, known.zip(old), new) {
            (WriteOutcome::Refused(error), ..) => (format!("{} {}", error.code(), error.status.reason), false),
            (WriteOutcome::Removed, Some((life, _)), _) => {
                self.lives[life].died = Some(self.checkpoints.len());
                ("removed".to_owned(), true)
            }
            (WriteOutcome::Written, None, Some(new)) => {
                let life = self.add(target, new, actor);
                self.lives[life].applier = (Verb::of_write(write.verb) == Verb::Apply).then(|| write.manager.clone());
                ("created".to_owned(), true)
            }
            (WriteOutcome::Written, Some((life, old)), Some(new)) => {
                self.follow(life, old, new, actor);
                self.lives[life].edited |= actor == Actor::Test;
                if actor == Actor::Cluster {
                    // A Pod in a crash loop never comes to rest.
                    return target.resource.collection != "pods" && !ignored.object(target);
                }
                let paths = changed_paths(target, old, new, ignored);
                (list_paths(&paths), !paths.is_empty())
            }
            _ => return false,
        };
        let life = new.and_then(|new| self.find(new)).map(|life| &self.lives[life]);
        let shown = match actor {
            Actor::Cluster => life.is_some_and(|life| life.is_compared(ignored)),
            _ => !ignored.object(target) && !detail.is_empty(),
        };
        if shown {
            self.write_line(format!("{client}: {} {}: {detail}", Verb::of_write(write.verb), describe(target)), false);
        }
        counts && !ignored.object(target)
    }

    pub fn write_line(&mut self, text: String, is_disturbance: bool) {
        self.lines.push(Line { step: self.step, text, is_disturbance });
    }

    fn follow(&mut self, life: usize, old: &Value, new: &Value, actor: Actor) {
        let (life, before, after) = (&mut self.lives[life], &old["metadata"], &new["metadata"]);
        life.terminating = !after["deletionTimestamp"].is_null();
        let address = match life.collection() {
            "services" => text(&new["spec"]["clusterIP"]),
            "pods" => text(&new["status"]["podIP"]),
            _ => "",
        };
        life.addresses.extend(address.contains('.').then(|| address.to_owned()));
        if let Actor::Controller(_) = actor {
            let added = items(&after["finalizers"]).iter().filter(|name| !items(&before["finalizers"]).contains(name));
            life.finalizers.extend(added.map(|name| text(name).to_owned()));
            for map in NOTES {
                let keys = after[map].as_object().into_iter().flat_map(|notes| notes.keys());
                life.notes.extend(keys.filter(|key| before[map].get(key).is_none()).map(|key| (map, key.clone())));
            }
        }
        if is_secret(&life.target) {
            let mut decoded = new.clone();
            decode_secret(&mut decoded);
            let values = [new, &decoded].into_iter().filter_map(|secret| secret["data"].as_object()).flatten();
            self.secrets.extend(values.map(|(_, value)| text(value).trim().to_owned()));
        }
    }
}

fn changed_paths(target: &RequestTarget, old: &Value, new: &Value, ignored: &Ignored) -> Vec<FieldPath> {
    // A write that raises the generation does not thereby change `observedGeneration`.
    let generation = &new["metadata"]["generation"];
    let [old, new] = [old, new].map(|object| tidy_at(generation, &target.resource.collection, object, &[]));
    let paths = differences(&old, &new).into_iter().map(|difference| difference.path());
    let mut paths: Vec<_> = paths.filter(|path| !ignored.field(&target.resource.kind, path)).collect();
    // A row of the report is cut short, and conditions would fill it.
    paths.order_by_key(|path| path.as_str().contains(".conditions"));
    paths
}
