//! Runs a Pod's containers, in name only, and reports on them.

use std::net::Ipv4Addr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};

use super::container::{Container, LISTS};
use super::needs;
use super::state::remove;
use crate::condition::set_condition;
use crate::fake::workloads::object::{Object, condition, has_ended, item, later, stamp, time};
use crate::fake::workloads::pass::{Pass, Synced};
use crate::json::{items, text};
use crate::order::Order;

/// The first of the addresses. None is given twice.
const ADDRESSES: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 2);

/// The exit codes of a process that SIGTERM and SIGKILL end.
const TERMINATED: i64 = 143;
const KILLED: i64 = 137;

pub(super) async fn run(pass: &Pass<'_>, pod: &Object, node: &Object) -> Synced {
    if has_ended(pod) {
        return if pod.is_deleted() { remove(pass, pod).await } else { Ok(()) };
    }
    let (mut status, mut containers) = (pod["status"].clone(), Container::all(pass, pod));
    let deadline = time(&status["startTime"]).zip(pod["spec"]["activeDeadlineSeconds"].as_i64());
    let phase = if pod.is_deleted() {
        let Some(phase) = stop(pass, pod, &mut containers) else { return Ok(()) };
        phase
    } else if deadline.is_some_and(|(start, seconds)| pass.has_come(later(start, seconds))) {
        status["reason"] = "DeadlineExceeded".into();
        status["message"] = "Pod was active on the node longer than the specified deadline".into();
        stop(pass, pod, &mut containers);
        "Failed"
    } else {
        let has_sandbox = prepare(pass, pod, node, &mut status).await;
        advance(&mut containers, has_sandbox)
    };
    status["phase"] = phase.into();
    report(pass, pod, &containers, &mut status);
    pass.set_status(pod, status).await
}

/// Mounts the volumes, and then gives the Pod an address. Returns whether it has one.
async fn prepare(pass: &Pass<'_>, pod: &Object, node: &Object, status: &mut Value) -> bool {
    if status["startTime"].is_null() {
        status["startTime"] = stamp(pass.now);
    }
    let host = &item(&node["status"]["addresses"], "type", "InternalIP")["address"];
    if status["hostIP"].is_null() && !host.is_null() {
        (status["hostIP"], status["hostIPs"]) = (host.clone(), json!([{"ip": host}]));
    }
    if status["podIP"].is_null() {
        if let Some(why) = needs::of_volumes(pass, pod) {
            pass.warn(pod, "FailedMount", &why).await;
            return false;
        }
        let next = || Ipv4Addr::from_bits(ADDRESSES.to_bits() + pass.workloads.pod_addresses.fetch_add(1, Relaxed));
        let address = if pod["spec"]["hostNetwork"] == true && !host.is_null() { host.clone() } else { json!(next()) };
        (status["podIPs"], status["podIP"]) = (json!([{"ip": address}]), address);
    }
    true
}

/// Returns the phase.
fn advance(containers: &mut [Container<'_>], has_sandbox: bool) -> &'static str {
    let mut may_start = has_sandbox;
    for container in containers.iter_mut() {
        if may_start || container.has_run() {
            container.step()
        } else {
            container.wait_for_pod()
        }
        may_start &= !container.is_init || container.has_made_way();
    }
    let main = || containers.iter().filter(|container| !container.is_init);
    let has_failed = |container: &Container<'_>| container.final_code().is_some_and(|code| code != 0);
    let phase = if containers.iter().any(|container| container.is_init && has_failed(container)) {
        "Failed"
    } else if !main().all(Container::has_run) {
        return "Pending";
    } else if main().any(|container| container.final_code().is_none()) {
        return "Running";
    } else if main().any(has_failed) {
        "Failed"
    } else {
        "Succeeded"
    };
    containers.iter_mut().filter(|sidecar| sidecar.is_running()).for_each(|sidecar| sidecar.end(0));
    phase
}

/// Returns the last phase, once the containers have stopped.
fn stop(pass: &Pass<'_>, pod: &Object, containers: &mut [Container<'_>]) -> Option<&'static str> {
    let grace = Duration::from_secs(pod["metadata"]["deletionGracePeriodSeconds"].as_u64().unwrap_or(0));
    let slowest = containers.iter().filter(|it| it.is_running()).map(|it| it.script.stops_after).max();
    if !pass.has_lasted(pod, "stops", slowest.unwrap_or_default().min(grace)) {
        return None;
    }
    for container in containers.iter_mut() {
        // A server shuts down in order, and a task that is cut short has not succeeded.
        let code = if container.restarts_after(0) { 0 } else { TERMINATED };
        if container.is_running() {
            container.end(if container.script.stops_after > grace { KILLED } else { code });
        } else {
            container.wait_for_pod();
        }
    }
    Some(if containers.iter().all(|container| container.exit_code() == Some(0)) { "Succeeded" } else { "Failed" })
}

