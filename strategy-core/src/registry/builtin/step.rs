//! Takes an object through the strategy of a built-in kind. Each kind has its own copy of this, so it is short.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::codec;
use crate::equality::rewrite;
use crate::registry::typed::{StrategyStep, take_step, unfit};
use crate::{Context, Error, Strategy};

pub(super) type BuiltinRunner = fn(&mut Value, StrategyStep<'_>, &Context) -> Result<Stepped, Error>;

pub(super) struct Stepped {
    pub warnings: Vec<String>,
    /// The top-level fields that need no second decoding.
    pub untouched: Vec<String>,
}

/// A refused object is left as it was.
pub(super) fn run<S>(object: &mut Value, step: StrategyStep<'_>, cx: &Context) -> Result<Stepped, Error>
where
    S: Strategy<Object: Clone + Serialize + DeserializeOwned>,
{
    let mut new = read::<S::Object>(object)?;
    let old = if let Some(stored) = step.stored() { Some(read(stored)?) } else { None };
    let warnings = cx.lending(object, old.is_some(), &mut |cx| take_step::<S>(&mut new, old.as_ref(), step, cx))?;
    Ok(Stepped { warnings, untouched: rewrite(object, &new) })
}

fn read<T: DeserializeOwned>(object: &Value) -> Result<T, Error> {
    match codec::read(object) {
        Ok(typed) => Ok(typed),
        Err(error) => Err(unfit(error)),
    }
}
