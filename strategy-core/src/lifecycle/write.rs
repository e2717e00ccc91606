//! The steps before a create and before an update.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};

use super::{Error, Rules, Static, metadata};
use crate::{Context, Dropped, FieldError, Strategy};

/// Does to a new object all that an API server does before it stores it, and returns the warnings for the writer.
///
/// In order: settle the namespace, set `uid` and `creationTimestamp`, clear the deletion fields, generate a name,
/// prepare, validate, warn, canonicalize.
///
/// ```
/// use k8s_openapi::api::core::v1::PodTemplate;
/// use strategy_core::prelude::*;
///
/// #[derive(Strategy)]
/// #[strategy(remote = PodTemplate)]
/// struct Rules;
///
/// let mut object = PodTemplate::default();
/// object.metadata.generate_name = Some("web-".into());
/// strategy_core::before_create::<Rules>(&mut object, &Context::default().with_namespace("shop"))?;
///
/// assert_eq!(object.metadata.generation, Some(1));
/// assert_eq!(object.metadata.namespace.as_deref(), Some("shop"));
/// assert!(object.metadata.name.is_some_and(|name| name.starts_with("web-")));
/// # Ok::<(), strategy_core::Error>(())
/// ```
///
/// # Errors
///
/// If the object names another namespace than `cx`, or is invalid. It may then be partly prepared.
pub fn before_create<S: Strategy>(object: &mut S::Object, cx: &Context) -> Result<Vec<String>, Error> {
    create(&Static::<S>::RULES, object, cx)
}

/// Does to an update all that an API server does before it stores it, and returns the warnings for the writer.
///
/// In order: settle the namespace, take the stored generation, prepare, restore `uid`, `creationTimestamp` and the
/// deletion fields, validate, warn, canonicalize. Comparing `resourceVersion` is left to the store. For a write to the
/// status subresource, use [`StatusOf<S>`](crate::StatusOf) as the strategy.
///
/// A write that changes only metadata is not refused for a fault that `old` has, and no write is refused for what a
/// prepare hook would do to an immutable field of `old` anyway. To find that out, the hooks run again on a copy of `old`.
///
/// ```
/// use k8s_openapi::api::core::v1::Secret;
/// use strategy_core::prelude::*;
///
/// #[derive(Strategy)]
/// #[strategy(remote = Secret, immutable(type_))]
/// struct Rules;
///
/// let mut old = Secret::default();
/// old.metadata.name = Some("key".into());
/// let mut new = Secret { type_: Some("Opaque".into()), ..old.clone() };
///
/// let error = strategy_core::before_update::<Rules>(&mut new, &old, &Context::default()).unwrap_err();
/// assert_eq!(error.to_string(), r#""key" is invalid: type: Invalid value: "Opaque": field is immutable"#);
/// ```
///
/// # Errors
///
/// If the object names another namespace than `cx`, or is invalid. It may then be partly prepared.
pub fn before_update<S: Strategy>(new: &mut S::Object, old: &S::Object, cx: &Context) -> Result<Vec<String>, Error> {
    update(&Static::<S>::RULES, new, old, cx)
}

pub(crate) fn create<R: Rules>(rules: &R, object: &mut R::Object, cx: &Context) -> Result<Vec<String>, Error> {
    if let Some(prefix) = begin_create(R::meta_mut(object), rules.namespaced(), cx)? {
        R::meta_mut(object).name = Some(rules.generate_name(&prefix, cx));
    }
    let dropped = rules.prepare(object, None, cx);
    finish(rules, object, None, &dropped, cx)
}

pub(crate) fn update<R: Rules>(
    rules: &R,
    new: &mut R::Object,
    old: &R::Object,
    cx: &Context,
) -> Result<Vec<String>, Error> {
    inherit(R::meta_mut(new), R::meta(old), rules.namespaced(), cx)?;
    let dropped = rules.prepare(new, Some(old), cx);
    restore_system_fields(R::meta_mut(new), R::meta(old));
    finish(rules, new, Some(old), &dropped, cx)
}

