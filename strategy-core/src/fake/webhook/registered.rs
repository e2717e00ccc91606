//! The webhooks and admission policies in the cluster, read again only after one has been written.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use k8s_openapi::api::admissionregistration::v1::WebhookClientConfig;
use serde::Deserialize;
use serde_json::Value;

use super::matching::Criteria;
use crate::crd::Condition;
use crate::fake::lock;
use crate::json::{items, text};
use crate::registry::{ApiError, ListOptions, ObservedWrite, Registry, RequestTarget, Served};

pub(super) const GROUP: &str = "admissionregistration.k8s.io";

/// Each list is in the order of the calls: by the configuration's name, and then by position.
pub(super) struct Registered {
    pub mutating: Vec<AdmissionWebhook>,
    pub validating: Vec<AdmissionWebhook>,
    pub policies: Vec<BoundPolicy>,
}

pub(super) struct AdmissionWebhook {
    pub name: String,
    pub client: WebhookClientConfig,
    pub criteria: Criteria,
    /// Each with its name.
    pub conditions: Vec<(String, Result<Condition, String>)>,
    pub review_version: String,
    pub timeout: Duration,
    pub fails_open: bool,
    pub is_reinvoked: bool,
}

pub(super) struct BoundPolicy {
    pub name: String,
    /// Those of the policy, and those of its binding.
    pub criteria: [Criteria; 2],
}

#[derive(Default)]
pub(super) struct RegisteredCache {
    /// Writes to the group so far.
    writes: AtomicU64,
    /// With the count of writes that it has seen.
    read: Mutex<Option<(u64, Arc<Registered>)>>,
}

impl RegisteredCache {
    pub fn observe(&self, write: &ObservedWrite) {
        if write.target.resource.group == GROUP {
            self.writes.fetch_add(1, SeqCst);
        }
    }

    pub fn may_have_any(&self) -> bool {
        self.writes.load(SeqCst) > 0
    }

    pub async fn get(&self, registry: &Registry) -> Result<Arc<Registered>, ApiError> {
        let writes = self.writes.load(SeqCst);
        if let Some((_, registered)) = lock(&self.read).as_ref().filter(|(seen, _)| *seen == writes) {
            return Ok(registered.clone());
        }
        let bindings = list(registry, "validatingadmissionpolicybindings").await?;
        let policies = list(registry, "validatingadmissionpolicies").await?;
        let policies = bindings.iter().filter_map(|binding| {
            let name = &binding["spec"]["policyName"];
            let policy = policies.iter().find(|policy| policy["metadata"]["name"] == *name)?;
            let criteria = [&policy["spec"]["matchConstraints"], &binding["spec"]["matchResources"]];
            Some(BoundPolicy { name: text(name).to_owned(), criteria: criteria.map(Criteria::of_policy) })
        });
        let registered = Arc::new(Registered {
            policies: policies.collect(),
            mutating: webhooks(&list(registry, "mutatingwebhookconfigurations").await?),
            validating: webhooks(&list(registry, "validatingwebhookconfigurations").await?),
        });
        *lock(&self.read) = Some((writes, registered.clone()));
        Ok(registered)
    }
}

async fn list(registry: &Registry, plural: &str) -> Result<Vec<Served>, ApiError> {
    let Some(resource) = registry.catalogue().find(GROUP, "v1", plural).cloned() else { return Ok(Vec::new()) };
    Ok(registry.list(&RequestTarget::collection(&resource, ""), &ListOptions::default()).await?.items)
}

fn webhooks(configurations: &[Served]) -> Vec<AdmissionWebhook> {
    let condition = |it: &Value| (text(&it["name"]).to_owned(), Condition::compile(text(&it["expression"])));
    let all = configurations.iter().flat_map(|configuration| items(&configuration.content()["webhooks"]));
    all.map(|webhook| AdmissionWebhook {
        name: text(&webhook["name"]).to_owned(),
        client: WebhookClientConfig::deserialize(&webhook["clientConfig"]).unwrap_or_default(),
        criteria: Criteria::of_webhook(webhook),
        conditions: items(&webhook["matchConditions"]).iter().map(condition).collect(),
        review_version: format!("admission.k8s.io/{}", review_version(&webhook["admissionReviewVersions"])),
        timeout: Duration::from_secs(webhook["timeoutSeconds"].as_u64().unwrap_or(10)),
        fails_open: webhook["failurePolicy"] == "Ignore",
        is_reinvoked: webhook["reinvocationPolicy"] == "IfNeeded",
    })
    .collect()
}

/// The first that Kubernetes knows.
pub(super) fn review_version(accepted: &Value) -> &str {
    items(accepted).iter().map(text).find(|version| ["v1", "v1beta1"].contains(version)).unwrap_or("v1")
}
