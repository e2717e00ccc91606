//! Says how many disruptions a PodDisruptionBudget allows. Evictions spend them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Kind;
use super::object::{Object, Round, controller_of, count, later, number, share, time};
use super::pass::{Pass, Synced};
use super::pod::is_ready;
use super::selector::selects;
use crate::condition::set_condition;
use crate::json::text;
use crate::order::InsertAll;
use crate::registry::{RequestTarget, Subresource};

/// For how many seconds an eviction counts, though its Pod has not been deleted.
const EVICTION_SECONDS: i64 = 120;

pub(super) async fn sync(pass: &Pass<'_>, budget: &Object) -> Synced {
    let (spec, mut status) = (&budget["spec"], budget["status"].clone());
    let selector = spec["selector"].clone();
    let pods = pass.select(Kind::Pod, budget.namespace(), Arc::new(move |pod| selects(&selector, pod)));
    let (mut disrupted, mut healthy) = (Map::new(), 0);
    for pod in pods.iter().filter(|pod| !pod.is_deleted()) {
        let evicted = &budget["status"]["disruptedPods"][pod.name()];
        if time(evicted).is_some_and(|time| !pass.has_come(later(time, EVICTION_SECONDS))) {
            disrupted.insert(pod.name().into(), evicted.clone());
        } else {
            healthy += i64::from(is_ready(pod));
        }
    }
    let expected = match (&spec["maxUnavailable"], &spec["minAvailable"]) {
        (Value::Null, Value::Null) => Ok(0),
        (Value::Null, Value::Number(_)) => Ok(count(pods.iter())),
        _ => replicas_of_owners(pass, &pods).await,
    };
    let (allowed, reason, message) = match expected {
        Ok(expected) => {
            let desired = match &spec["maxUnavailable"] {
                Value::Null => share(&spec["minAvailable"], expected, Round::Up),
                unavailable => (expected - share(unavailable, expected, Round::Up)).max(0),
            };
            (status["expectedPods"], status["desiredHealthy"]) = (expected.into(), desired.into());
            (status["currentHealthy"], status["disruptedPods"]) = (healthy.into(), disrupted.into());
            status["observedGeneration"] = budget["metadata"]["generation"].clone();
            let allowed = if expected > 0 { (healthy - desired).max(0) } else { 0 };
            (allowed, if allowed > 0 { "SufficientPods" } else { "InsufficientPods" }, String::new())
        }
        Err(message) => (0, "SyncFailed", message),
    };
    status["disruptionsAllowed"] = allowed.into();
    let condition = json!({
        "type": "DisruptionAllowed", "status": if allowed > 0 { "True" } else { "False" }, "reason": reason,
        "message": message, "observedGeneration": status["observedGeneration"],
    });
    set_condition(&mut status, condition, &["lastTransitionTime"], pass.now);
    pass.set_status(budget, status).await
}

/// How many Pods the owners of these want between them. A Deployment speaks for all its ReplicaSets.
async fn replicas_of_owners(pass: &Pass<'_>, pods: &[Object]) -> Result<i64, String> {
    let owned = pods.iter().filter(|pod| !controller_of(pod).is_null());
    let one_for_each: BTreeMap<_, _> = owned.map(|pod| (text(&controller_of(pod)["uid"]), pod)).insert_all();
    let mut replicas = BTreeMap::new();
    for pod in one_for_each.into_values() {
        let mut owner = controller_of(pod).clone();
        if owner["kind"] == "ReplicaSet"
            && let Some(set) = pass.get(Kind::ReplicaSet, pod.namespace(), text(&owner["name"]))
            && controller_of(&set)["kind"] == "Deployment"
        {
            owner = controller_of(&set).clone();
        }
        let catalogue = pass.client.catalogue();
        if let Some(resource) = catalogue.find_kind(text(&owner["apiVersion"]), text(&owner["kind"]))
            && resource.subresource(Subresource::Scale.name()).is_none()
        {
            return Err(format!("{} does not implement the scale subresource", resource.collection));
        }
        let wanted = scale(pass, pod.namespace(), &owner).await;
        let wanted = wanted.ok_or_else(|| format!("found no controllers for pod {:?}", pod.name()))?;
        replicas.insert(text(&owner["uid"]).to_owned(), wanted);
    }
    Ok(replicas.values().sum())
}

async fn scale(pass: &Pass<'_>, namespace: &str, owner: &Value) -> Option<i64> {
    let catalogue = pass.client.catalogue();
    let resource = catalogue.find_kind(text(&owner["apiVersion"]), text(&owner["kind"]))?;
    let (name, subresource) = (text(&owner["name"]), resource.subresource(Subresource::Scale.name())?);
    if let Some(kind) = Kind::of(&resource.collection) {
        return pass.get(kind, namespace, name).map(|owner| owner.spec("replicas"));
    }
    let scale =
        pass.client.get(&RequestTarget::object(resource, namespace, name).subresource(subresource)).await.ok()?;
    Some(number(&scale["spec"]["replicas"]))
}
