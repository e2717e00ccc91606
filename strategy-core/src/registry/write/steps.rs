//! From a proposed object to a plan, in Kubernetes' order.

use std::sync::Arc;

use serde_json::Value;

use super::change::MODIFIED;
use super::commit::{Plan, Put};
use super::{PendingWrite, Proposal, scale};
use crate::apply::{ManagedFields, ManagedObject};
use crate::registry::{ApiError, Attributes, Operation, Served, Subresource, WriteVerb, json};
use crate::storage::Encoded;
use crate::{Error, FieldError};

impl PendingWrite<'_> {
    pub(super) async fn plan(&mut self, change: &mut Proposal<'_>) -> Result<Plan, ApiError> {
        let old = self.old.as_ref().map(Served::split);
        let old = old.as_deref();
        if old.is_none() && !self.may_create() {
            return Err(ApiError::not_found(self.resource, &self.name));
        }
        let scale =
            old.filter(|_| self.view.is_scale).map(|old| scale::of(self.registry, self.resource, old)).transpose()?;
        let seen = scale.as_ref().or(old);
        let mut new = match change {
            Proposal::Replace(sent) => self.replace(sent, seen).await?,
            Proposal::Patch { patch, body, force } => self.patch(*patch, body, *force, seen).await?,
            Proposal::Edit(edit) => {
                let mut new = old.cloned().ok_or_else(|| ApiError::not_found(self.resource, &self.name))?;
                edit(&mut new.object)?;
                return Ok(Plan::Put(Put { object: self.encode(new).await?, then_remove: false, reservation: None }));
            }
            Proposal::Delete(options) => {
                let old = old.ok_or_else(|| ApiError::not_found(self.resource, &self.name))?;
                return self.plan_delete(old.clone(), options).await;
            }
        };
        let Some(old) = old else {
            self.mutate(&mut new.object, Some(&new.managed), None).await?;
            sent_revision(&new.object)?;
            return Ok(Plan::Put(self.plan_create(new).await?));
        };
        if scale.is_some() {
            new = scale::parent(self.registry, self.resource, old, &new)?;
        }
        self.mutate(&mut new.object, Some(&new.managed), Some(old)).await?;
        self.plan_update(new, old).await
    }

    /// Whether an update or a patch of a missing object goes on.
    fn may_create(&self) -> bool {
        match self.target.subresource {
            None => self.verb == WriteVerb::Apply || self.resource.create_on_update,
            Some(Subresource::Status) => self.resource.create_on_update && self.resource.quirks.subresources_inherit,
            Some(_) => false,
        }
    }

    pub(super) async fn plan_create(&mut self, mut new: ManagedObject) -> Result<Put, ApiError> {
        // Only a POST is cleared of these in Kubernetes.
        let deletion = ["deletionTimestamp", "deletionGracePeriodSeconds"]
            .map(|field| (field, json::remove_meta(&mut new.object, field).filter(|value| !value.is_null())));
        let reservation = self.prepare_create(&mut new.object).await?;
        for (field, sent) in deletion.into_iter().filter(|_| self.resource.quirks.creates_deleted) {
            json::set_meta(&mut new.object, field, sent);
        }
        self.validate(&new.object, Some(&new.managed), None).await?;
        Ok(Put { object: self.encode(new).await?, then_remove: false, reservation })
    }

    pub(super) async fn prepare_create(&mut self, object: &mut Value) -> Result<Option<Arc<Value>>, ApiError> {
        let mut cx = self.context();
        if let Some(seeds) = &self.registry.0.seeds {
            let name = [json::meta_str(object, "name"), json::meta_str(object, "generateName")].concat();
            cx = cx.with_seed(seeds.next(&self.target.key(&name)));
        }
        let reservation = self.registry.allocate(self.target, object, None).await?;
        let warnings = self.resource.rules.before_create(object, &cx).map_err(|error| self.refused(error))?;
        self.warnings.extend(warnings);
        let name = json::meta_str(object, "name");
        if !self.target.name.is_empty() && name != self.target.name {
            return Err(ApiError::bad_request(format_args!("admission renamed {} to {name}", self.target.name)));
        }
        self.name = name.to_owned();
        Ok(reservation)
    }

    async fn plan_update(&mut self, mut new: ManagedObject, old: &ManagedObject) -> Result<Plan, ApiError> {
        self.check_resource_version(&mut new.object, &old.object)?;
        let reservation = self.registry.allocate(self.target, &mut new.object, Some(&old.object)).await?;
        let subresource = self.target.part();
        let uid = json::meta_str(&new.object, "uid");
        let checks_uid = subresource.is_some() && self.resource.quirks.subresources_inherit && !uid.is_empty();
        let wrong_uid = (checks_uid && uid != json::meta_str(&old.object, "uid"))
            .then(|| FieldError::immutable("metadata.uid", uid));
        let verdict = self.resource.rules.before_update(&mut new.object, &old.object, subresource, &self.context());
        let verdict = match (verdict, wrong_uid) {
            (Ok(_), Some(error)) => Err(Error::Invalid { name: self.name.clone(), errors: vec![error] }),
            (Err(Error::Invalid { name, errors }), Some(error)) if !errors.contains(&error) => {
                Err(Error::Invalid { name, errors: [vec![error], errors].concat() })
            }
            (verdict, _) => verdict,
        };
        self.warnings.extend(verdict.map_err(|error| self.refused(error))?);

        // This follows every mutation. Any earlier, a change that a later step undoes would stamp a new time on each
        // apply, and so wake the controller that sent it for ever.
        if new.managed.equal_but_for_times(&old.managed) && new.object == old.object {
            new.managed = old.managed.clone();
        }
        self.validate(&new.object, Some(&new.managed), Some(old)).await?;
        if self.is_released(&new.object, &old.object) {
            return Ok(Plan::Remove(Some(new.into_value())));
        }
        Ok(Plan::Put(Put { object: self.encode(new).await?, then_remove: false, reservation }))
    }

    fn check_resource_version(&self, new: &mut Value, old: &Value) -> Result<(), ApiError> {
        let stored = json::meta_str(old, "resourceVersion");
        match sent_revision(new)? {
            0 if self.resource.unconditional_update => {}
            0 => {
                let error = FieldError::invalid("metadata.resourceVersion", 0, "must be specified for an update");
                return Err(ApiError::invalid(&self.resource.group, &self.resource.plural, &self.name, vec![error]));
            }
            number if stored.parse() == Ok(number) => {}
            _ => return Err(ApiError::conflict(self.resource, &self.name, MODIFIED)),
        }
        json::set_meta(new, "resourceVersion", Some(stored));
        Ok(())
    }

    /// Whether this update takes the last thing that held a deleted object.
    pub(super) fn is_released(&self, new: &Value, old: &Value) -> bool {
        !json::meta_str(old, "deletionTimestamp").is_empty()
            && old["metadata"]["deletionGracePeriodSeconds"].as_i64().unwrap_or(0) == 0
            && json::items(&new["metadata"]["finalizers"]).is_empty()
            && !(self.resource.quirks.is_held)(new)
    }

    pub(super) async fn encode(&self, mut new: ManagedObject) -> Result<Encoded, ApiError> {
        json::remove_meta(&mut new.object, "managedFields");
        if let Some(versions) = &self.resource.versions {
            let decoded =
                !matches!(self.verb, WriteVerb::Apply | WriteVerb::Delete) && !self.view.is_scale && !self.mutated;
            let finish = |object: &mut Value| {
                versions.before_store(object, &self.resource.api_version, decoded).map_err(ApiError::internal)
            };
            if new.object["apiVersion"] != versions.stored_version() {
                let mut object = Box::pin(self.resource.convert(new.into_value(), versions.stored_version())).await?;
                finish(&mut object)?;
                return Ok(Encoded::new(object)?);
            }
            finish(&mut new.object)?;
        }
        Ok(Encoded::apart(new, self.old.as_ref().and_then(Served::entry))?)
    }

    pub(super) async fn mutate(
        &mut self,
        new: &mut Value,
        managed: Option<&ManagedFields>,
        old: Option<&ManagedObject>,
    ) -> Result<(), ApiError> {
        let request = self.attributes(managed, old);
        let mutated = request.mutate(&self.registry.0.plugins, new).await;
        self.warnings.extend(request.take_warnings());
        mutated.map(|mutated| self.mutated = mutated)
    }

    pub(super) async fn validate(
        &mut self,
        new: &Value,
        managed: Option<&ManagedFields>,
        old: Option<&ManagedObject>,
    ) -> Result<(), ApiError> {
        let request = self.attributes(managed, old);
        let verdict = request.validate(&self.registry.0.plugins, new).await;
        self.warnings.extend(request.take_warnings());
        verdict
    }

    fn attributes<'v>(&'v self, managed: Option<&'v ManagedFields>, old: Option<&'v ManagedObject>) -> Attributes<'v> {
        let Self { registry, target, verb, caller, dry_run, options, ref name, .. } = *self;
        let operation = match old {
            None => Operation::Create,
            Some(_) if verb == WriteVerb::Delete => Operation::Delete,
            Some(_) => Operation::Update,
        };
        let (old, old_managed) = old.map(|old| (&old.object, &old.managed)).unzip();
        let warnings = Default::default();
        Attributes {
            registry,
            target,
            name,
            verb,
            operation,
            old,
            caller,
            dry_run,
            managed,
            old_managed,
            options,
            warnings,
        }
    }
}

/// Zero if the object names none.
fn sent_revision(object: &Value) -> Result<u64, ApiError> {
    match json::meta_str(object, "resourceVersion") {
        "" => Ok(0),
        sent => {
            sent.parse().map_err(|_| ApiError::unclassified(format_args!("resourceVersion {sent:?} is not a number")))
        }
    }
}
