//! Lists the Pods of each Service in EndpointSlices.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Kind;
use super::object::{Object, entries, has_ended, is_same};
use super::pass::{Pass, Synced};
use super::pod::is_ready;
use super::selector::has_labels;
use crate::json::{items, text};

const MANAGED_BY: [&str; 2] = ["endpointslice.kubernetes.io/managed-by", "endpointslice-controller.k8s.io"];
const ENDPOINTS_PER_SLICE: usize = 100;

pub(super) async fn sync(pass: &Pass<'_>, service: &Object) -> Synced {
    if service.is_deleted() {
        return Ok(());
    }
    let mut labels = service["metadata"]["labels"].clone();
    (labels["kubernetes.io/service-name"], labels[MANAGED_BY[0]]) = (service.name().into(), MANAGED_BY[1].into());
    if service["spec"]["clusterIP"] == "None" {
        labels["service.kubernetes.io/headless"] = "".into();
    }
    let mut slices = pass.controlled(service, Kind::EndpointSlice);
    slices.retain(|slice| slice.label(MANAGED_BY[0]) == MANAGED_BY[1] && !slice.is_deleted());
    for (ports, endpoints) in contents(pass, service) {
        let alike = slices.iter().position(|slice| is_same(&slice["ports"], &ports));
        let stored = (!slices.is_empty()).then(|| slices.remove(alike.unwrap_or(0)));
        let mut slice = stored.as_deref().cloned().unwrap_or_else(|| {
            let metadata =
                json!({"generateName": format!("{}-", service.name()), "ownerReferences": [service.as_controller()]});
            json!({"metadata": metadata, "addressType": "IPv4"})
        });
        (slice["metadata"]["labels"], slice["ports"], slice["endpoints"]) = (labels.clone(), ports, endpoints);
        match stored {
            Some(stored) if is_same(&stored, &slice) => {}
            Some(stored) => drop(pass.update(&stored, slice).await?),
            None => drop(pass.create(Kind::EndpointSlice, service.namespace(), slice).await?),
        }
    }
    for slice in &slices {
        pass.delete(slice).await?;
    }
    Ok(())
}

/// The ports and the endpoints of each slice. Pods that give a named port different numbers cannot share one.
fn contents(pass: &Pass<'_>, service: &Object) -> Vec<(Value, Value)> {
    let selector = service["spec"]["selector"].clone();
    if entries(&selector).next().is_none() || service["spec"]["type"] == "ExternalName" {
        return Vec::new();
    }
    let is_listed =
        move |pod: &Value| has_labels(pod, &selector) && !pod["status"]["podIP"].is_null() && !has_ended(pod);
    let mut groups: Vec<(Value, Vec<Value>)> = Vec::new();
    for pod in pass.select(Kind::Pod, service.namespace(), Arc::new(is_listed)) {
        let ports = items(&service["spec"]["ports"]).iter().filter_map(|port| resolve(port, &pod)).collect();
        let endpoint = endpoint(pass, service, &pod);
        match groups.iter_mut().find(|(other, listed)| *other == ports && listed.len() < ENDPOINTS_PER_SLICE) {
            Some((_, listed)) => listed.push(endpoint),
            None => groups.push((ports, vec![endpoint])),
        }
    }
    if groups.is_empty() {
        return vec![(Value::Null, Value::Null)];
    }
    groups.into_iter().map(|(ports, endpoints)| (ports, endpoints.into())).collect()
}

fn resolve(port: &Value, pod: &Object) -> Option<Value> {
    let target = &port["targetPort"];
    let containers = items(&pod["spec"]["containers"]).iter().chain(items(&pod["spec"]["initContainers"]));
    let mut offered = containers.flat_map(|container| items(&container["ports"]));
    let number = match target {
        Value::String(_) => {
            &offered.find(|it| it["name"] == *target && it["protocol"] == port["protocol"])?["containerPort"]
        }
        number => number,
    };
    Some(
        json!({"name": text(&port["name"]), "port": number, "protocol": port["protocol"], "appProtocol": port["appProtocol"]}),
    )
}

fn endpoint(pass: &Pass<'_>, service: &Object, pod: &Object) -> Value {
    let (spec, serving, terminating) = (&pod["spec"], is_ready(pod), pod.is_deleted());
    let ready = service["spec"]["publishNotReadyAddresses"] == true || (serving && !terminating);
    let node = pass.peek(Kind::Node, "", text(&spec["nodeName"]));
    json!({
        "addresses": [pod["status"]["podIP"]],
        "conditions": {"ready": ready, "serving": serving, "terminating": terminating},
        "hostname": (spec["subdomain"] == service.name()).then(|| &spec["hostname"]),
        "nodeName": spec["nodeName"],
        "zone": node.as_ref().map(|node| &node["metadata"]["labels"]["topology.kubernetes.io/zone"]),
        "targetRef": {"kind": "Pod", "namespace": pod.namespace(), "name": pod.name(), "uid": pod.uid()},
    })
}
