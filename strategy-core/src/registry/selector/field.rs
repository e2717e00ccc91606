//! Field selectors: `metadata.name=a,spec.colour!=red`.

use std::borrow::Cow;

use serde_json::Value;

use crate::registry::json::meta_str;
use crate::registry::{Origin, Resource};

pub(super) const NAME: &str = "metadata.name";

pub(super) struct FieldRequirement {
    pub label: String,
    pub equal: bool,
    pub value: String,
}

impl FieldRequirement {
    pub fn matches(&self, resource: &Resource, object: &Value) -> bool {
        (value(resource, object, &self.label).unwrap_or_default() == self.value) == self.equal
    }
}

/// `None` if objects of this kind cannot be selected by `label`.
pub(super) fn value<'a>(resource: &Resource, object: &'a Value, label: &str) -> Option<Cow<'a, str>> {
    match label {
        NAME => Some(meta_str(object, "name").into()),
        "metadata.namespace" if resource.namespaced || resource.origin == Origin::Builtin => {
            Some(meta_str(object, "namespace").into())
        }
        _ => resource.rules.field(object, label).map(Cow::Owned),
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<FieldRequirement>, String> {
    let mut escaped = false;
    let separates = |c: char| {
        let plain = !escaped;
        escaped = plain && c == '\\';
        plain && c == ','
    };
    // Kubernetes passes over a term that has neither label nor value.
    text.split(separates).filter(|term| !["", "=", "==", "!="].contains(term)).map(requirement).collect()
}

fn requirement(term: &str) -> Result<FieldRequirement, String> {
    let (before, after) = term.split_once('=').ok_or_else(|| format!("{term:?} has none of '=', '==' and '!='"))?;
    let (label, equal, value) = match before.strip_suffix('!') {
        Some(label) => (label, false, after),
        None => (before, true, after.strip_prefix('=').unwrap_or(after)),
    };
    Ok(FieldRequirement { label: label.to_owned(), equal, value: unescape(value)? })
}

fn unescape(value: &str) -> Result<String, String> {
    let mut chars = value.chars();
    let mut plain = String::with_capacity(value.len());
    while let Some(c) = chars.next() {
        plain.push(match c {
            '\\' => chars
                .next()
                .filter(|next| matches!(next, '\\' | ',' | '='))
                .ok_or_else(|| format!("in {value:?} a backslash must be followed by a backslash, ',' or '='"))?,
            '=' => return Err(format!("in {value:?} '=' needs a backslash before it")),
            _ => c,
        });
    }
    Ok(plain)
}
