//! Random choices from small pools, so that requests often meet on the same field.

use serde_json::{Map, Value, json};

pub struct Draw {
    rng: fastrand::Rng,
    /// Whether the value is for an apply, which leaves out what the server would undo.
    pub applying: bool,
}

impl Draw {
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), applying: false }
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(..100) < chance
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.rng.usize(..bound)
    }

    pub fn pick<T: Clone>(&mut self, pool: &[T]) -> T {
        pool[self.below(pool.len())].clone()
    }

    /// One item of a JSON list.
    pub fn one(&mut self, pool: Value) -> Value {
        self.pick(pool.as_array().unwrap())
    }

    /// At least one of `pool`, in any order.
    pub fn some<'a>(&mut self, pool: &[&'a str]) -> Vec<&'a str> {
        let mut chosen = pool.to_vec();
        self.rng.shuffle(&mut chosen);
        chosen.truncate(1 + self.below(pool.len()));
        chosen
    }

    /// A list with an item for some of `keys`.
    pub fn list(&mut self, keys: &[&str], mut item: impl FnMut(&mut Self, &str) -> Value) -> Value {
        self.some(keys).into_iter().map(|key| item(self, key)).collect()
    }

    pub fn string_map(&mut self, keys: &[&str]) -> Value {
        self.some(keys).into_iter().map(|key| (key, self.pick(&["x", "y"]))).collect()
    }

    /// `required`, with each field of `optional` at the given chance.
    pub fn fields(&mut self, required: Value, chance: u32, optional: Value) -> Value {
        let (Value::Object(mut fields), Value::Object(optional)) = (required, optional) else { panic!("not maps") };
        fields.extend(optional.into_iter().filter(|_| self.percent(chance)));
        fields.into()
    }

    pub fn metadata(&mut self, name: &str) -> Value {
        let owner = |draw: &mut Self, uid: &str| {
            let required = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid});
            draw.fields(required, 30, json!({"controller": true, "blockOwnerDeletion": true}))
        };
        let optional = json!({
            "labels": self.string_map(&["app", "tier"]),
            "annotations": self.string_map(&["note", "example.com/by"]),
            "finalizers": self.some(&["example.com/a", "example.com/b"]),
        });
        let rare = json!({"ownerReferences": self.list(&["u1", "u2"], owner), "creationTimestamp": null});
        let metadata = self.fields(json!({"name": name}), 25, optional);
        self.fields(metadata, 8, rare)
    }

    /// Turns an object into a merge patch: some fields stay, some go, and the rest are not mentioned.
    pub fn thin(&mut self, value: Value, depth: usize) -> Value {
        let Value::Object(fields) = value else { return value };
        let mut patch = Map::new();
        for (name, value) in fields {
            if depth > 0 && self.percent(15) {
                patch.insert(name, Value::Null);
            } else if name == "binaryData" {
                // To an immutable ConfigMap alone, an empty one differs from none: see docs/differences.md.
                patch.insert(name, value);
            } else if self.percent(75) {
                patch.insert(name, self.thin(value, depth + 1));
            }
        }
        patch.into()
    }
}
