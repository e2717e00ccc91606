//! The conditions in a status, as JSON.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use crate::json::{items, set_at};

/// A condition whose status stays keeps its `times`, so that saying the same again writes nothing.
pub(crate) fn set_condition(status: &mut Value, mut condition: Value, times: &[&str], now: Timestamp) {
    let mut conditions = items(&status["conditions"]).to_vec();
    let place = conditions.iter().position(|other| other["type"] == condition["type"]);
    let kept = place.map(|place| &conditions[place]).filter(|earlier| earlier["status"] == condition["status"]);
    for time in times {
        condition[time] = kept.and_then(|kept| kept.get(time)).cloned().unwrap_or_else(|| json!(Time(now)));
    }
    condition.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    match place {
        Some(place) => conditions[place] = condition,
        None => conditions.push(condition),
    }
    set_at(status, ["conditions"], conditions.into());
}

#[cfg(feature = "fake")]
pub(crate) fn drop_condition(status: &mut Value, name: &str) {
    status["conditions"].as_array_mut().into_iter().for_each(|all| all.retain(|condition| condition["type"] != name));
}