fn report(pass: &Pass<'_>, pod: &Object, containers: &[Container<'_>], status: &mut Value) {
    let generation = &pod["metadata"]["generation"];
    status["observedGeneration"] = generation.clone();
    for ([_, field], is_init) in LISTS.into_iter().zip([true, false]) {
        status[field] = containers.iter().filter(|it| it.is_init == is_init).map(|it| it.status.clone()).collect();
    }

    let blame = |reason, what: &str, is_blamed: &dyn Fn(&Container<'_>) -> bool| {
        let names: Vec<_> = containers.iter().filter(|it| is_blamed(it)).map(Container::name).collect();
        (!names.is_empty()).then(|| (reason, format!("containers with {what} status: [{}]", names.join(" "))))
    };
    let ended = match text(&status["phase"]) {
        "Succeeded" => Some(("PodCompleted", String::new())),
        "Failed" => Some(("PodFailed", String::new())),
        _ => None,
    };
    let has_begun = containers.iter().any(|container| !container.is_init && container.has_run());
    let uninitialized =
        blame("ContainersNotInitialized", "incomplete", &|it| it.is_init && !has_begun && !it.has_made_way());
    let is_unready = |it: &Container<'_>| (!it.is_init || it.is_sidecar()) && it.status["ready"] != true;
    let no_sandbox = (ended.is_some() || status["podIP"].is_null()).then(|| ("", String::new()));
    let unready = ended.or_else(|| blame("ContainersNotReady", "unready", &is_unready));
    let gated = unready.clone().or_else(|| Some(("ReadinessGatesNotReady", closed_gates(pod)?)));
    for (name, trouble) in [
        ("PodReadyToStartContainers", no_sandbox),
        ("Initialized", uninitialized),
        ("Ready", gated),
        ("ContainersReady", unready),
        ("PodScheduled", None),
    ] {
        let holds = if trouble.is_none() { "True" } else { "False" };
        let (reason, message) = trouble.unzip();
        let condition = json!({"type": name, "status": holds, "reason": reason, "message": message, "observedGeneration": generation});
        set_condition(status, condition, &["lastTransitionTime"], pass.now);
    }
    if let Some(conditions) = status["conditions"].as_array_mut() {
        conditions.order_by_key(|condition| condition["type"] == "PodScheduled");
    }
}

fn closed_gates(pod: &Object) -> Option<String> {
    let closed = items(&pod["spec"]["readinessGates"]).iter().filter_map(|gate| {
        let name = text(&gate["conditionType"]);
        match condition(&pod["status"], name)["status"].as_str() {
            Some("True") => None,
            Some(other) => Some(format!("the status of pod readiness gate {name:?} is not \"True\", but {other}")),
            None => Some(format!("corresponding condition of pod readiness gate {name:?} does not exist.")),
        }
    });
    Some(closed.collect::<Vec<_>>().join(", ")).filter(|message| !message.is_empty())
}
