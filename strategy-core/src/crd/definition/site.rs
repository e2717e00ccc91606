//! A place in a definition's schema.

use serde_json::Value;

use crate::FieldPath;
use crate::crd::node::Node;
use crate::place::shown;

/// A schema as it was written, as it was read, and where it lies in the definition.
#[derive(Clone)]
pub(super) struct Site<'a> {
    pub(super) json: &'a Value,
    pub(super) node: &'a Node,
    pub(super) path: FieldPath,
}

impl<'a> Site<'a> {
    pub(super) fn has(&self, keyword: &str) -> bool {
        self.json.get(keyword).is_some()
    }

    pub(super) fn at(&self, keyword: &str) -> FieldPath {
        self.path.field(keyword)
    }

    fn below(&self, keyword: &str, node: Option<&'a Node>) -> Option<Self> {
        Some(Self { json: &self.json[keyword], node: node?, path: self.at(keyword) })
    }

    pub(super) fn items(&self) -> Option<Self> {
        self.below("items", self.node.items.as_deref())
    }

    pub(super) fn entries(&self) -> Option<Self> {
        self.below("additionalProperties", self.node.entries())
    }

    pub(super) fn property(&self, name: &str) -> Option<Self> {
        let node = self.node.properties.get(name)?;
        Some(Self { json: &self.json["properties"][name], node, path: self.at("properties").key(shown(name)) })
    }

    pub(super) fn properties(&self) -> impl Iterator<Item = (&'a str, Self)> {
        self.node.properties.keys().filter_map(|name| Some((name.as_str(), self.property(name)?)))
    }

    /// The schemas under one of `allOf`, `anyOf`, `oneOf` and `not`.
    pub(super) fn alternatives(&self, keyword: &str) -> Vec<Self> {
        let nodes = match keyword {
            "allOf" => &self.node.all_of,
            "anyOf" => &self.node.any_of,
            "oneOf" => &self.node.one_of,
            _ => return self.below("not", self.node.not.as_deref()).into_iter().collect(),
        };
        let site = |(index, node)| Self { json: &self.json[keyword][index], node, path: self.at(keyword).index(index) };
        nodes.iter().enumerate().map(site).collect()
    }

    pub(super) fn all_alternatives(&self) -> impl Iterator<Item = Self> {
        ["allOf", "anyOf", "oneOf", "not"].into_iter().flat_map(|keyword| self.alternatives(keyword))
    }

    /// The schemas of the values inside this one.
    pub(super) fn children(&self) -> impl Iterator<Item = Self> {
        self.properties().map(|(_, site)| site).chain(self.entries()).chain(self.items())
    }
}
