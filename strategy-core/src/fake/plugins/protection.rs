//! `StorageObjectInUseProtection` gives claims, volumes and their attribute classes a finalizer, and a controller
//! removes it once nothing uses the deleted object.

use std::collections::BTreeSet;
use std::sync::Mutex;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::{ATTRIBUTES_CLASSES, CLAIMS, VOLUMES, append};
use crate::fake::controller::{Controller, OwnClient};
use crate::fake::stored::Stored;
use crate::json::{items, text};
use crate::registry::{ApiError, Attributes, ObservedWrite, PatchType, Registry, RequestTarget, WriteOutcome};
use crate::storage::lock;

fn finalizer_of(collection: &str) -> Option<Value> {
    let abbreviation = match collection {
        CLAIMS => "pvc",
        VOLUMES => "pv",
        ATTRIBUTES_CLASSES => "vac",
        _ => return None,
    };
    Some(format!("kubernetes.io/{abbreviation}-protection").into())
}

pub(super) fn add_finalizer(request: &Attributes<'_>, object: &mut Value) -> Result<bool, ApiError> {
    let missing = finalizer_of(&request.target.resource.collection).filter(|it| !finalizers(object).contains(it));
    Ok(missing.map(|finalizer| append(&mut object["metadata"], "finalizers", finalizer)).is_some())
}

fn finalizers(object: &Value) -> &[Value] {
    items(&object["metadata"]["finalizers"])
}

/// Whether a living object lacks its finalizer, or a deleted one has it.
fn needs_attention(object: &Value, finalizer: &Value) -> bool {
    finalizers(object).contains(finalizer) != object["metadata"]["deletionTimestamp"].is_null()
}

#[derive(Default)]
pub(in crate::fake) struct Protection(Mutex<ProtectionQueues>);

/// Each holds collections, namespaces and names.
#[derive(Default)]
struct ProtectionQueues {
    due: BTreeSet<[String; 3]>,
    /// In use, or a write to it has failed.
    waiting: BTreeSet<[String; 3]>,
}

impl Controller for Protection {
    fn observe(&self, write: &ObservedWrite) {
        let (WriteOutcome::Written | WriteOutcome::Removed, Some(new)) = (&write.outcome, &write.new) else { return };
        let RequestTarget { resource, namespace, name, .. } = &write.target;
        let finalizer = finalizer_of(&resource.collection);
        if finalizer.is_some() || resource.collection == "pods" {
            self.retry();
        }
        if finalizer.is_some_and(|finalizer| needs_attention(new.content(), &finalizer)) {
            lock(&self.0).due.insert([&resource.collection, namespace, name].map(String::clone));
        }
    }

    fn has_work(&self) -> bool {
        !lock(&self.0).due.is_empty()
    }

    fn step<'a>(&'a self, client: &'a OwnClient) -> BoxFuture<'a, ()> {
        async {
            let Some(key) = lock(&self.0).due.pop_first() else { return };
            // It waits from now on, so that a user who goes meanwhile is not missed.
            lock(&self.0).waiting.insert(key.clone());
            if tend(client, &key).await.is_ok_and(|done| done) {
                lock(&self.0).waiting.remove(&key);
            }
        }
        .boxed()
    }

    fn retry(&self) {
        let ProtectionQueues { due, waiting } = &mut *lock(&self.0);
        due.append(waiting);
    }
}

/// Returns false while the object is in use.
async fn tend(client: &OwnClient, [collection, namespace, name]: &[String; 3]) -> Result<bool, ApiError> {
    let (registry, catalogue) = (client.registry(), client.catalogue());
    let resource = catalogue.resources().iter().find(|resource| resource.collection == *collection);
    let (Some(resource), Some(finalizer)) = (resource, finalizer_of(collection)) else { return Ok(true) };
    let object = Stored::get(registry, collection, namespace, name).filter(|it| needs_attention(it, &finalizer));
    let Some(object) = object else { return Ok(true) };
    let mut kept = Vec::from_iter(finalizers(&object).iter().filter(|it| **it != finalizer));
    if object["metadata"]["deletionTimestamp"].is_null() {
        kept.push(&finalizer);
    } else if is_in_use(registry, collection, &object) {
        return Ok(false);
    }
    let patch = json!({"metadata": {"finalizers": kept, "resourceVersion": object["metadata"]["resourceVersion"]}});
    client.patch(&RequestTarget::object(resource, namespace, name), PatchType::Merge, patch).await.map(|_| true)
}

fn is_in_use(registry: &Registry, collection: &str, object: &Stored) -> bool {
    match collection {
        CLAIMS => Stored::list(registry, "pods", object.namespace()).iter().any(|pod| mounts(pod, object)),
        VOLUMES => object["status"]["phase"] == "Bound",
        _ => [CLAIMS, VOLUMES].into_iter().flat_map(|users| Stored::list(registry, users, "")).any(|user| {
            let status = &user["status"];
            let named = [
                &user["spec"]["volumeAttributesClassName"],
                &status["currentVolumeAttributesClassName"],
                &status["modifyVolumeStatus"]["targetVolumeAttributesClassName"],
            ];
            named.into_iter().any(|name| name == object.name())
        }),
    }
}

/// A Pod that is on no node yet holds nothing, since it could not start with a deleted claim.
fn mounts(pod: &Stored, claim: &Stored) -> bool {
    let is_shut_down = pod["metadata"]["deletionGracePeriodSeconds"] == 0;
    let is_claim = |volume: &Value| {
        let is_own = || claim.name() == format!("{}-{}", pod.name(), text(&volume["name"]));
        volume["persistentVolumeClaim"]["claimName"] == claim.name()
            || (!volume["ephemeral"].is_null() && !is_shut_down && is_own())
    };
    !pod["spec"]["nodeName"].is_null() && items(&pod["spec"]["volumes"]).iter().any(is_claim)
}
