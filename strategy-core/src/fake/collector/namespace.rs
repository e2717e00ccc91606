//! Empties a deleted namespace, says what still holds it, and lets it go.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use super::Collector;
use super::object::{ObjectKey, ObjectSnapshot, resource_of};
use crate::condition::set_condition;
use crate::fake::controller::OwnClient;
use crate::json::{items, text};
use crate::order::InsertAll;
use crate::registry::{ApiError, RequestTarget, Subresource};

const FINALIZER: &str = "kubernetes";
const PODS: &str = "pods";

/// Resources, or finalizers, that a condition names. Each object may have a finalizer of its own.
const NAMED: usize = 100;

impl Collector {
    pub(super) async fn empty_namespace(&self, client: &OwnClient, key: &ObjectKey) -> Result<(), ApiError> {
        let Some(namespace) = ObjectSnapshot::find(client, key).await? else { return Ok(()) };
        // A failure from here on loses both, and the next look then lists everything.
        let changed = self.state().graph.take_changed_in(&key.name);
        let known = self.state().remains.remove(&key.name).filter(|known| known.uid == namespace.meta.uid);
        let finalizers = items(&namespace.value["spec"]["finalizers"]);
        if !finalizers.iter().any(|name| name == FINALIZER) {
            return Ok(());
        }
        let mut remains = known.unwrap_or_else(|| Remains { uid: namespace.meta.uid.clone(), ..Remains::default() });
        remains.revisit(client, changed).await?;
        if remains.objects.is_empty() {
            remains.sweep(client, &key.name).await?;
        }

        let mut status = namespace.value["status"].clone();
        for condition in remains.conditions() {
            set_condition(&mut status, condition, &["lastTransitionTime"], client.now());
        }
        let updated = status != namespace.value["status"];
        let patch = async { namespace.patch(Some(Subresource::Status), json!({"status": status})).await };
        let updated = if updated { Some(patch.await?) } else { None };
        if remains.objects.is_empty() {
            let others: Vec<_> = finalizers.iter().filter(|name| *name != FINALIZER).collect();
            let (finalize, patch) = (Subresource::Other("finalize"), json!({"spec": {"finalizers": others}}));
            return updated.as_ref().unwrap_or(&namespace).patch(Some(finalize), patch).await.map(drop);
        }
        let refusal = remains.refused.values().next().cloned();
        self.state().remains.insert(key.name.clone(), remains);
        refusal.map_or(Ok(()), Err)
    }
}

/// What is still in a namespace. It is listed when there seems to be nothing, and otherwise follows the changes.
#[derive(Default)]
pub(super) struct Remains {
    /// That of the namespace, whose name another may have taken since.
    uid: String,
    /// Pods go first, so that none runs on without the policies that confine it.
    is_past_pods: bool,
    /// The resource and the finalizers of each.
    objects: HashMap<ObjectKey, (String, Vec<String>)>,
    resources: BTreeMap<String, usize>,
    finalizers: BTreeMap<String, usize>,
    refused: BTreeMap<ObjectKey, ApiError>,
}

impl Remains {
    async fn sweep(&mut self, client: &OwnClient, namespace: &str) -> Result<(), ApiError> {
        let catalogue = client.catalogue();
        let namespaced = catalogue.resources().iter().filter(|resource| resource.namespaced && !resource.is_review);
        let others: BTreeSet<_> = namespaced.map(|it| &*it.collection).filter(|name| *name != PODS).insert_all();
        for (stage, is_past_pods) in [(std::iter::once(PODS).insert_all(), false), (others, true)] {
            self.is_past_pods = is_past_pods;
            for resource in stage.into_iter().filter_map(|collection| resource_of(&catalogue, collection)) {
                for value in client.list(&RequestTarget::collection(&resource, namespace)).await? {
                    let target =
                        RequestTarget::object(&resource, namespace, text(&value.content()["metadata"]["name"]));
                    self.delete(ObjectSnapshot::new(client, target, value)).await?;
                }
            }
            if !self.objects.is_empty() {
                break;
            }
        }
        Ok(())
    }

    async fn revisit(&mut self, client: &OwnClient, mut changed: BTreeSet<ObjectKey>) -> Result<(), ApiError> {
        changed.extend(std::mem::take(&mut self.refused).into_keys());
        changed.retain(|key| !self.objects.is_empty() && (self.is_past_pods || key.collection == PODS));
        for key in changed {
            if let Some((resource, finalizers)) = self.objects.remove(&key) {
                uncount(&mut self.resources, &resource);
                finalizers.iter().for_each(|name| uncount(&mut self.finalizers, name));
            }
            if let Some(object) = ObjectSnapshot::find(client, &key).await? {
                self.delete(object).await?;
            }
        }
        Ok(())
    }

    /// Counts the object if it stays.
    async fn delete(&mut self, mut object: ObjectSnapshot<'_>) -> Result<(), ApiError> {
        // Nothing in a write to memory waits, and other tasks need this thread.
        tokio::task::coop::consume_budget().await;
        let key = ObjectKey::of(&object.target);
        // Deleting an owner again ends its wait for its dependents, which all go anyway.
        if !object.meta.is_deleted() || object.meta.waits_for_dependents() {
            let refusal = object.delete("Background").await.err();
            let Some(staying) = ObjectSnapshot::get(object.client, object.target).await? else { return Ok(()) };
            self.refused.extend(refusal.map(|refusal| (key.clone(), refusal)));
            object = staying;
        }
        let resource = format!("{}.{}", object.target.resource.plural, object.target.resource.group);
        *self.resources.entry(resource.clone()).or_default() += 1;
        object.meta.finalizers.iter().for_each(|name| *self.finalizers.entry(name.clone()).or_default() += 1);
        self.objects.insert(key, (resource, object.meta.finalizers));
        Ok(())
    }

    /// Kubernetes' five conditions. The first two cannot fail here.
    fn conditions(&self) -> [Value; 5] {
        let counted = |counts: &BTreeMap<String, usize>| {
            let parts: Vec<_> = counts.iter().take(NAMED).map(|(name, count)| format!("{name} ({count})")).collect();
            (!parts.is_empty()).then(|| format!("remaining: {}", parts.join(", ")))
        };
        let refusal = self.refused.values().next().map(ApiError::to_string);
        [
            ("DeletionDiscoveryFailure", "ResourcesDiscovered", "", None),
            ("DeletionGroupVersionParsingFailure", "ParsedGroupVersions", "", None),
            ("DeletionContentFailure", "ContentDeleted", "ContentDeletionFailed", refusal),
            ("ContentRemaining", "ContentRemoved", "SomeResourcesRemain", counted(&self.resources)),
            ("FinalizersRemaining", "ContentHasNoFinalizers", "SomeFinalizersRemain", counted(&self.finalizers)),
        ]
        .map(|(name, fine, failed, trouble)| {
            let (status, reason) = if trouble.is_some() { ("True", failed) } else { ("False", fine) };
            json!({"type": format!("Namespace{name}"), "status": status, "reason": reason, "message": trouble})
        })
    }
}

fn uncount(counts: &mut BTreeMap<String, usize>, name: &str) {
    if let Some((name, count @ 2..)) = counts.remove_entry(name) {
        counts.insert(name, count - 1);
    }
}
