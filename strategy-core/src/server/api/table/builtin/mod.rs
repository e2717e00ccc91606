//! The columns of the built-in kinds.

mod autoscaler;
mod cells;
mod cluster;
mod pod;

use serde_json::Value;

use self::cells::*;
use super::{CellSource, Column, Compute};
use crate::json::items;

pub(super) fn columns(kind: &str) -> Vec<Column> {
    match kind {
        // An event's name says nothing, so Kubernetes shows it last and only in the wide form.
        "Event" => vec![
            text("Last Seen", last_seen),
            at("Type", ".type"),
            at("Reason", ".reason"),
            text("Object", event_subject),
            wide(text("Subobject", |o, _| string(&either(o, "involvedObject", "regarding")["fieldPath"]).into())),
            wide(text("Source", event_source)),
            text("Message", |o, _| string(either(o, "message", "note")).trim().into()),
            wide(text("First Seen", first_seen)),
            wide(text("Count", event_count)),
            wide(Column::name()),
        ],
        "StorageClass" => {
            let name = Column { source: CellSource::Computed(class_name), ..Column::name() };
            [name].into_iter().chain(cluster::columns(kind)).collect()
        }
        _ => [Column::name()].into_iter().chain(after_name(kind)).collect(),
    }
}

fn after_name(kind: &str) -> Vec<Column> {
    let ready_replicas = || text("Ready", |o, _| ratio(&o["status"]["readyReplicas"], &o["spec"]["replicas"]));
    let volume_mode = || wide(at_or("VolumeMode", ".spec.volumeMode", "<unset>"));
    match kind {
        "ConfigMap" => vec![text("Data", |o, _| (size(&o["data"]) + size(&o["binaryData"])).into()), age()],
        "Secret" => vec![at("Type", ".type"), text("Data", |o, _| size(&o["data"]).into()), age()],
        "ServiceAccount" => vec![text("Secrets", |o, _| size(&o["secrets"]).into()), age()],
        "Namespace" => vec![at("Status", ".status.phase"), age()],
        "ResourceQuota" => vec![text("Request", |o, _| usage(o, false)), text("Limit", |o, _| usage(o, true)), age()],
        "Pod" => vec![
            text("Ready", pod::ready),
            text("Status", pod::status),
            text("Restarts", pod::restarts),
            age(),
            wide(at_or("IP", ".status.podIP", "<none>")),
            wide(at_or("Node", ".spec.nodeName", "<none>")),
            wide(at_or("Nominated Node", ".status.nominatedNodeName", "<none>")),
            wide(text("Readiness Gates", pod::readiness_gates)),
        ],
        "PodTemplate" => vec![
            text("Containers", |o, _| of_each_container(o, "name")),
            text("Images", |o, _| of_each_container(o, "image")),
            text("Pod Labels", |o, _| labels(&o["template"]["metadata"]["labels"])),
        ],
        "Node" => vec![
            text("Status", node_status),
            text("Roles", node_roles),
            age(),
            at("Version", ".status.nodeInfo.kubeletVersion"),
            wide(at_or("Internal-IP", ".status.addresses[?(@.type=='InternalIP')].address", "<none>")),
            wide(at_or("External-IP", ".status.addresses[?(@.type=='ExternalIP')].address", "<none>")),
            wide(text("OS-Image", |o, _| node_fact(o, "osImage"))),
            wide(text("Kernel-Version", |o, _| node_fact(o, "kernelVersion"))),
            wide(text("Container-Runtime", |o, _| node_fact(o, "containerRuntimeVersion"))),
        ],
        "Service" => vec![
            at("Type", ".spec.type"),
            at_or("Cluster-IP", ".spec.clusterIP", "<none>"),
            text("External-IP", external_addresses),
            text("Port(s)", |o, _| or_none(items(&o["spec"]["ports"]).iter().map(service_port))),
            age(),
            wide(text("Selector", |o, _| labels(&o["spec"]["selector"]))),
        ],
        "Endpoints" => vec![text("Endpoints", endpoints), age()],
        "PersistentVolumeClaim" => vec![
            text("Status", volume_status),
            at("Volume", ".spec.volumeName"),
            at("Capacity", ".status.capacity.storage"),
            text("Access Modes", |o, _| access_modes(&o["status"]["accessModes"])),
            at("StorageClass", ".spec.storageClassName"),
            at_or("VolumeAttributesClass", ".spec.volumeAttributesClassName", "<unset>"),
            age(),
            volume_mode(),
        ],
        "PersistentVolume" => vec![
            at("Capacity", ".spec.capacity.storage"),
            text("Access Modes", |o, _| access_modes(&o["spec"]["accessModes"])),
            at("Reclaim Policy", ".spec.persistentVolumeReclaimPolicy"),
            text("Status", volume_status),
            text("Claim", |o, _| slashed(&o["spec"]["claimRef"], &["namespace", "name"], "")),
            at("StorageClass", ".spec.storageClassName"),
            at_or("VolumeAttributesClass", ".spec.volumeAttributesClassName", "<unset>"),
            at("Reason", ".status.reason"),
            age(),
            volume_mode(),
        ],
        "Deployment" => with_template([
            ready_replicas(),
            text("Up-to-date", |o, _| number(&o["status"]["updatedReplicas"]).into()),
            text("Available", |o, _| number(&o["status"]["availableReplicas"]).into()),
            age(),
        ]),
        "StatefulSet" => vec![ready_replicas(), age(), container_names(), images()],
        "ReplicaSet" | "ReplicationController" => with_template([
            integer("Desired", |o, _| number(&o["spec"]["replicas"]).into()),
            integer("Current", |o, _| number(&o["status"]["replicas"]).into()),
            integer("Ready", |o, _| number(&o["status"]["readyReplicas"]).into()),
            age(),
        ]),
        "DaemonSet" => with_template([
            integer("Desired", |o, _| number(&o["status"]["desiredNumberScheduled"]).into()),
            integer("Current", |o, _| number(&o["status"]["currentNumberScheduled"]).into()),
            integer("Ready", |o, _| number(&o["status"]["numberReady"]).into()),
            integer("Up-to-date", |o, _| number(&o["status"]["updatedNumberScheduled"]).into()),
            integer("Available", |o, _| number(&o["status"]["numberAvailable"]).into()),
            text("Node Selector", |o, _| labels(&o["spec"]["template"]["spec"]["nodeSelector"])),
            age(),
        ]),
        "ControllerRevision" => {
            vec![text("Controller", controller), text("Revision", |o, _| number(&o["revision"]).into()), age()]
        }
        "Job" => with_template([
            text("Status", job_status),
            text("Completions", job_completions),
            text("Duration", job_duration),
            age(),
        ]),
        "CronJob" => with_template([
            at("Schedule", ".spec.schedule"),
            at_or("Timezone", ".spec.timeZone", "<none>"),
            boolean("Suspend", |o, _| if o["spec"]["suspend"] == true { "True" } else { "False" }.into()),
            integer("Active", |o, _| size(&o["status"]["active"]).into()),
            text("Last Schedule", |o, now| or_none(o["status"].get("lastScheduleTime").map(|at| super::age(at, now)))),
            age(),
        ]),
        "HorizontalPodAutoscaler" => vec![
            text("Reference", |o, _| slashed(&o["spec"]["scaleTargetRef"], &["kind", "name"], "")),
            text("Targets", autoscaler::targets),
            at_or("MinPods", ".spec.minReplicas", "<unset>"),
            text("MaxPods", |o, _| number(&o["spec"]["maxReplicas"]).into()),
            text("Replicas", |o, _| number(&o["status"]["currentReplicas"]).into()),
            age(),
        ],
        "EndpointSlice" => vec![
            at("AddressType", ".addressType"),
            text("Ports", |o, _| few(items(&o["ports"]).iter().map(slice_port), "<unset>")),
            text("Endpoints", |o, _| {
                few(items(&o["endpoints"]).iter().flat_map(|e| items(&e["addresses"])).map(string), "<unset>")
            }),
            age(),
        ],
        "Ingress" => vec![
            at_or("Class", ".spec.ingressClassName", "<none>"),
            text("Hosts", |o, _| few(items(&o["spec"]["rules"]).iter().filter_map(|rule| rule["host"].as_str()), "*")),
            text("Address", ingress_addresses),
            text("Ports", |o, _| if size(&o["spec"]["tls"]) > 0 { "80, 443" } else { "80" }.into()),
            age(),
        ],
        "NetworkPolicy" => vec![text("Pod-Selector", |o, _| selector(&o["spec"]["podSelector"])), age()],
        "PodDisruptionBudget" => vec![
            at_or("Min Available", ".spec.minAvailable", "N/A"),
            at_or("Max Unavailable", ".spec.maxUnavailable", "N/A"),
            integer("Allowed Disruptions", |o, _| number(&o["status"]["disruptionsAllowed"]).into()),
            age(),
        ],
        "Lease" => vec![at("Holder", ".spec.holderIdentity"), age()],
        _ => cluster::columns(kind),
    }
}

