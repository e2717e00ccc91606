//! CRDs at run time. The work of Kubernetes' naming, establishing and finalizing controllers is done within the
//! request that calls for it, so a kind is served by the time that its CRD's creation is answered. Only a
//! deletion is carried out after its answer.

#[cfg(feature = "builtin")]
mod kind;
mod names;
#[cfg(feature = "fake")]
mod precompiled;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

#[cfg(feature = "builtin")]
pub(crate) use self::kind::resource;
use self::names::NameIndex;
#[cfg(feature = "fake")]
pub(crate) use self::precompiled::Precompiled;
use super::custom::{self, Family};
use super::mirror::{KeyChange, Mirror};
use super::{
    Admitted, ApiError, Attributes, Operation, Origin, Plugin, Registry, RequestTarget, Resource, Subresource,
    WriteOutcome, json,
};
use crate::crd::definition;
use crate::json::has_condition;
use crate::storage::Range;

const COLLECTION: &str = "customresourcedefinitions.apiextensions.k8s.io";
const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

/// How long a deleted CRD stays. Clients start to watch for its removal only when their request has been answered.
const LINGER: Duration = Duration::from_millis(100);

/// What is known of the stored CRDs. Each is called by its name, which is also that of its collection.
#[derive(Default)]
pub(super) struct Definitions {
    stored: Mirror,
    /// The resources of each, with what they were made from.
    compiled: HashMap<String, (Value, Vec<Arc<Resource>>)>,
    wanted: NameIndex,
    accepted: NameIndex,
    /// The keys of the objects that a deleted CRD still had when they were last listed.
    awaited: HashMap<String, Vec<String>>,
    /// Those that need a look.
    due: BTreeSet<String>,
}

impl Definitions {
    fn get(&self, name: &str) -> Option<&Value> {
        self.stored.get(&[COLLECTION, "/", name].concat())?.content().ok()
    }

