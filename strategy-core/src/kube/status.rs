//! Whether an object's status speaks of its present spec.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::Resource;

use super::fingerprint;
use crate::{Context, Tracked};

/// How a status stands to the object that it is part of.
///
/// On a real cluster an untracked change raises the generation too, and [`predicate`](super::predicate) skips it, so
/// `observedGeneration` alone would stay behind for good. Record the [`fingerprint`] in status beside it. The two
/// together tell a change that needs work from one that only needs to be acknowledged.
///
/// ```
/// use k8s_openapi::api::apps::v1::Deployment;
/// use strategy_core::{kube::{Freshness, fingerprint}, prelude::*};
///
/// #[derive(Strategy)]
/// #[strategy(remote = Deployment)]
/// #[generation(tracks(spec.replicas))]
/// struct Replicas;
///
/// let mut object = Deployment::default();
/// let observed = fingerprint::<Replicas>(&object).to_string();
/// object.metadata.generation = Some(2);
/// assert_eq!(Freshness::of::<Replicas>(&object, Some(1), Some(&observed)), Freshness::Unacknowledged);
/// object.spec.get_or_insert_default().replicas = Some(3);
/// assert_eq!(Freshness::of::<Replicas>(&object, Some(1), Some(&observed)), Freshness::Stale);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Freshness {
    /// The status describes this generation.
    Current,
    /// Only untracked fields changed, so the status still holds. Copy the generation into its `observedGeneration` and
    /// into that of each condition, which is all that tools such as `kubectl wait` can see.
    Unacknowledged,
    /// The object has to be reconciled.
    Stale,
}

impl Freshness {
    /// Compares an object with the generation and the fingerprint that its status records.
    ///
    /// Without a fingerprint the generation decides. That misses a change to a tracked label or annotation, for which
    /// a real cluster does not raise it. The start of a deletion raises it too, and is never `Unacknowledged`.
    #[must_use]
    pub fn of<S: Tracked>(object: &S::Object, generation: Option<i64>, fingerprint: Option<&str>) -> Self {
        let meta = S::object_meta(object);
        let same_generation = generation.is_some() && generation == meta.generation;
        let same_content = fingerprint.map(|observed| observed == self::fingerprint::<S>(object).to_string());
        match (same_generation, same_content) {
            (true, None | Some(true)) => Self::Current,
            (false, Some(true)) if meta.deletion_timestamp.is_none() => Self::Unacknowledged,
            _ => Self::Stale,
        }
    }
}

/// A condition about the present generation of `object`, for [`set_condition`].
///
/// `holds` is `true`, `false`, or `None` for `Unknown`. `now` is `Timestamp::now()`, or in a test the fake cluster's time.
#[must_use]
pub fn condition(
    object: &impl Resource,
    type_: &str,
    holds: impl Into<Option<bool>>,
    reason: &str,
    message: &str,
    now: Timestamp,
) -> Condition {
    let status = holds.into().map_or("Unknown", |holds| if holds { "True" } else { "False" });
    Condition {
        type_: type_.to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message: message.to_owned(),
        observed_generation: object.meta().generation,
        last_transition_time: Time(Context::default().with_time(now).now()),
    }
}

/// Adds a condition or replaces the one of its type, and tells whether that changed anything.
///
/// `lastTransitionTime` moves only with the status, so that reporting the same again is not a write.
///
/// ```
/// use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
/// use strategy_core::kube::{condition, is_condition_true, set_condition};
///
/// let (mut pod, mut conditions) = (Pod::default(), Vec::new());
/// assert!(set_condition(&mut conditions, condition(&pod, "Ready", true, "Started", "", Timestamp::now())));
/// assert!(!set_condition(&mut conditions, condition(&pod, "Ready", true, "Started", "", Timestamp::now())));
/// assert!(is_condition_true(&pod, &conditions, "Ready"));
///
/// pod.metadata.generation = Some(2);
/// assert!(!is_condition_true(&pod, &conditions, "Ready"));
/// ```
pub fn set_condition(conditions: &mut Vec<Condition>, mut new: Condition) -> bool {
    let Some(old) = conditions.iter_mut().find(|old| old.type_ == new.type_) else {
        conditions.push(new);
        return true;
    };
    if old.status == new.status {
        new.last_transition_time = old.last_transition_time.clone();
    }
    std::mem::replace(old, new) != *old
}

/// Whether a condition is true of the present generation of `object`, and not just of an earlier one.
///
/// See [`set_condition`] for an example.
#[must_use]
pub fn is_condition_true(object: &impl Resource, conditions: &[Condition], type_: &str) -> bool {
    let generation = object.meta().generation;
    conditions.iter().any(|it| it.type_ == type_ && it.status == "True" && it.observed_generation == generation)
}
