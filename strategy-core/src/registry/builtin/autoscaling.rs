//! `autoscaling/v1`, which serves the HorizontalPodAutoscalers of `autoscaling/v2` by the rules of that version.

use std::error::Error as StdError;

use serde_json::Value;

use super::rules::BuiltinRules;
use crate::apply::{Converter, FieldSet};
use crate::builtin::BuiltinKind;
use crate::builtin::autoscaling::{V1, V2, to_v1, to_v2};
use crate::registry::{ApiError, Format, KindRules, ServedVersions, Subresource};
use crate::schema::Schema;
use crate::{Context, Error};

pub(super) const KIND: &str = "HorizontalPodAutoscaler";

pub(super) struct Autoscalers;

impl ServedVersions for Autoscalers {
    fn stored_version(&self) -> &str {
        V2
    }

    fn convert_whole(&self, autoscaler: Value, to: &str) -> Result<Value, String> {
        Ok(converted(autoscaler, to))
    }

    fn before_store(&self, autoscaler: &mut Value, written: &str, _: bool) -> Result<(), String> {
        let stored = BuiltinKind::find(V2, KIND).filter(|_| written != V2);
        stored.map_or(Ok(()), |stored| stored.normalize(autoscaler).map(drop).map_err(|error| error.to_string()))
    }

    fn after_conversion(&self, _: &mut Value) -> Result<(), String> {
        Ok(())
    }
}

impl Converter for Autoscalers {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        BuiltinKind::find(api_version, KIND).map(BuiltinKind::schema)
    }

    fn convert(&self, autoscaler: Value, to: &str) -> Result<Value, Box<dyn StdError + Send + Sync>> {
        Ok(converted(autoscaler, to))
    }
}

fn converted(mut autoscaler: Value, to: &str) -> Value {
    (if to == V1 { to_v1 } else { to_v2 })(&mut autoscaler);
    autoscaler
}

pub(super) struct OlderRules {
    /// Only for the form of its objects.
    pub v1: BuiltinRules,
    pub v2: BuiltinRules,
}

impl OlderRules {
    /// Runs a step on the object as `autoscaling/v2`.
    fn upgraded<T>(
        &self,
        autoscaler: &mut Value,
        step: impl FnOnce(&mut Value) -> Result<T, Error>,
    ) -> Result<T, Error> {
        to_v2(autoscaler);
        self.v2.decode(autoscaler).map_err(|cause| Error::BadRequest(format!("in its annotations, {cause}")))?;
        step(autoscaler).inspect(|_| to_v1(autoscaler))
    }

    fn stored(&self, old: &Value) -> Result<Value, Error> {
        self.upgraded(&mut old.clone(), |old| Ok(old.clone()))
    }
}

impl Format for OlderRules {
    fn decode(&self, autoscaler: &mut Value) -> Result<Vec<String>, String> {
        let unknown = self.v1.decode(autoscaler)?;
        // The default of 80% CPU holds only if the annotations name no other metric.
        self.upgraded(autoscaler, |_| Ok(unknown)).map_err(|error| error.to_string())
    }

    fn schema(&self) -> &Schema {
        self.v1.schema()
    }

    fn reset_fields(&self, subresource: Option<Subresource>) -> Option<&FieldSet> {
        self.v1.reset_fields(subresource)
    }

    fn empty(&self) -> Option<&Value> {
        self.v1.empty()
    }

    fn strategic_merge(&self, autoscaler: &mut Value, patch: Value) -> Result<(), ApiError> {
        self.v1.strategic_merge(autoscaler, patch)
    }
}

impl KindRules for OlderRules {
    fn before_create(&self, autoscaler: &mut Value, cx: &Context) -> Result<Vec<String>, Error> {
        self.upgraded(autoscaler, |new| self.v2.before_create(new, cx))
    }

    fn before_update(
        &self,
        new: &mut Value,
        old: &Value,
        subresource: Option<Subresource>,
        cx: &Context,
    ) -> Result<Vec<String>, Error> {
        self.upgraded(new, |new| self.v2.before_update(new, &self.stored(old)?, subresource, cx))
    }

    fn raises_generation(&self, mut new: Value, old: &Value, cx: &Context) -> bool {
        self.upgraded(&mut new, |new| Ok(self.v2.raises_generation(new.clone(), &self.stored(old)?, cx)))
            .unwrap_or(false)
    }
}
