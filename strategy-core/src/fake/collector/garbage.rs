//! What becomes of an object, by its owners and its deletion policy.

use super::graph::Fate;
use super::object::{OwnerLink, resource_of};
use super::{Collector, ObjectSnapshot};
use crate::lifecycle::metadata::{FOREGROUND, ORPHAN};
use crate::registry::{ApiError, RequestTarget};

const OWNERS: &str = "ownerReferences";

#[derive(Clone, Copy, PartialEq)]
enum OwnerState {
    Alive,
    /// In foreground deletion.
    Waiting,
    Gone,
}

impl Collector {
    pub(super) async fn collect(&self, object: &ObjectSnapshot<'_>) -> Result<(), ApiError> {
        let meta = &object.meta;
        if meta.orphans_dependents() {
            self.orphan_dependents(object).await?;
            release(object, ORPHAN).await
        } else if meta.waits_for_dependents() {
            self.state().graph.enqueue_late_blockers(&meta.uid);
            let blocked = self.state().graph.is_blocked(&meta.uid);
            if blocked { Ok(()) } else { release(object, FOREGROUND).await }
        } else if meta.is_deleted() || meta.owner_references.is_empty() {
            Ok(())
        } else {
            self.follow_owners(object).await
        }
    }

    async fn orphan_dependents(&self, owner: &ObjectSnapshot<'_>) -> Result<(), ApiError> {
        let dependents = self.state().graph.dependents_of(&owner.meta.uid);
        for key in dependents {
            if let Some(dependent) = ObjectSnapshot::find(owner.client, &key).await? {
                disown(&dependent, &[&owner.meta.uid]).await?;
            }
        }
        Ok(())
    }

    async fn follow_owners(&self, object: &ObjectSnapshot<'_>) -> Result<(), ApiError> {
        let (mut lost, mut awaited) = (Vec::new(), false);
        for reference in &object.meta.owner_references {
            let owner = self.look_up(object, reference).await?;
            awaited |= owner == OwnerState::Waiting;
            lost.extend((owner != OwnerState::Alive).then_some(reference.uid.as_str()));
        }
        if lost.is_empty() {
            return Ok(());
        }
        if lost.len() < object.meta.owner_references.len() {
            return disown(object, &lost).await;
        }
        let dependents = self.state().graph.dependents_of(&object.meta.uid);
        if !awaited || dependents.is_empty() {
            let policies = [(ORPHAN, "Orphan"), (FOREGROUND, "Foreground")];
            let chosen = policies.into_iter().find(|(finalizer, _)| object.meta.has(finalizer));
            return object.delete(chosen.map_or("Background", |(_, policy)| policy)).await;
        }
        for key in dependents {
            // This may be a cycle, in which each would wait for the next for ever.
            if ObjectSnapshot::find(object.client, &key).await?.is_some_and(|it| it.meta.waits_for_dependents()) {
                return unblock(object).await?.delete("Foreground").await;
            }
        }
        object.delete("Foreground").await
    }

    /// A reference that cannot be followed is an error, which leaves the dependent as it is.
    async fn look_up(&self, dependent: &ObjectSnapshot<'_>, reference: &OwnerLink) -> Result<OwnerState, ApiError> {
        let OwnerLink { api_version, kind, name, uid, .. } = reference;
        let fate = self.state().graph.fate(uid);
        let catalogue = dependent.client.catalogue();
        let served = catalogue.find_kind(api_version, kind).and_then(|it| resource_of(&catalogue, &it.collection));
        let resource = match (fate, served) {
            (Some(Fate::Assumed), _) => return Ok(OwnerState::Alive),
            (_, Some(resource)) => resource,
            (Some(Fate::Removed), None) => return Ok(OwnerState::Gone),
            (None, None) => return Err(ApiError::bad_request(format_args!("{kind} is not served in {api_version}"))),
        };
        if resource.namespaced && dependent.target.namespace.is_empty() {
            return Err(ApiError::bad_request(format_args!("a {kind} cannot own what has no namespace")));
        }
        let owner =
            ObjectSnapshot::get(dependent.client, RequestTarget::object(&resource, &dependent.target.namespace, name));
        Ok(match owner.await?.filter(|owner| owner.meta.uid == *uid) {
            Some(owner) if owner.meta.waits_for_dependents() => OwnerState::Waiting,
            Some(_) => OwnerState::Alive,
            None => OwnerState::Gone,
        })
    }
}

async fn release(object: &ObjectSnapshot<'_>, finalizer: &str) -> Result<(), ApiError> {
    object.edit_list("finalizers", |name| (name != finalizer).then_some(name)).await.map(drop)
}

async fn disown(object: &ObjectSnapshot<'_>, uids: &[&str]) -> Result<(), ApiError> {
    object.edit_list(OWNERS, |owner| uids.iter().all(|uid| owner["uid"] != *uid).then_some(owner)).await.map(drop)
}

async fn unblock<'a>(object: &ObjectSnapshot<'a>) -> Result<ObjectSnapshot<'a>, ApiError> {
    let unblocked = |mut owner: serde_json::Value| {
        owner.get_mut("blockOwnerDeletion").into_iter().for_each(|blocks| *blocks = false.into());
        Some(owner)
    };
    object.edit_list(OWNERS, unblocked).await
}
