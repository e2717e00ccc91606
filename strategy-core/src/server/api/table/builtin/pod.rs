//! What the cells of a Pod say.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::Value;

use super::cells::{number, ratio, size, string};
use crate::json::{has_condition, items};
use crate::server::api::table::age;

/// A Pod's statuses, as far as they count while it starts or once it has.
struct ContainerProgress<'a> {
    /// The first init container that holds the others up, and its position.
    blocking: Option<(usize, &'a Value)>,
    /// Those whose restarts and readiness are shown.
    shown: Vec<&'a Value>,
    /// The ordinary containers, unless the Pod is still initializing.
    started: &'a [Value],
}

impl<'a> ContainerProgress<'a> {
    fn of(pod: &'a Value) -> Self {
        let init = items(&pod["status"]["initContainerStatuses"]);
        let sidecars: HashSet<_> = sidecars(pod).map(|container| string(&container["name"])).collect();
        let is_sidecar = |status: &&Value| sidecars.contains(string(&status["name"]));
        let is_through = |status: &Value| {
            status["state"]["terminated"]["exitCode"] == 0 || (is_sidecar(&status) && status["started"] == true)
        };
        let blocking = init.iter().enumerate().find(|(_, status)| !is_through(status));
        let reached = init.iter().take(blocking.map_or(init.len(), |(index, _)| index + 1));
        if blocking.is_some() && !has_condition(pod, "Initialized") {
            return Self { blocking, shown: reached.collect(), started: &[] };
        }
        let started = items(&pod["status"]["containerStatuses"]);
        Self { blocking, shown: reached.filter(is_sidecar).chain(started).collect(), started }
    }
}

fn sidecars(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["initContainers"]).iter().filter(|container| container["restartPolicy"] == "Always")
}

fn is_serving(status: &Value) -> bool {
    status["ready"] == true && status["state"].get("running").is_some()
}

/// Why a container does not run.
fn hindrance(status: &Value) -> Option<String> {
    let (state, ended) = (&status["state"], &status["state"]["terminated"]);
    let reason = state["waiting"]["reason"].as_str().or(ended["reason"].as_str()).map(str::to_owned);
    let signal = || ended.get("signal").map(|signal| format!("Signal:{signal}"));
    reason.or_else(signal).or_else(|| ended.get("exitCode").map(|code| format!("ExitCode:{code}")))
}

pub(super) fn ready(pod: &Value, _: Timestamp) -> Value {
    let serving = ContainerProgress::of(pod).shown.into_iter().filter(|status| is_serving(status)).count();
    ratio(&serving.into(), &(size(&pod["spec"]["containers"]) + sidecars(pod).count()).into())
}

pub(super) fn status(pod: &Value, _: Timestamp) -> Value {
    let (status, phase) = (&pod["status"], string(&pod["status"]["phase"]));
    if pod["metadata"].get("deletionTimestamp").is_some() {
        match (string(&status["reason"]), phase) {
            ("NodeLost", _) => return "Unknown".into(),
            (_, "Succeeded" | "Failed") => {}
            _ => return "Terminating".into(),
        }
    }
    let ContainerProgress { blocking, started, .. } = ContainerProgress::of(pod);
    let initializing = blocking.map(|(index, status)| match hindrance(status) {
        Some(reason) if reason != "PodInitializing" => format!("Init:{reason}"),
        _ => format!("Init:{index}/{}", size(&pod["spec"]["initContainers"])),
    });
    let is_gated = items(&status["conditions"]).iter().any(|condition| condition["reason"] == "SchedulingGated");
    let overall = if is_gated { "SchedulingGated" } else { status["reason"].as_str().unwrap_or(phase) };
    match started.iter().find_map(hindrance).or(initializing).as_deref().unwrap_or(overall) {
        "Completed" if started.iter().any(is_serving) => {
            if has_condition(pod, "Ready") { "Running" } else { "NotReady" }.into()
        }
        reason => reason.into(),
    }
}

pub(super) fn restarts(pod: &Value, now: Timestamp) -> Value {
    let shown = ContainerProgress::of(pod).shown;
    let count: i64 = shown.iter().map(|status| number(&status["restartCount"])).sum();
    let ends = shown.iter().map(|status| &status["lastState"]["terminated"]["finishedAt"]);
    match ends.filter(|end| end.is_string()).max_by_key(|end| string(end)) {
        Some(end) if count != 0 => format!("{count} ({} ago)", age(end, now)).into(),
        _ => count.to_string().into(),
    }
}

pub(super) fn readiness_gates(pod: &Value, _: Timestamp) -> Value {
    let gates = items(&pod["spec"]["readinessGates"]);
    let holding = items(&pod["status"]["conditions"]).iter().filter(|condition| condition["status"] == "True");
    let holding: HashSet<_> = holding.map(|condition| string(&condition["type"])).collect();
    let open = gates.iter().filter(|gate| holding.contains(string(&gate["conditionType"]))).count();
    if gates.is_empty() { "<none>".into() } else { ratio(&open.into(), &gates.len().into()) }
}
