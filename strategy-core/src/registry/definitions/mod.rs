//! CRDs at run time. The work of Kubernetes' naming, establishing and finalizing controllers is done within the
//! request that calls for it, so a kind is served by the time that its CRD's creation is answered. Only a
//! deletion is carried out after its answer.

#[cfg(feature = "builtin")]
mod kind;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::{Value, json};

#[cfg(feature = "builtin")]
pub(crate) use self::kind::resource;
use super::custom::{self, Family};
use super::{
    Admitted, ApiError, Attributes, Catalogue, ListOptions, Operation, Origin, Outcome, Plugin, Registry, Resource,
    Served, Subresource, Target, json,
};
use crate::crd::definition;
use crate::json::has_condition;

const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

/// How long a deleted CRD stays. Clients start to watch for its removal only when their request has been answered.
const LINGER: Duration = Duration::from_millis(100);

/// The resources of each CRD by its name, with what they were made from.
#[derive(Default)]
pub(super) struct Compiled(HashMap<String, (Value, Vec<Arc<Resource>>)>);

/// A kind whose CRD is being deleted takes no new object.
pub(super) struct DefinitionLifecycle;

impl Plugin for DefinitionLifecycle {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        request.operation == Operation::Create
            && request.registry.catalogue().terminating.contains(&request.target.resource.collection)
    }

    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, _: &'a mut Value) -> Admitted<'a, bool> {
        let why = "create not allowed while custom resource definition is terminating";
        Box::pin(async move { Err(ApiError::forbidden(&request.target.resource, request.name, why)) })
    }
}

impl Registry {
    pub(super) fn affects_definitions(&self, resource: &Resource, outcome: &Outcome) -> bool {
        match outcome {
            Outcome::Written => resource.is_definition(),
            Outcome::Removed => resource.is_definition() || self.catalogue().terminating.contains(&resource.collection),
            _ => false,
        }
    }

    /// Serves the CRDs that are in the store. Every write to one calls it.
    pub(crate) async fn sync_definitions(&self) -> Result<(), ApiError> {
        let catalogue = self.catalogue();
        let Some(resource) = catalogue.resources().iter().find(|resource| resource.is_definition()) else {
            return Ok(());
        };
        let mut compiled = self.0.definitions.lock().await;
        loop {
            let stored = self.list(&Target::collection(resource, ""), &ListOptions::default()).await?.items;
            let stored: Vec<_> = stored.iter().map(Served::content).collect();
            self.publish(&mut compiled, &stored);
            let Some(updated) = self.next_status(&compiled, &stored).await? else { return Ok(()) };
            let target =
                Target::object(resource, "", json::meta_str(&updated, "name")).subresource(Subresource::Status);
            match self.update_definition(&target, updated).await {
                Err(error) if ![404, 409].contains(&error.code()) => return Err(error),
                _ => {}
            }
        }
    }

    /// The collection of the CRD `name` takes no new object from now on.
    pub(super) async fn remove_definition_later(&self, name: &str) {
        let _syncing = self.0.definitions.lock().await;
        self.0.catalogue.send_modify(|catalogue| Arc::make_mut(catalogue).terminating.push(name.to_owned()));
        let (registry, lingering) = (self.clone(), self.0.lingering.clone());
        tokio::spawn(async move {
            tokio::time::sleep(LINGER).await;
            if let Err(error) = registry.sync_definitions().await {
                tracing::warn!(%error, "cannot remove a deleted definition");
            }
            drop(lingering);
        });
    }

    #[cfg(feature = "fake")]
    pub(crate) fn is_deleting_definitions(&self) -> bool {
        Arc::strong_count(&self.0.lingering) > 1
    }

    /// The first CRD whose status or finalizers are behind, brought up to date.
    async fn next_status(&self, compiled: &Compiled, stored: &[&Value]) -> Result<Option<Value>, ApiError> {
        let now = json!(Time(self.now()));
        for &crd in stored {
            let name = json::meta_str(crd, "name");
            if is_terminating(crd) {
                if self.empty_collection(compiled, name).await? {
                    let mut released = json::without_managed_fields(crd);
                    let others = json::items(&crd["metadata"]["finalizers"]).iter().filter(|name| *name != CLEANUP);
                    json::set_meta(&mut released, "finalizers", Some(others.collect::<Vec<_>>()));
                    set_terminating(&mut released, "False", "InstanceDeletionCompleted", "removed all instances", &now);
                    return Ok(Some(released));
                }
            } else if !has_condition(crd, "Established")
                || !has_condition(crd, "NamesAccepted")
                || crd["spec"]["names"] != crd["status"]["acceptedNames"]
                || definition::is_protected(crd)
            {
                let rivals = stored.iter().copied().filter(|other| json::meta_str(other, "name") != name);
                let rivals: Vec<_> = rivals.filter(|other| other["spec"]["group"] == crd["spec"]["group"]).collect();
                let mut established = json::without_managed_fields(crd);
                definition::establish(&mut established, &rivals, now.as_str().unwrap_or_default());
                if established["status"] != crd["status"] {
                    return Ok(Some(established));
                }
            }
        }
        Ok(None)
    }

