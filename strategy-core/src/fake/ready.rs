//! Stands in for the controllers and the kubelet that would bring a workload up.

use std::net::Ipv4Addr;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::FakeCluster;
use super::controller::MANAGER;
use crate::condition::{drop_condition, set_condition};
use crate::json::items;
use crate::registry::{ApiError, RequestTarget, Served, Subresource};

/// A kind that [`FakeCluster::mark_ready`] knows: Deployment, StatefulSet, DaemonSet, Job or Pod. It is sealed.
pub trait Workload: k8s_openapi::Resource + DeserializeOwned + sealed::ReadyStatus {}

mod sealed {
    pub trait ReadyStatus {
        #[doc(hidden)]
        const WRITER: &str = super::MANAGER;

        /// `status` starts as the object's own.
        #[doc(hidden)]
        fn make_ready(status: &mut super::Value, object: &super::Value, now: super::Timestamp);
    }
}

impl FakeCluster {
    /// Writes the status that a workload has once all is well, for its present generation, and returns it.
    ///
    /// A Deployment, StatefulSet or DaemonSet has rolled out, a Pod is running and ready, and a Job is complete. That
    /// satisfies kube's wait conditions, `kubectl wait` and `kubectl rollout status`. No Pod is created. A DaemonSet
    /// counts one node. For Pods, build the cluster with [`workloads`](super::FakeClusterBuilder::workloads) instead.
    ///
    /// ```
    /// use k8s_openapi::api::core::v1::Pod;
    /// use kube::runtime::wait::{Condition, conditions};
    /// use strategy_core::fake::FakeCluster;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), kube::Error> {
    /// let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: nginx}]}}";
    /// let cluster = FakeCluster::builder().yaml(pod).build();
    /// let pod = cluster.mark_ready::<Pod>("default", "web").await?;
    /// assert!(conditions::is_pod_running().matches_object(Some(&pod)));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such object, or a hook refuses the status.
    pub async fn mark_ready<K: Workload>(&self, namespace: &str, name: &str) -> Result<K, kube::Error> {
        let marked = self.write_status([K::API_VERSION, K::KIND, namespace, name], K::WRITER, K::make_ready).await;
        let marked = marked.map_err(|error| kube::Error::Api(error.status))?;
        K::deserialize(&*marked).map_err(kube::Error::SerdeError)
    }

    async fn write_status(
        &self,
        [api_version, kind, namespace, name]: [&str; 4],
        manager: &'static str,
        edit: fn(&mut Value, &Value, Timestamp),
    ) -> Result<Served, ApiError> {
        let resource = self.registry.catalogue().find_kind(api_version, kind).cloned();
        let resource = resource.ok_or_else(|| ApiError::internal(format_args!("{kind} is not served")))?;
        let target = RequestTarget::object(&resource, namespace, name).subresource(Subresource::Status);
        let client = self.own_client(manager);
        let mut stored = client.get(&target).await?;
        loop {
            let mut object = Value::clone(&stored);
            edit(&mut object["status"], &stored, self.now());
            let error = match client.update(&target, object).await {
                Ok(marked) => return Ok(marked),
                Err(error) => error,
            };
            let tried = std::mem::replace(&mut stored, client.get(&target).await?);
            if error.code() != 409 || *tried == *stored {
                return Err(error);
            }
        }
    }
}

impl Workload for Deployment {}
impl sealed::ReadyStatus for Deployment {
    fn make_ready(status: &mut Value, object: &Value, now: Timestamp) {
        let counts = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"];
        roll_out(status, object, &counts, &object["spec"]["replicas"]);
        status["unavailableReplicas"] = 0.into();
        for (name, reason) in [("Available", "MinimumReplicasAvailable"), ("Progressing", "NewReplicaSetAvailable")] {
            let condition = json!({"type": name, "status": "True", "reason": reason});
            set_condition(status, condition, &["lastTransitionTime", "lastUpdateTime"], now);
        }
        drop_condition(status, "ReplicaFailure");
    }
}

impl Workload for StatefulSet {}
impl sealed::ReadyStatus for StatefulSet {
    fn make_ready(status: &mut Value, object: &Value, _: Timestamp) {
        let counts = ["replicas", "currentReplicas", "updatedReplicas", "readyReplicas", "availableReplicas"];
        roll_out(status, object, &counts, &object["spec"]["replicas"]);
        let template = object["spec"]["template"].to_string();
        let hash = template.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
        let revision = format!("{}-{hash:08x}", object["metadata"]["name"].as_str().unwrap_or_default());
        (status["currentRevision"], status["updateRevision"]) = (json!(revision), json!(revision));
    }
}

