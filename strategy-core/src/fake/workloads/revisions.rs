//! The history of a StatefulSet's or a DaemonSet's template.

use serde_json::{Value, json};

use super::Kind;
use super::hash::{hash, hashed_name};
use super::object::{Object, at_most, count, number};
use super::pass::{Pass, Synced};
use crate::order::Order;

/// The label by which a Pod names its revision.
pub(super) const REVISION_LABEL: &str = "controller-revision-hash";

pub(super) struct RevisionHistory {
    /// The revision of the owner's template.
    pub newest: Object,
    /// The oldest first.
    pub earlier: Vec<Object>,
    pub collisions: i64,
}

impl RevisionHistory {
    /// Makes the owner's template the newest revision. `None` if there is none, and the owner is being deleted.
    pub async fn record(pass: &Pass<'_>, owner: &Object, hash_label: &str) -> Synced<Option<Self>> {
        let mut earlier = pass.claim(owner, Kind::Revision).await?;
        earlier.order_by_key(|revision| number(&revision["revision"]));
        let next = earlier.last().map_or(0, |last| number(&last["revision"])).saturating_add(1);
        let mut data = json!({"spec": {"template": owner["spec"]["template"]}});
        data["spec"]["template"]["$patch"] = "replace".into();
        let mut collisions = owner.status("collisionCount");

        if let Some(place) = earlier.iter().rposition(|revision| revision["data"] == data) {
            let mut newest = earlier.remove(place);
            if place < earlier.len() {
                let mut renumbered = Value::clone(&newest);
                renumbered["revision"] = next.into();
                newest = pass.update(&newest, renumbered).await?;
            }
            return Ok(Some(Self { newest, earlier, collisions }));
        }
        if owner.is_deleted() {
            return Ok(None);
        }
        let newest = loop {
            let hash = hash(&data, Some(collisions));
            let name = hashed_name(owner, &hash);
            match pass.get(Kind::Revision, owner.namespace(), &name) {
                // That of an earlier owner of this name, which is about to be orphaned or collected.
                Some(namesake) if namesake["data"] == data => break namesake,
                Some(_) => collisions += 1,
                None => {
                    let mut labels = owner["spec"]["template"]["metadata"]["labels"].clone();
                    labels[hash_label] = hash.into();
                    let metadata = json!({
                        "name": name, "labels": labels, "annotations": owner["metadata"]["annotations"],
                        "ownerReferences": [owner.as_controller()],
                    });
                    let revision = json!({"metadata": metadata, "data": data, "revision": next});
                    break pass.create(Kind::Revision, owner.namespace(), revision).await?;
                }
            }
        };
        Ok(Some(Self { newest, earlier, collisions }))
    }

    /// Deletes the oldest of the revisions that are not `in_use`, down to the owner's limit.
    pub async fn trim(&self, pass: &Pass<'_>, owner: &Object, in_use: &(dyn Fn(&Object) -> bool + Sync)) -> Synced {
        let unused: Vec<_> = self.earlier.iter().filter(|revision| !in_use(revision)).collect();
        let excess = at_most(count(unused.iter()) - owner.spec("revisionHistoryLimit"));
        for revision in unused.into_iter().take(excess) {
            pass.delete(revision).await?;
        }
        Ok(())
    }
}
