//! The rules of one version of a kind that a CRD describes.

use std::sync::Arc;

use serde_json::Value;

use super::family::{CustomResourceVersion, Family};
use super::untyped::{self, JsonRules};
use crate::apply::FieldSet;
use crate::crd::Validation;
use crate::overlay::drop_null_fields;
use crate::registry::typed::{self, StrategyStep};
use crate::registry::{Format, KindRules, Subresource, json};
use crate::schema::Schema;
use crate::{Context, Error, FieldError};

pub(super) struct Custom {
    pub family: Arc<Family>,
    pub index: usize,
}

impl Custom {
    fn version(&self) -> &CustomResourceVersion {
        &self.family.versions[self.index]
    }

    /// The strategy has the first word, and the schema checks what it leaves.
    fn run_strategy(
        &self,
        run: typed::StepRunner,
        new: &mut Value,
        step: StrategyStep<'_>,
        cx: &Context,
    ) -> Result<Vec<String>, Error> {
        let version = self.version();
        let result = run(new, step, cx);
        match result {
            Ok(_) => drop_null_fields(new, version.open_api()),
            // The schema names the field that does not fit the type, which serde does not.
            Err(Error::BadRequest(_)) => {}
            Err(_) => return result,
        }
        let validate = |old| match (step, old) {
            (StrategyStep::Status(_), Some(old)) => version.rules().validate_status(new, old),
            _ => version.rules().validate(new, old),
        };
        let Validation { mut errors, warnings } = validate(step.stored());
        let mut rewritten;
        if let (StrategyStep::Update(old), Ok(_), false) = (step, &result, errors.is_empty()) {
            // A rule in the schema cannot tell what a prepare hook would do on any write from the writer's change.
            rewritten = old.clone();
            if run(&mut rewritten, StrategyStep::Prepare(old), cx).is_ok() {
                drop_null_fields(&mut rewritten, version.open_api());
                let remaining = validate(Some(&rewritten)).errors;
                errors.retain(|error| remaining.contains(error));
            }
        }
        if let Some(other_rules) = version.other_rules.as_ref().filter(|_| errors.is_empty() && result.is_ok()) {
            errors = other_rules(new, step.stored(), cx);
        }
        if !errors.is_empty() {
            return Err(Error::Invalid { name: json::meta_str(new, "name").to_owned(), errors });
        }
        Ok([result?, warnings].concat())
    }
}

impl Format for Custom {
    fn decode(&self, object: &mut Value) -> Result<Vec<String>, String> {
        let unknown = self.version().prune(object)?;
        self.decode_merged(object)?;
        Ok(unknown)
    }

    fn decode_merged(&self, object: &mut Value) -> Result<(), String> {
        let version = self.version();
        if version.own.is_some() {
            drop_null_fields(object, version.open_api());
        }
        version.rules().default(object)
    }

    fn schema(&self) -> &Schema {
        &self.version().schema
    }

    fn reset_fields(&self, subresource: Option<Subresource>) -> Option<&FieldSet> {
        self.version().reset_fields(subresource)
    }
}

impl KindRules for Custom {
    fn before_create(&self, object: &mut Value, cx: &Context) -> Result<Vec<String>, Error> {
        match self.version().own {
            Some(own) => self.run_strategy(own.run, object, StrategyStep::Create, cx),
            None => untyped::before_write(&Generic { kind: self, status: false }, object, None, cx),
        }
    }

    fn before_update(
        &self,
        new: &mut Value,
        old: &Value,
        subresource: Option<Subresource>,
        cx: &Context,
    ) -> Result<Vec<String>, Error> {
        let status = subresource.is_some();
        if let Some(own) = self.version().own {
            return self.run_strategy(
                own.run,
                new,
                if status { StrategyStep::Status(old) } else { StrategyStep::Update(old) },
                cx,
            );
        }
        if status {
            let sent = new.get_mut("status").map(Value::take);
            new.clone_from(old);
            json::set(new, "status", sent);
        }
        untyped::before_write(&Generic { kind: self, status }, new, Some(old), cx)
    }

    fn field(&self, object: &Value, label: &str) -> Option<String> {
        let selectable = json::items(&self.version().definition["selectableFields"]);
        let path = selectable
            .iter()
            .filter_map(|field| field["jsonPath"].as_str()?.strip_prefix('.'))
            .find(|path| *path == label)?;
        Some(match json::at(object, path) {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        })
    }

    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        (self.version().own?.grace_period)(object, requested)
    }

    fn raises_generation(&self, mut new: Value, old: &Value, cx: &Context) -> bool {
        if let Some(own) = self.version().own {
            return typed::raises_generation(own.run, new, old, cx);
        }
        Generic { kind: self, status: false }.prepare(&mut new, Some(old));
        new["metadata"]["generation"] != old["metadata"]["generation"]
    }
}

/// What Kubernetes does for every custom resource.
struct Generic<'a> {
    kind: &'a Custom,
    status: bool,
}

impl JsonRules for Generic<'_> {
    fn namespaced(&self) -> bool {
        self.kind.family.namespaced
    }

    fn prepare(&self, new: &mut Value, old: Option<&Value>) {
        if self.status {
            return;
        }
        if self.kind.version().has_status() {
            json::set(new, "status", old.and_then(|old| old.get("status")).cloned());
        }
        let differs = |a: &Value, b: &Value| {
            a.as_object().into_iter().flatten().any(|(field, value)| field != "metadata" && b.get(field) != Some(value))
        };
        let generation = old.map_or(1, |old| {
            let stored = old["metadata"]["generation"].as_i64().unwrap_or(1);
            stored.saturating_add(i64::from(differs(new, old) || differs(old, new)))
        });
        json::set_meta(new, "generation", Some(generation));
    }

    fn validate(&self, new: &Value, old: Option<&Value>) -> Validation {
        let version = self.kind.version();
        let stated = [("kind", &self.kind.family.kind), ("apiVersion", &version.api_version)];
        let wrong = stated.into_iter().filter(|(field, expected)| new[field] != **expected);
        let errors: Vec<_> = wrong
            .map(|(field, expected)| FieldError::invalid(field, &new[field], format!("must be {expected}")))
            .collect();
        let rules = version.rules();
        match old {
            _ if !errors.is_empty() => Validation { errors, ..Validation::default() },
            Some(old) if self.status => rules.validate_status(new, old),
            _ => rules.validate(new, old),
        }
    }
}
