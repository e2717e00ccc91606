//! What the cells of the built-in kinds say.

use jiff::Timestamp;
use serde_json::Value;

pub(super) use crate::json::text as string;
use crate::json::{has_condition, items};
use crate::server::api::table::{age, duration};

/// A cell lists this many addresses, ports or hosts, and counts the rest.
const LISTED: usize = 3;

pub(super) fn external_addresses(service: &Value, _: Timestamp) -> Value {
    let spec = &service["spec"];
    let addresses = balancers(service).chain(items(&spec["externalIPs"])).chain(spec.get("externalName")).map(string);
    joined(addresses, if spec["type"] == "LoadBalancer" { "<pending>" } else { "<none>" })
}

pub(super) fn service_port(port: &Value) -> String {
    let node_port = port.get("nodePort").map(|node_port| format!(":{node_port}")).unwrap_or_default();
    format!("{}{node_port}/{}", port["port"], string(&port["protocol"]))
}

pub(super) fn slice_port(port: &Value) -> String {
    port.get("port").map_or_else(|| port["name"].as_str().unwrap_or("*").to_owned(), Value::to_string)
}

pub(super) fn first_seen(event: &Value, now: Timestamp) -> Value {
    let first = either(event, "firstTimestamp", "deprecatedFirstTimestamp");
    age(if first.is_null() { &event["eventTime"] } else { first }, now).into()
}

pub(super) fn last_seen(event: &Value, now: Timestamp) -> Value {
    let times = [&event["series"]["lastObservedTime"], either(event, "lastTimestamp", "deprecatedLastTimestamp")];
    times.into_iter().find(|time| time.is_string()).map_or_else(|| first_seen(event, now), |time| age(time, now).into())
}

pub(super) fn event_count(event: &Value, _: Timestamp) -> Value {
    event["series"]["count"].as_i64().or(either(event, "count", "deprecatedCount").as_i64()).unwrap_or(1).into()
}

pub(super) fn event_subject(event: &Value, _: Timestamp) -> Value {
    let subject = either(event, "involvedObject", "regarding");
    let kind = string(&subject["kind"]).to_lowercase();
    subject["name"].as_str().map(|name| format!("{kind}/{name}")).unwrap_or(kind).into()
}

pub(super) fn controller(object: &Value, _: Timestamp) -> Value {
    let owner = items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true);
    or_none(owner.map(|owner| {
        let group = string(&owner["apiVersion"]).split_once('/').map_or("", |(group, _)| group);
        format!("{}/{}", qualified(&string(&owner["kind"]).to_lowercase(), group), string(&owner["name"]))
    }))
}

pub(super) fn class_name(class: &Value, _: Timestamp) -> Value {
    let marks = ["storageclass.kubernetes.io", "storageclass.beta.kubernetes.io"];
    let is_marked = |prefix| class["metadata"]["annotations"][format!("{prefix}/is-default-class")] == "true";
    let suffix = if marks.into_iter().any(is_marked) { " (default)" } else { "" };
    format!("{}{suffix}", string(&class["metadata"]["name"])).into()
}

/// What a quota has used of its limits, or of all else.
pub(super) fn usage(quota: &Value, of_limits: bool) -> Value {
    let Some(hard) = quota["status"]["hard"].as_object() else { return "".into() };
    let shown = crate::json::sorted(hard).filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let used = |name| quota["status"]["used"][name].as_str().unwrap_or("0");
    shown.map(|(name, most)| format!("{name}: {}/{}", used(name), string(most))).collect::<Vec<_>>().join(", ").into()
}

pub(super) fn job_status(job: &Value, _: Timestamp) -> Value {
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| has_condition(job, name));
    let deleted = job["metadata"].get("deletionTimestamp").map(|_| "Terminating");
    let unfinished = || first_of(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]);
    first_of(&["Complete", "Failed"]).or(deleted).or_else(unfinished).unwrap_or("Running").into()
}

pub(super) fn job_completions(job: &Value, _: Timestamp) -> Value {
    let succeeded = number(&job["status"]["succeeded"]);
    match (job["spec"]["completions"].as_i64(), number(&job["spec"]["parallelism"])) {
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}").into(),
        (completions, _) => format!("{succeeded}/{}", completions.unwrap_or(1)).into(),
    }
}

pub(super) fn job_duration(job: &Value, now: Timestamp) -> Value {
    let second = |field: &str| string(&job["status"][field]).parse::<Timestamp>().ok().map(Timestamp::as_second);
    let end = second("completionTime").unwrap_or(now.as_second());
    second("startTime").map(|start| duration(end - start)).unwrap_or_default().into()
}

pub(super) fn event_source(event: &Value, _: Timestamp) -> Value {
    let source = either(event, "source", "deprecatedSource");
    let [component, host] = [
        ("component", either(event, "reportingComponent", "reportingController")),
        ("host", &event["reportingInstance"]),
    ]
    .map(|(key, reported)| string(source.get(key).unwrap_or(reported)));
    if host.is_empty() { component.into() } else { format!("{component}, {host}").into() }
}