fn finish<R: Rules>(
    rules: &R,
    new: &mut R::Object,
    old: Option<&R::Object>,
    dropped: &[Dropped],
    cx: &Context,
) -> Result<Vec<String>, Error> {
    let duplicates = metadata::drop_duplicate_owners(R::meta_mut(new));
    let (meta, stored) = (R::meta(new), old.map(R::meta));
    let errors = match stored {
        Some(stored) => metadata::validate_update(meta, stored),
        None => metadata::validate_create(meta, &|name| rules.validate_name(name)),
    };
    let mut others = rules.validate(new, old, cx);
    // Excusing runs the hooks again, which cannot save a write whose metadata is invalid.
    if let (Some(old), true) = (old, errors.is_empty()) {
        rules.excuse(&mut others, new, old, cx);
    }
    let mut warnings = judge(meta, stored, [errors, others], duplicates, dropped)?;
    warnings.append(&mut rules.warnings(new, old, cx));
    rules.canonicalize(new);
    Ok(warnings)
}

// What follows is not generic, and so is compiled once for all kinds.

/// If there are no errors, returns the warnings.
fn judge(
    meta: &ObjectMeta,
    stored: Option<&ObjectMeta>,
    [mut errors, mut others]: [Vec<FieldError>; 2],
    duplicates: Option<String>,
    dropped: &[Dropped],
) -> Result<Vec<String>, Error> {
    errors.append(&mut others);
    Error::unless_valid(meta.name.as_deref(), errors)?;
    let warnings = duplicates.into_iter().chain(dropped.iter().map(Dropped::to_string));
    Ok(warnings.chain(metadata::finalizer_warnings(meta, stored)).collect())
}

/// Returns the prefix of the name, if that is yet to be generated.
fn begin_create(meta: &mut ObjectMeta, namespaced: bool, cx: &Context) -> Result<Option<String>, Error> {
    settle_namespace(meta, namespaced, cx.namespace())?;
    fill_system_fields(meta, cx);
    Ok(metadata::given(&meta.generate_name).filter(|_| metadata::given(&meta.name).is_none()).map(str::to_owned))
}

fn inherit(meta: &mut ObjectMeta, stored: &ObjectMeta, namespaced: bool, cx: &Context) -> Result<(), Error> {
    let namespace = cx.namespace().or(stored.namespace.as_deref().filter(|_| meta.namespace.is_none()));
    settle_namespace(meta, namespaced, namespace)?;
    meta.generation = stored.generation;
    Ok(())
}

fn settle_namespace(meta: &mut ObjectMeta, namespaced: bool, requested: Option<&str>) -> Result<(), Error> {
    match (metadata::given(&meta.namespace), requested) {
        _ if !namespaced => meta.namespace = None,
        (None, _) => meta.namespace = requested.map(str::to_owned),
        (Some(own), Some(requested)) if own != requested => {
            return Err(Error::BadRequest(format!(
                "the namespace of the object ({own}) does not match the namespace of the request ({requested})"
            )));
        }
        (Some(_), _) => {}
    }
    Ok(())
}

fn fill_system_fields(meta: &mut ObjectMeta, cx: &Context) {
    meta.uid = Some(cx.new_uid());
    meta.creation_timestamp = Some(Time(cx.now()));
    meta.deletion_timestamp = None;
    meta.deletion_grace_period_seconds = None;
    meta.self_link = None;
}

/// A `uid` or grace period that the client did send is left for validation to refuse.
fn restore_system_fields(meta: &mut ObjectMeta, stored: &ObjectMeta) {
    if metadata::given(&meta.uid).is_none() {
        meta.uid.clone_from(&stored.uid);
    }
    meta.creation_timestamp = stored.creation_timestamp.clone().or(meta.creation_timestamp.take());
    meta.deletion_timestamp = stored.deletion_timestamp.clone().or(meta.deletion_timestamp.take());
    meta.deletion_grace_period_seconds = meta.deletion_grace_period_seconds.or(stored.deletion_grace_period_seconds);
    meta.self_link = None;
}