fn at(name: &str, path: &str) -> Column {
    at_or(name, path, "")
}

fn at_or(name: &str, path: &str, if_absent: &str) -> Column {
    Column { if_absent: if_absent.into(), ..Column::at(name, "string", path) }
}

/// Kubernetes declares some columns as text whose cells are numbers or booleans.
fn text(name: &str, compute: Compute) -> Column {
    Column::new(name, "string", CellSource::Computed(compute))
}

fn integer(name: &str, compute: Compute) -> Column {
    Column::new(name, "integer", CellSource::Computed(compute))
}

fn boolean(name: &str, compute: Compute) -> Column {
    Column::new(name, "boolean", CellSource::Computed(compute))
}

fn age() -> Column {
    text("Age", |o, now| super::age(&o["metadata"]["creationTimestamp"], now).into())
}

fn created_at() -> Column {
    Column::new("Created At", "date", CellSource::Computed(|o, _| o["metadata"]["creationTimestamp"].clone()))
}

fn wide(column: Column) -> Column {
    Column { priority: 1, ..column }
}

fn with_template<const N: usize>(columns: [Column; N]) -> Vec<Column> {
    // A ReplicationController's selector is a plain map.
    let selector = text("Selector", |o, _| {
        let read = if o["kind"] == "ReplicationController" { labels } else { selector };
        read(&template_holder(o)["selector"])
    });
    columns.into_iter().chain([container_names(), images(), wide(selector)]).collect()
}

fn container_names() -> Column {
    wide(text("Containers", |o, _| of_each_container(o, "name")))
}

fn images() -> Column {
    wide(text("Images", |o, _| of_each_container(o, "image")))
}

fn template_holder(workload: &Value) -> &Value {
    ["/spec/jobTemplate/spec", "/spec"].into_iter().find_map(|pointer| workload.pointer(pointer)).unwrap_or(workload)
}

fn of_each_container(workload: &Value, field: &str) -> Value {
    let containers = items(&template_holder(workload)["template"]["spec"]["containers"]);
    joined(containers.iter().map(|container| string(&container[field])), "")
}