impl Workload for DaemonSet {}
impl sealed::ReadyStatus for DaemonSet {
    fn make_ready(status: &mut Value, object: &Value, _: Timestamp) {
        let counts = [
            "desiredNumberScheduled",
            "currentNumberScheduled",
            "updatedNumberScheduled",
            "numberReady",
            "numberAvailable",
        ];
        roll_out(status, object, &counts, &json!(1));
        (status["numberMisscheduled"], status["numberUnavailable"]) = (0.into(), 0.into());
    }
}

impl Workload for Job {}
impl sealed::ReadyStatus for Job {
    fn make_ready(status: &mut Value, object: &Value, now: Timestamp) {
        let completions = object["spec"]["completions"].as_i64().unwrap_or(1);
        (status["succeeded"], status["active"], status["ready"]) = (completions.into(), 0.into(), 0.into());
        if object["spec"]["completionMode"] == "Indexed" && completions > 0 {
            let last = completions - 1;
            status["completedIndexes"] = if last == 0 { "0".into() } else { format!("0-{last}") }.into();
        }
        for field in ["startTime", "completionTime"] {
            fill(&mut status[field], json!(Time(now)));
        }
        drop_condition(status, "Suspended");
        (status["terminating"], status["uncountedTerminatedPods"]) = (0.into(), json!({}));
        for name in ["SuccessCriteriaMet", "Complete"] {
            let condition = json!({"type": name, "status": "True", "reason": "CompletionsReached"});
            set_condition(status, condition, &["lastTransitionTime", "lastProbeTime"], now);
        }
    }
}

impl Workload for Pod {}
impl sealed::ReadyStatus for Pod {
    const WRITER: &str = "kubelet";

    fn make_ready(status: &mut Value, object: &Value, now: Timestamp) {
        let (spec, generation) = (&object["spec"], &object["metadata"]["generation"]);
        (status["phase"], status["observedGeneration"]) = ("Running".into(), generation.clone());
        (status["reason"], status["message"]) = (Value::Null, Value::Null);
        fill(&mut status["startTime"], json!(Time(now)));
        // No two objects have the same version, so no two Pods get the same address.
        let version = object["metadata"]["resourceVersion"].as_str().and_then(|it| it.parse().ok()).unwrap_or(0_u32);
        fill(&mut status["podIP"], json!(Ipv4Addr::from_bits(0x0A80_0000 | (version & 0x007F_FFFF))));
        let addresses = json!([{"ip": status["podIP"]}]);
        fill(&mut status["podIPs"], addresses);

        let usual = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
        let gates = items(&spec["readinessGates"]).iter().filter_map(|gate| gate["conditionType"].as_str());
        for name in usual.into_iter().chain(gates) {
            let condition = json!({"type": name, "status": "True", "observedGeneration": generation});
            set_condition(status, condition, &["lastTransitionTime"], now);
        }
        ["PodResizePending", "PodResizeInProgress"].into_iter().for_each(|name| drop_condition(status, name));

        let started = status["startTime"].clone();
        for (field, containers) in [("initContainerStatuses", "initContainers"), ("containerStatuses", "containers")] {
            let of_container = |container: &Value| {
                let runs = containers == "containers" || container["restartPolicy"] == "Always";
                let ended = json!({"exitCode": 0, "reason": "Completed", "startedAt": started, "finishedAt": started});
                let earlier = items(&object["status"][field]).iter().find(|it| it["name"] == container["name"]);
                json!({
                    "name": container["name"], "image": container["image"], "imageID": "", "ready": true,
                    "started": runs, "resources": container["resources"],
                    "restartCount": earlier.map_or(&json!(0), |earlier| &earlier["restartCount"]),
                    "state": if runs { json!({"running": {"startedAt": started}}) } else { json!({"terminated": ended}) },
                })
            };
            status[field] = items(&spec[containers]).iter().map(of_container).collect();
        }
    }
}

fn roll_out(status: &mut Value, object: &Value, counts: &[&str], wanted: &Value) {
    status["observedGeneration"] = object["metadata"]["generation"].clone();
    counts.iter().for_each(|count| status[count] = wanted.clone());
}

fn fill(field: &mut Value, value: Value) {
    if field.is_null() {
        *field = value;
    }
}
