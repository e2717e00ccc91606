//! The one bridge from objects as JSON to a strategy on a Rust type. Nothing else is generic over the kind.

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

/// Takes a step of some strategy.
pub(crate) type StepRunner = fn(&mut Value, StrategyStep<'_>, &Context) -> Result<Vec<String>, Error>;

/// How objects move between JSON and their Rust type.
#[cfg(feature = "builtin")]
pub(crate) trait ObjectCodec {
    fn read<T: DeserializeOwned>(object: &Value) -> serde_json::Result<T>;
    fn write<T: Serialize>(object: &T, over: &mut Value) -> serde_json::Result<()>;
}

/// Takes `object` through `S::Object` and back, and returns the warnings. A refused object is left as it was.
#[cfg(feature = "builtin")]
pub(crate) fn run<S, C: ObjectCodec>(
    object: &mut Value,
    step: StrategyStep<'_>,
    cx: &Context,
) -> Result<Vec<String>, Error>
where
    S: Strategy<Object: Clone + Serialize + DeserializeOwned>,
{
    let read = |object: &Value| C::read::<S::Object>(object).map_err(unfit);
    let (mut new, old) = (read(object)?, step.stored().map(read).transpose()?);
    let warnings = cx.lending(object, &mut |cx| take_step::<S>(&mut new, old.as_ref(), step, cx))?;
    C::write(&new, object).map_err(unfit)?;
    Ok(warnings)
}

/// As `run`, for a user's kind, whose stored objects may be older than its type.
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

fn take_step<S: Strategy<Object: Clone>>(
    new: &mut S::Object,
    old: Option<&S::Object>,
    step: StrategyStep<'_>,
    cx: &Context,
) -> Result<Vec<String>, Error> {
    match (step, old) {
        (StrategyStep::Create, _) | (_, None) => before_create::<S>(new, cx),
        (StrategyStep::Update(_), Some(old)) => before_update::<S>(new, old, cx),
        (StrategyStep::Status(_), Some(old)) => before_update::<StatusOf<S>>(new, old, cx),
        (StrategyStep::Prepare(_), Some(old)) => {
            S::prepare_for_update(new, old, cx);
            Ok(Vec::new())
        }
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
pub(crate) fn raises_generation(run: StepRunner, mut new: Value, old: &Value, cx: &Context) -> bool {
    run(&mut new, StrategyStep::Prepare(old), cx).is_err()
        || new["metadata"]["generation"] != old["metadata"]["generation"]
}

pub(super) fn read<T: DeserializeOwned>(object: &Value) -> Result<T, Error> {
    T::deserialize(object).map_err(unfit)
}

fn unfit(error: impl Display) -> Error {
    Error::BadRequest(format!("the object does not fit the Rust type of its kind: {error}"))
}
