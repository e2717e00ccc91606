//! The fields that a part of an object lacks and no whole one does: required ones, and those with a default.

use serde_json::{Map, Value, json};

/// Where the values for holes come from.
#[derive(Clone, Copy)]
pub(super) struct StandIn<'a> {
    /// A whole object, or null. What it lacks is made up from the schema.
    pub donor: &'a Value,
    /// Chooses among the made-up values, which differ wherever the schema allows.
    pub variation: usize,
}

/// How to fill the holes of an object.
#[derive(Clone, Copy)]
pub(super) struct Filling<'a> {
    pub required: StandIn<'a>,
    /// `None` gives each field its default.
    pub defaulted: Option<StandIn<'a>>,
    /// Fills the optional fields too.
    pub optional: bool,
}

/// Which holes there were.
#[derive(Clone, Copy, Default)]
pub(super) struct Holes {
    pub required: bool,
    pub defaulted: bool,
}

impl<'a> StandIn<'a> {
    fn field(self, name: &str) -> Self {
        Self { donor: &self.donor[name], ..self }
    }

    /// Any item of a list, or any value of a map.
    fn element(self) -> Self {
        let of_map = self.donor.as_object().and_then(|entries| entries.values().next());
        Self { donor: of_map.unwrap_or(&self.donor[0]), ..self }
    }

    fn pick<T: Copy>(self, choices: [T; 2]) -> T {
        choices[self.variation % 2]
    }

    /// Two small numbers, and a large one, which still differs from them after a change of unit.
    fn number(self, schema: &Value) -> i64 {
        let bound = |name: &str| schema[name].as_f64().map(|bound| bound as i64);
        let most = bound("maximum").unwrap_or(i64::MAX);
        let least = bound("minimum").unwrap_or(1).max(1).min(most.saturating_sub(1));
        let large = if schema["format"].as_str().is_some_and(|it| it.ends_with("int64")) { 1 << 42 } else { 2 << 20 };
        [least, least + 1, large.clamp(least, most)][self.variation % 3]
    }

    /// A struct is left empty, to be filled in its turn.
    fn value(self, schema: &Value) -> Value {
        let choices = Vec::from_iter(items(&schema["enum"]).iter().filter(|choice| !choice.is_null()));
        let values = schema.get("additionalProperties").filter(|values| values.is_object());
        match schema["type"].as_str().unwrap_or_default() {
            "object" if schema.get("properties").is_some() => json!({}),
            _ if !self.donor.is_null() => self.donor.clone(),
            _ if !choices.is_empty() => choices[self.variation % choices.len()].clone(),
            "object" => json!({self.pick(["1", "2"]): self.value(values.unwrap_or(&Value::Null))}),
            // serde knows no array or tuple that is longer.
            "array" => json!(vec![
                self.value(&schema["items"]);
                schema["minItems"].as_u64().unwrap_or(1).clamp(1, 32) as usize
            ]),
            "boolean" => json!(self.pick([false, true])),
            "integer" | "number" => json!(self.number(schema)),
            _ => json!(self.pick(match schema["format"].as_str().unwrap_or_default() {
                "byte" => ["MQ==", "Mg=="],
                "date" => ["2021-01-01", "2022-02-02"],
                "date-time" => ["2021-01-01T01:01:01Z", "2022-02-02T02:02:02Z"],
                "duration" => ["1s", "2s"],
                "ip" | "ipv4" => ["192.0.2.1", "192.0.2.2"],
                "ipv6" => ["2001:db8::1", "2001:db8::2"],
                "uri" => ["http://one.example/1", "https://two.example/2"],
                "uuid" => ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"],
                _ => ["1", "2"],
            })),
        }
    }
}

impl<'a> Filling<'a> {
    pub fn new(required: StandIn<'a>) -> Self {
        Self { required, defaulted: None, optional: false }
    }

    fn below(self, step: impl Fn(StandIn<'a>) -> StandIn<'a>) -> Self {
        Self { required: step(self.required), defaulted: self.defaulted.map(step), ..self }
    }

    pub fn fill(self, value: &mut Value, schema: &Value, holes: &mut Holes) {
        match value {
            Value::Object(fields) => {
                self.fill_fields(fields, schema, holes);
                for (name, value) in fields {
                    if let Some(schema) = schema["properties"].get(name) {
                        self.below(|it| it.field(name)).fill(value, schema, holes);
                    } else if let Some(schema) = schema.get("additionalProperties") {
                        self.below(StandIn::element).fill(value, schema, holes);
                    }
                }
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.below(StandIn::element).fill(item, &schema["items"], holes));
            }
            _ => {}
        }
    }

    fn fill_fields(self, fields: &mut Map<String, Value>, schema: &Value, holes: &mut Holes) {
        let Some(properties) = schema["properties"].as_object() else { return };
        // What is left of a struct or a map when an apply takes its last field.
        fields.retain(|name, value| !value.is_null() || properties.get(name).is_none_or(|it| it["nullable"] == true));

        // The variants of an enum. The one of which most is there needs the rest of its fields.
        let variants = [items(&schema["oneOf"]), items(&schema["anyOf"])];
        let mut variants = Vec::from_iter(variants.into_iter().flatten().map(|variant| items(&variant["required"])));
        if self.required.pick([false, true]) {
            variants.reverse();
        }
        let present =
            |names: &[Value]| names.iter().filter_map(Value::as_str).filter(|it| fields.contains_key(*it)).count();
        let variant = variants.iter().max_by_key(|names| (present(names) == names.len(), present(names)));

        for (name, property) in properties {
            let is_among = |names: &[Value]| names.iter().any(|it| it == name);
            let filled = match property.get("default").filter(|default| !default.is_null()) {
                _ if fields.contains_key(name) => continue,
                _ if is_among(items(&schema["required"])) || variant.is_some_and(|names| is_among(names)) => {
                    holes.required = true;
                    self.required.field(name).value(property)
                }
                _ if variants.iter().any(|names| is_among(names)) => continue,
                _ if self.optional => self.required.field(name).value(property),
                Some(default) => {
                    holes.defaulted = true;
                    let Some(stand_in) = self.defaulted else {
                        fields.insert(name.clone(), default.clone());
                        continue;
                    };
                    stand_in.field(name).value(property)
                }
                None => continue,
            };
            fields.insert(name.clone(), filled);
        }
    }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