    /// Deletes the objects of the CRD `name`, and tells whether none is left.
    async fn empty_collection(&self, compiled: &Compiled, name: &str) -> Result<bool, ApiError> {
        let mut resources = compiled.0.get(name).into_iter().flat_map(|(_, resources)| resources);
        let is_stored =
            |resource: &&Arc<Resource>| resource.definition.as_ref().is_some_and(|it| it["storage"] == true);
        let Some(resource) = resources.find(is_stored) else { return Ok(true) };
        let all = Target::collection(resource, "");
        self.delete_instances(&all).await?;
        Ok(self.list(&all, &ListOptions { limit: 1, ..ListOptions::default() }).await?.items.is_empty())
    }

    /// Keeps the resources of a CRD that has not changed, since replacing one ends its watches.
    fn publish(&self, compiled: &mut Compiled, stored: &[&Value]) {
        let mut earlier = std::mem::take(&mut compiled.0);
        let before = self.catalogue();
        let fixed = before.resources().iter().filter(|resource| resource.origin != Origin::Custom);
        // A CRD's name is that of its collection. It has no say over one that belongs to a strategy or a built-in kind.
        let has_say = |crd: &&Value| fixed.clone().all(|resource| resource.collection != json::meta_str(crd, "name"));
        let stored: Vec<_> = stored.iter().copied().filter(has_say).collect();
        for crd in stored.iter().filter(|crd| has_condition(crd, "Established")) {
            let (name, names) = (json::meta_str(crd, "name"), &crd["status"]["acceptedNames"]);
            let source = json!([crd["metadata"]["uid"], crd["metadata"]["generation"], names]);
            let entry = earlier.remove(name).filter(|(known, _)| *known == source).unwrap_or_else(|| {
                // Validation lets no such definition in, so something else has written to the store.
                let family = Family::of_definition(crd, &self.0.conversions).inspect_err(
                    |error| tracing::error!(name, %error, "a stored definition is malformed and not served"),
                );
                let webhooks =
                    self.0.conversion_webhooks.as_ref().filter(|_| family.as_ref().is_ok_and(Family::needs_webhook));
                let webhook = webhooks.map(|webhook_of| webhook_of(crd));
                let resources = family.map(|family| custom::resources(family, &crd["spec"], names)).unwrap_or_default();
                (
                    source,
                    resources.into_iter().map(|it| Arc::new(Resource { webhook: webhook.clone(), ..it })).collect(),
                )
            });
            compiled.0.insert(name.to_owned(), entry);
        }
        let mut catalogue =
            Catalogue::new(fixed.chain(compiled.0.values().flat_map(|(_, resources)| resources)).cloned());
        let terminating = stored.iter().filter(|crd| is_terminating(crd));
        catalogue.terminating = terminating.map(|crd| json::meta_str(crd, "name").to_owned()).collect();
        self.0.catalogue.send_replace(Arc::new(catalogue));
    }
}

fn is_terminating(crd: &Value) -> bool {
    !json::meta_str(crd, "deletionTimestamp").is_empty()
        && json::items(&crd["metadata"]["finalizers"]).iter().any(|name| name == CLEANUP)
}

/// Holds a CRD until its objects are gone.
#[cfg(feature = "builtin")]
fn mark_terminating(crd: &mut Value, _: Option<Vec<String>>, now: jiff::Timestamp) {
    let mut finalizers = json::items(&crd["metadata"]["finalizers"]).to_vec();
    if !finalizers.iter().any(|name| name == CLEANUP) {
        finalizers.push(CLEANUP.into());
    }
    json::set_meta(crd, "finalizers", Some(finalizers));
    let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    set_terminating(crd, "True", "InstanceDeletionPending", message, &json!(Time(now)));
}

fn set_terminating(crd: &mut Value, status: &str, reason: &str, message: &str, now: &Value) {
    let mut conditions = json::items(&crd["status"]["conditions"]).to_vec();
    conditions.retain(|condition| condition["type"] != "Terminating");
    conditions.push(
        json!({"type": "Terminating", "status": status, "reason": reason, "message": message, "lastTransitionTime": now}),
    );
    json::set(json::map_at(crd, "status"), "conditions", Some(conditions.into()));
}
