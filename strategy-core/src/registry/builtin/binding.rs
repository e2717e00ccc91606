//! A Pod's `/binding`, with which a scheduler places it on a Node.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

use super::eviction::created;
use crate::go_types;
use crate::json::{items, set_at, text};
use crate::registry::{ApiError, ParsedBody, Registry, RequestTarget, WriteOptions, WriteResponse, json};

impl Registry {
    pub async fn bind(
        &self,
        target: &RequestTarget,
        body: ParsedBody,
        options: &WriteOptions,
    ) -> Result<WriteResponse, ApiError> {
        let mut binding = body.value;
        go_types::clean(&mut binding, "core.v1.Binding", String::new)
            .map_err(|cause| ApiError::bad_request(format_args!("error decoding Binding: {cause}")))?;
        let warnings = self.admit_action(target, &mut binding, options).await?;
        check(target, &binding)?;
        let now = Time(self.now());
        self.edit(target, options, &|pod| {
            check_preconditions(target, &binding, pod)?;
            place(pod, &binding, &now)
        })
        .await?;
        Ok(created(warnings))
    }
}

/// Kubernetes gives a bad target no code of its own.
fn check(target: &RequestTarget, binding: &Value) -> Result<(), ApiError> {
    if json::meta_str(binding, "name") != target.name {
        return Err(ApiError::bad_request("name in URL does not match name in Binding object"));
    }
    if !["", &target.namespace].contains(&json::meta_str(binding, "namespace")) {
        return Err(ApiError::bad_request("namespace in URL does not match namespace in Binding object"));
    }
    match ["kind", "name"].map(|field| text(&binding["target"][field])) {
        ["" | "Node", ""] => Err(ApiError::unclassified("target.name: Required value")),
        ["" | "Node", _] => Ok(()),
        [kind, _] => Err(ApiError::unclassified(format_args!("target.kind: {kind:?} is not \"Node\""))),
    }
}

fn check_preconditions(target: &RequestTarget, binding: &Value, pod: &Value) -> Result<(), ApiError> {
    ["uid", "resourceVersion"].into_iter().try_for_each(|field| {
        match [binding, pod].map(|it| json::meta_str(it, field)) {
            [wanted, actual] if wanted.is_empty() || wanted == actual => Ok(()),
            [wanted, actual] => {
                let cause = format_args!("Precondition failed: {field} is {actual}, and not {wanted}");
                Err(ApiError::conflict(&target.resource, &target.name, cause))
            }
        }
    })
}

fn place(pod: &mut Value, binding: &Value, now: &Time) -> Result<(), ApiError> {
    let name = json::meta_str(pod, "name");
    let refuse = |cause: &str| {
        let message = format!("Operation cannot be fulfilled on pods/binding {name:?}: pod {name} {cause}");
        Err(ApiError::new(409, "Conflict", message))
    };
    match &pod["spec"]["nodeName"] {
        _ if pod["metadata"]["deletionTimestamp"].is_string() => {
            return refuse("is being deleted, cannot be assigned to a host");
        }
        node @ Value::String(_) => return refuse(&format!("is already assigned to node {node}")),
        _ if pod["spec"]["schedulingGates"].is_array() => return refuse("has non-empty .spec.schedulingGates"),
        _ => {}
    }

    set_at(pod, ["spec", "nodeName"], binding["target"]["name"].clone());
    for (key, value) in binding["metadata"]["annotations"].as_object().into_iter().flatten() {
        set_at(pod, ["metadata", "annotations", key], value.clone());
    }
    let scheduled = json!({"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": now});
    let mut conditions = items(&pod["status"]["conditions"]).to_vec();
    match conditions.iter_mut().find(|condition| condition["type"] == "PodScheduled") {
        Some(condition) => *condition = scheduled,
        None => conditions.push(scheduled),
    }
    set_at(pod, ["status", "conditions"], conditions.into());
    Ok(())
}
