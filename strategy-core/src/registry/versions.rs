//! Moving objects between the versions that serve one collection, which may have to wait for a webhook.

use std::error::Error;
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use serde_json::Value;

use super::{ApiError, Resource};
use crate::apply::Converter;
use crate::schema::Schema;
use crate::storage::lock;

/// All the versions of a kind that has, or may get, several. An object's `apiVersion` says which it is in.
pub(crate) trait ServedVersions: Converter + Send + Sync {
    fn stored_version(&self) -> &str;

    fn has_version(&self, api_version: &str) -> bool {
        self.schema(api_version).is_some()
    }

    /// Converts a whole object, where an apply has [`Converter`] convert parts. It prunes nothing.
    fn convert_whole(&self, object: Value, to: &str) -> Result<Value, String>;

    /// The last step before the store, for an object that was sent as `written`. `decoded` says that all of it has been
    /// through `Format::decode`, which the result of an apply has not.
    fn before_store(&self, object: &mut Value, written: &str, decoded: bool) -> Result<(), String>;

    /// Whether a reader of `api_version` is spared the two steps below, and the conversion between them.
    fn is_served_as_stored(&self, stored: &Value, api_version: &str) -> bool {
        stored["apiVersion"] == api_version
    }

    /// Brings a stored object up to date, in its own version.
    fn after_store(&self, _stored: &mut Value) -> Result<(), String> {
        Ok(())
    }

    /// Tidies an object that has been converted for a reader.
    fn after_conversion(&self, object: &mut Value) -> Result<(), String>;
}

pub(crate) trait ConversionWebhook: Send + Sync {
    fn convert<'a>(&'a self, object: Value, to: &'a str) -> BoxFuture<'a, Result<Value, String>>;
}

/// Gives the webhook that a CRD names.
pub(crate) type ConversionWebhooks = Box<dyn Fn(&Value) -> Arc<dyn ConversionWebhook> + Send + Sync>;

impl Resource {
    #[cfg(feature = "fake")]
    pub fn is_stored_version(&self) -> bool {
        self.versions.as_ref().is_none_or(|versions| versions.stored_version() == self.api_version)
    }

    /// The whole object in a version of its kind.
    pub async fn convert(&self, object: Value, to: &str) -> Result<Value, ApiError> {
        let converted = match (&self.webhook, &self.versions) {
            _ if object["apiVersion"] == to => Ok(object),
            (Some(webhook), _) => webhook.convert(object, to).await,
            (None, Some(versions)) => versions.convert_whole(object, to),
            (None, None) => Err(format!("{} is not served in {to}", self.kind)),
        };
        converted.map_err(ApiError::internal)
    }

    /// Turns what is stored, with its `managedFields`, into this version.
    pub(super) async fn to_served(&self, stored: &Value) -> Result<Value, ApiError> {
        let mut object = stored.clone();
        let Some(versions) = self.versions.as_ref().filter(|it| !it.is_served_as_stored(stored, &self.api_version))
        else {
            return Ok(object);
        };
        versions.after_store(&mut object).map_err(ApiError::internal)?;
        if object["apiVersion"] != self.api_version {
            object = self.convert(object, &self.api_version).await?;
            versions.after_conversion(&mut object).map_err(ApiError::internal)?;
        }
        Ok(object)
    }

    /// Runs a step of the apply engine, which cannot wait. So a step that needs a webhook's answer fails, and is run
    /// again once that answer is there.
    pub(super) async fn with_converter<T>(&self, input: Value, step: impl Fn(Option<&dyn Converter>, Value) -> T) -> T {
        let (Some(webhook), Some(versions)) = (&self.webhook, &self.versions) else {
            return step(self.versions.as_deref().map(|versions| versions as _), input);
        };
        let mut answers = Answers { versions: &**versions, known: Vec::new(), wanted: Mutex::default() };
        loop {
            let result = step(Some(&answers), input.clone());
            let Some((object, to)) = lock(&answers.wanted).take() else { return result };
            let answer = webhook.convert(object.clone(), &to).await;
            answers.known.push(((object, to), answer));
        }
    }
}

/// An object, and the version that it is wanted in.
type Question = (Value, String);

struct Answers<'a> {
    versions: &'a dyn ServedVersions,
    known: Vec<(Question, Result<Value, String>)>,
    wanted: Mutex<Option<Question>>,
}

impl Converter for Answers<'_> {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        self.versions.schema(api_version)
    }

    fn convert(&self, object: Value, to: &str) -> Result<Value, Box<dyn Error + Send + Sync>> {
        if !self.versions.has_version(to) {
            return self.versions.convert(object, to);
        }
        let question = (object, to.to_owned());
        if let Some((_, answer)) = self.known.iter().find(|(asked, _)| *asked == question) {
            return Ok(answer.clone()?);
        }
        lock(&self.wanted).get_or_insert(question);
        Err("the webhook has yet to answer".into())
    }
}
