//! Delete and delete-collection.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, Time};
use serde_json::{Value, json};

use super::commit::{Done, Plan, Put};
use super::{PendingWrite, Proposal};
use crate::apply::ManagedObject;
use crate::registry::admission::Options;
use crate::registry::{
    ApiError, Caller, DeleteOptions, Dependents, ListOptions, ListPage, Registry, RequestTarget, Resource, Served,
    WriteResponse, WriteVerb, json,
};
use crate::{Deletion, lifecycle};

impl Registry {
    pub async fn delete(&self, target: &RequestTarget, options: &DeleteOptions) -> Result<WriteResponse, ApiError> {
        let (write, result) = self.delete_quietly(target, options, Options::Delete(&options.options)).await;
        // Only a client that asks in the deprecated way is told that the deletion is still to come.
        let pending = result.as_ref().is_ok_and(|done| !done.gone) && options.options.orphan_dependents == Some(false);
        write.finish(result).await.map(|answer| if pending { WriteResponse { code: 202, ..answer } } else { answer })
    }

    /// Answers with the objects as they were before, and with the warnings.
    pub async fn delete_collection(
        &self,
        target: &RequestTarget,
        options: &DeleteOptions,
        selection: &ListOptions,
    ) -> Result<(ListPage, Vec<String>), ApiError> {
        let page = self.list(target, selection).await?;
        check(&options.options)?;
        let mut warnings = Vec::new();
        for object in &page.items {
            let target = target_of(target, object);
            let (write, result) =
                self.delete_quietly(&target, options, Options::DeleteCollection(&options.options)).await;
            let answer = write.finish(result).await;
            answer.map(|answer| warnings.extend(answer.warnings)).or_else(unless_missing)?;
        }
        Ok((page, warnings))
    }

    /// Deletes the objects of a CRD that is going, which must not set its controllers off again.
    pub(in crate::registry) async fn delete_instances(&self, all: &RequestTarget) -> Result<(), ApiError> {
        let options = DeleteOptions { caller: Caller::server(), ..DeleteOptions::default() };
        let objects = self.list(all, &ListOptions::default()).await?.items;
        for object in objects.iter().filter(|object| json::meta_str(object, "deletionTimestamp").is_empty()) {
            let target = target_of(all, object);
            let (write, result) = self.delete_quietly(&target, &options, Options::None).await;
            write.report(&result);
            result.map(drop).or_else(unless_missing)?;
            // Nothing in a write to memory waits, and this task is not on a thread of its own.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    async fn delete_quietly<'a>(
        &'a self,
        target: &'a RequestTarget,
        options: &'a DeleteOptions,
        for_admission: Options<'a>,
    ) -> (PendingWrite<'a>, Result<Done, ApiError>) {
        let mut write = PendingWrite {
            options: for_admission,
            ..PendingWrite::new(self, target, WriteVerb::Delete, &options.caller)
        };
        write.dry_run = options.options.dry_run.as_ref().is_some_and(|stages| !stages.is_empty());
        let result = async {
            target.check_segments()?;
            check(&options.options)?;
            write.commit(Proposal::Delete(&options.options)).await
        };
        let result = result.await;
        (write, result)
    }
}

fn target_of(collection: &RequestTarget, object: &Served) -> RequestTarget {
    RequestTarget::object(&collection.resource, json::meta_str(object, "namespace"), json::meta_str(object, "name"))
}

fn unless_missing(error: ApiError) -> Result<(), ApiError> {
    if error.code() == 404 { Ok(()) } else { Err(error) }
}

fn check(options: &meta::DeleteOptions) -> Result<(), ApiError> {
    let errors = lifecycle::validate_options(options);
    if errors.is_empty() { Ok(()) } else { Err(ApiError::invalid_options("DeleteOptions", errors)) }
}

impl PendingWrite<'_> {
    pub(super) async fn plan_delete(
        &mut self,
        mut old: ManagedObject,
        options: &meta::DeleteOptions,
    ) -> Result<Plan, ApiError> {
        let (resource, object, cx) = (self.resource, &old.object, self.context());
        let mut meta = json::object_meta(object).map_err(ApiError::internal)?;
        let deadline = meta.deletion_timestamp.clone();
        let grace = resource.rules.grace_period(object, options.grace_period_seconds);
        let without_policy =
            meta::DeleteOptions { propagation_policy: None, orphan_dependents: None, ..options.clone() };
        let options = if resource.dependents == Dependents::Unsupported { &without_policy } else { options };
        let deletion = lifecycle::delete(&mut meta, options, grace, resource.dependents == Dependents::Orphaned, &cx);
        let deletion = deletion.map_err(|error| self.refused(error))?;
        self.mutate(&mut Value::Null, None, Some(&old)).await?;
        self.validate(&Value::Null, None, Some(&old)).await?;

        let object = &mut old.object;
        let mut then_remove = false;
        if let Some(start_deletion) = resource.quirks.start_deletion.filter(|_| deadline.is_none()) {
            json::set_meta(object, "deletionTimestamp", Some(Time(cx.now())));
            start_deletion(object, meta.finalizers, cx.now());
        } else if !(resource.quirks.is_held)(object) {
            then_remove = deletion == Deletion::Remove;
            if then_remove && (grace.is_none() || meta.deletion_timestamp == deadline) {
                return Ok(Plan::Remove(None));
            }
            json::set_system_fields(object, &meta);
            json::set_meta(object, "finalizers", meta.finalizers);
        }
        Ok(Plan::Put(Put { object: self.encode(old).await?, then_remove, reservation: None }))
    }
}

/// The answer to a deletion that is complete.
pub(super) fn status(resource: &Resource, done: &Done) -> Served {
    let metadata = &done.object["metadata"];
    let mut details = json!({"name": metadata["name"], "kind": resource.plural, "uid": metadata["uid"]});
    json::set(&mut details, "group", (!resource.group.is_empty()).then(|| json!(resource.group)));
    json!({"apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Success", "details": details}).into()
}
