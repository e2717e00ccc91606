//! Defaults. Those that never vary come from the table; those that depend on other fields are here.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::image;
use super::prepare::TEMPLATE_GENERATION;
use super::quantities::{Claimed, HUGE_PAGES, is_pod_level, totals};
use super::table::{GoStruct, GoType, WhenAbsent};
use crate::json::JsonMap;

/// Fills in the defaults of a decoded value.
pub(super) fn fill(value: &mut Value, shape: &GoType) {
    match (shape, value) {
        (GoType::Struct(of), Value::Object(object)) => fill_struct(object, of, &[]),
        (GoType::List(item), Value::Array(items)) => items.iter_mut().for_each(|value| fill(value, item)),
        (GoType::Map(entry), Value::Object(entries)) => entries.values_mut().for_each(|value| fill(value, entry)),
        _ => {}
    }
}

/// Does not go into the fields that are `done`.
pub(super) fn fill_struct(object: &mut JsonMap, of: &GoStruct, done: &[String]) {
    match of.name {
        "meta.v1.ObjectMeta" => return,
        "apps.v1.DaemonSet" => within(object, "metadata", template_generation),
        "apps.v1.DaemonSetUpdateStrategy" => rolling_update(object, json!({"maxSurge": 0})),
        "apps.v1.DeploymentStrategy" => rolling_update(object, json!({})),
        "apps.v1.StatefulSetSpec" => stateful_set(object),
        "apps.v1.StatefulSetUpdateStrategy" if !object.contains_key("type") => rolling_update(object, json!({})),
        "autoscaling.v2.HorizontalPodAutoscalerBehavior" => scaling_behavior(object, of),
        "batch.v1.Job" => within(object, "spec", job),
        "core.v1.Container" | "core.v1.EphemeralContainer" => image_pull_policy(object),
        "core.v1.LimitRangeItem" => limit_range(object),
        "core.v1.Namespace" => within(object, "metadata", name_label),
        "core.v1.NodeSpec" => first_of_list(object, "podCIDR", "podCIDRs"),
        "core.v1.NodeStatus" => copy(object, "capacity", "allocatable"),
        "core.v1.PersistentVolume" => within(object, "spec", persistent_volume),
        "core.v1.Pod" => within(object, "spec", pod),
        "core.v1.PodSpec" => service_account(object),
        "core.v1.PodStatus" => pod_ips(object),
        "core.v1.ReplicationController" => replication_controller(object),
        "core.v1.Secret" => string_data(object),
        "core.v1.Service" => service(object),
        "core.v1.ServicePort" => target_port(object),
        "core.v1.Volume" if object.keys().all(|key| key == "name") => set(object, "emptyDir", json!({})),
        "networking.v1.NetworkPolicySpec" => policy_types(object),
        "rbac.v1.Subject" if matches!(text(object, "kind"), "User" | "Group") => {
            set(object, "apiGroup", "rbac.authorization.k8s.io");
        }
        "resource.v1.DeviceSubRequest" | "resource.v1.ExactDeviceRequest"
            if matches!(text(object, "allocationMode"), "" | "ExactCount") =>
        {
            set(object, "count", 1);
        }
        _ => {}
    }
    for field in of.filled_fields() {
        if let WhenAbsent::Default(default) = &field.absent
            && !object.contains_key(field.name)
        {
            object.insert(field.name.to_owned(), default.clone());
        }
    }
    for (name, value) in object.iter_mut().filter(|(_, value)| value.is_object() || value.is_array()) {
        if let Some(field) = of.field(name).filter(|_| !done.contains(name)) {
            fill(value, &field.shape);
        }
    }
}

/// Sets a field unless it has a value.
fn set(object: &mut JsonMap, key: &str, default: impl Into<Value>) {
    if !object.contains_key(key) {
        object.insert(key.to_owned(), default.into());
    }
}

fn copy(object: &mut JsonMap, from: &str, to: &str) {
    if let Some(value) = object.get(from).cloned() {
        set(object, to, value);
    }
}

/// Gives the map `to` each entry of the map `from` that it lacks.
fn copy_entries(object: &mut JsonMap, from: &str, to: &str) {
    if let Some(Value::Object(entries)) = object.get(from).cloned()
        && let Value::Object(target) = object.entry(to).or_insert_with(|| json!({}))
    {
        entries.into_iter().for_each(|(key, value)| set(target, &key, value));
    }
}

fn text<'a>(object: &'a JsonMap, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}

fn within(object: &mut JsonMap, key: &str, fill: impl FnOnce(&mut JsonMap)) {
    if let Some(Value::Object(inner)) = object.get_mut(key) {
        fill(inner);
    }
}

