//! Tells which item of a list became which, after a hook has changed, moved, added or removed some.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::order::Order;

/// How far among the changed items a changed item is looked for, which keeps the search linear.
const REACH: usize = 32;

/// For each item of `after`, its index in `before`. A changed item comes from the one that it has most in common with.
pub(super) fn origins(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let mut origins: Vec<_> = (0..after.len()).map(|at| (before.get(at) == after.get(at)).then_some(at)).collect();
    let mut unclaimed: HashMap<_, VecDeque<_>> = HashMap::new();
    for (at, item) in before.iter().enumerate().filter(|(at, item)| after.get(*at) != Some(item)) {
        unclaimed.entry(item).or_default().push_back(at);
    }
    for (origin, item) in origins.iter_mut().zip(after).filter(|(origin, _)| origin.is_none()) {
        *origin = unclaimed.get_mut(item).and_then(VecDeque::pop_front);
    }

    let mut sources: Vec<_> = unclaimed.into_values().flatten().map(Some).collect();
    sources.order();
    let targets: Vec<_> = (0..after.len()).filter(|at| origins[*at].is_none()).collect();
    let mut pairs = Vec::new();
    for (rank, &target) in targets.iter().enumerate() {
        for (source, at) in sources.iter().enumerate().skip(rank.saturating_sub(REACH)).take(2 * REACH) {
            let common = at.map_or(0, |at| fields_in_common(&before[at], &after[target]));
            if common > 0 || before.len() == after.len() {
                pairs.push((Reverse(common), rank.abs_diff(source), target, source));
            }
        }
    }
    pairs.order();
    for (_, _, target, source) in pairs {
        origins[target] = origins[target].or_else(|| sources[source].take());
    }
    origins
}

fn fields_in_common(a: &Value, b: &Value) -> usize {
    a.as_object().into_iter().flatten().filter(|(name, value)| !value.is_null() && b[name] == **value).count()
}
