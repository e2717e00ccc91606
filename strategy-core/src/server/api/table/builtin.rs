//! The columns of the built-in kinds that people list most. Any other kind shows its name and age.

use jiff::Timestamp;
use serde_json::Value;

use super::{Column, Source, age, duration};

type Compute = fn(&Value, Timestamp) -> Value;

/// The columns after `Name`.
pub(super) fn columns(group: &str, kind: &str) -> Vec<Column> {
    let age = Column::age();
    let ready_replicas = text("Ready", |o, _| ratio(&o["status"]["readyReplicas"], &o["spec"]["replicas"]));
    match (group, kind) {
        ("", "ConfigMap") => vec![integer("Data", |o, _| (size(&o["data"]) + size(&o["binaryData"])).into()), age],
        ("", "Secret") => vec![at("Type", ".type"), integer("Data", |o, _| size(&o["data"]).into()), age],
        ("", "ServiceAccount") => vec![integer("Secrets", |o, _| size(&o["secrets"]).into()), age],
        ("", "Namespace") => vec![at("Status", ".status.phase"), age],
        ("", "Pod") => vec![
            text("Ready", |o, _| {
                ratio(
                    &containers(o).filter(|c| c["ready"] == true).count().into(),
                    &size(&o["spec"]["containers"]).into(),
                )
            }),
            text("Status", pod_status),
            text("Restarts", |o, _| {
                containers(o).map(|c| number(&c["restartCount"])).fold(0, i64::saturating_add).to_string().into()
            }),
            age,
            wide(text("IP", |o, _| or_none(o["status"]["podIP"].as_str()))),
            wide(text("Node", |o, _| or_none(o["spec"]["nodeName"].as_str()))),
        ],
        ("", "Service") => vec![
            at("Type", ".spec.type"),
            text("Cluster-IP", |o, _| or_none(o["spec"]["clusterIP"].as_str())),
            text("External-IP", external_addresses),
            text("Port(s)", |o, _| or_none(items(&o["spec"]["ports"]).map(service_port))),
            age,
            wide(text("Selector", |o, _| labels(&o["spec"]["selector"]))),
        ],
        ("", "PersistentVolumeClaim") => vec![
            at("Status", ".status.phase"),
            at("Volume", ".spec.volumeName"),
            at("Capacity", ".status.capacity.storage"),
            at("StorageClass", ".spec.storageClassName"),
            age,
        ],
        ("" | "events.k8s.io", "Event") => vec![
            text("Last Seen", last_seen),
            at("Type", ".type"),
            at("Reason", ".reason"),
            text("Object", event_subject),
            text("Message", |o, _| string(either(o, "message", "note")).trim().into()),
        ],
        ("apps", "Deployment") => with_template([
            ready_replicas,
            integer("Up-to-date", |o, _| number(&o["status"]["updatedReplicas"]).into()),
            integer("Available", |o, _| number(&o["status"]["availableReplicas"]).into()),
            age,
        ]),
        ("apps", "StatefulSet") => with_template([ready_replicas, age]),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => with_template([
            integer("Desired", |o, _| number(&o["spec"]["replicas"]).into()),
            integer("Current", |o, _| number(&o["status"]["replicas"]).into()),
            integer("Ready", |o, _| number(&o["status"]["readyReplicas"]).into()),
            age,
        ]),
        ("apps", "DaemonSet") => with_template([
            integer("Desired", |o, _| number(&o["status"]["desiredNumberScheduled"]).into()),
            integer("Current", |o, _| number(&o["status"]["currentNumberScheduled"]).into()),
            integer("Ready", |o, _| number(&o["status"]["numberReady"]).into()),
            integer("Up-to-date", |o, _| number(&o["status"]["updatedNumberScheduled"]).into()),
            integer("Available", |o, _| number(&o["status"]["numberAvailable"]).into()),
            text("Node Selector", |o, _| labels(&o["spec"]["template"]["spec"]["nodeSelector"])),
            age,
        ]),
        ("batch", "Job") => with_template([
            text("Status", job_status),
            text("Completions", |o, _| {
                ratio(&o["status"]["succeeded"], &o["spec"]["completions"].as_i64().unwrap_or(1).into())
            }),
            text("Duration", job_duration),
            age,
        ]),
        ("batch", "CronJob") => vec![
            at("Schedule", ".spec.schedule"),
            text("Timezone", |o, _| or_none(o["spec"]["timeZone"].as_str())),
            text("Suspend", |o, _| if o["spec"]["suspend"] == true { "True" } else { "False" }.into()),
            integer("Active", |o, _| size(&o["status"]["active"]).into()),
            text("Last Schedule", |o, now| or_none(o["status"].get("lastScheduleTime").map(|at| super::age(at, now)))),
            age,
        ],
        ("discovery.k8s.io", "EndpointSlice") => vec![
            at("AddressType", ".addressType"),
            text("Ports", |o, _| or_unset(items(&o["ports"]).map(|port| port["port"].to_string()))),
            text("Endpoints", |o, _| or_unset(items(&o["endpoints"]).flat_map(|e| items(&e["addresses"])).map(string))),
            age,
        ],
        ("coordination.k8s.io", "Lease") => vec![at("Holder", ".spec.holderIdentity"), age],
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => vec![
            text("Role", |o, _| format!("{}/{}", string(&o["roleRef"]["kind"]), string(&o["roleRef"]["name"])).into()),
            age,
        ],
        ("rbac.authorization.k8s.io", _) | ("apiextensions.k8s.io", _) => {
            vec![at("Created At", ".metadata.creationTimestamp")]
        }
        ("autoscaling", "Scale") => vec![
            integer("Desired", |o, _| number(&o["spec"]["replicas"]).into()),
            integer("Available", |o, _| number(&o["status"]["replicas"]).into()),
            age,
        ],
        _ => vec![age],
    }
}

