//! The twin of a strategy for the status subresource.

use std::{any::type_name, cell::Cell, marker::PhantomData, mem};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::{Context, Dropped, FieldError, Gate, PrepareForCreate, PrepareForUpdate, Strategy, Target};

/// Where a kind's status is, and what crosses the line between it and the main resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StatusRules {
    /// The wire names that lead to the status, usually `["status"]`.
    pub path: &'static [&'static str],
    /// Whether a create keeps the status that it was sent.
    pub kept_on_create: bool,
    /// Whether an update of the main resource keeps the status that it was sent.
    pub kept_on_update: bool,
    /// The metadata that a write to the status may change: any of `labels`, `annotations`, `finalizers` and
    /// `ownerReferences`.
    pub writes_metadata: &'static [&'static str],
}

impl StatusRules {
    /// The rules of a custom resource: only the subresource writes the status, and it writes nothing else.
    #[must_use]
    pub const fn at(path: &'static [&'static str]) -> Self {
        Self { path, kept_on_create: false, kept_on_update: false, writes_metadata: &[] }
    }

    /// Sets [`kept_on_create`](Self::kept_on_create).
    #[must_use]
    pub const fn keeping_on_create(self) -> Self {
        Self { kept_on_create: true, ..self }
    }

    /// Sets [`kept_on_update`](Self::kept_on_update).
    #[must_use]
    pub const fn keeping_on_update(self) -> Self {
        Self { kept_on_update: true, ..self }
    }

    /// Sets [`writes_metadata`](Self::writes_metadata).
    ///
    /// # Panics
    ///
    /// On any other name than those four. In [`Strategy::STATUS`] that is a compile error.
    #[must_use]
    #[track_caller]
    pub const fn writing_metadata(self, fields: &'static [&'static str]) -> Self {
        let mut unchecked = fields;
        while let [field, rest @ ..] = unchecked {
            assert!(
                matches!(field.as_bytes(), b"labels" | b"annotations" | b"finalizers" | b"ownerReferences"),
                "a write to the status can change only labels, annotations, finalizers and ownerReferences"
            );
            unchecked = rest;
        }
        Self { writes_metadata: fields, ..self }
    }

    /// Moves into a copy of the stored metadata what a write to the status may change.
    pub(crate) fn take_metadata(self, stored: &mut ObjectMeta, sent: &mut ObjectMeta) {
        stored.managed_fields = sent.managed_fields.take();
        for field in self.writes_metadata {
            match *field {
                "labels" => stored.labels = sent.labels.take(),
                "annotations" => stored.annotations = sent.annotations.take(),
                "finalizers" => stored.finalizers = sent.finalizers.take(),
                "ownerReferences" => stored.owner_references = sent.owner_references.take(),
                _ => {}
            }
        }
    }
}

/// The strategy of `S`'s status subresource. An update takes the status from the request, keeps all else as it is
/// stored, and never raises the generation. If `S` has no status, it changes nothing.
///
/// ```
/// use k8s_openapi::api::apps::v1::{Deployment, DeploymentSpec, DeploymentStatus};
/// use strategy_core::prelude::*;
///
/// #[derive(Strategy)]
/// #[strategy(remote = Deployment, status(status))]
/// struct Rules;
///
/// let old = Deployment::default();
/// let status = Some(DeploymentStatus { replicas: Some(2), ..Default::default() });
/// let mut new = Deployment { spec: Some(DeploymentSpec::default()), status: status.clone(), ..old.clone() };
///
/// StatusOf::<Rules>::prepare_for_update(&mut new, &old, &Context::default());
/// assert_eq!(new, Deployment { status, ..old });
/// ```
#[derive(Debug)]
pub struct StatusOf<S>(PhantomData<fn() -> S>);

impl<S: Target> Target for StatusOf<S> {
    type Object = S::Object;

    fn object_meta(object: &S::Object) -> &ObjectMeta {
        S::object_meta(object)
    }

    fn object_meta_mut(object: &mut S::Object) -> &mut ObjectMeta {
        S::object_meta_mut(object)
    }
}

impl<S: PrepareForCreate> PrepareForCreate for StatusOf<S> {
    fn prepare_for_create(object: &mut S::Object, cx: &Context) -> Vec<Dropped> {
        S::prepare_for_create(object, cx)
    }
}

impl<S: Strategy<Object: Clone>> PrepareForUpdate for StatusOf<S> {
    fn prepare_for_update(new: &mut S::Object, old: &S::Object, cx: &Context) -> Vec<Dropped> {
        let mut sent = mem::replace(new, old.clone());
        if let Some(rules) = S::STATUS {
            S::swap_status(new, &mut sent);
            rules.take_metadata(S::object_meta_mut(new), S::object_meta_mut(&mut sent));
        }
        // The store still has to compare it.
        if let Some(version) = S::object_meta_mut(&mut sent).resource_version.take() {
            S::object_meta_mut(new).resource_version = Some(version);
        }
        let dropped = S::drop_gated(new, Some(old), cx);
        S::prepare_for_status(new, old, cx);
        dropped
    }
}

impl<S: Strategy<Object: Clone>> Strategy for StatusOf<S> {
    const NAMESPACED: bool = S::NAMESPACED;
    const UNCONDITIONAL_UPDATE: bool = S::UNCONDITIONAL_UPDATE;
    const GATES: &'static [Gate] = S::GATES;
    const IS_BUILT_IN: bool = S::IS_BUILT_IN;

    fn validate_update(new: &S::Object, old: &S::Object, cx: &Context) -> Vec<FieldError> {
        if const { S::STATUS.is_some() && !S::SWAPS_STATUS } && !swaps_status::<S>(old) {
            return vec![unwritable(S::STATUS.map_or(&[], |status| status.path), type_name::<S>())];
        }
        S::validate_status(new, old, cx)
    }

    fn check_rules(new: &S::Object, old: Option<&S::Object>) -> Vec<FieldError> {
        S::check_rules(new, old)
    }

    fn check_immutable(new: &S::Object, old: &S::Object) -> Vec<FieldError> {
        S::check_immutable(new, old)
    }

    fn duplicate(object: &S::Object) -> Option<S::Object> {
        Some(object.clone())
    }

    /// A write to the status answers for all of it, also if that is unchanged.
    fn same_but_for_metadata(_: &S::Object, _: &S::Object) -> bool {
        false
    }

    fn canonicalize(object: &mut S::Object) {
        S::canonicalize(object);
    }
}

thread_local! {
    pub(super) static DEFAULT_SWAP_RAN: Cell<bool> = const { Cell::new(false) };
}

/// Rust tells whether a provided method was replaced only by running it.
fn swaps_status<S: Strategy<Object: Clone>>(any: &S::Object) -> bool {
    DEFAULT_SWAP_RAN.set(false);
    S::swap_status(&mut any.clone(), &mut any.clone());
    !DEFAULT_SWAP_RAN.get()
}

fn unwritable(status: &[&str], strategy: &str) -> FieldError {
    FieldError::forbidden(
        status.join("."),
        format!("cannot be written, since {strategy} sets STATUS and has no swap_status"),
    )
}
