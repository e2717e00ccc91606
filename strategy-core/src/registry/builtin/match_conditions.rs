//! Compiles the match conditions of a webhook configuration, which its strategy cannot: it has no CEL.

use std::collections::HashSet;

use serde_json::Value;

use crate::FieldError;
use crate::crd::Condition;
use crate::json::{items, text};
use crate::limits::FIELD_ERRORS;

/// An expression that is already stored may stay.
pub(super) fn faults(configuration: &Value, stored: Option<&Value>) -> Vec<FieldError> {
    let known: HashSet<_> = stored.into_iter().flat_map(expressions).map(|(.., source)| source).collect();
    let added = expressions(configuration).filter(|(.., source)| !source.trim().is_empty() && !known.contains(source));
    let faults = added.filter_map(|(webhook, index, source)| {
        let why = Condition::fault(source)?;
        Some(FieldError::invalid(format!("webhooks[{webhook}].matchConditions[{index}].expression"), source, why))
    });
    faults.take(FIELD_ERRORS).collect()
}

/// Each with the index of its webhook, and its own.
fn expressions(configuration: &Value) -> impl Iterator<Item = (usize, usize, &str)> {
    items(&configuration["webhooks"]).iter().enumerate().flat_map(|(webhook, it)| {
        let conditions = items(&it["matchConditions"]).iter().enumerate();
        conditions.map(move |(index, condition)| (webhook, index, text(&condition["expression"])))
    })
}
