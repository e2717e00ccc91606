//! The budget for the estimated cost of a schema's CEL rules.

use std::cmp::Reverse;

use super::errors::Errors;
use super::site::Site;
use crate::FieldPath;
use crate::crd::node::{Additional, JsonType};
use crate::limits::{CEL_RULE_ESTIMATE, CEL_SCHEMA_ESTIMATE, REQUEST_BODY_BYTES};
use crate::order::Order;

/// How many of the costliest rules are named when all together cost too much.
const BLAMED: usize = 4;

const ADVICE: &str = "simplify the rule, or add maxItems, maxProperties and maxLength to the lists, maps and strings \
                      that it reads or lies in";

pub(super) fn check(root: &Site<'_>, errors: &mut Errors) {
    let mut costs = Vec::new();
    collect(root, Some(1), &mut costs);
    for (path, cost) in costs.iter().filter(|(_, cost)| *cost > CEL_RULE_ESTIMATE) {
        let detail = format!("estimated rule cost exceeds budget: at least {cost}, of {CEL_RULE_ESTIMATE}; {ADVICE}");
        errors.forbidden(path, &detail);
    }
    let total = costs.iter().map(|(_, cost)| *cost).fold(0, u64::saturating_add);
    if total > CEL_SCHEMA_ESTIMATE {
        costs.order_by_key(|(_, cost)| Reverse(*cost));
        for (path, _) in costs.iter().take(BLAMED).filter(|(_, cost)| *cost >= CEL_SCHEMA_ESTIMATE / 100) {
            errors.forbidden(path, "contributed to the estimated rule cost total of the schema");
        }
        let detail = format!("estimated rule cost total exceeds budget: at least {total}, of {CEL_SCHEMA_ESTIMATE}");
        errors.forbidden(&root.path, &detail);
    }
}

/// `count` is how many values of this schema one object can hold, if the lists and maps above all say.
fn collect(site: &Site<'_>, count: Option<u64>, costs: &mut Vec<(FieldPath, u64)>) {
    let node = site.node;
    let runs = count.unwrap_or(REQUEST_BODY_BYTES as u64 / (node.extent.map_or(1, |it| it.least_bytes) + 1));
    for (index, rule) in node.rules.iter().enumerate() {
        let Ok(condition) = rule.condition(node) else { continue };
        let at = |key| site.at("x-kubernetes-validations").index(index).field(key);
        costs.push((at("rule"), condition.estimate.saturating_mul(runs)));
        if let Some(Ok(message)) = rule.message(node) {
            costs.push((at("messageExpression"), message.estimate));
        }
    }
    let each = match (node.ty, &node.additional) {
        (JsonType::Array, _) => node.item_count.max,
        (_, Additional::Unspecified) => Some(1),
        _ => node.entry_count.max,
    };
    let count = count.zip(each).map(|(count, each)| count.saturating_mul(each.try_into().unwrap_or(0)));
    for child in site.children().filter(|child| child.node.has_rules) {
        collect(&child, count, costs);
    }
}
