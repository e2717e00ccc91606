//! The bridge from objects as JSON to a strategy on a Rust type.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::custom::untyped::{self, JsonRules};
use crate::crd::Validation;
use crate::overlay::{
    self,
    fit::{self, JsonWrite, TypedWrite},
};
use crate::{Context, Error, FieldPath, StatusOf, Strategy, before_create, before_update};

/// What to do to an object. Each step but the first has the stored object.
#[derive(Clone, Copy)]
pub(crate) enum StrategyStep<'a> {
    Create,
    Update(&'a Value),
    Status(&'a Value),
    /// `prepare_for_update` alone.
    Prepare(&'a Value),
}

impl<'a> StrategyStep<'a> {
    pub(crate) fn stored(self) -> Option<&'a Value> {
        match self {
            Self::Create => None,
            Self::Update(old) | Self::Status(old) | Self::Prepare(old) => Some(old),
        }
    }
}

/// Takes a step of a user's strategy.
pub(crate) type StepRunner = fn(&mut Value, StrategyStep<'_>, &Context) -> Result<Vec<String>, Error>;

/// Takes `object` through `S::Object` and back, and returns the warnings. A refused object is left as it was, and a
/// stored one may be older than its type.
pub(crate) fn run_own<S>(object: &mut Value, step: StrategyStep<'_>, cx: &Context) -> Result<Vec<String>, Error>
where
    S: Strategy<Object: Clone + Serialize + DeserializeOwned>,
{
    let (stored, is_status) = (step.stored(), matches!(step, StrategyStep::Status(_)));
    let write = JsonWrite { new: object, old: stored, status: S::STATUS, is_status };
    let Some(TypedWrite { mut new, old, mended, lacks_status }) = write.read().map_err(unfit)? else {
        let mut effective = write.effective();
        let mut warnings =
            untyped::before_write(&MetadataOnly { namespaced: S::NAMESPACED }, &mut effective, stored, cx)?;
        warnings.push(fit::not_compared(&FieldPath::default()));
        *object = effective;
        return Ok(warnings);
    };
    let mut warnings = take_step::<S>(&mut new, old.as_ref(), step, cx)?;
    if let Some(old) = old.filter(|_| !mended.is_empty() && !is_status) {
        // The strategy could not see that change.
        S::object_meta_mut(&mut new).generation = S::object_meta(&old).generation.map(|it| it.saturating_add(1));
    }
    warnings.extend(mended.iter().map(fit::not_compared));
    *object = serde_json::to_value(new).map_err(unfit)?;
    if let Some((status, stored)) = S::STATUS.zip(stored).filter(|_| lacks_status) {
        overlay::copy(object, stored, status.path);
    }
    Ok(warnings)
}

pub(super) fn take_step<S: Strategy<Object: Clone>>(
    new: &mut S::Object,
    old: Option<&S::Object>,
    step: StrategyStep<'_>,
    cx: &Context,
) -> Result<Vec<String>, Error> {
    let Some(old) = old else { return before_create::<S>(new, cx) };
    match step {
        // A user's CRD may have the subresource although the strategy names no status.
        StrategyStep::Status(_) if const { S::STATUS.is_some() || !S::IS_BUILT_IN } => {
            before_update::<StatusOf<S>>(new, old, cx)
        }
        StrategyStep::Prepare(_) => {
            S::prepare_for_update(new, old, cx);
            Ok(Vec::new())
        }
        _ => before_update::<S>(new, old, cx),
    }
}

/// What is left of a strategy for an object that its type cannot read.
struct MetadataOnly {
    namespaced: bool,
}

impl JsonRules for MetadataOnly {
    fn namespaced(&self) -> bool {
        self.namespaced
    }

    fn prepare(&self, _: &mut Value, _: Option<&Value>) {}

    fn validate(&self, _: &Value, _: Option<&Value>) -> Validation {
        Validation::default()
    }
}

/// Whether preparing `new` raises the generation. An object that is none of the kind's counts as changed.
pub(crate) fn raises_generation<T>(
    run: fn(&mut Value, StrategyStep<'_>, &Context) -> Result<T, Error>,
    mut new: Value,
    old: &Value,
    cx: &Context,
) -> bool {
    run(&mut new, StrategyStep::Prepare(old), cx).is_err()
        || new["metadata"]["generation"] != old["metadata"]["generation"]
}

pub(super) fn read<T: DeserializeOwned>(object: &Value) -> Result<T, Error> {
    T::deserialize(object).map_err(unfit)
}

pub(super) fn unfit(error: impl Display) -> Error {
    Error::BadRequest(format!("the object does not fit the Rust type of its kind: {error}"))
}
