//! Which objects a list or a watch is about.

mod field;
mod label;

use std::sync::Arc;

use serde_json::Value;

use super::{ApiError, ListOptions, RequestTarget, Resource, Served};
use crate::limits::SELECTOR_BYTES;

pub(super) struct Selector {
    resource: Arc<Resource>,
    labels: Vec<label::LabelRequirement>,
    fields: Vec<field::FieldRequirement>,
}

impl Selector {
    pub fn parse(target: &RequestTarget, options: &ListOptions) -> Result<Self, ApiError> {
        if options.label_selector.len().max(options.field_selector.len()) > SELECTOR_BYTES {
            return Err(ApiError::bad_request(format_args!("a selector may not be more than {SELECTOR_BYTES} bytes")));
        }
        let labels = label::parse(&options.label_selector)
            .map_err(|why| ApiError::bad_request(format_args!("invalid label selector: {why}")))?;
        let mut fields = field::parse(&options.field_selector)
            .map_err(|why| ApiError::bad_request(format_args!("invalid field selector: {why}")))?;
        let resource = target.resource.clone();
        if let Some(unknown) = fields.iter().find(|term| field::value(&resource, &Value::Null, &term.label).is_none()) {
            return Err(ApiError::bad_request(format_args!("field label not supported: {}", unknown.label)));
        }
        if !target.name.is_empty() {
            fields.push(field::FieldRequirement { label: field::NAME.into(), equal: true, value: target.name.clone() });
        }
        Ok(Self { resource, labels, fields })
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }

    /// An empty selector leaves the object undecoded.
    pub fn matches(&self, object: &Served) -> bool {
        self.labels.iter().all(|requirement| requirement.matches(&object.content()["metadata"]["labels"]))
            && self.fields.iter().all(|requirement| requirement.matches(&self.resource, object.content()))
    }

    /// The one name that can match, if the keys that start with it hold every match.
    pub fn only_name(&self, target: &RequestTarget) -> Option<&str> {
        let named = self.fields.iter().find(|term| term.equal && term.label == field::NAME)?;
        (!self.resource.namespaced || !target.namespace.is_empty()).then_some(&named.value)
    }
}
