//! Seeded random input. Few names and values are used, so that managers often meet.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::widget::Stored;

pub const APPLIERS: [&str; 3] = ["alice", "bob", "carol"];

pub struct Draw {
    pub seed: u64,
    pub rng: Rng,
    /// Whether specs may hold empty maps and lists.
    pub blanks: bool,
}

/// `APPLY_CASES` multiplies the number of cases, for a longer search.
pub fn seeded(cases: u64) -> impl Iterator<Item = Draw> {
    let factor = std::env::var("APPLY_CASES").map_or(1, |factor| factor.parse().unwrap());
    (0..cases * factor).map(|seed| Draw { seed, rng: Rng::with_seed(seed), blanks: true })
}

impl Draw {
    pub fn one<T: Clone>(&mut self, of: &[T]) -> T {
        of[self.rng.usize(..of.len())].clone()
    }

    /// Up to three distinct names, in any order.
    fn names(&mut self) -> Vec<&'static str> {
        let mut names = vec!["a", "b", "c"];
        self.rng.shuffle(&mut names);
        names.truncate(if self.blanks && self.rng.u8(..8) == 0 { 0 } else { self.rng.usize(1..=3) });
        names
    }

    fn text(&mut self) -> Value {
        json!(self.one(&["x", "x", "x", "y"]))
    }

    pub fn spec(&mut self) -> Value {
        self.node(2)
    }

    fn node(&mut self, depth: u32) -> Value {
        let mut node = json!({});
        for _ in 0..self.rng.usize(1..=3) {
            let names = self.names().into_iter();
            let (key, value): (_, Value) = match self.rng.u8(..if depth == 0 { 9 } else { 14 }) {
                0 => ("field_v1", self.text()),
                1 => ("other", self.one(&[json!("x"), json!(null)])),
                2 => ("struct_v1", names.map(|name| (if name == "a" { "a_v1" } else { "b" }, self.text())).collect()),
                3 => ("tuned_v1", self.one(&[json!({"level_v1": 2}), json!({"level_v1": 1}), json!({"note": "n"})])),
                4 => ("map_v1", names.map(|name| (name, self.text())).collect()),
                5 => ("args_v1", names.collect()),
                6 => ("set_v1", names.collect()),
                7 => ("ports_v1", names.map(|name| self.port(name)).collect()),
                8 => ("free_v1", names.map(|name| (name, json!({self.one(&["p", "q"]): self.text()}))).collect()),
                9 => ("child_v1", self.node(depth - 1)),
                10 => ("nodes_v1", names.map(|name| (name, self.node(depth - 1))).collect()),
                _ => ("items_v1", names.map(|name| self.item(name, depth - 1)).collect()),
            };
            node[key] = value;
        }
        node
    }

    fn item(&mut self, name: &str, depth: u32) -> Value {
        let mut item = self.node(depth);
        item["name"] = json!(name);
        item
    }

    fn port(&mut self, name: &str) -> Value {
        let mut port = json!({"port": name.as_bytes()[0]});
        if self.rng.bool() {
            port["protocol"] = json!(self.one(&["TCP", "UDP"]));
        }
        if self.rng.bool() {
            port["field_v1"] = self.text();
        }
        port
    }

    /// A Widget after forced applies and updates.
    pub fn history(&mut self, writes: usize, versions: &[&str]) -> Stored {
        let mut stored = Stored::default();
        for _ in 0..writes {
            let (name, version, spec) = (self.one(&APPLIERS), self.one(versions), self.spec());
            stored.try_apply(name, version, &spec, true).unwrap();
            if self.rng.u8(..3) == 0 {
                let mut edited = stored.spec();
                self.edit(&mut edited);
                stored.update("editor", self.one(versions), &edited);
            }
        }
        stored
    }

    /// Replaces some fields of a node, or of an item within it.
    fn edit(&mut self, node: &mut Value) {
        match node.pointer_mut("/items_v1/0") {
            Some(item) if self.rng.bool() => self.edit(item),
            _ => json_patch::merge(node, &self.node(0)),
        }
    }

    /// Replaces, removes or repeats one part of `value`.
    pub fn damage(&mut self, value: &mut Value) {
        let action = self.rng.u8(..12);
        match value {
            Value::Object(entries) if action > 0 && !entries.is_empty() => {
                let key = entries.keys().nth(self.rng.usize(..entries.len())).unwrap().clone();
                if action == 1 { drop(entries.remove(&key)) } else { self.damage(&mut entries[&key]) }
            }
            Value::Array(items) if action > 0 && !items.is_empty() => {
                let index = self.rng.usize(..items.len());
                if action < 4 { items.push(items[index].clone()) } else { self.damage(&mut items[index]) }
            }
            _ => {
                let junk = json!([
                    null, true, -1, 1.5, "", "é", "atomic", "set", "map", "object", "array", "#", [], [null], [[]], {},
                    {"": {}}, {"name": {}}, {"$ref": "#"}, {"f:": {"i:0": {}, "v:{}": {}, "k:{}": {".": {}}}},
                ]);
                *value = self.one(junk.as_array().unwrap());
            }
        }
    }
}
