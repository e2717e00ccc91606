//! Counts Pods, for the scheduler and for the limit.

use std::collections::HashMap;

use serde_json::Value;

use super::object::{Object, controller_of, has_ended};
use crate::json::text;
use crate::limits::SIMULATED_PODS;
use crate::registry::{ApiError, RequestTarget};

/// How many Pods there are, kept as sums so that the order of the writes does not matter.
#[derive(Default)]
pub(super) struct Census {
    total: i64,
    /// Of those that have not ended, by Node and by the uid of their controller.
    placed: HashMap<[String; 2], i64>,
}

impl Census {
    pub fn count(&mut self, old: Option<&Value>, new: Option<&Value>) {
        for (pod, change) in [(old, -1), (new, 1)] {
            let Some(pod) = pod else { continue };
            self.total += change;
            if let Some(node) = pod["spec"]["nodeName"].as_str().filter(|_| !has_ended(pod)) {
                let key = [node, text(&controller_of(pod)["uid"])].map(str::to_owned);
                let placed = self.placed.remove(&key).unwrap_or(0) + change;
                self.placed.extend((placed != 0).then_some((key, placed)));
            }
        }
    }

    pub fn siblings_on(&self, node: &Object, pod: &Object) -> i64 {
        self.placed.get(&[node.name(), text(&controller_of(pod)["uid"])].map(str::to_owned)).copied().unwrap_or(0)
    }

    pub fn check_room(&self, pods: &RequestTarget, pod: &Value) -> Result<(), ApiError> {
        if usize::try_from(self.total).is_ok_and(|total| total >= SIMULATED_PODS) {
            let cause = format_args!("a fake cluster runs at most {SIMULATED_PODS} Pods");
            return Err(ApiError::forbidden(&pods.resource, text(&pod["metadata"]["generateName"]), cause));
        }
        Ok(())
    }
}
