//! The controller that gives a ClusterRole the rules of those that its `aggregationRule` selects.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::policy::CLUSTER_ROLES;
use super::rule::GROUP;
use crate::fake::controller::{Controller, OwnClient};
use crate::fake::stored::Stored;
use crate::json::items;
use crate::registry::{ApiError, ObservedWrite, RequestTarget, WriteOutcome};

const MANAGER: &str = "clusterrole-aggregation-controller";

#[derive(Default)]
pub(in crate::fake) struct Aggregation {
    due: AtomicBool,
    failed: AtomicBool,
}

impl Controller for Aggregation {
    fn observe(&self, write: &ObservedWrite) {
        let changed = matches!(write.outcome, WriteOutcome::Written | WriteOutcome::Removed);
        if changed && write.target.resource.collection == CLUSTER_ROLES {
            self.due.store(true, Ordering::SeqCst);
        }
    }

    fn has_work(&self) -> bool {
        self.due.load(Ordering::SeqCst)
    }

    fn step<'a>(&'a self, client: &'a OwnClient) -> BoxFuture<'a, ()> {
        async {
            self.due.store(false, Ordering::SeqCst);
            self.failed.store(aggregate(client).await.is_err(), Ordering::SeqCst);
        }
        .boxed()
    }

    fn retry(&self) {
        self.due.fetch_or(self.failed.load(Ordering::SeqCst), Ordering::SeqCst);
    }
}

/// Each write is observed in turn, and so reaches the roles that select the written one.
async fn aggregate(client: &OwnClient) -> Result<(), ApiError> {
    let Some(resource) = client.catalogue().find(GROUP, "v1", "clusterroles").cloned() else { return Ok(()) };
    let all = || Stored::list(client.registry(), CLUSTER_ROLES, "");
    let mut result = Ok(());
    for role in all().iter().filter(|role| !role["aggregationRule"].is_null()) {
        // From one reading, two roles that select each other would swap their rules for ever.
        let roles = all();
        let (name, rules) = (role.name(), selected_rules(role, &roles));
        if !items(&role["rules"]).iter().eq(rules.iter().copied()) {
            let applied = json!({
                "apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": name}, "rules": rules,
            });
            result =
                result.and(client.apply(&RequestTarget::object(&resource, "", name), MANAGER, applied).await.map(drop));
        }
    }
    result
}

fn selected_rules<'a>(role: &Stored, roles: &'a [Stored]) -> Vec<&'a Value> {
    let selectors = items(&role["aggregationRule"]["clusterRoleSelectors"]).iter();
    let selectors = selectors.filter_map(|it| Selector::try_from(LabelSelector::deserialize(it).ok()?).ok());
    let labels = |role: &Value| BTreeMap::deserialize(&role["metadata"]["labels"]).unwrap_or_default();
    let others = || roles.iter().filter(|other| other.name() != role.name());
    let selected = selectors.flat_map(|selector| others().filter(move |other| selector.matches(&labels(other))));
    let mut seen = HashSet::new();
    selected.flat_map(|other| items(&other["rules"])).filter(|rule| seen.insert(*rule)).collect()
}