fn at(name: &str, path: &str) -> Column {
    Column::at(name, "string", path)
}

fn text(name: &str, compute: Compute) -> Column {
    Column::new(name, "string", Source::Computed(compute))
}

fn integer(name: &str, compute: Compute) -> Column {
    Column::new(name, "integer", Source::Computed(compute))
}

fn wide(column: Column) -> Column {
    Column { priority: 1, ..column }
}

fn with_template<const N: usize>(columns: [Column; N]) -> Vec<Column> {
    fn each(workload: &Value, field: &str) -> Value {
        or_none(items(&workload["spec"]["template"]["spec"]["containers"]).map(|container| string(&container[field])))
    }
    let template = [text("Containers", |o, _| each(o, "name")), text("Images", |o, _| each(o, "image"))];
    columns.into_iter().chain(template.map(wide)).collect()
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["status"]["containerStatuses"])
}

fn pod_status(pod: &Value, _: Timestamp) -> Value {
    let (status, phase) = (&pod["status"], string(&pod["status"]["phase"]));
    if pod["metadata"].get("deletionTimestamp").is_some() && !matches!(phase, "Succeeded" | "Failed") {
        return "Terminating".into();
    }
    let stopped =
        containers(pod).find_map(|container| either(&container["state"], "waiting", "terminated")["reason"].as_str());
    stopped.or(status["reason"].as_str()).unwrap_or(phase).into()
}

fn external_addresses(service: &Value, _: Timestamp) -> Value {
    let spec = &service["spec"];
    let balanced =
        items(&service["status"]["loadBalancer"]["ingress"]).map(|ingress| either(ingress, "ip", "hostname"));
    let addresses = balanced.chain(items(&spec["externalIPs"])).chain(spec.get("externalName")).map(string);
    joined(addresses, if spec["type"] == "LoadBalancer" { "<pending>" } else { "<none>" })
}

fn service_port(port: &Value) -> String {
    let node_port = port.get("nodePort").map(|node_port| format!(":{node_port}")).unwrap_or_default();
    format!("{}{node_port}/{}", port["port"], string(&port["protocol"]))
}

fn last_seen(event: &Value, now: Timestamp) -> Value {
    let times =
        [&event["series"]["lastObservedTime"], either(event, "lastTimestamp", "eventTime"), &event["firstTimestamp"]];
    age(times.into_iter().find(|time| time.is_string()).unwrap_or(&Value::Null), now).into()
}

fn event_subject(event: &Value, _: Timestamp) -> Value {
    let subject = either(event, "involvedObject", "regarding");
    format!("{}/{}", string(&subject["kind"]).to_lowercase(), string(&subject["name"])).into()
}

fn job_status(job: &Value, _: Timestamp) -> Value {
    let holds = |name: &&str| items(&job["status"]["conditions"]).any(|c| c["type"] == *name && c["status"] == "True");
    ["Complete", "Failed", "Suspended"].into_iter().find(holds).unwrap_or("Running").into()
}

fn job_duration(job: &Value, now: Timestamp) -> Value {
    let second = |field: &str| string(&job["status"][field]).parse::<Timestamp>().ok().map(Timestamp::as_second);
    let end = second("completionTime").unwrap_or(now.as_second());
    second("startTime").map(|start| duration(end - start)).unwrap_or_default().into()
}

fn either<'a>(object: &'a Value, first: &str, second: &str) -> &'a Value {
    if object[first].is_null() { &object[second] } else { &object[first] }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn size(collection: &Value) -> usize {
    collection.as_object().map_or_else(|| items(collection).count(), serde_json::Map::len)
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn ratio(part: &Value, whole: &Value) -> Value {
    format!("{}/{}", number(part), number(whole)).into()
}

fn labels(map: &Value) -> Value {
    or_none(map.as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", string(value))))
}

fn or_none(texts: impl IntoIterator<Item: Into<String>>) -> Value {
    joined(texts, "<none>")
}

fn or_unset(texts: impl IntoIterator<Item: Into<String>>) -> Value {
    joined(texts, "<unset>")
}

fn joined(texts: impl IntoIterator<Item: Into<String>>, if_empty: &str) -> Value {
    let text = texts.into_iter().map(Into::into).collect::<Vec<_>>().join(",");
    if text.is_empty() { if_empty.into() } else { text.into() }
}
