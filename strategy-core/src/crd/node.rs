//! An OpenAPI schema in the form that objects are checked against.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::format::StringFormat;
use super::pattern::Pattern;
use super::rule::ValidationRule;
use crate::cel_cost::Extent;
use crate::cel_name;
use crate::json::{items, text};
use crate::order::InsertAll;
use crate::place::Place;

/// The fields that every resource has, whatever its schema says.
pub(super) const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum JsonType {
    #[default]
    Any,
    Array,
    Boolean,
    Integer,
    IntOrString,
    Number,
    Object,
    String,
}

impl JsonType {
    pub(super) const DECLARABLE: [Self; 6] =
        [Self::Array, Self::Boolean, Self::Integer, Self::Number, Self::Object, Self::String];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Any => "",
            Self::Array => "array",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::IntOrString => "integer,string",
            Self::Number => "number",
            Self::Object => "object",
            Self::String => "string",
        }
    }
}

#[derive(Debug, Default)]
pub(super) enum ListType {
    #[default]
    Atomic,
    Set,
    Map(Vec<String>),
}

/// What an object may hold besides its `properties`.
#[derive(Debug, Default)]
pub(super) enum Additional {
    #[default]
    Unspecified,
    Allowed(bool),
    Schema(Box<Node>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NumberBound {
    pub(super) limit: f64,
    pub(super) exclusive: bool,
}

/// Limits on the number of characters, items or entries.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Size {
    pub(super) min: Option<i64>,
    pub(super) max: Option<i64>,
}

#[derive(Debug, Default)]
pub(super) struct Node {
    pub(super) ty: JsonType,
    pub(super) nullable: bool,
    pub(super) default: Option<Value>,
    pub(super) properties: BTreeMap<String, Node>,
    pub(super) additional: Additional,
    pub(super) items: Option<Box<Node>>,
    pub(super) list_type: ListType,
    pub(super) preserves_unknown: bool,
    pub(super) is_root: bool,
    pub(super) is_embedded: bool,

    pub(super) required: Vec<String>,
    pub(super) choices: Vec<Value>,
    pub(super) format: Option<StringFormat>,
    pub(super) pattern: Option<Pattern>,
    pub(super) minimum: Option<NumberBound>,
    pub(super) maximum: Option<NumberBound>,
    pub(super) multiple_of: Option<f64>,
    pub(super) length: Size,
    pub(super) item_count: Size,
    pub(super) entry_count: Size,
    pub(super) all_of: Vec<Node>,
    pub(super) any_of: Vec<Node>,
    pub(super) one_of: Vec<Node>,
    pub(super) not: Option<Box<Node>>,
    pub(super) rules: Vec<ValidationRule>,

    /// The properties that have a default.
    pub(super) defaulted: Vec<String>,
    /// The length of `default` as JSON.
    pub(super) default_bytes: usize,
    /// What the cost of rules is estimated from.
    pub(super) extent: Option<Extent>,

    // Whether this node or one below it has any, so that a walk can skip the rest.
    pub(super) has_defaults: bool,
    pub(super) has_embedded: bool,
    pub(super) has_rules: bool,
    pub(super) has_unique_lists: bool,
}

impl Node {
    pub(super) fn root(schema: &Value) -> Self {
        Self { is_root: true, ..Self::new(schema) }
    }

    fn new(schema: &Value) -> Self {
        let mut node = Self::default();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            node.read(keyword, value, schema);
        }
        if schema["x-kubernetes-int-or-string"] == true {
            node.ty = JsonType::IntOrString;
        }
        let defaulted = node.properties.iter().filter(|(_, property)| property.default.is_some());
        node.defaulted = defaulted.map(|(name, _)| name.clone()).collect();
        node.default_bytes = node.default.as_ref().map_or(0, |default| default.to_string().len());
        node.extent = node.measure(schema["format"].as_str());
        node.has_defaults = node.default.is_some() || node.children().any(|child| child.has_defaults);
        node.has_embedded = node.is_embedded || node.children().any(|child| child.has_embedded);
        node.has_rules = !node.rules.is_empty() || node.children().any(|child| child.has_rules);
        node.has_unique_lists =
            !matches!(node.list_type, ListType::Atomic) || node.children().any(|child| child.has_unique_lists);
        node
    }

