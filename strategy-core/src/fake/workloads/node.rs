//! Brings Nodes up, and taints them for the state that they are in.

use std::net::Ipv4Addr;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::api::{Api, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use super::object::{Object, condition, entries, stamp};
use super::pass::{Pass, Synced};
use super::{KUBELET, Workloads};
use crate::condition::set_condition;
use crate::fake::FakeCluster;
use crate::json::{items, text};
use crate::limits::SIMULATED_PODS;

pub(super) const FIRST: &str = "node-1";

pub(super) const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// The start of a range that is set aside for tests, and routed nowhere.
const ADDRESSES: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);

impl FakeCluster {
    /// Adds a Node with these labels beside the usual ones. Like any Node that has no `Ready` condition, it is Ready
    /// once the cluster has [settled](Self::settle).
    ///
    /// # Errors
    ///
    /// If the name is taken, or it or a label is malformed.
    ///
    /// # Panics
    ///
    /// If the cluster runs no [workloads](super::super::FakeClusterBuilder::workloads).
    pub async fn add_node(&self, name: &str, labels: &[(&str, &str)]) -> Result<(), kube::Error> {
        let node = serde_json::from_value(new(name, labels)).map_err(kube::Error::SerdeError)?;
        self.nodes().create(&PostParams::default(), &node).await.map(drop)
    }

    /// Silences a Node's kubelet. Its Pods are no longer Ready, and are deleted when their tolerations run out, which is
    /// after five minutes by default. They stay Terminating until the Node recovers or is deleted.
    ///
    /// # Errors
    ///
    /// If there is no such Node.
    ///
    /// # Panics
    ///
    /// If the cluster runs no [workloads](super::super::FakeClusterBuilder::workloads).
    pub async fn fail_node(&self, name: &str) -> Result<(), kube::Error> {
        self.set_readiness(name, readiness("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."))
            .await
    }

    /// Ends [`fail_node`](Self::fail_node).
    ///
    /// # Errors
    ///
    /// If there is no such Node.
    ///
    /// # Panics
    ///
    /// If the cluster runs no [workloads](super::super::FakeClusterBuilder::workloads).
    pub async fn recover_node(&self, name: &str) -> Result<(), kube::Error> {
        self.set_readiness(name, ready()).await
    }

    async fn set_readiness(&self, name: &str, mut condition: Value) -> Result<(), kube::Error> {
        condition["lastTransitionTime"] = stamp(self.now());
        let patch = Patch::Strategic(json!({"status": {"conditions": [condition]}}));
        self.nodes().patch_status(name, &PatchParams::default(), &patch).await.map(drop)
    }

    fn nodes(&self) -> Api<Node> {
        self.workloads();
        Api::all(self.client())
    }
}

fn readiness(holds: &str, reason: &str, message: &str) -> Value {
    json!({"type": "Ready", "status": holds, "reason": reason, "message": message})
}

fn ready() -> Value {
    readiness("True", "KubeletReady", "kubelet is posting ready status")
}

pub(super) fn new(name: &str, labels: &[(&str, &str)]) -> Value {
    let host = name.get(..63).unwrap_or(name).trim_end_matches(['.', '-']);
    let mut all = json!({"kubernetes.io/hostname": host, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
    labels.iter().for_each(|(key, value)| all[key] = json!(value));
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": all}})
}

/// What a kubelet reports when it starts, where the Node says nothing itself.
pub(super) fn first_status(workloads: &Workloads, node: &Value, now: Timestamp) -> Value {
    let address = Ipv4Addr::from_bits(ADDRESSES.to_bits() + workloads.node_addresses.fetch_add(1, Relaxed));
    let room = json!({"cpu": "1k", "memory": "4Ti", "ephemeral-storage": "4Ti", "pods": SIMULATED_PODS.to_string()});
    let mut status = json!({
        "capacity": room, "allocatable": room,
        "addresses": [{"type": "InternalIP", "address": address}, {"type": "Hostname", "address": node["metadata"]["name"]}],
        "nodeInfo": {"architecture": "amd64", "operatingSystem": "linux", "kubeletVersion": "v1.34.0"},
    });
    for (field, given) in entries(&node["status"]) {
        if field != "nodeInfo" || !text(&given["kubeletVersion"]).is_empty() {
            status[field] = given.clone();
        }
    }
    if condition(&status, "Ready").is_null() {
        set_condition(&mut status, ready(), &["lastHeartbeatTime", "lastTransitionTime"], now);
    }
    status
}

pub(super) async fn sync(pass: &Pass<'_>, node: &Object) -> Synced {
    let readiness = text(&condition(&node["status"], "Ready")["status"]);
    if readiness.is_empty() || node["status"]["addresses"].is_null() {
        return pass.acting_as(KUBELET).set_status(node, first_status(pass.workloads, node, pass.now)).await;
    }
    let mut wanted = match readiness {
        "True" => Vec::new(),
        "False" => vec![[NOT_READY, "NoSchedule"], [NOT_READY, "NoExecute"]],
        _ => vec![[UNREACHABLE, "NoSchedule"], [UNREACHABLE, "NoExecute"]],
    };
    wanted.extend((node["spec"]["unschedulable"] == true).then_some([UNSCHEDULABLE, "NoSchedule"]));

    let stored = items(&node["spec"]["taints"]);
    let is = |taint: &Value, [key, effect]: [&str; 2]| taint["key"] == key && taint["effect"] == effect;
    let is_ours = |taint: &Value| [NOT_READY, UNREACHABLE, UNSCHEDULABLE].contains(&text(&taint["key"]));
    let kept = stored.iter().filter(|taint| !is_ours(taint) || wanted.iter().any(|wanted| is(taint, *wanted)));
    let missing = wanted.iter().filter(|wanted| !stored.iter().any(|taint| is(taint, **wanted)));
    let added = missing.map(|[key, effect]| json!({"key": key, "effect": effect, "timeAdded": stamp(pass.now)}));
    let taints: Vec<_> = kept.cloned().chain(added).collect();
    let mut marked = Value::clone(node);
    if taints != stored {
        marked["spec"]["taints"] = taints.into();
    }
    // Older manifests still select Nodes by these.
    for key in ["kubernetes.io/os", "kubernetes.io/arch"].into_iter().filter(|key| !node.label(key).is_empty()) {
        marked["metadata"]["labels"][format!("beta.{key}")] = node.label(key).into();
    }
    pass.update(node, marked).await.map(drop)
}