fn items<'a>(object: &'a mut JsonMap, key: &str) -> impl Iterator<Item = &'a mut JsonMap> + use<'a> {
    object.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn rolling_update(strategy: &mut JsonMap, empty: Value) {
    if matches!(text(strategy, "type"), "" | "RollingUpdate") {
        set(strategy, "rollingUpdate", empty);
    }
}

/// Go keeps this annotation in a number, so it is never absent.
fn template_generation(metadata: &mut JsonMap) {
    set(metadata, "annotations", json!({}));
    within(metadata, "annotations", |annotations| set(annotations, TEMPLATE_GENERATION, "0"));
}

fn stateful_set(spec: &mut JsonMap) {
    for claim in items(spec, "volumeClaimTemplates") {
        claim.insert("apiVersion".into(), "v1".into());
        claim.insert("kind".into(), "PersistentVolumeClaim".into());
    }
}

/// Rules that are given in part are completed from the default rules of their direction.
fn scaling_behavior(behavior: &mut JsonMap, of: &GoStruct) {
    for direction in of.filled_fields() {
        if let WhenAbsent::Default(Value::Object(defaults)) = &direction.absent {
            within(behavior, direction.name, |rules| {
                defaults.iter().for_each(|(key, value)| set(rules, key, value.clone()));
            });
        }
    }
}

fn job(spec: &mut JsonMap) {
    if !spec.contains_key("parallelism") {
        set(spec, "completions", 1);
    }
    set(spec, "parallelism", 1);
    set(spec, "backoffLimit", if spec.contains_key("backoffLimitPerIndex") { i32::MAX } else { 6 });
    set(spec, "completionMode", "NonIndexed");
    set(spec, "suspend", false);
    set(spec, "manualSelector", false);
    let replacement = if spec.contains_key("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" };
    set(spec, "podReplacementPolicy", replacement);
}

fn image_pull_policy(container: &mut JsonMap) {
    let latest = image::is_latest(text(container, "image"));
    set(container, "imagePullPolicy", if latest { "Always" } else { "IfNotPresent" });
}

fn limit_range(item: &mut JsonMap) {
    if text(item, "type") == "Container" {
        copy_entries(item, "max", "default");
        copy_entries(item, "default", "defaultRequest");
        copy_entries(item, "min", "defaultRequest");
    }
}

fn name_label(metadata: &mut JsonMap) {
    if let Some(name) = metadata.get("name").cloned() {
        set(metadata, "labels", json!({}));
        within(metadata, "labels", |labels| drop(labels.insert("kubernetes.io/metadata.name".into(), name)));
    }
}

/// Keeps an old single field and the list that succeeded it in step. Where they disagree, the single field wins.
fn first_of_list(object: &mut JsonMap, single: &str, list: &str) {
    match (object.get(single).cloned(), object.get(list).and_then(|items| items.get(0)).cloned()) {
        (Some(value), first) if first.as_ref() != Some(&value) => _ = object.insert(list.into(), json!([value])),
        (None, Some(first)) if first != "" => set(object, single, first),
        _ => {}
    }
}

fn pod_ips(status: &mut JsonMap) {
    match (status.get("podIP").cloned(), status.get("podIPs").and_then(|ips| ips.pointer("/0/ip")).cloned()) {
        (Some(ip), first) if first.as_ref() != Some(&ip) => _ = status.insert("podIPs".into(), json!([{"ip": ip}])),
        (None, Some(first)) if first != "" => set(status, "podIP", first),
        _ => {}
    }
}

fn persistent_volume(spec: &mut JsonMap) {
    set(spec, "persistentVolumeReclaimPolicy", "Retain");
    set(spec, "volumeMode", "Filesystem");
}

/// The defaults that a Pod gets and a pod template does not.
fn pod(spec: &mut JsonMap) {
    set(spec, "enableServiceLinks", true);
    let host_network = spec.get("hostNetwork").is_some_and(|on| on == true);
    for list in ["containers", "initContainers"] {
        for container in items(spec, list) {
            within(container, "resources", |resources| copy_entries(resources, "limits", "requests"));
            for port in items(container, "ports").filter(|_| host_network) {
                copy(port, "containerPort", "hostPort");
            }
        }
    }
    if spec.get("terminationGracePeriodSeconds").and_then(Value::as_i64).is_some_and(|seconds| seconds < 0) {
        spec.insert("terminationGracePeriodSeconds".into(), 1.into());
    }
    if spec.get("resources").is_some_and(|own| own.get("limits").or(own.get("requests")).is_some()) {
        pod_resources(spec);
    }
}

/// What a Pod as a whole does not say follows from its containers, or else from its limits.
fn pod_resources(spec: &mut JsonMap) {
    let (limits, requests) = (container_totals(spec, "limits"), container_totals(spec, "requests"));
    within(spec, "resources", |own| {
        for (name, total) in limits.into_iter().filter(|(name, _)| name.starts_with(HUGE_PAGES)) {
            if own.get("requests").and_then(|requests| requests.get(&name)).is_none() {
                set_entry(own, "limits", &name, total);
            }
        }
        let Some(Value::Object(limits)) = own.get("limits").cloned() else { return };
        let requests = requests.into_iter().filter(|(name, _)| !name.starts_with(HUGE_PAGES));
        for (name, quantity) in requests.chain(limits).filter(|(name, _)| is_pod_level(name)) {
            set_entry(own, "requests", &name, quantity);
        }
    });
}

fn container_totals(spec: &JsonMap, field: &str) -> Vec<(String, Value)> {
    let claims = ["initContainers", "containers"].into_iter().flat_map(|list| {
        spec.get(list).and_then(Value::as_array).into_iter().flatten().flat_map(move |container| {
            let ends_early = list == "initContainers" && container["restartPolicy"] != "Always";
            let quantities = container["resources"][field].as_object().into_iter().flatten();
            quantities.filter_map(move |(name, text)| Some(Claimed { name, quantity: text.as_str()?, ends_early }))
        })
    });
    totals(claims).into_iter().filter_map(|(name, total)| Some((name.to_owned(), total.text()?.into()))).collect()
}

fn set_entry(object: &mut JsonMap, map: &str, key: &str, default: Value) {
    set(object, map, json!({}));
    within(object, map, |entries| set(entries, key, default));
}

fn service_account(spec: &mut JsonMap) {
    copy(spec, "serviceAccount", "serviceAccountName");
    spec.remove("serviceAccount");
    copy(spec, "serviceAccountName", "serviceAccount");
}

fn replication_controller(controller: &mut JsonMap) {
    if let Some(labels) = controller.get("spec").and_then(|spec| spec.pointer("/template/metadata/labels")).cloned() {
        within(controller, "spec", |spec| set(spec, "selector", labels.clone()));
        within(controller, "metadata", |metadata| set(metadata, "labels", labels));
    }
}

fn string_data(secret: &mut JsonMap) {
    if let Some(Value::Object(entries)) = secret.remove("stringData")
        && let Value::Object(data) = secret.entry("data").or_insert_with(|| json!({}))
    {
        for (key, text) in entries {
            data.insert(key, STANDARD.encode(text.as_str().unwrap_or_default()).into());
        }
    }
}

fn service(service: &mut JsonMap) {
    let mut balanced = false;
    within(service, "spec", |spec| {
        set(spec, "type", "ClusterIP");
        let kind = text(spec, "type").to_owned();
        balanced = kind == "LoadBalancer";
        match text(spec, "sessionAffinity") {
            "" | "None" => _ = spec.remove("sessionAffinityConfig"),
            "ClientIP"
                if spec.get("sessionAffinityConfig").and_then(|c| c.pointer("/clientIP/timeoutSeconds")).is_none() =>
            {
                spec.insert("sessionAffinityConfig".into(), json!({"clientIP": {"timeoutSeconds": 10_800}}));
            }
            _ => {}
        }
        if balanced || kind == "NodePort" || (kind == "ClusterIP" && spec.contains_key("externalIPs")) {
            set(spec, "externalTrafficPolicy", "Cluster");
        }
        if balanced || kind == "NodePort" || kind == "ClusterIP" {
            set(spec, "internalTrafficPolicy", "Cluster");
        }
        if balanced {
            set(spec, "allocateLoadBalancerNodePorts", true);
        }
    });
    within(service, "status", |status| {
        within(status, "loadBalancer", |balancer| {
            for ingress in items(balancer, "ingress").filter(|ingress| balanced && ingress.contains_key("ip")) {
                set(ingress, "ipMode", "VIP");
            }
        });
    });
}

fn target_port(port: &mut JsonMap) {
    if port.get("targetPort").is_some_and(|target| target == 0 || target == "") {
        port.remove("targetPort");
    }
    copy(port, "port", "targetPort");
}

fn policy_types(spec: &mut JsonMap) {
    let has_items = |key| spec.get(key).and_then(Value::as_array).is_some_and(|items| !items.is_empty());
    if !has_items("policyTypes") {
        let types = if has_items("egress") { json!(["Ingress", "Egress"]) } else { json!(["Ingress"]) };
        spec.insert("policyTypes".into(), types);
    }
}
