//! Setting up: an object enters the store as if it had been living there.

use serde_json::Value;

use super::PendingWrite;
use super::commit::{Done, Put};
use crate::Error;
use crate::apply::ManagedObject;
use crate::registry::{ApiError, Caller, FieldValidation, Registry, RequestTarget, Subresource, WriteVerb, json};

/// What a create would overwrite or clear.
const KEPT: [&str; 5] = ["uid", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"];

impl Registry {
    /// Creates an object with the status, uid, generation, times and `managedFields` that it has, and fills in those it
    /// lacks. It is defaulted and validated, but passes no admission.
    pub async fn load(
        &self,
        target: &RequestTarget,
        object: Value,
        unknown_fields: FieldValidation,
    ) -> Result<(), ApiError> {
        let caller = Caller::default();
        let mut write = PendingWrite {
            field_validation: unknown_fields,
            ..PendingWrite::new(self, target, WriteVerb::Create, &caller)
        };
        let result = write.load(object).await;
        write.finish(result).await.map(drop)
    }
}

impl PendingWrite<'_> {
    async fn load(&mut self, object: Value) -> Result<Done, ApiError> {
        self.target.check_segments()?;
        if self.resource.webhook.is_some() && !self.resource.is_stored_version() {
            let why =
                "no conversion webhook is called during set-up: give it in the stored version, or create it later";
            return Err(ApiError::bad_request(why));
        }
        let ManagedObject { object: mut given, managed } = json::split(&self.read_body(object.into())?);
        let version = json::remove_meta(&mut given, "resourceVersion");
        let mut object = given.clone();

        let was_saved = version.is_some() && !json::meta_str(&given, "creationTimestamp").is_empty();
        if was_saved && self.resource.quirks.saved_as_created {
            self.name = json::meta_str(&given, "name").to_owned();
            self.update_to(&mut object, &given, None)?;
            let generation = self.check_metadata_as_new(given.clone())?;
            json::set_meta(&mut object, "generation", generation);
        } else {
            self.prepare_create(&mut object).await?;
            if let Some(uid) = given["metadata"]["uid"].as_str().filter(|uid| !uid.is_empty()) {
                let drawn = json::meta_str(&object, "uid").to_owned();
                replace_text(&mut object, &drawn, uid);
            }
        }
        for field in KEPT {
            if let Some(value) = given["metadata"].get(field).filter(|value| !value.is_null() && *value != "") {
                json::set_meta(&mut object, field, Some(value));
            }
        }
        if self.brings_status(&given) {
            given["metadata"] = object["metadata"].clone();
            self.update_to(&mut given, &object, Some(Subresource::Status))?;
            object = given;
        }
        if !json::meta_str(&object, "deletionTimestamp").is_empty() && self.is_released(&object, &object) {
            return Err(ApiError::bad_request("it has a deletionTimestamp and no finalizer, so it would be gone"));
        }
        let object = self.encode(ManagedObject { object, managed }).await?;
        self.insert(Put { object, then_remove: false, reservation: None }).await
    }

    /// The status of a CRD tells what this cluster serves, whatever the file says.
    fn brings_status(&self, given: &Value) -> bool {
        let filled = given["status"].as_object().is_some_and(|status| !status.is_empty());
        (filled || self.resource.quirks.status_anywhere)
            && self.resource.subresources.contains(&Subresource::Status)
            && !self.resource.is_definition()
    }

    /// An update takes the name on trust. Returns the generation that a new object would get.
    fn check_metadata_as_new(&self, mut object: Value) -> Result<Option<i64>, ApiError> {
        // A saved object does not get a new name.
        json::remove_meta(&mut object, "generateName");
        match self.resource.rules.before_create(&mut object, &self.context()) {
            Err(Error::Invalid { name, mut errors }) => {
                errors.retain(|error| error.path.as_str().starts_with("metadata"));
                if errors.is_empty() { Ok(None) } else { Err(self.refused(Error::Invalid { name, errors })) }
            }
            _ => Ok(object["metadata"]["generation"].as_i64()),
        }
    }

    fn update_to(&self, new: &mut Value, old: &Value, through: Option<Subresource>) -> Result<(), ApiError> {
        let warnings = self.resource.rules.before_update(new, old, through, &self.context());
        warnings.map(drop).map_err(|error| self.refused(error))
    }
}

/// A kind may copy its uid, as a Job does into its selector.
fn replace_text(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::String(text) if text == from => to.clone_into(text),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_text(item, from, to)),
        Value::Object(map) => map.values_mut().for_each(|item| replace_text(item, from, to)),
        _ => {}
    }
}