    fn note(&mut self, (old, new): &KeyChange) {
        let [old, new] = [old, new].map(|entry| entry.as_ref().and_then(|entry| entry.content().ok()));
        if let Some(old) = old {
            let accepted = &old["status"]["acceptedNames"];
            self.wanted.remove(old, &old["spec"]["names"]);
            self.accepted.remove(old, accepted);
            if new.is_none_or(|new| new["status"]["acceptedNames"] != *accepted) {
                self.due.extend(self.wanted.sharing(old, accepted));
            }
        }
        if let Some(new) = new {
            self.wanted.insert(new, &new["spec"]["names"]);
            self.accepted.insert(new, &new["status"]["acceptedNames"]);
        }
        self.due.extend(new.or(old).map(|crd| json::meta_str(crd, "name").to_owned()));
    }
}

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
    pub(super) fn affects_definitions(&self, resource: &Resource, outcome: &WriteOutcome) -> bool {
        match outcome {
            WriteOutcome::Written => resource.is_definition(),
            WriteOutcome::Removed => {
                resource.is_definition() || self.catalogue().terminating.contains(&resource.collection)
            }
            _ => false,
        }
    }

    /// Brings the CRD `name` up to date, and each that has changed since the last call. Every write to one calls it.
    pub(super) async fn sync_definitions(&self, name: &str) -> Result<(), ApiError> {
        let Some(resource) = self.catalogue().versions(COLLECTION).first().cloned() else { return Ok(()) };
        let (all, known) = (RequestTarget::collection(&resource, ""), &mut *self.0.definitions.lock().await);
        known.due.insert(name.to_owned());
        let (mut failed, mut verdict) = (BTreeSet::new(), Ok(()));
        loop {
            for transition in known.stored.catch_up(&**self.store(), &all.key("")).await? {
                known.note(&transition);
            }
            // It stays due until it is done, in case this request is dropped.
            let Some(next) = known.due.difference(&failed).next().cloned() else { return verdict };
            match self.sync_definition(known, &RequestTarget::object(&resource, "", &next)).await {
                Ok(()) => _ = known.due.remove(&next),
                Err(error) => {
                    // One that is stuck is tried again each time, and holds up no other.
                    verdict = if next == name { Err(error) } else { verdict };
                    failed.insert(next);
                }
            }
        }
    }

    async fn sync_definition(&self, known: &mut Definitions, target: &RequestTarget) -> Result<(), ApiError> {
        self.publish(known, &target.name);
        let updated = if known.get(&target.name).is_some_and(is_terminating) {
            let is_empty = self.empty_collection(known, &target.name).await?;
            known.get(&target.name).filter(|_| is_empty).map(|crd| self.released(crd))
        } else {
            known.awaited.remove(&target.name);
            self.established(known, &target.name)
        };
        let Some(updated) = updated else { return Ok(()) };
        match self.update_definition(&target.clone().subresource(Subresource::Status), updated).await {
            // Another write came between, and makes it due again.
            Err(error) if [404, 409].contains(&error.code()) => Ok(()),
            result => result,
        }
    }

    /// The collection of the CRD `name` takes no new object from now on.
    pub(super) async fn remove_definition_later(&self, name: &str) {
        let _syncing = self.0.definitions.lock().await;
        self.0.catalogue.send_modify(|catalogue| Arc::make_mut(catalogue).terminating.extend([name.to_owned()]));
        let (registry, lingering, name) = (self.clone(), self.0.lingering.clone(), name.to_owned());
        tokio::spawn(async move {
            tokio::time::sleep(LINGER).await;
            if let Err(error) = registry.sync_definitions(&name).await {
                tracing::warn!(%error, "cannot remove a deleted definition");
            }
            drop(lingering);
        });
    }

    #[cfg(feature = "fake")]
    pub(crate) fn is_deleting_definitions(&self) -> bool {
        Arc::strong_count(&self.0.lingering) > 1
    }

    fn released(&self, crd: &Value) -> Value {
        let mut released = json::without_managed_fields(crd);
        let others = json::items(&crd["metadata"]["finalizers"]).iter().filter(|name| *name != CLEANUP);
        json::set_meta(&mut released, "finalizers", Some(others.collect::<Vec<_>>()));
        let (reason, message) = ("InstanceDeletionCompleted", "removed all instances");
        definition::report_condition(&mut released, "Terminating", false, reason, message, self.now());
        released
    }

    /// The CRD with the names and conditions that it should have, if it does not have them.
    fn established(&self, known: &Definitions, name: &str) -> Option<Value> {
        let crd = known.get(name).filter(|crd| {
            !has_condition(crd, "Established")
                || !has_condition(crd, "NamesAccepted")
                || crd["spec"]["names"] != crd["status"]["acceptedNames"]
                || definition::is_protected(crd)
        })?;
        let rivals = known.accepted.sharing(crd, &crd["spec"]["names"]);
        let rivals: Vec<_> = rivals.iter().filter_map(|rival| known.get(rival)).collect();
        let mut established = json::without_managed_fields(crd);
        definition::establish(&mut established, &rivals, self.now());
        (established["status"] != crd["status"]).then_some(established)
    }

    /// Deletes the objects of the CRD `name`, and tells whether none is left.
    async fn empty_collection(&self, known: &mut Definitions, name: &str) -> Result<bool, ApiError> {
        let mut resources = known.compiled.get(name).into_iter().flat_map(|(_, resources)| resources);
        let is_stored =
            |resource: &&Arc<Resource>| resource.definition.as_ref().is_some_and(|it| it["storage"] == true);
        let Some(resource) = resources.find(is_stored) else { return Ok(true) };
        // This is asked after each removal, and one object that is still there is answer enough.
        let awaited = known.awaited.entry(name.to_owned()).or_default();
        while let Some(key) = awaited.last() {
            if self.store().get(key).await?.is_some() {
                return Ok(false);
            }
            awaited.pop();
        }
        let all = RequestTarget::collection(resource, "");
        self.delete_instances(&all).await?;
        let left = self.store().list(Range::prefix(&all.key(""))).await?.entries;
        awaited.extend(left.iter().map(|entry| entry.key().to_owned()));
        Ok(awaited.is_empty())
    }

    /// Keeps the resources of a CRD that has not changed, since replacing one ends its watches.
    fn publish(&self, known: &mut Definitions, name: &str) {
        let earlier = known.compiled.remove(name);
        let crd = known.get(name).filter(|_| self.is_left_to_definition(name));
        let current = crd.filter(|crd| has_condition(crd, "Established")).map(|crd| {
            let source = source(crd);
            earlier.clone().filter(|(known, _)| *known == source).unwrap_or_else(|| (source, self.compile(crd)))
        });
        self.0.catalogue.send_modify(|catalogue| {
            let catalogue = Arc::make_mut(catalogue);
            earlier.iter().flat_map(|(_, resources)| resources).for_each(|resource| catalogue.remove(resource));
            current.iter().flat_map(|(_, resources)| resources).for_each(|resource| catalogue.insert(resource));
            catalogue.terminating.remove(name);
            catalogue.terminating.extend(crd.is_some_and(is_terminating).then(|| name.to_owned()));
        });
        known.compiled.extend(current.map(|current| (name.to_owned(), current)));
    }

    /// A CRD has no say over a collection that belongs to a strategy or a built-in kind.
    fn is_left_to_definition(&self, collection: &str) -> bool {
        self.catalogue().versions(collection).iter().all(|resource| resource.origin == Origin::Custom)
    }

    fn compile(&self, crd: &Value) -> Vec<Arc<Resource>> {
        match Family::of_definition(crd, &self.0.conversions) {
            Ok(family) => self.resources_of(crd, family),
            // Validation lets no such definition in, so something else has written to the store.
            Err(error) => {
                let name = json::meta_str(crd, "name");
                tracing::error!(name, %error, "a stored definition is malformed and not served");
                Vec::new()
            }
        }
    }

    fn resources_of(&self, crd: &Value, family: Family) -> Vec<Arc<Resource>> {
        let webhooks = self.0.conversion_webhooks.as_ref().filter(|_| family.needs_webhook());
        let webhook = webhooks.map(|webhook_of| webhook_of(crd));
        let resources = custom::resources(family, &crd["spec"], &crd["status"]["acceptedNames"]);
        resources.into_iter().map(|it| Arc::new(Resource { webhook: webhook.clone(), ..it })).collect()
    }
}

/// It changes whenever what the CRD serves does.
fn source(crd: &Value) -> Value {
    json!([crd["metadata"]["uid"], crd["metadata"]["generation"], crd["status"]["acceptedNames"]])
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
    definition::report_condition(crd, "Terminating", true, "InstanceDeletionPending", message, now);
}