    fn read(&mut self, keyword: &str, value: &Value, schema: &Value) {
        let nested = || value.is_object().then(|| Box::new(Self::new(value)));
        let alternatives = || items(value).iter().map(Self::new).collect();
        let bound = |flag: &str| value.as_f64().map(|limit| NumberBound { limit, exclusive: schema[flag] == true });
        match keyword {
            "type" => self.ty = JsonType::DECLARABLE.into_iter().find(|ty| value == ty.name()).unwrap_or_default(),
            "nullable" => self.nullable = value == true,
            "default" => self.default = Some(value.clone()).filter(|value| !value.is_null()),
            "properties" => {
                let entries = value.as_object().into_iter().flatten();
                self.properties = entries.map(|(name, schema)| (name.clone(), Self::new(schema))).collect();
            }
            "additionalProperties" => {
                self.additional = nested().map_or(Additional::Allowed(value == true), Additional::Schema);
            }
            "items" => self.items = nested(),
            "required" => self.required = strings(value),
            "enum" => self.choices = items(value).to_vec(),
            "format" => self.format = value.as_str().and_then(StringFormat::named),
            "pattern" => self.pattern = value.as_str().map(Pattern::new),
            "minimum" => self.minimum = bound("exclusiveMinimum"),
            "maximum" => self.maximum = bound("exclusiveMaximum"),
            "multipleOf" => self.multiple_of = value.as_f64(),
            "minLength" => self.length.min = value.as_i64(),
            "maxLength" => self.length.max = value.as_i64(),
            "minItems" => self.item_count.min = value.as_i64(),
            "maxItems" => self.item_count.max = value.as_i64(),
            "minProperties" => self.entry_count.min = value.as_i64(),
            "maxProperties" => self.entry_count.max = value.as_i64(),
            "allOf" => self.all_of = alternatives(),
            "anyOf" => self.any_of = alternatives(),
            "oneOf" => self.one_of = alternatives(),
            "not" => self.not = nested(),
            "x-kubernetes-preserve-unknown-fields" => self.preserves_unknown = value == true,
            "x-kubernetes-embedded-resource" => self.is_embedded = value == true,
            "x-kubernetes-list-type" if value == "set" => self.list_type = ListType::Set,
            "x-kubernetes-list-type" if value == "map" => {
                self.list_type = ListType::Map(strings(&schema["x-kubernetes-list-map-keys"]));
            }
            "x-kubernetes-validations" => self.rules = items(value).iter().map(ValidationRule::new).collect(),
            _ => {}
        }
    }

    fn measure(&self, format: Option<&str>) -> Option<Extent> {
        Some(match (self.ty, self.entries()) {
            (JsonType::Any, _) => return None,
            (JsonType::Boolean, _) => Extent::BOOLEAN,
            (JsonType::Integer | JsonType::Number, _) => Extent::NUMBER,
            (JsonType::IntOrString, _) => Extent::int_or_string(self.length.max),
            (JsonType::String, _) => Extent::string(format, self.length.max, self.choices.iter()),
            (JsonType::Array, _) => Extent::list(self.items.as_ref()?.extent?, self.item_count.max),
            (JsonType::Object, Some(value)) => Extent::map(value.extent?, self.entry_count.max),
            (JsonType::Object, None) => {
                let required = self.required.iter().insert_all::<BTreeSet<_>>().into_iter();
                let required = required.filter_map(|name| self.properties.get_key_value(name));
                let written = required.filter(|(_, field)| field.default.is_none());
                Extent::object(written.filter_map(|(name, field)| Some((name, field.extent?))))
            }
        })
    }

    fn children(&self) -> impl Iterator<Item = &Node> {
        self.properties.values().chain(self.entries()).chain(self.items.as_deref())
    }

    /// The schema of the values, if this is a map.
    pub(super) fn entries(&self) -> Option<&Node> {
        match &self.additional {
            Additional::Schema(node) => Some(node),
            _ => None,
        }
    }

    /// The schema of a field or of a map's entry.
    pub(super) fn child(&self, key: &str) -> Option<&Node> {
        self.properties.get(key).or_else(|| self.entries())
    }

    /// The field that a rule selects with this identifier.
    pub(super) fn escaped_property(&self, identifier: &str) -> Option<&Node> {
        let is_spelled = |name: &str| cel_name::escape(name).is_some_and(|escaped| escaped == identifier);
        if is_spelled(identifier) {
            return self.properties.get(identifier);
        }
        self.properties.iter().find(|(name, _)| is_spelled(name)).map(|(_, property)| property)
    }

    /// Whether this is an object with fields rather than a map.
    pub(super) fn is_struct(&self) -> bool {
        self.ty == JsonType::Object && matches!(self.additional, Additional::Unspecified)
    }

    /// The place of a field or of a map's entry.
    pub(super) fn place_of<'a>(&self, key: &'a str, parent: &'a Place<'a>) -> Place<'a> {
        if self.entries().is_some() { Place::Key(parent, key) } else { Place::Field(parent, key) }
    }

    pub(super) fn is_resource(&self) -> bool {
        self.is_root || self.is_embedded
    }

    /// Calls `visit` with `value` and with each value inside it, as far down as their schemas are `wanted`.
    pub(super) fn walk(
        &self,
        value: &Value,
        place: Place<'_>,
        wanted: fn(&Node) -> bool,
        visit: &mut dyn FnMut(&Node, &Value, Place<'_>),
    ) {
        if !wanted(self) {
            return;
        }
        visit(self, value, place);
        for (key, entry) in value.as_object().into_iter().flatten() {
            if let Some(node) = self.child(key) {
                node.walk(entry, self.place_of(key, &place), wanted, visit);
            }
        }
        if let Some(node) = &self.items {
            for (index, item) in items(value).iter().enumerate() {
                node.walk(item, Place::Index(&place, index), wanted, visit);
            }
        }
    }
}

fn strings(value: &Value) -> Vec<String> {
    items(value).iter().map(|item| text(item).to_owned()).collect()
}
