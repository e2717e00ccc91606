//! Empties a deleted namespace, says what still holds it, and lets it go.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::object::resource_of;
use super::{Key, Object};
use crate::fake::condition::set_condition;
use crate::fake::controller::OwnClient;
use crate::json::{items, text};
use crate::registry::{ApiError, Subresource, Target};

const FINALIZER: &str = "kubernetes";
const PODS: &str = "pods";

pub(super) async fn empty(client: &OwnClient, key: &Key) -> Result<(), ApiError> {
    let Some(namespace) = Object::find(client, key).await? else { return Ok(()) };
    let finalizers = items(&namespace.value["spec"]["finalizers"]);
    if !finalizers.iter().any(|name| name == FINALIZER) {
        return Ok(());
    }
    let catalogue = client.catalogue();
    let namespaced = catalogue.resources().iter().filter(|resource| resource.namespaced && !resource.is_review);
    let others: BTreeSet<_> = namespaced.map(|resource| &*resource.collection).filter(|name| *name != PODS).collect();

    // Pods go first, so that none runs on without the policies that confine it.
    let mut left = Left::default();
    for stage in [BTreeSet::from([PODS]), others] {
        for resource in stage.into_iter().filter_map(|collection| resource_of(&catalogue, collection)) {
            left.delete_all(client, &Target::collection(&resource, &key.name)).await?;
        }
        if !left.objects.is_empty() {
            break;
        }
    }

    let mut status = namespace.value["status"].clone();
    for condition in left.conditions() {
        set_condition(&mut status, condition, &["lastTransitionTime"], client.now());
    }
    let updated = status != namespace.value["status"];
    let patch = async { namespace.patch(Some(Subresource::Status), json!({"status": status})).await };
    let updated = if updated { Some(patch.await?) } else { None };
    if left.objects.is_empty() {
        let others: Vec<_> = finalizers.iter().filter(|name| *name != FINALIZER).collect();
        let (finalize, patch) = (Subresource::Other("finalize"), json!({"spec": {"finalizers": others}}));
        updated.as_ref().unwrap_or(&namespace).patch(Some(finalize), patch).await?;
    }
    left.refusal.map_or(Ok(()), Err)
}

/// What is still in the namespace.
#[derive(Default)]
struct Left {
    objects: BTreeMap<String, usize>,
    finalizers: BTreeMap<String, usize>,
    refusal: Option<ApiError>,
}

impl Left {
    async fn delete_all(&mut self, client: &OwnClient, all: &Target) -> Result<(), ApiError> {
        let list = async || {
            let objects = client.list(all).await?.into_iter().map(|value| {
                let name = text(&value["metadata"]["name"]).to_owned();
                Object::new(client, Target { name, ..all.clone() }, value)
            });
            Ok::<_, ApiError>(objects.collect::<Vec<_>>())
        };
        for object in list().await? {
            let meta = &object.meta;
            // Deleting an owner again ends its wait for its dependents, which all go anyway.
            if (!meta.is_deleted() || meta.waits_for_dependents())
                && let Err(error) = object.delete("Background").await
            {
                self.refusal.get_or_insert(error);
            }
        }
        for object in list().await? {
            *self.objects.entry(format!("{}.{}", all.resource.plural, all.resource.group)).or_default() += 1;
            object.meta.finalizers.into_iter().for_each(|name| *self.finalizers.entry(name).or_default() += 1);
        }
        Ok(())
    }

    /// Kubernetes' five conditions. The first two cannot fail here.
    fn conditions(&self) -> [Value; 5] {
        let counted = |counts: &BTreeMap<String, usize>| {
            let parts: Vec<_> = counts.iter().map(|(name, count)| format!("{name} ({count})")).collect();
            (!parts.is_empty()).then(|| format!("remaining: {}", parts.join(", ")))
        };
        let refusal = self.refusal.as_ref().map(ApiError::to_string);
        [
            ("DeletionDiscoveryFailure", "ResourcesDiscovered", "", None),
            ("DeletionGroupVersionParsingFailure", "ParsedGroupVersions", "", None),
            ("DeletionContentFailure", "ContentDeleted", "ContentDeletionFailed", refusal),
            ("ContentRemaining", "ContentRemoved", "SomeResourcesRemain", counted(&self.objects)),
            ("FinalizersRemaining", "ContentHasNoFinalizers", "SomeFinalizersRemain", counted(&self.finalizers)),
        ]
        .map(|(name, fine, failed, trouble)| {
            let (status, reason) = if trouble.is_some() { ("True", failed) } else { ("False", fine) };
            json!({"type": format!("Namespace{name}"), "status": status, "reason": reason, "message": trouble})
        })
    }
}
