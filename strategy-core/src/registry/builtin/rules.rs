//! A built-in kind as the write path sees it.

use std::sync::OnceLock;

use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;

use super::step::{BuiltinRunner, Stepped};
use super::{ErasedStrategy, codec, fields, subresources};
use crate::apply::{FieldSet, Path};
use crate::builtin::{BuiltinKind, Empties, PodStrategy, StrategicMergeError};
use crate::registry::typed::{self, StrategyStep};
use crate::registry::{ApiError, Format, KindRules, Subresource, json};
use crate::schema::Schema;
use crate::{Context, Error, Strategy};

pub(super) struct BuiltinRules {
    declared: ErasedStrategy,
    table: &'static BuiltinKind,
    empty: OnceLock<Value>,
    reset: OnceLock<ResetFields>,
}

/// What a write to the main resource, and one to the status, cannot change.
struct ResetFields {
    main: FieldSet,
    status: FieldSet,
}

impl BuiltinRules {
    pub fn new(declared: ErasedStrategy, table: &'static BuiltinKind) -> Self {
        Self { declared, table, empty: OnceLock::new(), reset: OnceLock::new() }
    }

    /// Runs a strategy, and then does to the object what storing and reading it back does.
    fn run(
        &self,
        run: BuiltinRunner,
        object: &mut Value,
        step: StrategyStep<'_>,
        cx: &Context,
    ) -> Result<Vec<String>, Error> {
        let outcome = run(object, step, cx);
        #[cfg(feature = "fake")]
        let outcome = match super::match_conditions::faults(object, step.stored()) {
            faults if faults.is_empty() => outcome,
            faults => {
                let others = outcome.as_ref().err().map(Error::field_errors).unwrap_or_default();
                Err(Error::invalid(json::meta_str(object, "name"), others.iter().cloned().chain(faults)))
            }
        };
        let Stepped { warnings, untouched } = outcome?;
        self.table.read(object, Empties::Dropped, &untouched).map_err(|error| Error::BadRequest(error.to_string()))?;
        Ok(warnings)
    }
}

impl Format for BuiltinRules {
    fn decode(&self, object: &mut Value) -> Result<Vec<String>, String> {
        let empties = if self.declared.exact { Empties::Kept } else { Empties::Written };
        self.table.read(object, empties, &[]).map_err(|error| error.to_string())
    }

    fn for_ownership(&self, object: &Value) -> Option<Value> {
        let mut seen = None;
        if self.declared.exact {
            self.table.read(seen.insert(object.clone()), Empties::Written, &[]).ok()?;
        } else if self.declared.kind == "Job" && object["metadata"]["labels"].is_null() {
            // They are a default, which the strategy fills in because it must know that the Job had none.
            let labels = object.pointer("/spec/template/metadata/labels")?;
            json::set_meta(seen.insert(object.clone()), "labels", Some(labels.clone()));
        }
        seen
    }

    fn schema(&self) -> &Schema {
        self.table.schema()
    }

    fn decodes_to_schema(&self) -> bool {
        self.table.decodes_to_schema()
    }

    fn reset_fields(&self, subresource: Option<Subresource>) -> Option<&FieldSet> {
        let status = self.declared.status?;
        let reset = self.reset.get_or_init(|| {
            let kept = ["labels", "annotations", "finalizers", "ownerReferences"].into_iter();
            let kept =
                kept.filter(|field| !status.writes_metadata.contains(field)).map(|field| Path::of(["metadata", field]));
            let fixed_spec = (self.declared.kind == "CertificateSigningRequest").then(|| Path::of(["spec"]));
            ResetFields {
                main: fixed_spec.into_iter().chain([Path::of(status.path.iter().copied())]).collect(),
                status: kept.chain([Path::of(["spec"])]).collect(),
            }
        });
        match subresource {
            Some(Subresource::Status | Subresource::Other("approval")) => Some(&reset.status),
            _ => Some(&reset.main).filter(|_| !status.kept_on_update),
        }
    }

    fn empty(&self) -> Option<&Value> {
        Some(self.empty.get_or_init(|| self.table.empty()))
    }

    fn strategic_merge(&self, object: &mut Value, patch: Value) -> Result<(), ApiError> {
        self.table.strategic_merge(object, patch).map_err(ApiError::from)
    }
}

impl KindRules for BuiltinRules {
    fn before_create(&self, object: &mut Value, cx: &Context) -> Result<Vec<String>, Error> {
        self.run(self.declared.run, object, StrategyStep::Create, cx)
    }

    fn before_update(
        &self,
        new: &mut Value,
        old: &Value,
        subresource: Option<Subresource>,
        cx: &Context,
    ) -> Result<Vec<String>, Error> {
        let (run, step) = match subresource {
            None | Some(Subresource::Scale) => (self.declared.run, StrategyStep::Update(old)),
            Some(Subresource::Status) => (self.declared.run, StrategyStep::Status(old)),
            Some(Subresource::Other(name)) => subresources::strategy(name, old)
                .ok_or_else(|| Error::BadRequest(format!("the subresource {name} is not supported")))?,
        };
        self.run(run, new, step, cx)
    }

    fn field(&self, object: &Value, label: &str) -> Option<String> {
        fields::select(self.declared.group, self.declared.kind, object, label)
    }

    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        let pod = (self.declared.kind == "Pod").then(|| codec::read::<Pod>(object))?;
        PodStrategy::grace_period(&pod.ok()?, requested)
    }

    fn raises_generation(&self, new: Value, old: &Value, cx: &Context) -> bool {
        typed::raises_generation(self.declared.run, new, old, cx)
    }
}

impl From<StrategicMergeError> for ApiError {
    fn from(error: StrategicMergeError) -> Self {
        match error {
            StrategicMergeError::Malformed(_) => Self::bad_request(error),
            StrategicMergeError::Mismatched(_) => Self::unclassified(error),
        }
    }
}
