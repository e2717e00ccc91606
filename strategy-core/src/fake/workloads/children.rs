//! What an owner has, and how it gets more.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Kind;
use super::object::{Object, controller_of};
use super::pass::{Pass, Synced};
use super::selector::selects;
use crate::json::items;

impl Pass<'_> {
    /// What the owner controls, whatever its labels.
    pub fn controlled(&self, owner: &Object, kind: Kind) -> Vec<Object> {
        let uid = owner.uid().to_owned();
        self.select(kind, owner.namespace(), Arc::new(move |child| controller_of(child)["uid"] == *uid))
    }

    /// What the owner controls, once it has adopted the orphans that it selects and let go of what it no longer does.
    pub async fn claim(&self, owner: &Object, kind: Kind) -> Synced<Vec<Object>> {
        self.claim_if(owner, kind, |_, _| true).await
    }

    /// `belongs` is asked about the owner and each child, beside the selector.
    pub async fn claim_if(
        &self,
        owner: &Object,
        kind: Kind,
        belongs: fn(&Object, &Object) -> bool,
    ) -> Synced<Vec<Object>> {
        let (uid, selector) = (owner.uid().to_owned(), owner["spec"]["selector"].clone());
        let concerns = move |child: &Value| match controller_of(child) {
            Value::Null => selects(&selector, child),
            controller => controller["uid"] == *uid,
        };
        let mut children = Vec::new();
        for child in self.select(kind, owner.namespace(), Arc::new(concerns)) {
            let wanted = selects(&owner["spec"]["selector"], &child) && belongs(owner, &child);
            let others = || items(&child["metadata"]["ownerReferences"]).iter().filter(|it| it["uid"] != owner.uid());
            match (controller_of(&child).is_null(), wanted) {
                (false, true) => children.push(child),
                _ if owner.is_deleted() => {}
                (false, false) => self.set_list(&child, "ownerReferences", others().collect()).await?,
                (true, true) if !child.is_deleted() => {
                    let mut adopted = Value::clone(&child);
                    adopted["metadata"]["ownerReferences"] = others().cloned().chain([owner.as_controller()]).collect();
                    children.push(self.update(&child, adopted).await?);
                }
                (true, _) => {}
            }
        }
        Ok(children)
    }

    /// Creates a Pod, or leaves an Event on the owner that says why not.
    pub async fn create_pod(&self, owner: &Object, pod: Value) -> Synced<Object> {
        let created = self.create(Kind::Pod, owner.namespace(), pod).await;
        if let Err(error) = &created {
            self.warn(owner, "FailedCreate", &format!("Error creating: {error}")).await;
        }
        created
    }
}

pub(super) fn new_pod(owner: &Object, template: &Value) -> Value {
    let metadata = &template["metadata"];
    json!({
        "metadata": {
            "generateName": format!("{}-", owner.name()), "ownerReferences": [owner.as_controller()],
            "labels": metadata["labels"], "annotations": metadata["annotations"], "finalizers": metadata["finalizers"],
        },
        "spec": template["spec"],
    })
}

/// Adds to a list that may be absent.
pub(super) fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        absent => *absent = json!([item]),
    }
}