pub(super) fn node_status(node: &Value, _: Timestamp) -> Value {
    let ready = items(&node["status"]["conditions"]).iter().find(|condition| condition["type"] == "Ready");
    let state = ready.map_or("Unknown", |ready| if ready["status"] == "True" { "Ready" } else { "NotReady" });
    format!("{state}{}", if node["spec"]["unschedulable"] == true { ",SchedulingDisabled" } else { "" }).into()
}

pub(super) fn node_roles(node: &Value, _: Timestamp) -> Value {
    let labels = node["metadata"]["labels"].as_object().into_iter().flatten();
    or_none(labels.filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/")))
}

pub(super) fn node_fact(node: &Value, field: &str) -> Value {
    joined(node["status"]["nodeInfo"][field].as_str(), "<unknown>")
}

pub(super) fn volume_status(volume: &Value, _: Timestamp) -> Value {
    let deleted = volume["metadata"].get("deletionTimestamp").is_some();
    if deleted { "Terminating" } else { string(&volume["status"]["phase"]) }.into()
}

pub(super) fn access_modes(modes: &Value) -> Value {
    let known =
        [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), ("ReadWriteOncePod", "RWOP")];
    joined(
        known.into_iter().filter(|(mode, _)| items(modes).iter().any(|held| held == mode)).map(|(_, short)| short),
        "",
    )
}

pub(super) fn endpoints(object: &Value, _: Timestamp) -> Value {
    // Addresses times ports can be a great many, so only the first few are put together.
    let subsets = || items(&object["subsets"]).iter();
    let count = subsets().map(|subset| size(&subset["addresses"]) * size(&subset["ports"]).max(1)).sum();
    let pairs = subsets().flat_map(|subset| {
        let ports = items(&subset["ports"])
            .iter()
            .map(|port| port.get("port"))
            .chain(subset.get("ports").is_none().then_some(None));
        ports.flat_map(move |port| {
            items(&subset["addresses"]).iter().map(move |address| match (string(&address["ip"]), port) {
                (ip, None) => ip.to_owned(),
                (ip, Some(port)) if ip.contains(':') => format!("[{ip}]:{port}"),
                (ip, Some(port)) => format!("{ip}:{port}"),
            })
        })
    });
    first_of(pairs, count, if subsets().count() == 0 { "<none>" } else { "" })
}

pub(super) fn ingress_addresses(ingress: &Value, _: Timestamp) -> Value {
    joined(balancers(ingress).map(string), "")
}

fn balancers(object: &Value) -> impl Iterator<Item = &Value> {
    items(&object["status"]["loadBalancer"]["ingress"]).iter().map(|ingress| either(ingress, "ip", "hostname"))
}

/// A `LabelSelector`, as it is written on a command line.
pub(super) fn selector(selector: &Value) -> Value {
    let spelled = crate::labels::spell(&selector["matchLabels"], &selector["matchExpressions"]);
    or_none(Some(spelled).filter(|text| !text.is_empty()))
}

pub(super) fn either<'a>(object: &'a Value, first: &str, second: &str) -> &'a Value {
    if object[first].is_null() { &object[second] } else { &object[first] }
}

pub(super) fn size(collection: &Value) -> usize {
    collection.as_object().map_or_else(|| items(collection).len(), serde_json::Map::len)
}

pub(super) fn number(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

pub(super) fn ratio(part: &Value, whole: &Value) -> Value {
    format!("{}/{}", number(part), number(whole)).into()
}

pub(super) fn labels(map: &Value) -> Value {
    or_none(map.as_object().into_iter().flatten().map(|(key, value)| format!("{key}={}", string(value))))
}

pub(super) fn or_none(texts: impl IntoIterator<Item: Into<String>>) -> Value {
    joined(texts, "<none>")
}

pub(super) fn few(texts: impl Iterator<Item: Into<String>>, if_empty: &str) -> Value {
    let texts: Vec<_> = texts.collect();
    let count = texts.len();
    first_of(texts.into_iter(), count, if_empty)
}

fn first_of(texts: impl Iterator<Item: Into<String>>, count: usize, if_empty: &str) -> Value {
    let listed = joined(texts.take(LISTED), if_empty);
    if count > LISTED { format!("{} + {} more...", string(&listed), count - LISTED).into() } else { listed }
}

/// The fields of a reference, with slashes between them.
pub(super) fn slashed(reference: &Value, fields: &[&str], if_absent: &str) -> Value {
    let parts = fields.iter().map(|field| string(&reference[field]));
    if reference.is_null() { if_absent.into() } else { parts.collect::<Vec<_>>().join("/").into() }
}

pub(super) fn qualified(name: &str, group: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{name}.{group}") }
}

pub(super) fn joined(texts: impl IntoIterator<Item: Into<String>>, if_empty: &str) -> Value {
    let text = texts.into_iter().map(Into::into).collect::<Vec<_>>().join(",");
    if text.is_empty() { if_empty.into() } else { text.into() }
}
