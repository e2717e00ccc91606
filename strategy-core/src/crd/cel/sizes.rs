//! How Kubernetes finds the size of an expression's value in a schema: by the path that the expression has taken.
//!
//! Two of its defects decide which rules are accepted, so they are matched. The first step of a path is taken for
//! `self`, whatever it is: an item of a computed list gets the size of `self`. And paths are Go slices that share their
//! memory, so that reading one field of a loop variable changes the path of a field that was read before.

use std::sync::LazyLock;

use serde_json::json;

use crate::crd::node::{JsonType, Node};

/// The step to the items of a list or the values of a map.
pub(super) const ITEMS: &str = "@items";

/// The step to the keys of a map or the indices of a list.
pub(super) const KEYS: &str = "@keys";

/// The fields that rules can read in every resource.
static RESOURCE: LazyLock<Node> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let metadata = json!({"type": "object", "properties": {"name": text, "generateName": text}});
    Node::root(&json!({"type": "object", "properties": {"apiVersion": text, "kind": text, "metadata": metadata}}))
});

/// The first steps of one of the buffers in [`Sizes`].
#[derive(Clone, Copy)]
pub(super) struct SizePath {
    buffer: usize,
    length: usize,
}

impl SizePath {
    /// That of a computed value.
    pub(super) const NONE: Self = Self { buffer: 0, length: 0 };
}

pub(super) struct Sizes<'a> {
    root: &'a Node,
    buffers: Vec<Vec<&'a str>>,
}

impl<'a> Sizes<'a> {
    pub(super) fn new(root: &'a Node) -> Self {
        Self { root, buffers: vec![Vec::new()] }
    }

    /// As Go's `append`, which copies a slice only when it is full, and then doubles its capacity.
    pub(super) fn step(&mut self, SizePath { mut buffer, length }: SizePath, name: &'a str) -> SizePath {
        if length == self.buffers[buffer].len() {
            let mut grown = self.buffers[buffer].clone();
            grown.resize((2 * length).max(1), "");
            buffer = self.buffers.len();
            self.buffers.push(grown);
        }
        self.buffers[buffer][length] = name;
        SizePath { buffer, length: length + 1 }
    }

    /// The most bytes, items or entries at a path, if it leads to a schema.
    pub(super) fn at(&self, path: SizePath) -> Option<u64> {
        match self.steps(path)? {
            // Keys count as empty.
            [above @ .., KEYS] => self.node(above)?.entries().map(|_| 0),
            steps => Some(self.node(steps)?.extent?.max_size),
        }
    }

    pub(super) fn of_items(&self, list: SizePath) -> Option<u64> {
        Some(child(self.node(self.steps(list)?)?, ITEMS)?.extent?.max_size)
    }

    fn steps(&self, path: SizePath) -> Option<&[&'a str]> {
        self.buffers[path.buffer].get(1..path.length)
    }

    fn node(&self, steps: &[&str]) -> Option<&'a Node> {
        steps.iter().try_fold(self.root, |node, step| child(node, step))
    }
}

fn child<'a>(node: &'a Node, step: &str) -> Option<&'a Node> {
    match step {
        ITEMS => node.items.as_deref().or(node.entries()),
        _ if node.is_resource() && !declares(node, &RESOURCE) && RESOURCE.properties.contains_key(step) => {
            RESOURCE.properties.get(step)
        }
        _ => node.escaped_property(step),
    }
}

/// Whether a schema has all the fields of `standard`. Only then do its own bounds on any of them count.
fn declares(node: &Node, standard: &Node) -> bool {
    let has = |(name, field): (&String, &Node)| node.properties.get(name).is_some_and(|own| declares(own, field));
    node.ty != JsonType::Any && standard.properties.iter().all(has)
}
