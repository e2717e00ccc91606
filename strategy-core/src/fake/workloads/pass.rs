//! One look at one object: all that a controller can read, write and wait for.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, Preconditions};
use serde_json::{Value, json};

use super::agenda::{Filter, Task};
use super::hash::hash;
use super::object::{Object, is_same, stamp};
use super::{Kind, Workloads};
use crate::fake::controller::OwnClient;
use crate::fake::lock;
use crate::fake::stored::Stored;
use crate::json::text;
use crate::registry::{ApiError, PatchType, RequestTarget, Served, Subresource};

pub(super) type Synced<T = ()> = Result<T, ApiError>;

pub(super) struct Pass<'a> {
    pub workloads: &'a Workloads,
    pub client: OwnClient,
    pub now: Timestamp,
    task: &'a Task,
}

impl<'a> Pass<'a> {
    pub fn new(workloads: &'a Workloads, client: OwnClient, task: &'a Task) -> Self {
        Self { workloads, now: client.now(), client, task }
    }

    pub fn acting_as(&self, user_agent: &'static str) -> Self {
        Self { client: self.client.renamed(user_agent), ..*self }
    }

    /// Reads an object whose later changes do not matter.
    pub fn peek(&self, kind: Kind, namespace: &str, name: &str) -> Option<Object> {
        Stored::get(self.client.registry(), kind.collection(), namespace, name).map(|stored| Object { kind, stored })
    }

    pub fn get(&self, kind: Kind, namespace: &str, name: &str) -> Option<Object> {
        if name.is_empty() {
            return None;
        }
        // The note comes first, so that no write falls between the two.
        lock(&self.workloads.agenda).note_read(self.task, Task::new(kind, namespace, name), Arc::new(|_| true));
        self.peek(kind, namespace, name)
    }

    /// The objects that `filter` accepts, by name.
    pub fn select(&self, kind: Kind, namespace: &str, filter: Filter) -> Vec<Object> {
        lock(&self.workloads.agenda).note_read(self.task, Task::new(kind, namespace, ""), filter.clone());
        let all = Stored::list(self.client.registry(), kind.collection(), namespace);
        all.into_iter().filter(|stored| filter(stored)).map(|stored| Object { kind, stored }).collect()
    }

    /// Of a kind that has no namespace.
    pub fn all(&self, kind: Kind) -> Vec<Object> {
        self.select(kind, "", Arc::new(|_| true))
    }

    /// If the time is still to come, there will be another pass then.
    pub fn has_come(&self, time: Timestamp) -> bool {
        if time > self.now {
            lock(&self.workloads.agenda).wake_at(self.task, time);
        }
        time <= self.now
    }

    /// Whether each pass has asked about this state of the object for that long. Unlike a time in a status, which has
    /// whole seconds, it is exact.
    pub fn has_lasted(&self, object: &Object, state: impl Display, duration: Duration) -> bool {
        let since = lock(&self.workloads.agenda).since(self.task, format!("{} {state}", object.uid()), self.now);
        self.has_come(since.saturating_add(duration).unwrap_or(Timestamp::MAX))
    }

    pub fn target(&self, object: &Object) -> Synced<RequestTarget> {
        Ok(RequestTarget::object(&object.kind.resource(self.client.registry())?, object.namespace(), object.name()))
    }

    pub async fn create(&self, kind: Kind, namespace: &str, mut object: Value) -> Synced<Object> {
        let target = RequestTarget::collection(&kind.resource(self.client.registry())?, namespace);
        (object["apiVersion"], object["kind"]) = (json!(target.resource.api_version), json!(target.resource.kind));
        if kind == Kind::Pod {
            lock(&self.workloads.census).check_room(&target, &object)?;
        }
        let created = self.client.create(&target, object).await?;
        self.reread(kind, &target, &created)
    }

    /// Replaces the object with an edited copy, if that differs. It is refused if the object has changed meanwhile.
    pub async fn update(&self, object: &Object, new: Value) -> Synced<Object> {
        if new == **object {
            return Ok(object.clone());
        }
        let target = self.target(object)?;
        let updated = self.client.update(&target, new).await?;
        self.reread(object.kind, &target, &updated)
    }

    /// Replaces a list in `metadata`. Unlike an update it succeeds when that lets the object go.
    pub async fn set_list(&self, object: &Object, field: &str, list: Vec<&Value>) -> Synced {
        let patch = json!({"metadata": {field: list, "resourceVersion": object["metadata"]["resourceVersion"]}});
        self.client.patch(&self.target(object)?, PatchType::Merge, patch).await.map(drop)
    }

    pub async fn set_status(&self, object: &Object, status: Value) -> Synced {
        self.set_annotated_status(object, status, &object["metadata"]["annotations"]).await
    }

    /// An annotation that comes with the status raises no generation.
    pub async fn set_annotated_status(&self, object: &Object, status: Value, annotations: &Value) -> Synced {
        if is_same(&status, &object["status"]) && *annotations == object["metadata"]["annotations"] {
            return Ok(());
        }
        let mut new = Value::clone(object);
        (new["status"], new["metadata"]["annotations"]) = (status, annotations.clone());
        self.client.update(&self.target(object)?.subresource(Subresource::Status), new).await.map(drop)
    }

    pub async fn delete(&self, object: &Object) -> Synced {
        self.delete_with(object, DeleteOptions { propagation_policy: Some("Background".into()), ..Default::default() })
            .await
    }

    pub async fn delete_with(&self, object: &Object, options: DeleteOptions) -> Synced {
        let preconditions = Some(Preconditions { uid: Some(object.uid().into()), resource_version: None });
        match self.client.delete(&self.target(object)?, DeleteOptions { preconditions, ..options }).await {
            Err(error) if error.code() != 404 => Err(error),
            _ => Ok(()),
        }
    }

    /// Leaves an Event, once, for trouble that no status explains.
    pub async fn warn(&self, object: &Object, reason: &str, message: &str) {
        let prefix = &object.name()[..object.name().floor_char_boundary(200)];
        let name = format!("{}.{}", prefix.trim_end_matches(['.', '-']), hash(&json!([object.uid(), message]), None));
        if self.peek(Kind::Event, object.namespace(), &name).is_none() {
            let event = json!({
                "metadata": {"name": name}, "involvedObject": object.reference(), "type": "Warning", "reason": reason,
                "message": message, "source": {"component": self.client.name()}, "count": 1,
                "firstTimestamp": stamp(self.now), "lastTimestamp": stamp(self.now),
            });
            // As in Kubernetes, an Event that is refused is dropped.
            let _ = self.create(Kind::Event, object.namespace(), event).await;
        }
    }

    fn reread(&self, kind: Kind, target: &RequestTarget, answer: &Served) -> Synced<Object> {
        let name = text(&answer.content()["metadata"]["name"]);
        self.peek(kind, &target.namespace, name).ok_or_else(|| ApiError::not_found(&target.resource, name))
    }
}
