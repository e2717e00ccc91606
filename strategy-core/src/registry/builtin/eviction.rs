//! A Pod's `/eviction`: a deletion that its PodDisruptionBudget must allow.

use k8s_openapi::api::policy::v1::Eviction;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::json::{has_condition, text};
use crate::labels::selects;
use crate::lifecycle::{check_preconditions, validate_options};
use crate::registry::{
    ApiError, Caller, DeleteOptions, ListOptions, ParsedBody, PatchType, Registry, RequestTarget, Subresource,
    WriteOptions, WriteResponse, json,
};

impl Registry {
    pub async fn evict(
        &self,
        target: &RequestTarget,
        mut body: ParsedBody,
        options: &WriteOptions,
    ) -> Result<WriteResponse, ApiError> {
        let warnings = self.admit_action(target, &mut body.value, options).await?;
        let mut deletion = deletion(target, &body.value, options.dry_run)?;
        let dry_run = deletion.dry_run.as_ref().is_some_and(|stages| !stages.is_empty());
        let target = RequestTarget { subresource: None, ..target.clone() };
        let pod = self.get(&target, "").await?;
        let metadata = json::object_meta(pod.content()).map_err(ApiError::internal)?;
        check_preconditions(&metadata, &deletion)
            .map_err(|error| ApiError::refused(&target.resource, &target.name, error))?;

        let serves = !matches!(text(&pod["status"]["phase"]), "Pending" | "Succeeded" | "Failed");
        if serves && metadata.deletion_timestamp.is_none() {
            // Two evictions may read the same budget, and only one can write it.
            while let Err(error) = self.spend_budget(&target, &pod, dry_run).await {
                if error.code() != 409 {
                    return Err(error);
                }
            }
        }
        if !dry_run && !has_condition(&pod, "DisruptionTarget") {
            let condition = json!({
                "type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI",
                "message": "Eviction API: evicting", "lastTransitionTime": Time(self.now()),
            });
            self.patch_status(target.clone(), json!({"status": {"conditions": [condition]}})).await?;
            // It held until that write.
            deletion.preconditions.get_or_insert_default().resource_version = None;
        }
        let caller = Caller { within_server: true, ..options.caller.clone() };
        self.delete(&target, &DeleteOptions { caller, options: deletion }).await?;
        Ok(created(warnings))
    }

    /// Takes one disruption from the budget that covers the Pod, if there is one.
    async fn spend_budget(&self, target: &RequestTarget, pod: &Value, dry_run: bool) -> Result<(), ApiError> {
        let catalogue = self.catalogue();
        let Some(resource) = catalogue.find("policy", "v1", "poddisruptionbudgets") else { return Ok(()) };
        let mut budgets =
            self.list(&RequestTarget::collection(resource, &target.namespace), &ListOptions::default()).await?.items;
        budgets.retain(|budget| selects(&budget.content()["spec"]["selector"], pod));
        let budget = match budgets.as_slice() {
            [] => return Ok(()),
            [only] => only,
            _ => {
                return Err(ApiError::unclassified(
                    "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
                ));
            }
        };

        let (name, status) = (json::meta_str(budget, "name"), &budget["status"]);
        let [observed, allowed, healthy, desired] =
            ["observedGeneration", "disruptionsAllowed", "currentHealthy", "desiredHealthy"]
                .map(|field| status[field].as_i64().unwrap_or_default());
        let spared = budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow" || (1..=healthy).contains(&desired);
        if spared && !has_condition(pod, "Ready") {
            return Ok(());
        }
        if Some(observed) < budget["metadata"]["generation"].as_i64() {
            return Err(over_budget(format!("The disruption budget {name} is still being processed by the server.")));
        }
        if allowed <= 0 {
            let cause =
                format!("The disruption budget {name} needs {desired} healthy pods and has {healthy} currently");
            return Err(over_budget(cause));
        }
        if dry_run {
            return Ok(());
        }

        let now = Time(self.now());
        let mut spent = json!({"disruptionsAllowed": allowed - 1, "disruptedPods": {&target.name: now}});
        if allowed == 1 {
            spent["conditions"] = json!([{
                "type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "message": "",
                "observedGeneration": observed, "lastTransitionTime": now,
            }]);
        }
        let patch = json!({"metadata": {"resourceVersion": budget["metadata"]["resourceVersion"]}, "status": spent});
        self.patch_status(RequestTarget::object(resource, &target.namespace, name), patch).await
    }

    async fn patch_status(&self, target: RequestTarget, patch: Value) -> Result<(), ApiError> {
        let (target, options) =
            (target.subresource(Subresource::Status), WriteOptions { caller: Caller::server(), ..Default::default() });
        self.patch(&target, PatchType::Strategic, patch.into(), &options).await.map(drop)
    }
}

/// The answer to a POST that stores no object of its own.
pub(super) fn created(warnings: Vec<String>) -> WriteResponse {
    let status = json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success", "code": 201});
    WriteResponse { object: status.into(), code: 201, warnings }
}

/// The options of the deletion that an `Eviction` asks for.
fn deletion(target: &RequestTarget, body: &Value, dry_run: bool) -> Result<meta::DeleteOptions, ApiError> {
    let mut body = body.clone();
    // `policy/v1beta1` has the same fields, and is still taken.
    json::set(&mut body, "apiVersion", None);
    let eviction = Eviction::deserialize(&body)
        .map_err(|error| ApiError::bad_request(format_args!("error decoding Eviction: {error}")))?;
    if eviction.metadata.name.as_ref() != Some(&target.name) {
        return Err(ApiError::bad_request("name in URL does not match name in Eviction object"));
    }
    if eviction.metadata.namespace.is_some_and(|namespace| !namespace.is_empty() && namespace != target.namespace) {
        return Err(ApiError::bad_request("namespace in URL does not match namespace in Eviction object"));
    }
    let mut options = eviction.delete_options.unwrap_or_default();
    if dry_run {
        options.dry_run = Some(vec!["All".into()]);
    }
    let errors = validate_options(&options);
    if errors.is_empty() { Ok(options) } else { Err(ApiError::invalid_options("DeleteOptions", errors)) }
}

fn over_budget(cause: String) -> ApiError {
    ApiError::new(429, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.")
        .with_cause("DisruptionBudget", "", cause)
}
