//! Chooses a Node for a Pod.

use std::collections::BTreeMap;

use serde_json::json;

use super::state::set_one_condition;
use crate::fake::lock;
use crate::fake::workloads::Kind;
use crate::fake::workloads::node::UNSCHEDULABLE;
use crate::fake::workloads::object::{Object, has_ended};
use crate::fake::workloads::pass::{Pass, Synced};
use crate::fake::workloads::selector::{toleration, untolerated, wants_node};
use crate::fake::workloads::storage::{claim_name, is_bound, objection_to_node, reserve, waits_for_pod};
use crate::json::{items, text};
use crate::order::Order;

pub(super) async fn place(pass: &Pass<'_>, pod: &Object) -> Synced {
    let spec = &pod["spec"];
    if spec["schedulerName"] != "default-scheduler" || !items(&spec["schedulingGates"]).is_empty() || has_ended(pod) {
        return Ok(());
    }
    let nodes = pass.all(Kind::Node);
    let chosen = claims(pass, pod).and_then(|claims| Ok((choose(pass, pod, &claims, &nodes)?, claims)));
    let message = match chosen {
        Ok((node, claims)) => {
            // The Pod has another turn once the claim is bound.
            if let Some(claim) = claims.iter().find(|claim| !is_bound(claim)) {
                return reserve(pass, claim, node).await;
            }
            let binding = json!({
                "apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod.name(), "uid": pod.uid()},
                "target": {"kind": "Node", "name": node.name()},
            });
            return pass.client.bind(pass.target(pod)?, binding).await;
        }
        Err(_) if nodes.is_empty() => "no nodes available to schedule pods".into(),
        Err(why) => format!("0/{} nodes are available: {why}.", nodes.len()),
    };
    let stuck = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    set_one_condition(pass, pod, stuck).await
}

/// Of the Nodes that fit, the first with the fewest Pods of the same owner.
fn choose<'a>(pass: &Pass<'_>, pod: &Object, claims: &[Object], nodes: &'a [Object]) -> Result<&'a Object, String> {
    let (mut fitting, mut objections) = (Vec::new(), BTreeMap::<_, usize>::new());
    for node in nodes {
        let of_volumes = || claims.iter().find_map(|claim| objection_to_node(pass, claim, node)).map(str::to_owned);
        match objection(pod, node).or_else(of_volumes) {
            Some(why) => *objections.entry(why).or_default() += 1,
            None => fitting.push(node),
        }
    }
    let census = lock(&pass.workloads.census);
    fitting.into_iter().min_by_key(|node| census.siblings_on(node, pod)).ok_or_else(|| {
        let mut counted: Vec<_> = objections.iter().map(|(why, count)| format!("{count} node(s) {why}")).collect();
        counted.order();
        counted.join(", ")
    })
}

/// The Pod's claims, if each is bound or waits for it.
fn claims(pass: &Pass<'_>, pod: &Object) -> Result<Vec<Object>, String> {
    let mut claims = Vec::new();
    for name in items(&pod["spec"]["volumes"]).iter().filter_map(|volume| claim_name(pod, volume)) {
        match pass.get(Kind::Claim, pod.namespace(), &name) {
            None => return Err(format!("persistentvolumeclaim {name:?} not found")),
            Some(claim) if claim.is_deleted() => {
                return Err(format!("persistentvolumeclaim {name:?} is being deleted"));
            }
            Some(claim) if is_bound(&claim) || waits_for_pod(pass, &claim) => claims.push(claim),
            Some(_) => return Err("pod has unbound immediate PersistentVolumeClaims".into()),
        }
    }
    Ok(claims)
}

fn objection(pod: &Object, node: &Object) -> Option<String> {
    let (spec, cordon) = (&pod["spec"], json!({"key": UNSCHEDULABLE, "effect": "NoSchedule"}));
    if node["spec"]["unschedulable"] == true && toleration(spec, &cordon).is_none() {
        Some("were unschedulable".into())
    } else if let Some(taint) = untolerated(spec, node, &["NoSchedule", "NoExecute"]) {
        Some(format!("had untolerated taint {{{}: {}}}", text(&taint["key"]), text(&taint["value"])))
    } else {
        (!wants_node(spec, node)).then(|| "didn't match Pod's node affinity/selector".into())
    }
}
