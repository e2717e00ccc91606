//! Setting up: an object enters the store as if it had been living there.

use serde_json::Value;

use super::Write;
use super::change::Owned;
use super::commit::{Done, Put};
use crate::registry::{Answer, ApiError, Caller, Origin, Registry, Subresource, Target, Verb, json};

/// What a create would overwrite or clear.
const KEPT: [&str; 5] = ["uid", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"];

impl Registry {
    /// Creates an object with the status, uid, generation, times and `managedFields` that it has, and fills in those it
    /// lacks. It is defaulted and validated, but passes no admission: its namespace, `default` if it names none, need
    /// not exist yet. Unknown fields are dropped with a warning.
    pub async fn load(&self, object: Value) -> Result<Answer, ApiError> {
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
        let unknown = format_args!("no kind {kind:?} is served in version {api_version:?}");
        let resource = self.catalogue().find_kind(api_version, kind).cloned();
        let resource = resource.ok_or_else(|| ApiError::new(404, "NotFound", unknown))?;
        let namespace = Some(json::meta_str(&object, "namespace")).filter(|namespace| !namespace.is_empty());
        let target = Target::collection(&resource, namespace.unwrap_or("default"));
        let caller = Caller { user_agent: "setup".into(), user: None };
        let mut write = Write::new(self, &target, Verb::Load, &caller);
        let result = write.load(object).await;
        write.finish(result).await
    }
}

impl Write<'_> {
    async fn load(&mut self, object: Value) -> Result<Done, ApiError> {
        self.target.check_segments()?;
        let Owned { object: mut given, managed } = Owned::of(&self.read_body(object.into())?);
        json::remove_meta(&mut given, "resourceVersion");
        let mut object = given.clone();
        let allocation = self.prepare_create(&mut object).await?;

        // A user's strategy may keep its status under any name.
        let has_status = given.get("status").is_some() || self.resource.origin == Origin::Strategy;
        if has_status && self.resource.subresources.contains(&Subresource::Status) {
            let mut with_status = given.clone();
            with_status["metadata"] = object["metadata"].clone();
            let (rules, status) = (&self.resource.rules, Some(Subresource::Status));
            rules
                .before_update(&mut with_status, &object, status, &self.context())
                .map_err(|error| self.refused(error))?;
            object = with_status;
        }
        for field in KEPT {
            if let Some(value) = given["metadata"].get(field) {
                json::set_meta(&mut object, field, Some(value));
            }
        }
        self.insert(Put { object: self.encode(Owned { object, managed })?, then_remove: false, allocation }).await
    }
}
